"""The list of a conversation's entries. It follows the end only while the user is at the end."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.text import Text
from textual import events

from koperta.adapters.transcripts.entries import Call, Entry
from koperta.ui.render.entries import entry_lines, needs_gap
from koperta.ui.render.words import unseen_rule
from koperta.ui.widgets.line_view import ItemList

START = "the start"  # This stands for the key of the very first entry.
_INDENT = ("  ┆ ", "faint")
_NEAR_TOP_ENTRIES = 3


class _Item(NamedTuple):
    entry: Entry
    parents: tuple[str, ...]  # These are the keys of the subagents' calls that it lies in.

    @property
    def path(self) -> tuple[str, ...]:
        return *self.parents, self.entry.key


class EntryList(ItemList[_Item]):
    def __init__(self, id: str, classes: str) -> None:
        super().__init__(id, classes)
        self.is_at_end = True
        self.wanted_key = ""
        """The cursor goes to this entry once it is listed, unless the user moves it first."""
        self._opened: set[tuple[str, ...]] = set()
        self._sought: Sequence[str] = ()
        self._first_unseen: int | None = None

    @property
    def selected_entry(self) -> Entry | None:
        return self.selected.entry if self.selected else None

    @property
    def selected_key(self) -> str:
        """The key of the selected entry, or of the subagent's call that it lies in."""
        return self.selected.path[0] if self.selected else ""

    @property
    def is_near_top(self) -> bool:
        in_view = self.rows_in_view()
        return bool(in_view) and in_view[0][0] < _NEAR_TOP_ENTRIES

    def item_rows(self, index: int, width: int) -> list[Text]:
        item, width = self.items[index], max(1, width - 1)  # A column parts it from the bar.
        indent = Text.assemble(*[_INDENT] * len(item.parents))
        lines = entry_lines(item.entry, width - len(indent), self._is_open(item), self._sought)
        if index == self._first_unseen:
            lines.insert(0, unseen_rule(width - len(indent)))
        if index + 1 < len(self.items):
            following = self.items[index + 1]
            if not following.parents and needs_gap(item.entry, following.entry):
                return [*(indent + line for line in lines), Text()]
        return [indent + line for line in lines]

    def _is_open(self, item: _Item) -> bool:
        has_children = isinstance(item.entry, Call) and bool(item.entry.children)
        return has_children or item.path in self._opened

    def item_backdrop(self, index: int) -> str:
        return "none"  # An entry may fill the screen, so only the margin marks it.

    def start_over(self, sought: Sequence[str], wanted_key: str) -> None:
        self.items, self._opened, self._sought = [], set(), sought
        self.is_at_end, self.wanted_key = True, wanted_key
        self.repaint(items_changed=True)

    def show(self, entries: Iterable[Entry], unseen_since: float | None, is_all: bool) -> None:
        """What is in view stays where it is, also when earlier entries are added."""
        items = list(_flattened(entries, ()))
        first_unseen = _first_since(items, unseen_since)
        if (items, first_unseen) != (self.items, self._first_unseen):
            before, self.items, self._first_unseen = self.items, items, first_unseen
            places = {item.path: index for index, item in enumerate(items)}
            if before and not self.is_at_end:
                top, top_row = self._top
                self._top = places.get(before[min(top, len(before) - 1)].path, top), top_row
                self.cursor = places.get(before[self.cursor].path, self.cursor)
            elif self.is_at_end:
                self.cursor = len(items)
            self.repaint(items_changed=True)
        if self.wanted_key:
            self._go_to_wanted(is_all)

    def _go_to_wanted(self, is_all: bool) -> None:
        keys = [item.entry.key for item in self.items]
        if self.wanted_key in keys:
            self.go_to(keys.index(self.wanted_key), rows_above=1)
        elif self.wanted_key == START:
            self.go_to(0)
            self.wanted_key = "" if is_all else START
        elif is_all:
            self.wanted_key = ""

    def select_since(self, time: float | None) -> bool:
        """Put the cursor on the first entry from that time on. False if there is none."""
        index = _first_since(self.items, time)
        if index is not None:
            self.go_to(index, rows_above=1)
        return index is not None

    def toggle(self) -> None:
        """Open the selected entry, or close it."""
        if self.selected:
            self._opened ^= {self.selected.path}
            self.rows_in_view()
            self.repaint(items_changed=True)
            self.go_to(self.cursor)
            is_tall = self.row_count(self.cursor) > self.size.height
            self.is_at_end &= not is_tall  # Its first lines are to be read first.

    def go_to(self, index: int, *, rows_above: int | None = None) -> None:
        super().go_to(index, rows_above=rows_above)
        self.is_at_end = self.cursor >= len(self.items) - 1 and not self.items_below
        self.wanted_key = ""

    def scroll_rows(self, count: int) -> None:
        super().scroll_rows(count)
        self.wanted_key = ""
        if count > 0 and not self.items_below:
            self.action_last()
        self.post_message(self.Moved(self))

    def action_first(self) -> None:
        super().action_first()
        self.wanted_key = START

    def on_click(self, event: events.Click) -> None:
        if (index := self.item_at(event)) is not None:
            self.cursor, self.is_at_end = index, self.is_at_end and index == self.cursor
            self.repaint()
            self.action_choose()


def _flattened(entries: Iterable[Entry], parents: tuple[str, ...]) -> Iterator[_Item]:
    for entry in entries:
        yield _Item(entry, parents)
        if isinstance(entry, Call) and entry.children:
            yield from _flattened(entry.children, (*parents, entry.key))


def _first_since(items: list[_Item], time: float | None) -> int | None:
    if time is None:
        return None
    return next((i for i, item in enumerate(items) if item.entry.time >= time), None)
