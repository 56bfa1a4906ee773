"""Fields to type in, which lose nothing to an undo or a paste."""

from textual import events
from textual.message import Message
from textual.widgets import Input, TextArea
from textual.widgets.text_area import Selection

from koperta.text import editable


class DraftChanged(Message):
    """Something in the draft was typed, picked or deleted."""


class TextField(TextArea):
    """A field of several lines."""

    def undo(self) -> None:
        if self.history.undo_stack:
            self._park_cursor()
            super().undo()

    def redo(self) -> None:
        if self.history.redo_stack:
            self._park_cursor()
            super().redo()

    def _park_cursor(self) -> None:
        """Move to the start. Textual crashes if the cursor is on a line that the step removes."""
        self.selection = Selection.cursor((0, 0))

    def rewrite(self, text: str) -> None:
        """Replace all the text, in a step that can be undone."""
        self._park_cursor()
        self.history.checkpoint()
        self.replace(editable(text), (0, 0), self.document.end)
        self.move_cursor(self.document.end)


class LineField(Input):
    """A field of one line. Textual's own keeps only the first line of a paste."""

    def on_mount(self) -> None:
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(filter(None, event.text.splitlines()))


def text_field(text: str = "", placeholder: str = "", id: str | None = None) -> TextField:
    """Make a field with the cursor at its end. One with an id has a border."""
    field = TextField(
        editable(text),
        placeholder=placeholder,
        compact=id is None,
        highlight_cursor_line=False,
        id=id,
    )
    field.cursor_blink = False  # A prompt may stay open for hours.
    field.cursor_location = field.document.end
    return field


def set_text(field: TextArea, text: str) -> None:
    """Give a field another text to hold. Undo does not lead back to the one before."""
    field.cursor_location = (0, 0)
    field.text = editable(text)
    field.move_cursor(field.document.end)
