"""The panel beside a run's stages: what waits for the user, and what of theirs waits for others."""

from collections.abc import Iterator
from itertools import islice

from koperta.inbox.troubles import Broken, RunMessage, settled_unreadable
from koperta.protocol.vocabulary import Decision
from koperta.run.prompts import PromptRecord, Response
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.supervisor.steering import hearing
from koperta.text import duration, one_line
from koperta.ui.gists import Gists
from koperta.ui.render.rows import Row, row
from koperta.ui.render.words import KINDS
from koperta.ui.run.gist import gist_lines
from koperta.ui.session import Session

LATE = 60  # seconds after which something that nobody has picked up is marked
_MOST_LISTED = 50
_GIST_LINES = 4


def waiting_rows(session: Session, gists: Gists, run: FollowedRun, width: int) -> Iterator[Row]:
    """The prompts of all runs, and the loose ends of this one."""

    def prompt_rows(
        asker: FollowedRun, prompt: PromptRecord, label: str, style: str, is_open: bool = True
    ) -> Iterator[Row]:
        request = prompt.request
        value = QueuedPrompt(asker, prompt) if is_open else RunMessage(asker, request)
        origin = one_line(request.sender.name, 60) + ("" if asker is run else f" · {asker.label}")
        age = duration(session.now() - asker.time_of(request))
        yield row((f"{label} ", style), origin, right=(age, style), value=value)
        for line in gist_lines(gists.of(asker, prompt), width - 2, _GIST_LINES if is_open else 1):
            if style == "muted":
                line.stylize("muted")
            yield row("  ", line, value=value)

    own_first = sorted(session.queue, key=lambda item: item.run is not run)
    for asker, prompt in own_first[:_MOST_LISTED]:
        yield from prompt_rows(asker, prompt, f"▲ {KINDS[prompt.kind]}", "warn.strong")
    if len(session.queue) > _MOST_LISTED:
        yield row((f"… and {len(session.queue) - _MOST_LISTED:,} more", "warn"))
    if run.own_window_question:
        yield row(("▲ It asks you in its own window.", "warn.strong"), hang=2)
    yield from _trouble_rows(session, run)
    if not run.is_superseded:
        for response in islice(run.state.prompts.undelivered.values(), _MOST_LISTED):
            yield from _undelivered_rows(session, run, response)
        for prompt in run.abandoned[-3:]:
            yield from prompt_rows(run, prompt, "○ Abandoned", "muted", is_open=False)
    for asker, prompt in session.old_queue[:_MOST_LISTED]:
        yield from prompt_rows(asker, prompt, "△ Older run", "muted")


def _trouble_rows(session: Session, run: FollowedRun) -> Iterator[Row]:
    """Whatever the banner holds is listed too, so that this panel never belies it."""
    for trouble in session.roster.troubles(run)[:_MOST_LISTED]:
        if trouble.needs_user and not (trouble.run is run and isinstance(trouble.subject, Broken)):
            place = "" if trouble.run is run else f" · {trouble.run.label}"
            title = (f"✖ {one_line(trouble.title)}", "bad.strong")
            yield row(title, place, hang=2, value=trouble.subject)
    for entry in settled_unreadable(run):
        value = Broken(run, entry)
        style = "bad.strong" if entry.was_question else "bad"
        yield row((f"✖ {one_line(entry.where)}", style), value=value)
        yield row("  ", (one_line(entry.why), "muted"), value=value)


def _undelivered_rows(session: Session, run: FollowedRun, response: Response) -> Iterator[Row]:
    age = session.now() - run.time_of(response.message)
    value, decision = RunMessage(run, response.message), response.verdict.decision
    if decision is Decision.MESSAGE:
        said = one_line(response.verdict.answer, 100)
        yield row(("✉ ", "accent"), said, right=(duration(age), "muted"), value=value)
        yield row((f"  {hearing(run, response.stage)}", "muted"), hang=2, value=value)
        return
    if decision is Decision.ABORTED and run.is_conversation:
        yield row(("■ It will stop before its next call.", "bad"), hang=2, value=value)
        return
    glyph, style = ("!", "warn") if age > LATE else ("→", "muted")
    noun = "abort" if decision is Decision.ABORTED else "reply"
    label = f"{glyph} {noun} not picked up: {one_line(response.stage, 60)}"
    yield row((label, style), right=(duration(age), style), value=value)
