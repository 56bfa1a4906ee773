"""Shows a prompt's sheet, and tells which of its rows a frame has drawn."""

import asyncio

from rich.text import Text

from koperta.ui.background import in_background
from koperta.ui.prompt.sheet import Sheet
from koperta.ui.prompt.sight import DrawnRow, Sight
from koperta.ui.render.rows import wrapped
from koperta.ui.terminal.textual_internals import Frame
from koperta.ui.widgets.line_view import LineView

_NARROWEST = 6  # cells; in fewer, a wide character may be cut off
_MOST_COLOURED = 20  # files


class SheetView(LineView):
    has_cursor = False

    def __init__(self, sheet: Sheet) -> None:
        super().__init__("message")
        self._sheet = sheet

    def on_mount(self) -> None:
        if self._sheet.colourings:
            in_background(self, self._colour)

    async def _colour(self) -> None:
        """The text is shown at once, and its colours follow."""
        for colour in self._sheet.colourings[:_MOST_COLOURED]:
            await asyncio.to_thread(colour)
            self.repaint(items_changed=True)

    def item_count(self) -> int:
        return len(self._sheet)

    def item_rows(self, index: int, width: int) -> list[Text]:
        text, gutter, wrap_gutter, _ = self._sheet.line(index)
        if gutter.cell_len > width // 2:  # the text must not be pushed over the edge
            return wrapped(gutter + text, width)
        first, *rest = wrapped(text, width - gutter.cell_len)
        indent = Text(" " * gutter.cell_len) if wrap_gutter is None else wrap_gutter
        return [gutter + first, *(indent + more for more in rest)]

    def item_backdrop(self, index: int) -> str:
        return self._sheet.line(index).backdrop

    def drawn_rows(self, frame: Frame) -> list[DrawnRow]:
        if self.size.width < _NARROWEST:
            return []
        in_view = self.rows_in_view()
        places = (in_view[y] for y in frame.rows_of(self) if y < len(in_view))
        return [DrawnRow(line, row, self.row_count(line), self.text_width) for line, row in places]

    def go_to_unread(self, sight: Sight, *, skip_files: bool) -> None:
        line = sight.first_unread(skip_files=skip_files)
        if line is not None:
            self.scroll_to_row(line, sight.first_unread_row(line, self.text_width))
            self.is_at_end = not self.items_below  # so that the end stays in view if it shrinks
