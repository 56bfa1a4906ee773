"""One page of a review: a document, or a difference."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from koperta.protocol.payload import SECTION_WORDS
from koperta.review.file_text import with_lf
from koperta.review.model import Change
from koperta.review.pages.diff import Difference, DiffLines
from koperta.review.pages.json_outline import data_lines, is_json
from koperta.review.pages.lines import Line, Lines, ListedLines, SourceLines, SplitText, remarks
from koperta.review.pages.markdown import TooSlow, markdown_lines
from koperta.review.pages.matching import MOST_COMPARED

_MOST_CHARACTERS = 600_000  # A longer document is shown as plain text.
_MOST_LINES = 30_000
_SECONDS_FOR_A_DOCUMENT = 1.5  # This is processor time.
_SECONDS_FOR_ALL = 4.0
_LINES_COMPARED_WHEN_LATE = 2000
_NOT_RENDERED = "This is shown as plain text: it is too long or too intricate to render."


class Page:
    def __init__(self, name: str, lines: Lines, source: Lines | None = None) -> None:
        self.name = name  # A comment names this. A page that takes none has no name.
        self.title = name
        self.text = ""  # The numbers of its lines count in this.
        self.has_problem = False
        self.change: Change | None = None  # Only a changed file has one.
        self._lines = lines
        self.source = lines if source is None else source  # These are as written, not rendered.

    @property
    def lines(self) -> Lines:
        return self._lines

    @property
    def counts(self) -> tuple[int, int]:
        """Count the added and the removed lines."""
        return 0, 0

    def colour(self) -> bool:
        return self.lines.colour()

    def section_of(self, iteration: int | None) -> int:
        """Find the index of the heading for this iteration, or give 0."""
        lines = self.lines
        if iteration is None or not isinstance(lines, ListedLines):
            return 0
        heading = re.compile(rf"\W*({'|'.join(SECTION_WORDS)})\s+0*{iteration}\b", re.IGNORECASE)
        found = (index for index in lines.landmarks if heading.match(lines[index].text))
        return min(found, key=lambda index: lines[index].level, default=0)


class DiffPage(Page):
    """It is laid out when first shown, and again as the reader opens gaps or asks for two sides."""

    def __init__(self, name: str, difference: Difference, lead: Sequence[Line]) -> None:
        super().__init__(name, Lines(), SourceLines(difference.new))
        self._difference = self._exact = difference
        self._loose: Difference | None = None
        self.is_folded = False  # Only its lead is shown.
        self._lead = lead
        self._opened: dict[int, int] = {}
        self._has_two_sides = self.is_whole = False
        self._laid_out: DiffLines | None = None

    @property
    def lines(self) -> DiffLines:
        if self._laid_out is None and self.is_folded:
            self._laid_out = DiffLines(Difference("", ""), self._lead)
        elif self._laid_out is None:
            is_blank = not self._difference.edits and self._difference is self._loose
            self._laid_out = DiffLines(
                self._difference,
                [*self._lead, *remarks("Nothing differs but white space." if is_blank else "")],
                opened=self._opened,
                is_whole=self.is_whole,
                has_two_sides=self._has_two_sides,
            )
        return self._laid_out

    @property
    def counts(self) -> tuple[int, int]:
        return self._exact.added, self._exact.removed

    def colour(self) -> bool:
        return self._difference.colour()  # It runs in a thread, which must not lay the page out.

    def open_gap(self, index: int) -> None:
        """Show more of the unchanged lines that the line at this index stands for."""
        gap = self.lines.gaps[index]
        self._opened[gap] = self._opened.get(gap, 0) + 1
        self._laid_out = None

    def toggle_whole(self) -> None:
        """A folded page unfolds first."""
        self.is_whole = not (self.is_whole or self.is_folded)
        self.is_folded, self._opened, self._laid_out = False, {}, None

    def compare_loosely(self) -> None:
        """Get ready to ignore white space. Blocks."""
        self._loose = self._loose or self._exact.without_white_space()

    def ignore_white_space(self, is_wanted: bool) -> None:
        wanted = self._loose if is_wanted and self._loose else self._exact
        if wanted is not self._difference:
            self._difference, self._opened, self._laid_out = wanted, {}, None

    def show_two_sides(self, is_wanted: bool) -> None:
        """A file that is new or deleted has only one."""
        has_two_sides = is_wanted and bool(self._difference.old and self._difference.new)
        if has_two_sides != self._has_two_sides:
            self._has_two_sides, self._laid_out = has_two_sides, None


class PageMaker:
    """It renders and compares, within one allowance of time for all the pages of a review."""

    def __init__(self) -> None:
        self._deadline = time.thread_time() + _SECONDS_FOR_ALL
        self._differences: dict[tuple[str, str, str], Difference] = {}

    def whole(self, name: str, text: str, language: str, lead: Sequence[Line] = ()) -> Page:
        text = with_lf(text)
        split = SplitText(text, language)
        source = SourceLines(split, lead)
        is_short = len(text) <= _MOST_CHARACTERS and split.line_count <= _MOST_LINES
        is_data = language == "json" and (not is_short or is_json(text))
        if not (is_data or language in ("md", "markdown")):
            return Page(name, source)
        if is_short:
            seconds = min(_SECONDS_FOR_A_DOCUMENT, self._deadline - time.thread_time())
            with suppress(TooSlow):
                lines = _json_lines(text, seconds) if is_data else markdown_lines(text, seconds)
                return Page(name, ListedLines([*lead, *lines]), source)
        return Page(name, SourceLines(SplitText(text), [*lead, *remarks(_NOT_RENDERED)]))

    def difference(self, old: str, new: str, language: str) -> Difference:
        """The same file is often compared with the same text for several bases."""
        key = (old, new, language)
        if key not in self._differences:
            is_late = time.thread_time() > self._deadline
            most = _LINES_COMPARED_WHEN_LATE if is_late else MOST_COMPARED
            self._differences[key] = Difference(with_lf(old), with_lf(new), language, most)
        return self._differences[key]


def _json_lines(text: str, seconds: float) -> Iterator[Line]:
    deadline = time.thread_time() + seconds
    for count, line in enumerate(data_lines(text)):
        if count > _MOST_LINES or time.thread_time() > deadline:
            raise TooSlow
        yield line


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Give each path its shortest end that no other of them has."""
    short: dict[str, str] = {}
    pending, parts = list(dict.fromkeys(names)), 1
    while pending:
        ends: dict[str, list[str]] = {}
        for name in pending:
            ends.setdefault("/".join(name.split("/")[-parts:]), []).append(name)
        short |= {alike[0]: end or alike[0] for end, alike in ends.items() if len(alike) == 1}
        pending, parts = [name for name in pending if name not in short], parts + 1
    return short
