"""The reader's search: its field, and the lines that it has found."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from koperta.review.pages.lines import Lines
from koperta.text import search_form
from koperta.threads import off_loop
from koperta.ui.terminal.keyboard import in_background
from koperta.ui.widgets.fields import LineField

_SEARCHED_AT_ONCE = 3000  # More lines than this are searched off the loop.
_MOST_HITS = 10_000


class Hit(NamedTuple):
    page: int  # It counts only the pages that are searched.
    line: int


class SearchField(LineField):
    def __init__(self, on_found: Callable[[Hit | None], None]) -> None:
        super().__init__(placeholder="search", compact=True, id="search")
        self.status = ""
        self._on_found = on_found
        self._stop = threading.Event()

    def clear_status(self) -> None:
        self._stop.set()
        self.status = ""

    def on_unmount(self) -> None:
        self._stop.set()

    def find(self, pages: Sequence[Lines], start: Hit, step: int) -> None:
        """Report the nearest match from `start` on, in that direction, when it has one."""
        self.clear_status()
        self._stop = stop = threading.Event()
        sought = search_form(self.value)

        async def find_off_the_loop() -> None:
            hits = await off_loop(_hits, pages, sought, stop)
            if not stop.is_set():
                self._report(hits, start, step)

        if not sought:
            self._on_found(None)
        elif sum(map(len, pages)) <= _SEARCHED_AT_ONCE:
            self._report(_hits(pages, sought, stop), start, step)
        else:
            self.status = "searching…"
            in_background(self, find_off_the_loop)

    def _report(self, hits: list[Hit], start: Hit, step: int) -> None:
        ordered = hits[::step]
        ahead = (hit for hit in ordered if (hit >= start if step > 0 else hit <= start))
        found = next(ahead, ordered[0] if hits else None)
        count = f"{len(hits):,}{'+' if len(hits) == _MOST_HITS else ''}"
        self.status = f"match {hits.index(found) + 1:,} of {count}" if found else "no match"
        self._on_found(found)


def _hits(pages: Sequence[Lines], sought: str, stop: threading.Event) -> list[Hit]:
    hits: list[Hit] = []
    for number, lines in enumerate(pages):
        for index, line in enumerate(lines):
            if stop.is_set() or len(hits) == _MOST_HITS:
                return hits
            if sought in search_form(line.text) or (
                line.left and sought in search_form(line.left.text)
            ):
                hits.append(Hit(number, index))
    return hits
