"""The panel beside a run's stages: what waits for the user, and what of theirs waits for others."""

from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from koperta.inbox.gists import Gist
from koperta.inbox.inbox import Inbox
from koperta.inbox.summary import is_late
from koperta.inbox.troubles import Broken, RunMessage, settled_unreadable
from koperta.masking import masked_line
from koperta.protocol.vocabulary import Decision
from koperta.run.prompts import PromptRecord, Response
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.supervisor.steering import hearing
from koperta.text import duration, one_line
from koperta.ui.render.rows import Row, row, wrapped
from koperta.ui.render.words import KINDS

_MOST_LISTED = 50
_GIST_LINES = 4


def waiting_rows(inbox: Inbox, run: FollowedRun, width: int) -> Iterator[Row]:
    """The prompts of all runs, and the loose ends of this one."""

    def prompt_rows(
        asker: FollowedRun, prompt: PromptRecord, label: str, style: str, is_open: bool = True
    ) -> Iterator[Row]:
        request = prompt.request
        value = QueuedPrompt(asker, prompt) if is_open else RunMessage(asker, request)
        origin = one_line(request.sender.name, 60) + ("" if asker is run else f" · {asker.label}")
        age = duration(inbox.now() - asker.time_of(request))
        yield row((f"{label} ", style), origin, right=(age, style), value=value)
        for line in gist_lines(
            inbox.gists.of(asker, prompt), width - 2, _GIST_LINES if is_open else 1
        ):
            if style == "muted":
                line.stylize("muted")
            yield row("  ", line, value=value)

    own_first = sorted(inbox.queue, key=lambda item: item.run is not run)
    for asker, prompt in own_first[:_MOST_LISTED]:
        yield from prompt_rows(asker, prompt, f"▲ {KINDS[prompt.kind]}", "warn.strong")
    if len(inbox.queue) > _MOST_LISTED:
        yield row((f"… and {len(inbox.queue) - _MOST_LISTED:,} more", "warn"))
    if run.own_window_question:
        yield row(("▲ It asks you in its own window.", "warn.strong"), hang=2)
    yield from _trouble_rows(inbox, run)
    if not run.is_superseded:
        for response in islice(run.state.prompts.undelivered.values(), _MOST_LISTED):
            yield from _undelivered_rows(inbox, run, response)
        for prompt in run.abandoned[-3:]:
            yield from prompt_rows(run, prompt, "○ Abandoned", "muted", is_open=False)
    for asker, prompt in inbox.old_queue[:_MOST_LISTED]:
        yield from prompt_rows(asker, prompt, "△ Older run", "muted")


def _trouble_rows(inbox: Inbox, run: FollowedRun) -> Iterator[Row]:
    """Whatever the banner holds is listed too, so that this panel never belies it."""
    for trouble in inbox.troubles(run)[:_MOST_LISTED]:
        if trouble.needs_user and not (trouble.run is run and isinstance(trouble.subject, Broken)):
            place = "" if trouble.run is run else f" · {trouble.run.label}"
            title = (f"✖ {one_line(trouble.title)}", "bad.strong")
            yield row(title, place, hang=2, value=trouble.subject)
    for entry in settled_unreadable(run):
        value = Broken(run, entry)
        style = "bad.strong" if entry.was_question else "bad"
        yield row((f"✖ {one_line(entry.where)}", style), value=value)
        yield row("  ", (one_line(entry.why), "muted"), value=value)


def _undelivered_rows(inbox: Inbox, run: FollowedRun, response: Response) -> Iterator[Row]:
    age = inbox.now() - run.time_of(response.message)
    value, decision = RunMessage(run, response.message), response.verdict.decision
    if decision is Decision.MESSAGE:
        said = masked_line(response.verdict.answer, 100)
        yield row(("✉ ", "accent"), said, right=(duration(age), "muted"), value=value)
        yield row((f"  {hearing(run, response.stage)}", "muted"), hang=2, value=value)
        return
    if decision is Decision.ABORTED and run.kind.abort_pending:
        yield row((f"■ {run.kind.abort_pending}", "bad"), hang=2, value=value)
        return
    glyph, style = ("!", "warn") if is_late(inbox, run, response) else ("→", "muted")
    noun = "abort" if decision is Decision.ABORTED else "reply"
    label = f"{glyph} {noun} not picked up: {one_line(response.stage, 60)}"
    yield row((label, style), right=(duration(age), style), value=value)


def gist_lines(gist: Gist, width: int, most: int) -> list[Text]:
    """At most `most` lines of it, then its marks. If any is left out, it says so."""
    verb = f"{gist.verb:<4} "
    lines: list[Text] = []
    for index, line in enumerate(gist.lines):
        start = (verb, "warn") if index == 0 else ("↵ ".rjust(len(verb)), "muted")
        shown = Text.assemble(start, (line[: width * (most + 1)], "bold"))
        lines += wrapped(shown, width, len(verb))
        if len(lines) > most:
            break
    for shown in lines:
        shown.rstrip()  # The space at which a line was broken may lie past the edge.
    if gist.is_cut or len(lines) > most:
        lines = [*lines[:most], Text.assemble(" " * len(verb), ("… and more", "warn"))]
    if gist.marks:
        marks = Text("  ".join(f"! {mark}" for mark in gist.marks), "bad.strong")
        gap = width - lines[-1].cell_len - marks.cell_len
        if gap >= 2:
            lines[-1] = Text.assemble(lines[-1], " " * gap, marks)
        else:
            lines += wrapped(Text.assemble(" " * len(verb), marks), width, len(verb))
    return lines
