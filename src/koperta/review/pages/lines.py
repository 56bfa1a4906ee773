"""A document as lines to show. Each knows its source line, so that a comment can name it."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple, overload

from koperta.review.file_text import split_lines
from koperta.review.pages.syntax import SECONDS_FOR_A_TEXT, Colours, colours_of
from koperta.text import PIECE_LENGTH, pieces, visible

Role = Literal[
    "text", "heading", "code", "fence", "quote", "html", "table", "rule", "data",
    "added", "removed", "context", "gap", "remark", "said",
]  # fmt: skip
PROSE_ROLES = ("text", "quote", "table", "heading")

_BLOCK_REACH = 2000  # A block is followed for this many lines each way.
_CONTINUES = "\n"  # It ends a piece of a long line, since no line can hold it.


class TableRow(NamedTuple):
    cells: tuple[str, ...]  # The rule under the header has none.
    widths: tuple[int, ...]  # Each is that of a column's widest cell.


class Line(NamedTuple):
    text: str  # It is safe to show.
    role: Role = "text"
    number: int = 0  # It is 0 for koperta's own lines.
    source: str = ""  # A comment quotes this.
    block: int = 0  # The lines of one paragraph, list item, table or hunk share it.
    level: int = 0  # This is a heading's level, or for data, the length of its key.
    language: str = ""
    colours: Colours = ()
    row: TableRow | None = None
    old_number: int = 0
    other_form: str | None = None  # An edited line has this text on the other side of the diff.
    left: "Line | None" = None  # It stands beside this one when a diff shows two sides.


def remarks(text: str, role: Role = "remark") -> list[Line]:
    """Make lines of koperta's own words, or of words that it quotes, to stand above a document."""
    return [Line(visible(piece), role) for line in split_lines(text) for piece in pieces(line)]


def coloured(lines: Sequence[Line]) -> list[Line]:
    """Give the lines the colours of their languages, where those can be had in time. Blocks."""
    result, deadline = list[Line](), time.monotonic() + 2 * SECONDS_FOR_A_TEXT
    for language, group in groupby(lines, key=lambda line: line.language):
        stretch, is_due = list(group), language and time.monotonic() < deadline
        found = colours_of([line.text for line in stretch], language) if is_due else []
        result += (stretch[index]._replace(colours=colours) for index, colours in enumerate(found))
        result += stretch[len(found) :]
    return result


class SplitText:
    """A text in pieces short enough to show. A piece is a line, unless the line is very long."""

    def __init__(self, text: str, language: str = "") -> None:
        self.language = language
        self._colours: list[Colours] = []
        self._continued: list[int] = []  # The pieces at these indexes do not end their lines.
        self.pieces: list[str] = []
        for line in split_lines(text):
            if len(line) > PIECE_LENGTH:
                *first, line = pieces(line)
                self._continued += range(len(self.pieces), len(self.pieces) + len(first))
                self.pieces += (piece + _CONTINUES for piece in first)
            self.pieces.append(line)
        self.line_count = len(self.pieces) - len(self._continued)

    def __len__(self) -> int:
        return len(self.pieces)

    def source(self, index: int) -> str:
        return self.pieces[index].removesuffix(_CONTINUES)

    def number(self, index: int) -> int:
        """Give the line of this piece. Past the end that is the last line, and at least 1."""
        index = max(0, min(index, len(self) - 1))
        return index + 1 - bisect_left(self._continued, index)

    def lines_in(self, start: int, end: int) -> int:
        return self.number(end - 1) - self.number(start) + 1 if end > start else 0

    def line(self, index: int, role: Role) -> Line:
        source = self.source(index)
        colours = self._colours[index] if index < len(self._colours) else ()
        return Line(visible(source), role, self.number(index), source, colours=colours)

    def colour(self, up_to: int) -> bool:
        """Colour that many pieces, from the first, and tell whether all got theirs. Blocks."""
        if self.language and len(self._colours) < up_to:
            shown = (visible(self.source(index)) for index in range(up_to))
            self._colours = colours_of(shown, self.language)
        return not self.language or len(self._colours) >= up_to


class Lines(Sequence[Line]):
    """The lines of a page. Each is made when asked for, so millions cost no more than a few."""

    def __init__(self) -> None:
        self.last_number = 0
        self.landmarks: list[int] = []  # Headings or hunks begin at these indexes.
        self._starts = [0]
        self._makers: list[Callable[[int], Line]] = []

    def add(self, count: int, make: Callable[[int], Line]) -> None:
        """Append a stretch of lines. `make` is given a position within it."""
        if count > 0:
            self._starts.append(len(self) + count)
            self._makers.append(make)

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, index: int) -> Line: ...
    @overload
    def __getitem__(self, index: slice) -> list[Line]: ...
    def __getitem__(self, index: int | slice) -> Line | list[Line]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        position = range(len(self))[index]
        stretch = bisect_right(self._starts, position) - 1
        return self._makers[stretch](position - self._starts[stretch])

    def colour(self) -> bool:
        """Add the colours of the syntax, and tell whether every line got them. Blocks."""
        return True

    def index_after(self, number: int) -> int:
        """Find the first line that lies beyond this line of the file."""
        return bisect_right(range(len(self)), number, key=self._number_at)

    def block_around(self, index: int) -> range:
        """Find the paragraph, list item, table or hunk that a line is part of."""
        start = end = index
        while start > max(0, index - _BLOCK_REACH) and self._are_one_block(start - 1, start):
            start -= 1
        while end < min(len(self) - 1, index + _BLOCK_REACH) and self._are_one_block(end, end + 1):
            end += 1
        return range(start, end + 1)

    def _are_one_block(self, first: int, second: int) -> bool:
        return self[first].block == self[second].block

    def _number_at(self, index: int) -> int:
        # One of koperta's own lines stands alone between two of the file's, or above them all.
        return self[index].number or self[max(0, index - 1)].number


class ListedLines(Lines):
    """Lines that were made beforehand, such as rendered Markdown."""

    def __init__(self, lines: Iterable[Line]) -> None:
        super().__init__()
        self._lines = [piece for line in lines for piece in _in_pieces(line)]
        self.add(len(self._lines), lambda index: self._lines[index])
        self.last_number = self._lines[-1].number if self._lines else 0
        self.landmarks = [
            index for index, line in enumerate(self._lines) if line.role == "heading" and line.level
        ]

    def colour(self) -> bool:
        self._lines = coloured(self._lines)
        return True


class SourceLines(Lines):
    """A text as it is written."""

    def __init__(self, text: SplitText, lead: Sequence[Line] = ()) -> None:
        super().__init__()
        self._text = text
        self.add(len(lead), lead.__getitem__)
        self.add(len(self._text), lambda index: self._text.line(index, "code"))
        self.last_number = self._text.line_count

    def colour(self) -> bool:
        return self._text.colour(len(self._text))

    def _are_one_block(self, first: int, second: int) -> bool:
        return all(self[index].source.strip() for index in (first, second))


def _in_pieces(line: Line) -> list[Line]:
    if len(line.text) <= PIECE_LENGTH:
        return [line]
    return [line._replace(text=text, source=text, row=None) for text in pieces(line.text)]
