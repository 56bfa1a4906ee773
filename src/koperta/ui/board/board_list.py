"""The board's list: headings and rows, with a cursor that stays on its run as the rows move."""

from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text
from textual import events

from koperta.inbox.inbox import Entry, Group
from koperta.inbox.troubles import RunMessage
from koperta.supervisor.followed import FollowedRun
from koperta.ui.widgets.line_view import ItemList


class SectionTitle(NamedTuple):
    text: str
    style: str


class OlderRuns(NamedTuple):
    """The row that shows or hides the older runs."""

    hidden: int
    is_open: bool


Item = SectionTitle | Entry | OlderRuns | RunMessage


class BoardList(ItemList[Item]):
    """Lays out only the rows in view, however many runs there are."""

    def __init__(self, id: str, lines_of: Callable[[Item, int], list[Text]]) -> None:
        super().__init__(id)
        self._lines_of = lines_of
        self._drawn: dict[int, list[Text]] = {}
        self._is_steered = False  # Until the user moves it, the cursor is on the top row.

    def item_rows(self, index: int, width: int) -> list[Text]:
        self._drawn[index] = self._lines_of(self.items[index], width)
        return self._drawn[index]

    def item_backdrop(self, index: int) -> str:
        return "none" if isinstance(self.items[index], SectionTitle) else ""

    def show(self, items: list[Item]) -> None:
        if items == self.items:
            self.redraw_if_changed()
            return
        before, self.items = self.selected, items
        self._drawn = {}
        self.repaint(items_changed=True)
        place = self._place_of(before) if self._is_steered else 0
        if place != self.cursor or isinstance(self.selected, SectionTitle):
            self._put_cursor(place, step=1)

    def redraw_if_changed(self) -> None:
        """Paint again only if a row would look different, as when its age moves on."""
        width = self.text_width
        has_scrolled_far = len(self._drawn) > 3 * self.size.height
        if has_scrolled_far or any(
            self._lines_of(self.items[index], width) != lines
            for index, lines in self._drawn.items()
        ):
            self._drawn = {}
            self.repaint(items_changed=True)

    def select_run(self, run: FollowedRun | None) -> None:
        if (index := self._first_of(run)) is not None:
            self.go_to(index)

    def release_cursor(self) -> None:
        """Send the cursor back to the top row, whichever that comes to be."""
        self._is_steered = False
        self._put_cursor(0, step=1)

    def _first_of(self, run: FollowedRun | None) -> int | None:
        rows = enumerate(self.items)
        return next((i for i, item in rows if isinstance(item, Entry) and item.run is run), None)

    def _place_of(self, before: Item | None) -> int:
        if before in self.items:
            return self.items.index(before)
        if isinstance(before, OlderRuns):
            places = (i for i, item in enumerate(self.items) if isinstance(item, OlderRuns))
            return next(places, self.cursor)
        if not isinstance(before, Entry):
            return self.cursor
        top = self.items[1] if len(self.items) > 1 else None
        if before.prompt and isinstance(top, Entry) and top.group is Group.NEEDS_YOU:
            return 1  # It has been answered, so the cursor goes to the next that waits.
        return self._first_of(before.run) or self.cursor

    def _put_cursor(self, index: int, step: int) -> None:
        """Go to that item, or past headings to the nearest row."""
        last = len(self.items) - 1
        index = max(0, min(index, last))
        ahead = range(index, last + 1) if step > 0 else range(index, -1, -1)
        behind = range(index, -1, -1) if step > 0 else range(index, last + 1)
        rows = (
            i for way in (ahead, behind) for i in way if not isinstance(self.items[i], SectionTitle)
        )
        index = next(rows, 0) if self.items else 0
        if index and isinstance(self.items[index - 1], SectionTitle):
            super().go_to(index - 1)  # This brings its heading into view with it.
        super().go_to(index)

    def go_to(self, index: int, *, rows_above: int | None = None) -> None:
        self._is_steered = True
        self._put_cursor(index, step=1 if index >= self.cursor else -1)

    def action_page(self, step: int) -> None:
        super().action_page(step)
        self.go_to(self.cursor)

    def action_last(self) -> None:
        self.go_to(len(self.items))

    def on_click(self, event: events.Click) -> None:
        """The first click selects a row, and a click on the selected row opens it."""
        index = self.item_at(event)
        if index is None or isinstance(self.items[index], SectionTitle):
            return
        if index == self.cursor:
            self.action_choose()
        else:
            self.go_to(index)
