"""A document as lines to show. Each knows its source line, so that a comment can name it."""

import gc
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Literal, NamedTuple, overload

from koperta.review.file_text import split_lines
from koperta.review.pages.syntax import SECONDS_FOR_A_TEXT, Colours, colours_of
from koperta.text import visible

Role = Literal[
    "text", "heading", "code", "fence", "quote", "html", "table", "rule", "data",
    "added", "removed", "context", "gap", "remark", "said",
]  # fmt: skip

_LONGEST = 2000  # characters; wrapping a longer line at once would stall the screen
_SPLIT_AT_ONCE = 200_000  # characters; one call holds the interpreter until it ends
_BATCH = 4096  # lines
_CONTINUES = "\n"  # ends a piece of a long line; no line can hold it


class TableRow(NamedTuple):
    cells: tuple[str, ...]  # none for the rule under the header
    widths: tuple[int, ...]  # of each column's widest cell


class Line(NamedTuple):
    text: str  # safe to show
    role: Role = "text"
    number: int = 0  # in the file; 0 for koperta's own lines
    source: str = ""  # what a comment quotes
    block: int = 0  # shared by the lines of one paragraph, list item, table or hunk
    level: int = 0  # of a heading; for data, the length of its key
    language: str = ""
    colours: Colours = ()
    row: TableRow | None = None
    old_number: int = 0  # in the old version, in a diff
    other_form: str | None = None  # of an edited line: its text on the other side of the diff
    left: "Line | None" = None  # what stands beside it when a diff shows two sides


def _batches_of_lines(text: str) -> Iterator[list[str]]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + _SPLIT_AT_ONCE) + 1 or len(text)
        yield split_lines(text[start:end])
        start = end


def pieces(text: str) -> list[str]:
    return [text[start : start + _LONGEST] for start in range(0, len(text) or 1, _LONGEST)]


def remarks(text: str, role: Role = "remark") -> list[Line]:
    """Words of koperta's own, or quoted by it, to stand above a document."""
    return [Line(visible(piece), role) for line in split_lines(text) for piece in pieces(line)]


def coloured(lines: Sequence[Line]) -> list[Line]:
    """The lines with the colours of their languages, where those could be had in time. Blocks."""
    result = list(lines)
    start, deadline = 0, time.monotonic() + 2 * SECONDS_FOR_A_TEXT
    for end in range(1, len(lines) + 1):
        if end == len(lines) or lines[end].language != lines[start].language:
            if (language := lines[start].language) and time.monotonic() < deadline:
                found = colours_of([line.text for line in lines[start:end]], language)
                for index, colours in enumerate(found, start):
                    result[index] = lines[index]._replace(colours=colours)
            start = end
    return result


class _Strings(Sequence[str]):
    """Kept in tuples, which the garbage collector learns to skip. A long list would stall it."""

    def __init__(self, strings: Iterator[str]) -> None:
        self._batches: list[tuple[str, ...]] = []
        while batch := tuple(islice(strings, _BATCH)):
            self._batches.append(batch)
            if len(batch) == _BATCH:
                gc.collect(0)  # so that it learns of one at a time
        self._positions = range(sum(map(len, self._batches)))

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self._batches[i // _BATCH][i % _BATCH] for i in self._positions[index]]
        batch, offset = divmod(self._positions[index], _BATCH)
        return self._batches[batch][offset]


class SplitText:
    """A text in pieces short enough to show. A piece is a line, unless the line is very long."""

    def __init__(self, text: str, language: str = "") -> None:
        self.language = language
        self._colours: list[Colours] = []
        self._continued: list[int] = []  # the indexes of the pieces that do not end their lines
        cut = chain.from_iterable(self._cut(text))
        self.pieces: Sequence[str] = tuple(cut) if len(text) <= _SPLIT_AT_ONCE else _Strings(cut)
        self.line_count = len(self.pieces) - len(self._continued)

    def _cut(self, text: str) -> Iterator[list[str]]:
        """Yields the pieces in batches. Most need no cutting, and then no line is looked at."""
        count = 0
        for batch in _batches_of_lines(text):
            if max(map(len, batch)) > _LONGEST:
                lines, batch = batch, []
                for *first, last in map(pieces, lines):
                    start = count + len(batch)
                    self._continued += range(start, start + len(first))
                    batch += [*(piece + _CONTINUES for piece in first), last]
            count += len(batch)
            yield batch

    def __len__(self) -> int:
        return len(self.pieces)

    def source(self, index: int) -> str:
        return self.pieces[index].removesuffix(_CONTINUES)

    def number(self, index: int) -> int:
        """The line of this piece. Past the end, the last line; in an empty text, 1."""
        index = max(0, min(index, len(self) - 1))
        return index + 1 - bisect_left(self._continued, index)

    def lines_in(self, start: int, end: int) -> int:
        return self.number(end - 1) - self.number(start) + 1 if end > start else 0

    def line(self, index: int, role: Role) -> Line:
        source = self.source(index)
        colours = self._colours[index] if index < len(self._colours) else ()
        return Line(visible(source), role, self.number(index), source, colours=colours)

    def colour(self, up_to: int) -> bool:
        """Colours that many pieces, from the first. False if it stopped short. Blocks."""
        if self.language and len(self._colours) < up_to:
            shown = (visible(self.source(index)) for index in range(up_to))
            self._colours = colours_of(shown, self.language)
        return not self.language or len(self._colours) >= up_to


class Lines(Sequence[Line]):
    """The lines of a page. Each is made when asked for, so millions cost no more than a few."""

    def __init__(self) -> None:
        self.last_number = 0
        self.landmarks: list[int] = []  # the indexes of the headings, or where each hunk begins
        self._starts = [0]
        self._makers: list[Callable[[int], Line]] = []

    def add(self, count: int, make: Callable[[int], Line]) -> None:
        """Appends a stretch of lines. `make` is given a position within it."""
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
        """Adds the colours of the syntax. False if some lines had to stay plain. Blocks."""
        return True

    def index_after(self, number: int) -> int:
        """Of the first line that lies beyond this line of the file."""
        return bisect_right(range(len(self)), number, key=self._number_at)

    def block_around(self, index: int) -> range:
        """The paragraph, list item, table or hunk that a line is part of."""
        start = end = index
        while start > max(0, index - _LONGEST) and self._are_one_block(start - 1, start):
            start -= 1
        while end < min(len(self) - 1, index + _LONGEST) and self._are_one_block(end, end + 1):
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


def _in_pieces(line: Line) -> Iterator[Line]:
    if len(line.text) <= _LONGEST:
        yield line
    else:
        yield from (line._replace(text=text, source=text, row=None) for text in pieces(line.text))
