"""What a prompt says before any document, as lines of plain data for a front end to draw."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from koperta.review.pages.lines import Line, SplitText
from koperta.text import visible

StyledText = tuple[str, str]
"""Text that is safe to show, and what it is, such as `program` or `warning`, or else ""."""


def spans_of(text: str, kinds: Sequence[str]) -> list[StyledText]:
    """Cut a text wherever the kind of its characters changes. `kinds` may end before it does."""
    spans, start = [], 0
    for kind, run in groupby(kinds):
        end = start + len(list(run))
        spans.append((text[start:end], kind))
        start = end
    return [*spans, (text[start:], "")]


class SheetLine(NamedTuple):
    spans: Sequence[StyledText] = ()
    role: Literal["text", "mark", "command"] = "text"
    label: str = ""
    """The name of a value or a mark, or the number of a line. A continuation has none."""
    label_length: int = 0
    """The length of the longest label among the lines that belong together, to align them by."""
    diff: Line | None = None
    """A line of a file's change, for a front end that can draw it better than from `spans`."""


class Sheet:
    """Lines that are made when they are asked for, so that millions cost no more than a few."""

    def __init__(self) -> None:
        self.file_of_line: list[str] = []
        """The file whose change each line shows, or "" if it is no part of a change."""
        self.colourings: list[Callable[[], object]] = []
        """Each of these blocks, and adds the colours of its syntax to one diff."""
        self._starts: list[int] = []
        self._makers: list[Callable[[int], SheetLine]] = []

    def __len__(self) -> int:
        return len(self.file_of_line)

    def line(self, index: int) -> SheetLine:
        stretch = bisect_right(self._starts, index) - 1
        return self._makers[stretch](index - self._starts[stretch])

    def add(self, count: int, make: Callable[[int], SheetLine], file: str = "") -> None:
        """Append a stretch of lines. `make` is given a position within it."""
        if count:
            self._starts.append(len(self))
            self._makers.append(make)
            self.file_of_line += [file] * count

    def add_line(self, *spans: StyledText, file: str = "") -> None:
        self.add(1, lambda _: SheetLine(spans), file)

    def add_text(self, text: str, kind: str = "", label: str = "", label_length: int = 0) -> None:
        """Append untrusted text of any length, with a label before its first line."""
        lines = SplitText(text or "\n")

        def make(index: int) -> SheetLine:
            spans = [(visible(lines.source(index)), kind)]
            return SheetLine(spans, "text", "" if index else label, label_length or len(label))

        self.add(len(lines), make)
