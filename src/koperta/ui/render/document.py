"""The lines of a document, styled and fitted to a width. Only those in view are ever asked for."""

import re
from collections.abc import Callable
from itertools import zip_longest

from rich.text import Text

from koperta.review.pages.emphasis import EMPHASIS
from koperta.review.pages.lines import PROSE_ROLES, Line, TableRow
from koperta.review.pages.matching import changed_words
from koperta.text import SPELT_OUT
from koperta.ui.render.rows import side_by_side, wrapped

Marker = Callable[[Text], None]  # It styles what a search has found in a text.

SIGNS = {"added": ("+", "ok.strong"), "removed": ("-", "bad.strong")}
_COLOURS = {
    "comment": "muted",
    "keyword": "accent",
    "string": "ok",
    "number": "warn",
    "name": "info",
}
_STYLES = {
    "quote": "italic",
    "html": "warn",
    "rule": "muted",
    "fence": "muted",
    "remark": "muted.strong",
    "said": "warn",
}
_HEADINGS = ("accent.strong", "info.strong", "bold")
_LEAD = re.compile(r"\s*(?:(?:•|[0-9]+[.)]|▎+) +)?")
_MARKED = re.compile(r"(?P<info>\b\w+://[^\s)>]+)|(?P<warn><!--.*?(?:-->|$))|(?P<muted>[▎•]+)")
_CELL_EDGE = " │ "
_ROOMY_CELL_COLUMNS = 8  # If the cells would get fewer, their edges lose their spaces.
_NARROWEST_CELL = 2
_CODE = ("code", "added", "removed", "context")


def styled(line: Line) -> tuple[Text, int]:
    """The line, and the indent of its continuation rows."""
    text = _prose(line.text) if line.role in PROSE_ROLES else Text(line.text)
    for start, end, kind in line.colours:
        text.stylize(_COLOURS[kind], start, end)
    if line.other_form is not None:
        for start, end in changed_words(line.text, line.other_form):
            text.stylize(f"{line.role}.word", start, end)
    if line.role == "heading":
        text.stylize(_HEADINGS[min(max(line.level, 1), 3) - 1])
    elif line.role == "data":
        text.stylize("info", 0, line.level)
    elif line.role == "gap":
        text = Text.assemble((f"⋯ {line.text}", "info"), (f"  {line.source}".rstrip(), "muted"))
    elif line.role in _STYLES:
        text.stylize_before(_STYLES[line.role])
    text.highlight_regex(SPELT_OUT, "bad.filled")
    if line.role == "data":
        return text, line.level + 1
    lead = _LEAD.match(text.plain)
    return text, lead.end() if lead else 0


def line_rows(line: Line, width: int, digits: int, mark: Marker) -> list[Text]:
    """The rows of one line, after a gutter with its number and its sign."""
    return _numbered(line, 0 if line.role == "removed" else line.number, width, digits, mark)


def two_sided_rows(line: Line, width: int, digits: int, mark: Marker) -> list[Text]:
    """The old version on the left and the new on the right. koperta's own lines span both."""
    if not line.number:
        return line_rows(line, width, digits, mark)
    old, new = (line, None) if line.role == "removed" else (line.left, line)
    half = (width - 1) // 2
    left = _side(old, old.old_number if old else 0, half, digits, mark)
    right = _side(new, line.number, width - 1 - half, digits, mark)
    return [
        Text.assemble(
            one or _blank(old, half), ("│", "faint"), two or _blank(new, width - 1 - half)
        )
        for one, two in zip_longest(left, right)
    ]


def _side(line: Line | None, number: int, width: int, digits: int, mark: Marker) -> list[Text]:
    if line is None:
        return []
    rows = _numbered(line, number, width, digits, mark)
    for row in rows:
        row.truncate(width, pad=True)
        row.stylize_before(line.role if line.role in SIGNS else "")
    return rows


def _blank(line: Line | None, width: int) -> Text:
    return Text.assemble((" " * width, line.role if line and line.role in SIGNS else ""))


def _numbered(line: Line, number: int, width: int, digits: int, mark: Marker) -> list[Text]:
    room = max(1, width - digits - 3)
    if line.row and fits_as_table(line.row, room):
        first, *rest = table_rows(line.row, bool(line.level), room, mark)
    else:
        text, hang = styled(line)
        mark(text)
        if line.role == "gap":
            text.truncate(room, overflow="ellipsis")
        # Deep code would leave its further rows too little room; a mark tells them apart instead.
        first, *rest = wrapped(text, room, min(hang + 2, room // 6) if line.role in _CODE else hang)
    sign = SIGNS.get(line.role, (" ", ""))
    goes_on = ("↪" if line.role in _CODE else " ", "muted")
    return [
        Text.assemble((str(number or "").rjust(digits), "muted"), " ", sign, " ", first),
        *(Text.assemble(" " * (digits + 1), goes_on, " ", more) for more in rest),
    ]


def fits_as_table(row: TableRow, room: int) -> bool:
    return len(row.widths) * (_NARROWEST_CELL + 1) <= room


def table_rows(row: TableRow, is_header: bool, room: int, mark: Marker) -> list[Text]:
    needed = sum(min(width, _ROOMY_CELL_COLUMNS) + len(_CELL_EDGE) for width in row.widths)
    edge = _CELL_EDGE if needed - len(_CELL_EDGE) <= room else _CELL_EDGE.strip()
    widths = _column_widths(row.widths, room - len(edge) * (len(row.widths) - 1))
    if not row.cells:
        crossing = edge.replace(" ", "─").replace("│", "┼")
        return [Text(crossing.join("─" * width for width in widths), "muted")]
    cells = [_prose(cell) for cell in row.cells]
    for text in cells:
        text.stylize_before("bold" if is_header else "")
        text.highlight_regex(SPELT_OUT, "bad.filled")
        mark(text)
    return side_by_side(cells, widths, Text.assemble((edge, "muted")))


def _column_widths(widest: tuple[int, ...], room: int) -> list[int]:
    """Narrow columns get all that they need, and the wide ones share the rest."""
    widths = list(widest)
    for done, column in enumerate(sorted(range(len(widest)), key=widest.__getitem__)):
        widths[column] = min(widest[column], room // (len(widest) - done))
        room -= widths[column]
    return widths


def _prose(source: str) -> Text:
    text = _emphasised(source)
    text.highlight_regex(_MARKED)
    return text


def _emphasised(source: str) -> Text:
    text, position = Text(), 0
    for match in EMPHASIS.finditer(source):
        text.append(source[position : match.start()])
        if match[1]:
            text.append(match[1], "accent")
        else:
            text.append(Text.assemble(_emphasised(match[2]), style="bold"))
        position = match.end()
    return text.append(source[position:])
