"""An inbox with no loop and no screen, which reads its runs when it is told to."""

from koperta.inbox.inbox import Group, Inbox
from koperta.inbox.summary import summarize
from koperta.inbox.visit import Visit
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor


def open_inbox(*paths):
    visit = Visit(map(str, paths))
    return refreshed(Inbox(Supervisor([PathSource(paths, visit.dormant_before)]), visit))


def refreshed(inbox):
    inbox.supervisor.refresh()
    inbox.update(is_tick=True)
    return inbox


def rows(inbox):
    """The summaries of each section that has any."""
    found = {group: [summarize(inbox, e) for e in inbox.entries(group)] for group in Group}
    return {group: summaries for group, summaries in found.items() if summaries}
