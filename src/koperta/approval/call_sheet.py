"""All of a tool call, in lines: what deserves a look, the command, why, the changes, the rest."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from koperta.approval.sheet import Sheet, SheetLine, spans_of
from koperta.marks import Mark, command_spans
from koperta.protocol.payload import OWN_KEY, Json
from koperta.protocol.prompts import ToolCall
from koperta.review.file_text import language_of
from koperta.review.model import Material, ProposedFile
from koperta.review.pages.diff import DiffLines, difference
from koperta.review.pages.lines import SplitText
from koperta.text import one_line, to_json, visible

_LONGEST_LABEL = 26
_MOST_VALUES = 200  # Each takes time to lay out, so the rest share one piece of JSON.
_WHY, _FOLDER = "why", "in folder"


def call_sheet(call: ToolCall, material: Material, payload: Json) -> Sheet:
    """List a call's lines. It parses and compares, so it belongs off the loop."""
    sheet, files, marks = Sheet(), material.proposed, material.marks
    for label, alike in groupby(marks, lambda mark: mark.label):
        _add_mark(sheet, label, " · ".join(mark.detail for mark in alike))
    if words := _own_words(call):
        _add_gap(sheet)
        sheet.add_text(words, "aside" if call.command else "main")
    if call.command:
        if not words:
            _add_gap(sheet)
        _add_command(sheet, call.command, marks)
    if call.purpose.strip() and not call.command:
        sheet.add_text(call.purpose.strip(), "main", _WHY)
    for preview in material.git_previews:
        _add_gap(sheet)
        sheet.add_line((one_line(preview.name, 1000), "file"))
        for line in preview.lines:
            sheet.add_line(("  " + visible(line).replace("\n", "␊"), ""))
    if len(files) > 1:
        _add_gap(sheet)
        sheet.add_text("\n".join(_summary(file) for file in files), label="files")
    for file in files:
        _add_file(sheet, file, is_listed=len(files) > 1)
    _add_values(sheet, call, payload)
    if not len(sheet):
        sheet.add_line(("It takes no arguments.", "aside"))
    return sheet


def _add_mark(sheet: Sheet, label: str, details: str) -> None:
    line = SheetLine([(one_line(details, 300), "danger")], "mark", one_line(label, 40))
    sheet.add(1, lambda _: line)


def _own_words(call: ToolCall) -> str:
    """Return the request's text, less the purpose that it starts with and the command."""
    text = call.text.rstrip().removesuffix((call.command or "").rstrip()).strip()
    return f"{text}\n".removeprefix(f"{call.purpose.strip()}\n").strip()


def _add_gap(sheet: Sheet, file: str = "") -> None:
    if len(sheet):
        sheet.add_line(file=file)


def _add_command(sheet: Sheet, command: str, marks: Sequence[Mark]) -> None:
    """Number its lines, so that a row which merely continues one cannot pass for a new one."""
    kinds = _kind_by_character(command, marks)
    # A shell takes the CR of a CRLF for part of a word. Its sign is as long, so offsets hold.
    lines = SplitText(command.replace("\r\n", visible("\r") + "\n"))
    starts = [0]
    while len(starts) < len(lines) and starts[-1] < len(kinds):
        index = len(starts) - 1
        ends_line = lines.number(index) != lines.number(index + 1)
        starts.append(starts[-1] + len(lines.source(index)) + ends_line)
    digits = len(str(lines.line_count))

    def make(index: int) -> SheetLine:
        source = lines.source(index)
        known = kinds[starts[index] : starts[index] + len(source)] if index < len(starts) else []
        spans = [(visible(text), kind) for text, kind in spans_of(source, known)]
        label = "$" if lines.line_count == 1 else str(lines.number(index))
        is_continued = index and lines.number(index - 1) == lines.number(index)
        return SheetLine(spans, "command", "" if is_continued else label, digits)

    sheet.add(len(lines), make)


def _kind_by_character(command: str, marks: Sequence[Mark]) -> list[str]:
    """List what each character is part of, as far as the parser has read."""
    spans = list(command_spans(command))
    kinds = [""] * max((end for _, end, _ in spans), default=0)
    for start, end, kind in spans:
        kinds[start:end] = [kind] * (end - start)
    for start, end in (mark.span for mark in marks if mark.span):
        kinds += [""] * (min(end, len(command)) - len(kinds))
        kinds[start:end] = ["marked"] * len(kinds[start:end])
    return kinds


def _summary(file: ProposedFile) -> str:
    return "  ".join([file.name, *file.remarks]).replace("\n", "␊")


def _add_file(sheet: Sheet, file: ProposedFile, *, is_listed: bool) -> None:
    """Add a file's change. Its name and remarks are never among the lines that can be skipped."""
    diffs = [difference(p.before, p.after, language_of(file.name)) for p in file.passages]
    added, removed = sum(diff.added for diff in diffs), sum(diff.removed for diff in diffs)
    part = file.name or "a file with no name"
    heading_part = part if is_listed else ""
    _add_gap(sheet, heading_part)
    counts = (f"  +{added:,}", "added"), (f" −{removed:,}", "removed")
    name = visible(file.name[:5000]).replace("\n", "␊")
    sheet.add_line((name, "file"), *counts, file=heading_part)
    for remark in file.remarks:
        sheet.add_line((one_line(remark, 5000), "warning"), file=heading_part)
    for number, diff in enumerate(diffs):
        if number:
            sheet.add_line(("⋯", "aside"), file=part)
        else:
            sheet.colourings.append(diff.colour)
        digits = len(str(diff.last_number)) if file.is_whole else 0
        sheet.add(len(diff), partial(_diff_line, diff, digits), part)


def _diff_line(diff: DiffLines, digits: int, index: int) -> SheetLine:
    line = diff[index]
    number = str(line.number) if digits and line.number and line.role != "removed" else ""
    sign = {"added": "+", "removed": "-"}.get(line.role, " ")
    return SheetLine([(f"{sign} {line.text}", "")], label=number, label_length=digits, diff=line)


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
    labels = [visible(name[: _LONGEST_LABEL + 1]).replace("\n", "␊") for name, _ in values]
    longest = max((len(label) for label in labels if len(label) <= _LONGEST_LABEL), default=0)
    for label, (name, value) in zip(labels, values, strict=True):
        if len(label) > _LONGEST_LABEL:
            sheet.add_text(name, "aside")
            label = ""
        if isinstance(value, str) and value.strip():
            sheet.add_text(value, "", label, longest)
        else:
            sheet.add_text(_as_json(value), "json", label, longest)


def _as_json(value: object) -> str:
    short = to_json(value)
    return short if len(short) <= 60 else to_json(value, indent=2)
