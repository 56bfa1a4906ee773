"""One page of a review, with a cursor, a selection, search matches and comments in place."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.strip import Strip

from koperta.protocol.comments import Comment
from koperta.review.anchors import MOST_QUOTED_LINES
from koperta.review.pages.diff import DiffLines
from koperta.review.pages.documents import in_words
from koperta.review.pages.lines import Line, Lines
from koperta.text import search_form, visible
from koperta.ui.render.document import SIGNS, line_rows, two_sided_rows
from koperta.ui.render.rows import mark_found, prose, wrapped
from koperta.ui.widgets.line_view import LineView

_ROWS_ABOVE = 4  # This leaves room for a hunk's context, and the gap above that.
_FAR = 21  # Opening a gap adds this many lines.


class DocumentView(LineView):
    """Its items are the page's lines, with each comment under the line that it is about."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("shift+up", "extend(-1)", show=False),
        Binding("shift+down", "extend(1)", show=False),
        Binding("enter", "open_gap", show=False),
    ]
    marks_cursor_unfocused = True

    def __init__(self) -> None:
        super().__init__("document")
        self.lines = Lines()
        self.anchor_item: int | None = None
        """The other end of the selection."""
        self.go_beyond: Callable[[int], None] = lambda step: None
        """It is called when a key passes either end."""
        self.footer = Text()
        """It stands in the empty rows under a short page."""
        self._comments: list[Comment] = []
        # These hold each comment's index among the items, and how many lines come before it.
        self._comment_items: list[int] = []
        self._lines_above: list[int] = []
        self._sought = ""
        self._pressed: int | None = None

    def show(self, lines: Lines, comments: Iterable[Comment]) -> None:
        """A comment whose lines are not on this page goes where they would be."""
        self.lines, self.anchor_item = lines, None
        self._comments = sorted(comments, key=lambda comment: comment.last if lines else 0)
        self._lines_above = [self._place_of(comment) for comment in self._comments]
        self._comment_items = [above + count for count, above in enumerate(self._lines_above)]
        self.repaint(items_changed=True)

    def _place_of(self, comment: Comment) -> int:
        after = self.lines.index_after(comment.last)
        is_under_a_gap = after > 1 and self.lines[after - 1].role == "gap"
        after -= is_under_a_gap and self.lines[after - 2].number == comment.last
        # Removed lines share the number of the line that follows them.
        last_quoted = comment.quote.rpartition("\n")[2]
        for index in range(after - 1, max(-1, after - MOST_QUOTED_LINES), -1):
            line = self.lines[index]
            if line.number != comment.last:
                break
            if line.role == "removed" and line.source == last_quoted:
                return index + 1
        return after

    def _item(self, index: int) -> Line | Comment:
        passed = bisect_left(self._comment_items, index)
        if self._comment_items[passed : passed + 1] == [index]:
            return self._comments[passed]
        return self.lines[index - passed]

    def _item_of_line(self, index: int) -> int:
        return index + bisect_right(self._lines_above, index)

    def item_count(self) -> int:
        return len(self.lines) + len(self._comments)

    @property
    def _has_two_sides(self) -> bool:
        return isinstance(self.lines, DiffLines) and self.lines.has_two_sides

    def item_rows(self, index: int, width: int) -> list[Text]:
        item, digits = self._item(index), len(str(self.lines.last_number))
        if isinstance(item, Line):
            rows = two_sided_rows if self._has_two_sides else line_rows
            return rows(item, width, digits, partial(mark_found, sought=[self._sought]))
        gutter = Text.assemble(("✎".rjust(digits) + " ┃ ", "warn"))
        above = self._lines_above[self._comments.index(item)]
        is_in_place = above and self.lines[above - 1].number == item.last
        head = [] if is_in_place else [Text(visible(place_of(item)), "muted")]
        if item.is_gone:
            quoted = (Text(f"> {visible(line)}", "muted") for line in item.quote.split("\n"))
            head = [Text("Its line is gone. It was:", "warn"), *quoted]
        said = [*head, *(row.text for row in prose(item.text or "…"))]
        return [gutter + row for text in said for row in wrapped(text, width - gutter.cell_len)]

    def item_backdrop(self, index: int) -> str:
        if self.anchor_item is not None and index in self._selection():
            return "selected"
        item, is_at_cursor = self._item(index), index == self.cursor
        if isinstance(item, Comment):
            return "" if is_at_cursor else "comment"
        if item.role in SIGNS and not self._has_two_sides:
            return f"{item.role}.cursor" if is_at_cursor else item.role
        return ""

    @property
    def comment(self) -> Comment | None:
        """The comment under the cursor, if it is on one."""
        item = self._item(self.cursor) if self.item_count() else None
        return item if isinstance(item, Comment) else None

    @property
    def line_index(self) -> int:
        """The index of the line under the cursor. On a comment, it is that of the line above."""
        return max(0, self.cursor - bisect_right(self._comment_items, self.cursor))

    @property
    def is_on_gap(self) -> bool:
        return not self.comment and self._is_gap(self.line_index)

    def go_to_line(self, index: int, rows_above: int = 0) -> None:
        item = self._item_of_line(index) if index < len(self.lines) else 0
        self.go_to(item, rows_above=rows_above)

    def open_at(self, index: int) -> None:
        """A diff opens with the cursor on its first change, and its remarks still in view."""
        self.go_to_line(index)
        if isinstance(self.lines, DiffLines) and self.lines.landmarks:
            first = self.lines.landmarks[0]
            is_far = first > _FAR and bool(self.lines[first - _FAR].number)
            self.go_to_line(first, rows_above=_ROWS_ABOVE if is_far else self._item_of_line(first))

    def stay_at(self, index: int) -> None:
        """Go to what is left of a gap that has opened, or else to its first line."""
        rest = next((i for i in range(index, index + _FAR) if self._is_gap(i)), index)
        self.go_to(self._item_of_line(index))
        self.go_to(self._item_of_line(rest))

    def _is_gap(self, index: int) -> bool:
        return index < len(self.lines) and self.lines[index].role == "gap"

    def go_to_landmark(self, step: int) -> bool:
        """Go to the next hunk or heading in that direction. False if there is none."""
        here = self.line_index
        ahead = (index for index in self.lines.landmarks[::step] if (index - here) * step > 0)
        if (index := next(ahead, None)) is not None:
            self.go_to_line(index, rows_above=_ROWS_ABOVE)
        return index is not None

    def show_instead(self, lines: Lines) -> None:
        """Show another layout of the same page, at the same place in the file."""
        near = self.lines[self.line_index : self.line_index + 2]
        number = next((line.number for line in near if line.number), self.lines.last_number)
        row = self.cursor - self._top[0]
        self.show(lines, self._comments)
        index = min(lines.index_after(number - 1), max(0, len(lines) - 1))
        self.go_to_line(index, rows_above=row if 0 <= row < self.size.height else 2)

    def reveal(self, comment: Comment) -> None:
        if comment in self._comments:
            self.go_to(self._comment_items[self._comments.index(comment)])

    def lines_to_quote(self) -> list[Line]:
        """Give the selected lines that are the document's own. Of many, only the ends count."""
        span = self._selection()
        ends = sorted({*span[: 2 * MOST_QUOTED_LINES], *span[-MOST_QUOTED_LINES:]})
        items = (self._item(index) for index in ends if index < self.item_count())
        return [item for item in items if isinstance(item, Line) and item.number]

    def toggle_selection(self) -> None:
        self.anchor_item = self.cursor if self.anchor_item is None else None
        self.repaint()

    def select_block(self) -> None:
        if self.lines:
            block = self.lines.block_around(self.line_index)
            self.go_to(self._item_of_line(block[-1]))
            self.anchor_item = self._item_of_line(block[0])

    def mark(self, sought: str) -> None:
        """Highlight this text wherever it is in view."""
        self._sought = search_form(sought)
        self.repaint(items_changed=True)

    def _selection(self) -> range:
        other = self.cursor if self.anchor_item is None else self.anchor_item
        return range(min(other, self.cursor), max(other, self.cursor) + 1)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Anywhere but on a gap, Enter is left to the prompt."""
        return action != "open_gap" or self.is_on_gap

    def action_move(self, step: int) -> None:
        before = (self.cursor, self.rows_in_view())
        super().action_move(step)
        if before == (self.cursor, self.rows_in_view()) and self.anchor_item is None:
            self.go_beyond(step)

    def action_page(self, step: int) -> None:
        before = self.rows_in_view()
        super().action_page(step)
        if before == self.rows_in_view() and self.anchor_item is None:
            self.go_beyond(step)

    def render_line(self, y: int) -> Strip:
        if self.footer and y == len(self.rows_in_view()) + 1:
            strip = Strip(Text.assemble(self.footer).render(self.app.console))
            return strip.adjust_cell_length(self.size.width).apply_style(self.rich_style)
        return super().render_line(y)

    def action_open_gap(self) -> None:
        self.post_message(self.Chosen(self))

    def action_extend(self, step: int) -> None:
        if self.anchor_item is None:
            self.anchor_item = self.cursor
        self.go_to(self.cursor + step)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._pressed = self.item_at(event)
        if self._pressed is not None:
            self.anchor_item = self.cursor if event.shift else None
            self.go_to(self._pressed)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        index = self.item_at(event)
        if event.button and self._pressed is not None and index not in (None, self.cursor):
            self.anchor_item = self._pressed
            self.go_to(index or 0)

    def on_click(self, event: events.Click) -> None:
        if event.chain == (1 if self.is_on_gap else 2) and self.item_at(event) is not None:
            self.post_message(self.Chosen(self))


def place_of(comment: Comment) -> str:
    return comment.place.replace(comment.file, in_words(comment.file), 1)
