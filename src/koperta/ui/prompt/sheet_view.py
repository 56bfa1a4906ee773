"""Shows a prompt's sheet, and tells which of its rows a frame has drawn."""

from rich.cells import cell_len
from rich.text import Text

from koperta.approval.seen_lines import DrawnRow, SeenLines
from koperta.approval.sheet import SheetLine
from koperta.approval.version import PromptVersion
from koperta.text import SPELT_OUT
from koperta.threads import off_loop
from koperta.ui.render.document import SIGNS, styled
from koperta.ui.render.rows import wrapped
from koperta.ui.render.words import gate_parts
from koperta.ui.terminal.keyboard import in_background
from koperta.ui.terminal.textual_internals import Frame
from koperta.ui.widgets.line_view import LineView

_NARROWEST = 6  # In fewer cells, a wide character may be cut off.
_MOST_COLOURED_FILES = 20
_STYLES = {
    kind: style
    for style, kinds in {
        "bold": ["main"],
        "muted": ["aside", "comment"],
        "info.strong": ["program", "file"],
        "accent": ["flag", "json"],
        "accent.strong": ["keyword"],
        "ok": ["string", "added"],
        "warn": ["variable", "warning"],
        "warn.strong": ["operator"],
        "bad": ["danger", "removed"],
    }.items()
    for kind in kinds
}


class SheetView(LineView):
    has_cursor = False

    def __init__(self, version: PromptVersion) -> None:
        super().__init__("message")
        self._sheet, progress = version.sheet, version.request.progress
        self._gate = progress.gate if progress and not version.is_call else None

    def on_mount(self) -> None:
        if self._sheet.colourings:
            in_background(self, self._colour)

    async def _colour(self) -> None:
        """The text is shown at once, and its colours follow."""
        for colour in self._sheet.colourings[:_MOST_COLOURED_FILES]:
            await off_loop(colour)
            self.repaint(items_changed=True)

    def item_count(self) -> int:
        return len(self._sheet) + bool(self._gate)

    def _line(self, index: int) -> SheetLine:
        if self._gate and index == len(self._sheet):
            return SheetLine(gate_parts(self._gate))
        return self._sheet.line(index)

    def item_rows(self, index: int, width: int) -> list[Text]:
        line = self._line(index)
        text, (gutter, indent) = _text_of(line), _gutters_of(line)
        if gutter.cell_len > width // 2:  # The text must not be pushed over the edge.
            return wrapped(gutter + text, width)
        first, *rest = wrapped(text, width - gutter.cell_len)
        return [gutter + first, *(indent + more for more in rest)]

    def item_backdrop(self, index: int) -> str:
        diff = self._line(index).diff
        return diff.role if diff and diff.role in SIGNS else ""

    def drawn_rows(self, frame: Frame) -> list[DrawnRow]:
        if self.size.width < _NARROWEST:
            return []
        in_view = self.rows_in_view()
        places = (in_view[y] for y in frame.rows_of(self) if y < len(in_view))
        return [DrawnRow(line, row, self.row_count(line), self.text_width) for line, row in places]

    def go_to_unread(self, seen: SeenLines, *, skip_files: bool) -> None:
        line = seen.first_unread(skip_files=skip_files)
        if line is not None:
            self.scroll_to_row(line, seen.first_unread_row(line, self.text_width))
            self.is_at_end = not self.items_below  # The end stays in view if the view shrinks.


def _text_of(line: SheetLine) -> Text:
    if line.diff:
        return styled(line.diff)[0]
    text = Text.assemble(*((words, _STYLES.get(kind, kind)) for words, kind in line.spans))
    text.highlight_regex(SPELT_OUT, "bad.filled")
    return text


def _gutters_of(line: SheetLine) -> tuple[Text, Text]:
    """Return what stands before a line's first row, and what before its other rows."""
    _, role, label, length, diff = line
    goes_on = ("↪", "muted")
    if diff:
        sign = SIGNS.get(diff.role, " ")
        first = Text.assemble((label.rjust(length), "muted"), " ", sign, " ")
        return first, Text.assemble(" " * (length + 1), goes_on, " ")
    if role == "command":
        more = Text.assemble(" " * (length - 1), goes_on, " ")
        return Text.assemble((label.rjust(length), "muted"), " ") if label else more, more
    if role == "mark":
        first = Text.assemble((f" ! {label} ", "bad.filled"), " ")
    else:
        gap = " " * (max(0, length - cell_len(label)) + 2) if length else ""
        first = Text.assemble((label, "muted"), gap)
    return first, Text(" " * first.cell_len)
