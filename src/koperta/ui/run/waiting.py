"""The panel beside a run's stages: what waits for the user, and what of theirs waits for others."""

from collections.abc import Iterator

from rich.text import Text

from koperta.inbox.gists import Gist
from koperta.inbox.inbox import Inbox
from koperta.inbox.one_run import waiting_in
from koperta.inbox.summary import is_late
from koperta.inbox.troubles import RunMessage
from koperta.masking import masked_line
from koperta.protocol.vocabulary import PROMPT_TITLES, Decision
from koperta.run.prompts import PromptRecord, Response
from koperta.supervisor.delivery import reply_outlook, when_message_arrives
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.text import duration, one_line
from koperta.ui.render.rows import Row, row, trimmed, wrapped

_GIST_LINES = 4


def waiting_rows(inbox: Inbox, run: FollowedRun, width: int) -> Iterator[Row]:
    def prompt_rows(
        asker: FollowedRun, prompt: PromptRecord, label: str, style: str, is_open: bool = True
    ) -> Iterator[Row]:
        request = prompt.request
        value = QueuedPrompt(asker, prompt) if is_open else RunMessage(asker, request)
        origin = one_line(request.sender.name, 60) + (
            "" if asker.job is run.job else f" · {asker.label}"
        )
        age = duration(inbox.now() - asker.time_of(request))
        yield row((f"{label} ", style), origin, right=(age, style), value=value)
        gist = inbox.gists.of(asker, prompt)
        for line in gist_lines(gist, width - 2, _GIST_LINES if is_open else 1):
            if style == "muted":
                line.stylize("muted")
            yield row("  ", line, value=value)

    waiting = waiting_in(inbox, run)
    for asker, prompt in waiting.prompts:
        yield from prompt_rows(asker, prompt, f"▲ {PROMPT_TITLES[prompt.kind]}", "warn.strong")
    if more := len(inbox.queue) - len(waiting.prompts):
        yield row((f"… and {more:,} more", "warn"))
    if run.own_window_question:
        yield row(("▲ It asks you in its own window.", "warn.strong"), hang=2)
    for trouble in waiting.troubles:
        title = (f"✖ {one_line(trouble.title)}", "bad.strong")
        place = "" if trouble.run is run else f" · {trouble.run.label}"
        yield row(title, place, hang=2, value=trouble.subject)
    for broken in waiting.broken:
        style = "bad.strong" if broken.entry.was_question else "bad"
        yield row((f"✖ {one_line(broken.entry.where)}", style), value=broken)
        yield row("  ", (one_line(broken.entry.why), "muted"), value=broken)
    for response in waiting.undelivered:
        yield from _undelivered_rows(inbox, run, response)
    for prompt in waiting.abandoned:
        yield from prompt_rows(run, prompt, "○ Abandoned", "muted", is_open=False)
    for asker, prompt in waiting.left_open:
        yield from prompt_rows(asker, prompt, "△ Older run", "muted")


def _undelivered_rows(inbox: Inbox, run: FollowedRun, response: Response) -> Iterator[Row]:
    age = inbox.now() - run.time_of(response.message)
    value, decision = RunMessage(run, response.message), response.verdict.decision
    if decision is Decision.MESSAGE:
        said = masked_line(response.verdict.answer, 100)
        yield row(("✉ ", "accent"), said, right=(duration(age), "muted"), value=value)
        when = when_message_arrives(run, response)
        yield row((f"  It will be delivered {when}.", "muted"), hang=2, value=value)
        return
    if decision is Decision.ABORTED and run.kind.abort_pending:
        yield row((f"■ {run.kind.abort_pending}", "bad"), hang=2, value=value)
        return
    glyph, style = ("!", "warn") if is_late(inbox, run, response) else ("→", "muted")
    noun = "stop" if decision is Decision.ABORTED else "reply"
    label = f"{glyph} {noun} not delivered: {one_line(response.stage, 60)}"
    yield row((label, style), right=(duration(age), style), value=value)
    if outlook := reply_outlook(run):
        yield row((f"  {outlook}", "muted"), hang=2, value=value)


def gist_lines(gist: Gist, width: int, most: int) -> list[Text]:
    """At most `most` lines of it, then its marks. If any is left out, it says so."""
    verb = f"{gist.verb:<4} "
    lines: list[Text] = []
    for index, line in enumerate(gist.lines):
        start = (verb, "warn") if index == 0 else ("↵ ".rjust(len(verb)), "muted")
        shown = Text.assemble(start, (line[: width * (most + 1)], "bold"))
        lines += trimmed(wrapped(shown, width, len(verb)))
        if len(lines) > most:
            break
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
