"""Which changed files the user has marked as viewed. A mark holds for one version of a file."""

import secrets
import threading
from contextlib import suppress

from koperta import home
from koperta.protocol.message import digest_of
from koperta.review.model import Change

FORMAT = 1
_SHELF = "viewed"
_THIS_LAUNCH = secrets.token_hex(8)
_saving = threading.Lock()


class ViewedMarks:
    def __init__(self, run: str = "") -> None:
        """It reads a run's marks, and blocks. With no run, nothing is read or saved."""
        self._run = run
        self._marks = self._stored() if run else {}  # Each name has the version that was viewed.
        self._unsaved: dict[str, str] = {}

    def has(self, change: Change) -> bool:
        return change.name in self._marks and self._marks[change.name] == _version(change)

    def toggle(self, change: Change) -> None:
        mark = "" if self.has(change) else _version(change)
        self._marks[change.name] = self._unsaved[change.name] = mark

    def save(self) -> None:
        """Add to what another app may have saved meanwhile. Blocks."""
        with _saving, suppress(OSError):  # A lost mark costs only a second look.
            unsaved, self._unsaved = self._unsaved, {}
            if self._run and unsaved:
                marks = {name: mark for name, mark in (self._stored() | unsaved).items() if mark}
                home.save_record(home.state_file(_SHELF, self._run), FORMAT, {"files": marks})

    def _stored(self) -> dict[str, str]:
        marks = (home.read_record(home.state_file(_SHELF, self._run), FORMAT) or {}).get("files")
        return marks if isinstance(marks, dict) else {}


def _version(change: Change) -> str:
    """A link or a deleted file has no digest, and its text says what there is."""
    if change.text is None and not change.digest:
        return _THIS_LAUNCH  # It could not be read, so a later change would go unnoticed.
    return f"{change.mode:o} {change.digest or digest_of(change.text)}"
