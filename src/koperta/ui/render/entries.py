"""The entries of a conversation as rows: requests, the agent's words, and its calls."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from koperta.adapters.transcripts.entries import Call, Entry, Outcome, Remark, Request, Words
from koperta.protocol.times import clock_time
from koperta.run.units import State
from koperta.text import counted, pieces, search_form
from koperta.ui.render.rows import MOST_ROWS, Row, fitted, mark_found, prose, row
from koperta.ui.render.words import STATES, Look, counts_text

_OUTCOMES = {
    Outcome.RUNNING: STATES[State.RUNNING],
    Outcome.WAITING: STATES[State.NEEDS_USER],
    Outcome.DONE: STATES[State.DONE],
    Outcome.FAILED: STATES[State.FAILED],
    Outcome.REFUSED: Look("⊘", "refused", "warn"),
    Outcome.UNKNOWN: STATES[State.PENDING],
}
_REMARKS = {
    "note": Look("·", "note", "muted"),
    "stop": STATES[State.ABORTED],
    "failure": STATES[State.FAILED],
}
_DIFF_STYLES = {"+": "ok", "-": "bad", "@": "info", "=": "bold"}
_FOLDED_REQUEST = 8  # lines
_FOUND_LINES = 3  # A closed call shows so many of its lines that a search has found.
_GUTTER = ("  │ ", "faint")


def entry_lines(
    entry: Entry, width: int, is_open: bool = False, sought: Sequence[str] = ()
) -> list[Text]:
    """`sought` are the words of a search, in their search form."""
    lines = [line for item in _rows(entry, width, is_open, sought) for line in fitted(item, width)]
    for line in lines:
        mark_found(line, sought)
    return lines or [Text()]


def _rows(entry: Entry, width: int, is_open: bool, sought: Sequence[str]) -> Iterator[Row]:
    match entry:
        case Request():
            yield from _request_rows(entry, is_open or bool(sought))
        case Words():
            from koperta.ui.render.markdown import markdown_rows  # "Launch" has no time for it.

            yield from markdown_rows(entry.text, width=width)
        case Remark():
            look = _REMARKS[entry.kind]
            for index, item in enumerate(prose(entry.text, look.style)):
                yield row(" " if index else look.mark, " ", item.text, hang=2)
        case Call():
            heading = call_row(entry, is_open)
            yield heading
            if heading.text.cell_len + len(heading.right or "") >= width:  # The title is cut.
                entry = entry._replace(details=entry.details or entry.title)
            if is_open:
                yield from _opened_rows(entry)
            elif sought:
                found = [item for item in _opened_rows(entry) if _holds(item.text, sought)]
                yield from found[:_FOUND_LINES]


def _request_rows(request: Request, is_whole: bool) -> Iterator[Row]:
    time = f"  {clock_time(request.time)}" if request.time else ""
    author = ("Its task", "muted") if request.is_task else ("You", "accent.strong")
    yield row(author, (time, "muted"))
    lines = list(prose(request.text, "bold"))
    shown = lines if is_whole or len(lines) <= _FOLDED_REQUEST + 1 else lines[:_FOLDED_REQUEST]
    yield from shown
    if len(shown) < len(lines):
        yield row((f"… and {counted(len(lines) - len(shown), 'more line')}", "muted"))
    if request.note:
        yield row((f"✉ {request.note}", "accent"), hang=2)


def call_row(call: Call, is_open: bool = False) -> Row:
    look = _OUTCOMES[call.outcome]
    is_plain = call.outcome is Outcome.DONE
    parts = [
        counts_text(*call.line_counts),
        Text(call.summary, "muted" if is_plain else look.style),
    ]
    fold = (" ▾" if is_open else " ▸") if call.is_subagent else ""
    title = (call.title + fold, "muted" if is_plain and not is_open else "")
    return row(look.mark, " ", title, right=Text("  ").join(part for part in parts if part))


def _opened_rows(call: Call) -> Iterator[Row]:
    if call.children:
        return  # They are listed below it, and the last of them is what it has answered.
    for line in _lines_of(call.details):
        yield row(_GUTTER, (line, "bold"), hang=4)
    for line in _lines_of(call.diff):
        yield row(_GUTTER, (line, _DIFF_STYLES.get(line[:1], "")), hang=5)
    for line in _lines_of(call.output):
        yield row(_GUTTER, line, hang=4)
    if not (call.diff or call.output):
        has_ended = call.outcome not in (Outcome.RUNNING, Outcome.WAITING)
        yield row(_GUTTER, ("No output to show." if has_ended else "No output yet.", "muted"))


def _lines_of(text: str) -> list[str]:
    lines = [piece for line in text.split("\n") for piece in pieces(line)] if text else []
    if (left_out := len(lines) - MOST_ROWS) > 0:
        middle = MOST_ROWS // 2
        lines[middle:-middle] = [f"[koperta leaves out {counted(left_out, 'line')} here.]"]
    return lines


def _holds(line: Text, sought: Sequence[str]) -> bool:
    return any(word in search_form(line.plain) for word in sought)


def needs_gap(before: Entry | None, entry: Entry) -> bool:
    """Tell whether an empty line goes between the two. Calls stay with the words above them."""
    return before is not None and (
        isinstance(entry, Request | Words) or isinstance(before, Request)
    )
