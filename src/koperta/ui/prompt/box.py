"""A prompt's frame. It fills the screen for documents, and is otherwise as small as its content."""

from collections.abc import Sequence

from textual.containers import Vertical
from textual.widget import Widget

from koperta.approval.version import PromptVersion
from koperta.ui.prompt.context import LEAST_ROWS, ContextView
from koperta.ui.prompt.form import FormView
from koperta.ui.prompt.sheet_view import SheetView
from koperta.ui.reader.contents import DETAILS, FORM
from koperta.ui.reader.reader import Reader

SHORT_SCREEN_ROWS = 30  # On a screen of up to this many rows, documents get more of them.
_SMALL_WIDTH, _WIDE_WIDTH = 96, 140
_FRAME_ROWS = 5  # The border, the row under the text, a spare row and the buttons take these.
_ROWS_AROUND_FORM = 14  # The header, the frame, the text, the note and the buttons take these.
_ROWS_AROUND_CALL = 6  # The header, the frame and the buttons take these.
_ROWS_FOR_CONTEXT = 20
_SHORT_TEXT_ROWS = 6
_UNFOLDED_ROWS = 2  # Saying that more is folded takes a row too.


class Box(Vertical):
    """It shares its rows out between the context, the sheet and the reader."""

    def __init__(self, version: PromptVersion, reader: Reader | None, form: FormView | None):
        super().__init__(id="box", classes="-call" if version.is_call else "")
        self.context, self.sheet = ContextView(version.context), SheetView(version)
        self.reader, self.form = reader, form
        self.is_mostly_text = False
        self._shows_a_change = any(version.lines_to_see)
        self._width = _WIDE_WIDTH
        self._content_rows: int | None = None  # It is None while the box fills the screen.

    @property
    def is_small(self) -> bool:
        return self._content_rows is not None

    def choose_size(self) -> None:
        reader = self.reader
        if form_rows := self._rows_of_short_form():
            self._shrink(_SMALL_WIDTH, form_rows)
        elif reader and len(reader.contents.tabs) > 1:
            self.fill_screen(reader)
        else:
            width = _WIDE_WIDTH if self._shows_a_change else _SMALL_WIDTH
            self._shrink(width, reader.detail_rows if reader else 0)

    def on_resize(self) -> None:
        if self.is_small:
            self.choose_size()  # The text wraps anew.

    def _text_rows(self, width: int) -> int:
        size = self.app.size
        return self.sheet.get_content_height(size, size, min(size.width, width) - 2)

    def _rows_of_short_form(self) -> int:
        """Return the rows of a form that has no documents and leaves room to spare, or else 0."""
        size, tabs = self.app.size, self.reader.contents.tabs if self.reader else []
        if not self.form or tabs != [FORM, DETAILS] or size.width < _SMALL_WIDTH:
            return 0
        rows = self.form.reckon_height(_SMALL_WIDTH - 12) + 1  # One is for the keys.
        has_short_text = self._text_rows(_SMALL_WIDTH) <= 3
        return rows if has_short_text and rows + _ROWS_AROUND_FORM <= size.height else 0

    def fill_screen(self, reader: Reader) -> None:
        self._content_rows, self.is_mostly_text, self._width = None, False, _WIDE_WIDTH
        self.styles.max_width = "100%" if reader.contents.files else _WIDE_WIDTH
        self.sheet.remove_class("-small", "-main", update=self.sheet.is_attached)
        reader.styles.height = None

    def _shrink(self, width: int, detail_rows: int) -> None:
        """Fit the content. Where room is short, the longer part of it scrolls."""
        text_rows, reader_rows = self._text_rows(width), detail_rows and detail_rows + 1
        self._content_rows = text_rows + reader_rows
        self.styles.max_width = self._width = width
        self.is_mostly_text = not detail_rows or text_rows > max(_SHORT_TEXT_ROWS, detail_rows)
        # Mounting styles it in any case, and doing so twice slows "Write to visible prompt".
        self.sheet.add_class("-small", update=self.sheet.is_attached)
        self.sheet.set_class(self.is_mostly_text, "-main", update=self.sheet.is_attached)
        if self.reader:
            rows = min(reader_rows, _SHORT_TEXT_ROWS)
            self.reader.styles.height = rows if self.is_mostly_text else None

    def make_room(self, others: Sequence[Widget]) -> None:
        """Grow by those of the other parts that show, such as a note that grows as it is typed."""
        size, rows, taken = self.app.size, self._content_rows, sum(map(_rows_of, others))
        # The context gives way to the call, unless that is too long to show whole in any case.
        spare = size.height - (rows or size.height) - _ROWS_AROUND_CALL
        least = LEAST_ROWS if size.height >= _ROWS_FOR_CONTEXT else 0
        self.context.fit(min(size.width, self._width) - 4, least if spare < 0 else spare - taken)
        taken += _rows_of(self.context) + _FRAME_ROWS
        self.styles.height = "100%" if rows is None else rows + taken

    def lend_rows_to_changes(self, reader: Reader) -> None:
        """On a short screen a long text folds, once the user has gone on from the first file."""
        is_reading = reader.contents.is_in_files and len(reader.contents.opened) > 1
        is_short = self.app.size.height <= SHORT_SCREEN_ROWS
        lines = range(min(_UNFOLDED_ROWS + 1, self.sheet.item_count()))
        is_long = is_reading and sum(map(self.sheet.row_count, lines)) > _UNFOLDED_ROWS
        self.sheet.set_class(is_short and is_long, "-folded")


def _rows_of(part: Widget) -> int:
    """Its least height is known before any layout, so that the box opens at its size."""
    least = int(part.styles.min_height.value) if part.styles.min_height else 0
    return max(part.outer_size.height, least) if part.display else 0
