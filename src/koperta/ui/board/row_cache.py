"""Remembers the board's laid-out rows, so that a second in which nothing happens costs little."""

from typing import NamedTuple

from rich.text import Text

from koperta.inbox.roster import Entry
from koperta.ui.board.rows import Layout, age_of, entry_lines
from koperta.ui.change_sizes import ChangeSize, ChangeSizes
from koperta.ui.gists import Gists
from koperta.ui.session import Session

FRESH_FOR = 20  # seconds; a row's remarks can change with time alone


class _Row(NamedTuple):
    run_version: int
    age: str
    size: ChangeSize | None
    lines: list[Text]


class BoardRows:
    def __init__(self, session: Session, gists: Gists, sizes: ChangeSizes) -> None:
        self._session = session
        self._gists = gists
        self._sizes = sizes
        self._known: dict[Entry, _Row] = {}
        self._known_for: tuple[Layout, float] | None = None

    def lines_of(self, entry: Entry, layout: Layout) -> list[Text]:
        session = self._session
        if entry.prompt:  # its gist comes in its own time
            return entry_lines(session, self._gists, entry, layout)
        situation = (layout, session.now() // FRESH_FOR)
        if situation != self._known_for:
            self._known, self._known_for = {}, situation
        version, age = session.roster.changed_in.get(entry.run, 0), age_of(session, entry)
        row, size = self._known.get(entry), self._sizes.of(entry.run)
        if row is None or (row.run_version, row.age, row.size) != (version, age, size):
            lines = entry_lines(session, self._gists, entry, layout, size)
            row = self._known[entry] = _Row(version, age, size, lines)
        return row.lines
