"""A scrolling list on the Line API that lays out only the items in view.

It scrolls by item and row rather than by pixel offset. So it never needs the height of the whole,
and neither a new message nor a long document costs a layout.
"""

from collections.abc import Callable
from typing import ClassVar, Generic, TypeVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events, on
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

Position = tuple[int, int]  # It names an item, and one of its rows.
Item = TypeVar("Item")
CHOOSE_ON_ENTER: list[BindingType] = [Binding("enter", "choose", show=False)]
_CACHED_ITEMS = 500
_MARGINS = 2  # The cursor's mark takes a column, and so does the scroll bar.


class _ViewMessage(Message):
    def __init__(self, view: "LineView") -> None:
        super().__init__()
        self.view = view

    @property
    def control(self) -> "LineView":
        return self.view


class LineView(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home,g", "first", show=False),
        Binding("end,G", "last", show=False),
    ]

    class Moved(_ViewMessage):
        """The cursor is on another item."""

    class Chosen(_ViewMessage):
        """The item under the cursor was opened or picked."""

    has_cursor = True
    marks_cursor_unfocused = False

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.cursor = 0
        self.is_at_end = False  # While true, the view stays at the end as items are added.
        self._top: Position = (0, 0)
        self._laid_out: dict[int, list[list[Segment]]] = {}
        self._laid_out_for = 0
        self._frame: list[Position] | None = None
        self._framed_for = Size()
        self._thumb = range(0)
        self._paper = Style()
        self._is_dragging_bar = False

    def item_count(self) -> int:
        raise NotImplementedError

    def item_rows(self, index: int, width: int) -> list[Text]:
        """At least one row, each at most `width` cells."""
        raise NotImplementedError

    def item_backdrop(self, index: int) -> str:
        return ""

    def repaint(self, *, items_changed: bool = False) -> None:
        if items_changed:
            self._laid_out.clear()
        self.cursor = max(0, min(self.cursor, self.item_count() - 1))
        self._frame = None
        self.refresh()

    def lay_out_again(self, has_changed: Callable[[int], bool]) -> None:
        """Repaint, where the other items are known to look as before and to keep their places."""
        self._laid_out = {i: rows for i, rows in self._laid_out.items() if not has_changed(i)}
        self.repaint()

    def go_to(self, index: int, *, rows_above: int | None = None) -> None:
        """Put the cursor on an item, and bring it into view or to that many rows from the top."""
        self.cursor = index = max(0, min(index, self.item_count() - 1))
        self.is_at_end = False
        if rows_above is not None or not self.size.height:
            self._top = (max(0, index - (rows_above or 0)), 0)
        elif (index, 0) < self._top:
            self._top = (index, 0)
        elif self.item_count():
            end = (index, min(self.row_count(index), self.size.height) - 1)
            self._top = max(self._top, self._shifted(end, 1 - self.size.height))
        self.repaint()
        self.post_message(self.Moved(self))

    def scroll_rows(self, count: int) -> None:
        if self.item_count():
            self.rows_in_view()
            self.is_at_end = False
            self._top = self._shifted(self._top, count)
            self.repaint()

    def scroll_to_row(self, index: int, row: int) -> None:
        """Bring a row of an item to the top, or as near to it as the end allows."""
        self._top, self.is_at_end = (index, row), False
        self.repaint()

    def row_count(self, index: int) -> int:
        return len(self._rows(index, self.text_width))

    def action_move(self, step: int) -> None:
        in_view = [index for index, _ in self.rows_in_view()]
        shown = in_view.count(self.cursor)
        is_tall = shown > 0 and shown < self.row_count(self.cursor)
        is_cut = is_tall and self.cursor == in_view[-1 if step > 0 else 0]
        if not self.has_cursor or (is_cut and self._has_more_of_cursor(step)):
            self.scroll_rows(step)
        else:
            self.go_to(self.cursor + step)

    def _has_more_of_cursor(self, step: int) -> bool:
        if step < 0:
            return self._top[1] > 0
        return self._shifted(self._top, self.size.height)[0] == self.cursor and (
            self._top < self._last_top()
        )

    def action_page(self, step: int) -> None:
        before = self.rows_in_view()
        self.scroll_rows(step * max(1, self.size.height - 1))
        after = self.rows_in_view()
        if after and after == before:
            self.go_to(0 if step < 0 else self.item_count())
        elif after:
            self.cursor = after[0 if step < 0 else -1][0]
            self.repaint()
            self.post_message(self.Moved(self))

    def action_choose(self) -> None:
        self.post_message(self.Chosen(self))

    def action_first(self) -> None:
        self.go_to(0)

    def action_last(self) -> None:
        self.go_to(self.item_count())
        self.is_at_end = True

    def item_at(self, event: events.MouseEvent) -> int | None:
        offset, frame = event.get_content_offset(self), self.rows_in_view()
        if offset is None or offset.y >= len(frame) or self._is_on_bar(event):
            return None
        return frame[offset.y][0]

    def _is_on_bar(self, event: events.MouseEvent) -> bool:
        offset = event.get_content_offset(self)
        return bool(self._thumb) and offset is not None and offset.x == self.size.width - 1

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._is_on_bar(event):
            self._is_dragging_bar = True
            self.capture_mouse()
            self._drag_bar(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._is_dragging_bar:
            self._drag_bar(event)

    def on_mouse_up(self) -> None:
        self._is_dragging_bar = False
        self.release_mouse()

    def _drag_bar(self, event: events.MouseEvent) -> None:
        share = event.get_content_offset_capture(self).y / max(1, self.size.height - 1)
        self.scroll_to_row(max(0, int(share * self.item_count())), 0)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        if self._thumb:
            event.stop()
            self.scroll_rows(3)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        if self._thumb:
            event.stop()
            self.scroll_rows(-3)

    @on(events.Resize)
    def _fit_new_size(self) -> None:
        # It has mostly been drawn at this size already, and "Longest wait of a key" would suffer.
        if self._framed_for != self.size:
            self.repaint()

    @on(events.Focus)
    @on(events.Blur)
    def _draw_again(self) -> None:
        self.repaint()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._laid_out.clear()
        self._frame = None

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        height = 0
        for index in range(self.item_count()):
            height += len(self.item_rows(index, max(1, width - _MARGINS)))
            if height >= viewport.height:
                break
        return height

    @property
    def overflows(self) -> bool:
        self.rows_in_view()
        return bool(self._thumb)

    @property
    def items_below(self) -> int:
        """How many items are cut off at the bottom, wholly or in part."""
        frame = self.rows_in_view()
        if not frame:
            return 0
        index, last_row = frame[-1]
        return self.item_count() - index - (last_row == self.row_count(index) - 1)

    @property
    def text_width(self) -> int:
        return max(1, self.size.width - _MARGINS)

    def _rows(self, index: int, width: int) -> list[list[Segment]]:
        if width != self._laid_out_for or len(self._laid_out) > _CACHED_ITEMS:
            self._laid_out, self._laid_out_for = {}, width
        if index not in self._laid_out:
            console = self.app.console
            self._laid_out[index] = [
                Segment.adjust_line_length(list(Text.assemble(row).render(console)), width)
                for row in self.item_rows(index, width)
            ]
        return self._laid_out[index]

    def _shifted(self, position: Position, count: int) -> Position:
        index, row = min(position[0], self.item_count() - 1), position[1] + count
        while row < 0 and index > 0:
            index -= 1
            row += self.row_count(index)
        while row >= self.row_count(index) and index < self.item_count() - 1:
            row -= self.row_count(index)
            index += 1
        return index, max(0, min(row, self.row_count(index) - 1))

    def _last_top(self) -> Position:
        last = self.item_count() - 1
        return self._shifted((last, self.row_count(last) - 1), 1 - self.size.height)

    def rows_in_view(self) -> list[Position]:
        size = self.size
        # A frame is drawn at a new size before the resize is announced.
        if self._frame is None or self._framed_for != size:
            count, height = self.item_count(), size.height
            self._framed_for = size
            self._frame, self._thumb, self._paper = [], range(0), self.rich_style
            if count and height:
                near_end = self.is_at_end or self._top[0] + height >= count
                last_top = self._last_top() if near_end else (count, 0)
                self._top = last_top if self.is_at_end else min(self._top, last_top)
                index, skipped = self._top = self._shifted(self._top, 0)
                while index < count and len(self._frame) < height:
                    self._frame += [(index, row) for row in range(skipped, self.row_count(index))]
                    index, skipped = index + 1, 0
                del self._frame[height:]
                self._place_thumb(index - self._top[0], last_top)
        return self._frame

    def _place_thumb(self, items_in_view: int, last_top: Position) -> None:
        count, height = self.item_count(), self.size.height
        if last_top != (0, 0):
            length = max(1, min(height - 1, height * items_in_view // count))
            share = 1 if self._top == last_top else self._top[0] / max(1, count - items_in_view + 1)
            start = int(min(1, share) * (height - length))
            self._thumb = range(start, start + length)

    def render_line(self, y: int) -> Strip:
        """It works on segments and makes one Strip, as each Strip sets up seven caches."""
        frame, style_of = self.rows_in_view(), self.app.console.get_style
        base, has_focus = self._paper, self.has_focus
        if y >= len(frame):
            return Strip.blank(self._framed_for.width, base)
        index, row = frame[y]
        shows_cursor = self.has_cursor and (has_focus or self.marks_cursor_unfocused)
        is_cursor = shows_cursor and index == self.cursor
        backdrop = self.item_backdrop(index) or ("cursor" if is_cursor else "")
        mark = Segment("▌" if is_cursor else " ", style_of("info" if has_focus else "muted"))
        paper = base + style_of(backdrop) if backdrop else base
        width = max(1, self._framed_for.width - _MARGINS)  # Textual is slow to tell a size.
        body = Segment.apply_style([mark, *self._rows(index, width)[row]], paper)
        bar = Segment("┃" if y in self._thumb else " ", base + style_of("muted"))
        return Strip([*body, bar], width + _MARGINS)


class ItemList(LineView, Generic[Item]):
    """A screen's main list, in which one item is always selected. Enter opens it."""

    BINDINGS = CHOOSE_ON_ENTER
    marks_cursor_unfocused = True

    def __init__(self, id: str, classes: str = "") -> None:
        super().__init__(id, classes)
        self.items: list[Item] = []

    @property
    def selected(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    def item_count(self) -> int:
        return len(self.items)
