"""Keys while work that the user has asked for takes long."""

import threading

from support.app import opened
from support.commands import PATIENCE
from support.runs import dispatch

from koperta.supervisor.local_run import LocalRun


async def test_a_review_can_be_left_and_shows_its_help_while_it_is_compared(run, monkeypatch):
    may_go_on, compare = threading.Event(), LocalRun.review_material

    def held_up(*arguments, **settings):
        may_go_on.wait(PATIENCE)
        return compare(*arguments, **settings)

    monkeypatch.setattr(LocalRun, "review_material", held_up)
    monkeypatch.setattr("koperta.ui.terminal.keyboard.KEY_WAIT_S", 3600)
    run.add(dispatch("etap2"))
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("R", "f1")
        await app.sees("In a document")
        await app.press("q")
        await app.sees("Looking for changes")
        await app.press("escape")
        await app.sees("Messages")
        may_go_on.set()
