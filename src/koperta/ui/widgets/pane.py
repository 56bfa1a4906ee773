"""A LineView of ready rows: a list to choose from, or text to scroll."""

from collections.abc import Callable, Iterable

from rich.text import Text
from textual import events
from textual.content import Content
from textual.widget import Widget

from koperta.ui.render.rows import Row, Subject, fitted
from koperta.ui.widgets.line_view import CHOOSE_ON_ENTER, LineView

Builder = Callable[[int], Iterable[Row]]  # It is given the width that is available.


class Pane(LineView):
    """Text that scrolls."""

    has_cursor = False

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id, classes)
        self.rows: list[Row] = []
        self._builder: Builder | None = None
        self._built_for = 0

    def item_count(self) -> int:
        return len(self.rows)

    def item_rows(self, index: int, width: int) -> list[Text]:
        return fitted(self.rows[index], width)

    def show(self, rows: Iterable[Row]) -> None:
        """Showing the same again costs no paint."""
        fresh = list(rows)
        if fresh == self.rows:
            return
        old, self.rows = self.rows, fresh
        self.repaint(items_changed=True)
        is_auto = self.styles.height is not None and self.styles.height.is_auto
        if is_auto and self._height_of(old) != self._height_of(fresh):
            self.refresh(layout=True)

    @property
    def expected_width(self) -> int:
        """Until the first layout, this is the room in a terminal of 80 columns."""
        return self.text_width if self.size.width else 76

    def show_built(self, builder: Builder, *, from_top: bool = False) -> None:
        """For rows that depend on the width."""
        self._builder, self._built_for = builder, self.text_width
        self.show(builder(self.expected_width))
        if from_top:
            self.scroll_to_row(0, 0)

    def on_resize(self) -> None:
        if self._builder and self._built_for != self.text_width:
            self.show_built(self._builder)

    def _height_of(self, rows: list[Row]) -> int:
        return sum(1 if r.hang is None else len(fitted(r, self.text_width)) for r in rows[:60])


class Label(Pane, can_focus=False):
    """A few rows that take no focus."""


class Choices(Pane):
    """Rows with a cursor. Enter or a click chooses one."""

    BINDINGS = CHOOSE_ON_ENTER
    has_cursor = True

    @property
    def value(self) -> Subject:
        return self.rows[self.cursor].value if self.rows else None

    def on_click(self, event: events.Click) -> None:
        if (index := self.item_at(event)) is not None:
            self.go_to(index)
            self.action_choose()


def set_border_titles(widget: Widget, title: str, subtitle: str = "") -> None:
    """Border titles as plain text, set only when they differ, since each change repaints."""
    for name, text in (("border_title", title), ("border_subtitle", subtitle)):
        content = Content(text)
        if (getattr(widget, name) or "") != content.markup:
            setattr(widget, name, content if text else None)
