"""Which lines of one version of a prompt have reached the user, and when."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from koperta.approval.input_gate import QUIET_S


class DrawnRow(NamedTuple):
    """A line of the sheet or, where the line is wrapped, one of the `rows` that it takes."""

    line: int
    row: int = 0
    rows: int = 1
    width: int = 0


class SeenLines:
    def __init__(self, files: Sequence[str]) -> None:
        """Begin with nothing painted.

        `files` has an entry for each line that must be drawn before a yes: the file whose change
        it shows, or "" for a line of the call itself.
        """
        self.change_lines = len(files) - files.count("")
        self._files = files
        self._settling = QUIET_S  # No key is meant for a prompt until it has shown for this long.
        self._counts_from = math.inf
        self._drawn_at = [math.inf] * len(files)
        self._partly_drawn: dict[tuple[int, int], set[int]] = {}  # Keyed by line and width.
        self._unread = Counter(files)
        self._last_drawn_at = -math.inf

    @property
    def counts_lines(self) -> bool:
        return bool(self._files)

    @property
    def is_painted(self) -> bool:
        return self._counts_from < math.inf

    def painted(self, at: float, rows: Iterable[DrawnRow] = ()) -> None:
        """Note that the prompt has reached the user, with these of its rows."""
        if not self.is_painted:
            self._counts_from = at + self._settling
        for line, row, row_count, width in rows if self.counts_lines else ():
            if self._drawn_at[line] < math.inf:
                continue
            # At another width the rows hold other words, so they cannot be added up.
            drawn = self._partly_drawn.setdefault((line, width), set())
            drawn.add(row)
            if len(drawn) == row_count:
                del self._partly_drawn[line, width]
                self._drawn_at[line] = self._last_drawn_at = at
                self._unread[self._files[line]] -= 1

    def start_again(self, settling: float = QUIET_S) -> None:
        """Take no yes until the next paint has settled. What was drawn stays drawn."""
        self._counts_from, self._settling = math.inf, settling

    def was_on_screen(self, pressed_at: float) -> bool:
        return pressed_at > self._counts_from

    def unread(self, pressed_at: float = math.inf) -> dict[str, int]:
        """Count the lines that had not been drawn by then, by file."""
        if pressed_at > self._last_drawn_at:
            return dict(+self._unread)
        pairs = zip(self._files, self._drawn_at, strict=True)
        return dict(Counter(file for file, drawn_at in pairs if drawn_at >= pressed_at))

    def first_unread(self, *, skip_files: bool = False) -> int | None:
        for line, drawn_at in enumerate(self._drawn_at):
            if drawn_at == math.inf and not (skip_files and self._files[line]):
                return line
        return None

    def first_unread_row(self, line: int, width: int) -> int:
        drawn = self._partly_drawn.get((line, width), set())
        return next(row for row in range(len(drawn) + 1) if row not in drawn)
