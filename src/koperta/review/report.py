"""A run as Markdown, for a pull request or a colleague.

Whatever comes from a message is set as code unless it is plain words. Backslashes would not do:
GitHub finds mentions, references and bare links in escaped text too.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from koperta.masking import masked
from koperta.protocol import payload
from koperta.protocol.answer import Result, read_result
from koperta.protocol.progress import Gate
from koperta.protocol.prompts import ToolCall, read_prompt
from koperta.protocol.times import date_and_time
from koperta.protocol.vocabulary import Decision
from koperta.review.collect.mentions import mentioned_files
from koperta.review.model import Material
from koperta.review.pages.changed_files import counted_files
from koperta.review.pages.page import Page
from koperta.run import standing
from koperta.run.prompts import PromptRecord, Response
from koperta.run.standing import Absence
from koperta.run.state import RunState
from koperta.run.units import ACTIVE, State, Unit
from koperta.text import counted, duration, visible

_PLAIN_WORDS = re.compile(r"(?!.*(?:www\.|  |:\S))[^\W\d_](?:[^\W_]|[ ,.;:?!'\"()/%›…–—-])*", re.I)

_STATES = {State.NEEDS_USER: "waits for the user", State.PENDING: "not started"}
_DIGEST_SHOWN = 12


def report(
    title: str,
    state: RunState,
    absence: Absence,
    unreadable: Sequence[str],
    changes: Material | None = None,
) -> str:
    """Write the whole report. `unreadable` names the files that could not be read as messages."""
    blocks = [f"# {_inline(title)}", *_summary(state, absence)]
    if unreadable:
        names = ", ".join(map(_inline, unreadable))
        blocks.append(f"**Left out,** as they cannot be read: {names}")
    blocks += _section("Stages", _stage_table(state, absence))
    blocks += _section("Changes", _changes(changes) if changes else ())
    blocks += _section("Failures and aborts", _failures(state))
    records = enumerate(state.prompts.all.values(), 1)
    blocks += _section(
        "Questions and decisions",
        (block for number, record in records for block in _question(number, record, absence)),
    )
    blocks += _section("The user's other messages", _other_messages(state))
    return "\n\n".join(blocks)


def _section(heading: str, blocks: Iterable[str]) -> list[str]:
    body = [block for block in blocks if block]
    return [f"## {heading}", *body] if body else []


def _summary(state: RunState, absence: Absence) -> Iterator[str]:
    overall = standing.overall(state, absence)
    counts = counted(len(state.messages), "message"), counted(len(state.prompts.all), "question")
    branch = f" on branch {_inline(state.branch)}" if state.branch else ""
    yield f"**{_STATES.get(overall, overall).capitalize()}**{branch}: {', '.join(counts)}."
    times = [message.time for message in state.messages if message.time is not None]
    if times:
        start, end = min(times), max(times)
        yield f"From {date_and_time(start)} to {date_and_time(end)} ({duration(end - start)})."


def _stage_table(state: RunState, absence: Absence) -> Iterator[str]:
    if not state.stages:
        return
    end = state.stages.clock or 0.0
    rows = [
        ["Stage", "State", "Iteration", "Gate", "Working", "Blocked", "Waiting for the user"],
        ["---"] * 7,
    ]
    rows += [_stage_row(unit, absence, end) for unit in state.stages.units()]
    totals = [stage.totals(end) for stage in state.stages.values()]
    rows.append(["**Total**", "", "", "", *(_spent(sum(t[s] for t in totals)) for s in ACTIVE)])
    lines = (" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows)
    yield "\n".join(f"| {line} |" for line in lines)


def _stage_row(unit: Unit, absence: Absence, end: float) -> list[str]:
    shown, totals = standing.state_of(unit, absence), unit.totals(end)
    iteration = [str(n) for n in (unit.iteration, unit.iterations) if n is not None]
    return [
        ("↳ " if unit.parent else "") + _inline(unit.name),
        _STATES.get(shown, shown),
        " of ".join(iteration) if unit.iteration is not None else "",
        _gate(unit.gate) if unit.gate else "",
        *(_spent(totals[kind]) for kind in ACTIVE),
    ]


def _spent(seconds: float) -> str:
    return duration(seconds) if seconds else "–"


def _gate(gate: Gate) -> str:
    parts = [_inline(gate.status), gate.build and f"build {_inline(gate.build)}"]
    if gate.passed is not None:
        parts.append(f"tests {gate.passed}" + (f"/{gate.total}" if gate.total is not None else ""))
    return ", ".join(filter(None, parts))


def _changes(material: Material) -> Iterator[str]:
    """List the files that the review and the board count."""
    if files := counted_files(material):
        added, removed = (sum(page.counts[side] for page in files) for side in (0, 1))
        title = _inline(material.comparisons[0].title)
        yield f"{counted(len(files), 'file')}, +{added:,} −{removed:,}, {title}:"
        yield "\n".join(f"- {_code(page.name)} {_file_facts(page)}" for page in files)


def _file_facts(page: Page) -> str:
    assert page.change is not None
    change, (added, removed) = page.change, page.counts
    status = change.status if change.status in ("new", "deleted", "renamed") else ""
    words = filter(None, [status, f"+{added:,} −{removed:,}", change.warning, change.folded])
    return f"({', '.join(words)})"


def _failures(state: RunState) -> Iterator[str]:
    ended = (State.FAILED, State.ABORTED)
    causes = [unit.ended_by for unit in state.stages.units() if unit.state in ended]
    for cause in dict.fromkeys([*state.critical_errors, *causes]):
        if cause and not cause.sender.is_user:
            yield f"{_inline(cause.action)} from {_inline(cause.sender.name)}{_at(cause.time)}:"
            yield _quoted(cause.text) or "No reason was given."


def _question(number: int, record: PromptRecord, absence: Absence) -> Iterator[str]:
    request, prompt = record.request, read_prompt(record.request)
    result = read_result(record.reply.message) if record.reply else None
    kind = f"Call of {_inline(prompt.tool)}" if isinstance(prompt, ToolCall) else prompt.title
    outcome = result.decision if result else "closed" if record.closure else "unanswered"
    yield f"### {number}. {kind} from {_inline(request.sender.name)}: {outcome}"
    yield _quoted(request.text)
    if isinstance(prompt, ToolCall) and prompt.command and prompt.command not in request.text:
        yield _fenced(prompt.command)
    yield _documents(record, result)
    if record.reply and result:
        yield from _decision(record.reply, result)
        return
    yield "\n".join(f"- {_inline(question.text)}" for question in prompt.questions)
    why = standing.why_closed(record, absence)
    if record.closed_by:
        why = why.removesuffix(f" ({record.closed_by.id})")  # An id means nothing to a reader.
    still_open = f"Open since {date_and_time(request.time)}." if request.time else "Open."
    yield f"The user did not answer: {_inline(why)}." if why else still_open


def _documents(record: PromptRecord, result: Result | None) -> str:
    body, prompt = record.request.payload, read_prompt(record.request)
    digests = result.documents if result else {}
    names = [*digests, *payload.documents(body), *payload.changed_files(body)]
    names += [change.path for change in prompt.file_changes] if isinstance(prompt, ToolCall) else []
    # The files may be gone by now, so the text's word is taken for them.
    if payload.text_names_documents(body):
        named = mentioned_files(record.request.text, exists=lambda _: False)
        names += [name for name in named if not any(f"/{n}".endswith(f"/{name}") for n in names)]
    listed = [
        _code(name)
        + (f" (SHA-256 {_code(digests[name][:_DIGEST_SHOWN])})" if name in digests else "")
        for name in dict.fromkeys(names)
    ]
    listed += ["a plan inside the message"] if payload.carried_plans(body) else []
    return "Documents:\n\n" + "\n".join(f"- {item}" for item in listed) if listed else ""


def _decision(reply: Response, result: Result) -> Iterator[str]:
    asked_at, decided_at = reply.prompt and reply.prompt.request.time, reply.message.time
    waited = f", after {duration(decided_at - asked_at)}" if asked_at and decided_at else ""
    yield f"**{result.decision.title()}** by {_author(reply)}{_at(decided_at)}{waited}."
    # The text stands alone, with the note, the form, the edit and the comments.
    words = reply.verdict.answer
    if result.decision is not Decision.ANSWERED:
        words = words.removeprefix(f"{result.decision.title()}.")
    yield _quoted(words.strip())
    if result.unread:
        yield f"Sent with {counted(sum(result.unread.values()), 'line')} left unread."


def _other_messages(state: RunState) -> Iterator[str]:
    for reply in state.prompts.replies.values():
        if reply.prompt is None and not reply.is_void:
            kind = "Abort" if reply.verdict.decision is Decision.ABORTED else "Message"
            stage = f" for {_inline(reply.stage)}" if reply.stage else ""
            yield f"**{kind}**{stage} by {_author(reply)}{_at(reply.message.time)}."
            yield _quoted(reply.verdict.answer)


def _author(reply: Response) -> str:
    return _inline(reply.verdict.by) or "the user"


def _at(time: float | None) -> str:
    return f" at {date_and_time(time)}" if time else ""


def _quoted(text: str) -> str:
    """Set a text as a block of its own. One line is quoted, so that it wraps."""
    text = visible(masked(text)).strip("\n")
    if "\n" in text:
        return _fenced(text)
    return f"> {_inline(text)}" if text.strip() else ""


def _inline(text: str) -> str:
    line = visible(masked(text)).replace("\n", " ").strip()
    return line if not line or _PLAIN_WORDS.fullmatch(line) else _code(line)


def _code(text: str) -> str:
    line = visible(masked(text)).replace("\n", "␊")
    ticks, gap = _longer_run_of_ticks(line, at_least=1), " " if "`" in line else ""
    return f"{ticks}{gap}{line or ' '}{gap}{ticks}"


def _fenced(text: str) -> str:
    fence = _longer_run_of_ticks(text, at_least=3)
    return f"{fence}text\n{visible(masked(text))}\n{fence}"


def _longer_run_of_ticks(text: str, at_least: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)
