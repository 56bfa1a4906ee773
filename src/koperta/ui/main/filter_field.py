"""The line in which the filter is typed."""

from typing import TYPE_CHECKING

from textual.screen import Screen
from textual.widget import Widget

from koperta.text import one_line

if TYPE_CHECKING:
    from koperta.ui.widgets.fields import LineField

_EXAMPLE = "words, from:etap2, action:test.*, -status:done"
_MOST_CHARACTERS = 1000


class FilterField:
    """Made on first use, as importing a field would slow "Launch to the newest message"."""

    def __init__(self, screen: Screen[None], above: Widget) -> None:
        self._screen = screen
        self._above = above
        self._field: LineField | None = None

    @property
    def is_open(self) -> bool:
        return self._field is not None and self._field.display

    @property
    def is_typing(self) -> bool:
        """An unfocused terminal takes the focus from the field, but the user may be back."""
        return self.is_open and self._screen.focused in (self._field, None)

    async def open(self, text: str) -> None:
        from koperta.ui.widgets.fields import LineField

        if self._field is None:
            self._field = LineField(
                placeholder=_EXAMPLE, compact=True, select_on_focus=False, id="filter"
            )
            await self._screen.mount(self._field, before=self._above)
        self._field.value = one_line(text, _MOST_CHARACTERS)
        self._field.cursor_position = len(self._field.value)
        self._field.display = True
        self._screen.set_focus(self._field)

    def close(self) -> None:
        if self._field:
            self._field.display = False
