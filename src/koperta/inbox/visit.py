"""What the app remembers from one start to the next: when the user left, and how far they read."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from koperta import home
from koperta.supervisor.sources import dormancy_cutoff
from koperta.system import locks

EVERYWHERE = "*"  # This is the place of an app that shows all projects.
_FORMAT = 1
_AWAY_AFTER_S = 300
_KEPT_S = 90 * 86_400
_LOCK_TIMEOUT_S = 1.0


class Bookmark(msgspec.Struct, frozen=True):
    """How far the user has read one run."""

    seen_count: int
    last_id: str  # The last id that was seen gives away a run that was rewritten.
    saved_at: float
    dead_pid: int = 0  # The user knows that this client has died.


class UserActivity:
    """When the user last pressed a key or clicked, by `time.monotonic`."""

    def __init__(self) -> None:
        self.last_input = time.monotonic()
        self.has_acted = False
        self.has_focus: bool | None = None
        """Whether they have the front end before them. It is None where that cannot be told."""

    def note_input(self) -> None:
        self.last_input, self.has_acted = time.monotonic(), True

    @property
    def is_away(self) -> bool:
        """A window can keep the focus while its user is at lunch."""
        return self.has_focus is False or not self.acted_within(_AWAY_AFTER_S)

    def acted_within(self, seconds: float) -> bool:
        """The start counts too, as the user has just made it."""
        return time.monotonic() - self.last_input < seconds


class Visit:
    """One start of the app on some places, and what the earlier ones have left for it."""

    def __init__(self, places: Iterable[str]) -> None:
        """Read the stored bookmarks. Blocks."""
        self._places = list(places)
        self.bookmarks, left = _read()
        times = [left[place] for place in self._places if place in left]
        self.left_at = max(min(times, default=0.0), left.get(EVERYWHERE, 0.0)) or None
        """When the user last had these places before them. None on a first visit."""
        self.dormant_before = dormancy_cutoff(self.left_at)

    def save(self, bookmarks: Mapping[str, Bookmark], left_at: float) -> None:
        """Merge these into the file, which other apps write too. Blocks, and raises OSError."""
        home.state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with locks.holding(_path().with_suffix(".lock"), _LOCK_TIMEOUT_S):
            stored, left = _read()
            stored.update(bookmarks)
            for place in self._places:
                left[place] = max(left.get(place, 0.0), left_at)
            oldest = time.time() - _KEPT_S
            record = {
                "runs": {key: b for key, b in stored.items() if b.saved_at > oldest},
                "left": {place: at for place, at in left.items() if at > oldest},
            }
            home.save_record(_path(), _FORMAT, msgspec.to_builtins(record))


def _read() -> tuple[dict[str, Bookmark], dict[str, float]]:
    """Bookmarks by run, and leaving times by place. A damaged file only makes a first visit."""
    record = home.read_record(_path(), _FORMAT) or {}
    try:
        bookmarks = msgspec.convert(record.get("runs"), dict[str, Bookmark])
        return bookmarks, msgspec.convert(record.get("left"), dict[str, float])
    except msgspec.ValidationError:
        return {}, {}


def _path() -> Path:
    return home.state_folder() / "seen.json"
