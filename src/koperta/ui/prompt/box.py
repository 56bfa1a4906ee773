"""A prompt's frame. It fills the screen for documents, and is otherwise as small as its content."""

from textual.containers import Vertical
from textual.widget import Widget

SMALL_WIDTH, WIDE_WIDTH = 96, 140  # They must agree with prompt.tcss.
_FRAME_ROWS = 5  # The border, the row under the text, a spare row and the buttons take these.
_SHORT_TEXT_ROWS = 6


def _least(part: Widget) -> int:
    """Return the height that is known before any layout, so that the box opens at its size."""
    return int(part.styles.min_height.value) if part.styles.min_height else 0


def rows_of(*parts: Widget) -> int:
    return sum(max(part.outer_size.height, _least(part)) for part in parts if part.display)


class Box(Vertical):
    def __init__(self) -> None:
        super().__init__(id="box")
        self.is_mostly_text = False
        self.content_rows: int | None = None
        self._set_to: int | str = ""

    @property
    def is_small(self) -> bool:
        return self.content_rows is not None

    def fill_screen(self, reader: Widget) -> None:
        self.content_rows, self.is_mostly_text = None, False
        self.remove_class("-small", "-text")
        reader.display, reader.styles.height = True, None

    def fit(self, text_rows: int, reader: Widget | None, detail_rows: int) -> None:
        """Shrink to the content. Where room is short, the longer part of it scrolls."""
        reader_rows = detail_rows and detail_rows + 1
        self.content_rows = text_rows + reader_rows
        self.is_mostly_text = not detail_rows or text_rows > max(_SHORT_TEXT_ROWS, detail_rows)
        self.add_class("-small").set_class(self.is_mostly_text, "-text")
        if reader:
            reader.styles.height = (
                min(reader_rows, _SHORT_TEXT_ROWS) if self.is_mostly_text else None
            )

    def make_room(self, *parts: Widget) -> None:
        """Grow by those of `parts` that show, such as a note that grows as it is typed."""
        rows = self.content_rows
        height = "100%" if rows is None else rows + rows_of(*parts) + _FRAME_ROWS
        if height != self._set_to:
            self.styles.height = self._set_to = height
