"""A tool call, laid out whole: what deserves a look, the command, why, the changes, the rest."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from rich.cells import cell_len
from rich.text import Text

from koperta.protocol.payload import OWN_KEY, Json
from koperta.protocol.prompts import ToolCall
from koperta.review.file_text import language_of
from koperta.review.marks import Mark, command_spans
from koperta.review.model import ProposedFile
from koperta.review.pages.diff import DiffLines, difference
from koperta.review.pages.lines import SplitText
from koperta.text import one_line, to_json, visible
from koperta.ui.prompt.sheet import Sheet, SheetLine, shown
from koperta.ui.render.document import styled

_COMMAND_STYLES = {
    "program": "info.strong",
    "flag": "accent",
    "string": "ok",
    "variable": "warn",
    "operator": "warn.strong",
    "keyword": "accent.strong",
    "comment": "muted",
}
_SIGNS = {"added": ("+", "ok.strong"), "removed": ("-", "bad.strong")}
_WIDEST_LABEL = 26
_MOST_VALUES = 200  # with a row of their own, which takes time to lay out
_WHY, _FOLDER = "why", "in folder"


def call_sheet(
    call: ToolCall, files: Sequence[ProposedFile], marks: Sequence[Mark], payload: Json
) -> Sheet:
    """Lay out a call. It parses and compares, so it belongs off the loop."""
    sheet = Sheet()
    for label, alike in groupby(marks, lambda mark: mark.label):
        _add_mark(sheet, label, " · ".join(mark.detail for mark in alike))
    if words := _own_words(call):
        _add_gap(sheet)
        sheet.add_text(words, "muted" if call.command else "bold")
    if call.command:
        if not words:
            _add_gap(sheet)
        _add_command(sheet, call.command, marks)
    if call.purpose.strip() and not call.command:
        sheet.add_text(call.purpose.strip(), "bold", ("why  ", "muted"))
    if len(files) > 1:
        _add_gap(sheet)
        sheet.add_text("\n".join(_summary(file) for file in files), label=("files  ", "muted"))
    for file in files:
        _add_file(sheet, file, is_listed=len(files) > 1)
    _add_values(sheet, call, payload)
    if not len(sheet):
        sheet.add_line(("It takes no arguments.", "muted"))
    return sheet


def _add_mark(sheet: Sheet, label: str, details: str) -> None:
    badge = Text.assemble((f" ! {one_line(label, 40)} ", "bad.filled"), " ")
    sheet.add(1, lambda _: SheetLine(Text.assemble((one_line(details, 300), "bad")), badge))


def _own_words(call: ToolCall) -> str:
    """Return the request's text, less the purpose that it starts with and the command."""
    text = call.text.rstrip().removesuffix((call.command or "").rstrip()).strip()
    return f"{text}\n".removeprefix(f"{call.purpose.strip()}\n").strip()


def _add_gap(sheet: Sheet, file: str = "") -> None:
    if len(sheet):
        sheet.add_line(file=file)


def _add_command(sheet: Sheet, command: str, marks: Sequence[Mark]) -> None:
    """Number its lines, so that a row which merely continues one cannot pass for a new one."""
    styles = _style_by_character(command, marks)
    # A shell takes the CR of a CRLF for part of a word. Its sign is as long, so offsets hold.
    lines = SplitText(command.replace("\r\n", visible("\r") + "\n"))
    starts = [0]
    while len(starts) < len(lines) and starts[-1] < len(styles):
        index = len(starts) - 1
        ends_line = lines.number(index) != lines.number(index + 1)
        starts.append(starts[-1] + len(lines.source(index)) + ends_line)
    digits = len(str(lines.line_count))
    continues = Text.assemble(("↪".rjust(digits) + " ", "muted"))

    def make(index: int) -> SheetLine:
        source, text, position = lines.source(index), Text(), 0
        known = styles[starts[index] : starts[index] + len(source)] if index < len(starts) else []
        for style, run in groupby(known):
            length = len(list(run))
            text.append(shown(source[position : position + length], style))
            position += length
        text.append(shown(source[position:]))
        if index and lines.number(index - 1) == lines.number(index):
            return SheetLine(text, continues, continues)
        sign = "$" if lines.line_count == 1 else str(lines.number(index))
        return SheetLine(text, Text.assemble((sign.rjust(digits) + " ", "muted")), continues)

    sheet.add(len(lines), make)


def _style_by_character(command: str, marks: Sequence[Mark]) -> list[str]:
    """List the style of each character, as far as the parser has read."""
    spans = [(start, end, _COMMAND_STYLES[kind]) for start, end, kind in command_spans(command)]
    styles = [""] * max((end for _, end, _ in spans), default=0)
    for start, end, style in spans:
        styles[start:end] = [style] * (end - start)
    for start, end in (mark.span for mark in marks if mark.span):
        styles += [""] * (min(end, len(command)) - len(styles))
        styles[start:end] = ["marked"] * len(styles[start:end])
    return styles


def _summary(file: ProposedFile) -> str:
    return "  ".join([file.name, *file.remarks]).replace("\n", "␊")


def _add_file(sheet: Sheet, file: ProposedFile, *, is_listed: bool) -> None:
    """Add a file's change. Its name and remarks are never among the lines that can be skipped."""
    diffs = [difference(p.before, p.after, language_of(file.name)) for p in file.passages]
    added, removed = sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs)
    part = file.name or "a file with no name"
    heading_part = part if is_listed else ""
    _add_gap(sheet, heading_part)
    counts = (f"  +{added:,}", "ok"), (f" −{removed:,}", "bad")
    name = visible(file.name[:5000]).replace("\n", "␊")
    sheet.add_line((name, "info.strong"), *counts, file=heading_part)
    for remark in file.remarks:
        sheet.add_line((one_line(remark, 5000), "warn"), file=heading_part)
    for number, diff in enumerate(diffs):
        if not number:
            sheet.colourings.append(diff.colour)
        if number:
            sheet.add_line(("⋯", "muted"), file=part)
        digits = len(str(diff.last_number)) if file.is_whole else 0
        sheet.add(len(diff), partial(_diff_line, diff, digits), part)


def _diff_line(diff: DiffLines, digits: int, index: int) -> SheetLine:
    line = diff[index]
    number = str(line.number) if digits and line.number and line.role != "removed" else ""
    sign = _SIGNS.get(line.role, (" ", ""))
    gutter = Text.assemble((number.rjust(digits), "muted"), " ", sign, " ")
    wrap_gutter = Text.assemble(" " * digits, " ", ("↪", "muted"), " ")
    backdrop = line.role if line.role in _SIGNS else ""
    return SheetLine(styled(line)[0], gutter, wrap_gutter, backdrop)


def _add_values(sheet: Sheet, call: ToolCall, payload: Json) -> None:
    """Add the folder, each argument that nothing above stands for, and the rest of the payload."""
    values: list[tuple[str, object]] = []
    if call.command and call.purpose.strip():
        values.append((_WHY, call.purpose.strip()))
    if call.folder and not (call.file_changes and not call.command):
        values.append((_FOLDER, call.folder))
    given = [item for item in call.arguments.items() if item[0] not in call.covered]
    given += [item for item in payload.items() if item[0] not in ("tool", "tool_input", OWN_KEY)]
    # In quotes, an argument cannot pass for one of koperta's own rows.
    values += [(f'"{n}"' if n.strip() in (_WHY, _FOLDER) else n, value) for n, value in given]
    if not values:
        return
    if len(values) > _MOST_VALUES:
        values[_MOST_VALUES:] = [("the rest, as JSON", to_json(values[_MOST_VALUES:]))]
    _add_gap(sheet)
    labels = [visible(name[: _WIDEST_LABEL + 1]).replace("\n", "␊") for name, _ in values]
    column = max((n for n in map(cell_len, labels) if n <= _WIDEST_LABEL), default=0) + 2
    for label, (name, value) in zip(labels, values, strict=True):
        if cell_len(label) > _WIDEST_LABEL or len(name) > _WIDEST_LABEL:
            sheet.add_text(name, "muted")
            label = ""
        padded = label + " " * (column - cell_len(label))
        if isinstance(value, str) and value.strip():
            sheet.add_text(value, label=(padded, "muted"))
        else:
            sheet.add_text(_as_json(value), "accent", (padded, "muted"))


def _as_json(value: object) -> str:
    short = to_json(value)
    return short if len(short) <= 60 else to_json(value, indent=2)
