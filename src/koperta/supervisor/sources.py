"""Where a supervisor's runs come from."""

import os
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from koperta.home import OWN_FOLDER
from koperta.journal.discovery import find_runs, superseded
from koperta.right_of_way import giving_way
from koperta.store import conversations, projects
from koperta.store.file_events import FileEvents, Hints
from koperta.store.location import Location
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.local_run import LocalRun
from koperta.system import files

Wake = Callable[[FollowedRun | None], None]
"""Says, from any thread, that this run has news, or with None that there may be a new run."""

_SETTLING_S = 5.0  # A run's folder is made step by step, for up to this many seconds.
_SEARCH_ANYWAY_S = 3.0  # A project that looks unchanged is searched after this many seconds.
_SEARCH_A_RUN = 1000  # A path that is itself a run waits this many times a search's duration.
_SEARCH_A_QUIET_RUN_S = 60.0  # A run that looks unchanged waits this many seconds more.
DAY_S = 86_400
_LONGEST_ABSENCE_S = 14 * DAY_S
_LIST_ANYWAY_S = 10.0  # Two changes within one step of a folder's clock look like one.


def dormancy_cutoff(left_at: float | None = None) -> float:
    """The time before which a finished run counts as old: a day ago.

    It reaches back to when the user left, so that Friday night's work is still news on Monday.
    """
    now = time.time()
    return max(now - _LONGEST_ABSENCE_S, min(now - DAY_S, left_at or now))


class Source(ABC):
    @abstractmethod
    def find_new_runs(self) -> list[FollowedRun]:
        """The runs that no earlier call has returned, newest first. Blocks."""

    @property
    @abstractmethod
    def places(self) -> list[str]:
        """Where it looks, for a screen that has nothing else to show."""

    @property
    def troubles(self) -> list[str]:
        """Sentences about what keeps it from finding or following runs."""
        return []

    def listen(self, wake: Wake) -> None:  # noqa: B027
        """Report news as it comes. Called once a second, so that a lost connection is mended."""

    def close(self) -> None:  # noqa: B027
        """Stop listening."""


class _Place:
    """One path, and the folders in which a new run would show."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.is_there = True
        self.is_a_run = False
        self.folders: list[Path] = []
        """Those to watch for new runs."""
        self.signatures: list[int | None] = []
        """Of those folders, at the last search."""
        self._own_folder = os.path.join(self.path, OWN_FOLDER)
        real = self.path.resolve()
        self._conversations = conversations.folder_of(
            real.parent if real.name == OWN_FOLDER else real
        )
        self._known: defaultdict[Path, set[str]] = defaultdict(set)
        self._changed_at = self._next_search = 0.0
        self._searched_for: int | None = None  # The path had this signature at the last search.

    def search(self) -> list[Location]:
        """Its runs, of which it may leave out those that it has returned before."""
        # A run's own folder changes with each message. It holds other runs only if a stray
        # envelope made a project look like a run, which the timer finds out.
        own, whole = files.signature_of(self._own_folder), files.signature_of(self.path)
        signatures = [
            own,
            files.signature_of(self._conversations),
            None if self.is_a_run else whole,
        ]
        now, started = time.monotonic(), time.thread_time()
        is_quiet_run = self.is_a_run and whole == self._searched_for
        if signatures != self.signatures:
            self.signatures, self._changed_at = signatures, now
        elif now < self._next_search + (_SEARCH_A_QUIET_RUN_S if is_quiet_run else 0.0):
            return []
        self._searched_for = whole
        found, real = find_runs(self.path, self._known), self.path.resolve()
        self.is_there = real.exists()
        self.is_a_run = bool(found) and found[0].path == real
        if self.is_a_run:
            self.folders, pause = [], (time.thread_time() - started) * _SEARCH_A_RUN
        else:
            for run in found:
                if run.is_kept_by_koperta:
                    self._known[run.path.parent].add(run.path.name)
            kept = self._conversations
            self.folders = [real, real / OWN_FOLDER, kept, kept.parent]
            pause = 0.0 if now - self._changed_at < _SETTLING_S else _SEARCH_ANYWAY_S
        self._next_search = now + pause
        return found


class PathSource(Source):
    """The runs under some paths on this machine, also those that start later."""

    def __init__(self, paths: Sequence[Path], dormant_before: float | None = None) -> None:
        """Conversations that last changed before `dormant_before` are left unread."""
        self._places: dict[Path, _Place] = {}
        self._dormant_before = dormant_before
        self._runs: dict[Location, LocalRun] = {}
        self._runs_by_folder: defaultdict[Path, list[LocalRun]] = defaultdict(list)
        self._events: FileEvents | None = None
        self._watched_for: object = None
        self.add_paths(paths)

    def add_paths(self, paths: Iterable[Path]) -> None:
        new = {path: _Place(path) for path in paths if path not in self._places}
        self._places = self._places | new  # `places` may be reading the old dict.

    @property
    def places(self) -> list[str]:
        places = self._places.values()
        return [f"{p.path}{'' if p.is_there else '  (not there yet)'}" for p in places]

    def find_new_runs(self) -> list[FollowedRun]:
        found = [location for place in self._places.values() for location in place.search()]
        unknown = [place for place in dict.fromkeys(found) if place not in self._runs]
        new = [LocalRun(place) for place in giving_way(unknown)]
        for run in giving_way(new):
            self._runs[run.location] = run
            self._runs_by_folder[run.journal.store.folder].append(run)
            if self._dormant_before is not None:
                run.leave_dormant_if_older_than(self._dormant_before)
        for location in superseded(self._runs) if new else ():
            self._runs[location].is_superseded = True
        return list(new)

    def listen(self, wake: Wake) -> None:
        self._events = self._events or FileEvents(lambda hints: self._pass_on(hints, wake))
        # A folder that is made or removed changes the one above it, so that is all to check.
        situation = (len(self._runs), [place.signatures for place in self._places.values()])
        if situation != self._watched_for or self._events.has_failed or len(self._runs) < 10:
            self._watched_for = situation
            above = (folder for place in self._places.values() for folder in place.folders)
            awake = (run.journal.store.folder for run in self._runs.values() if not run.is_dormant)
            self._events.watch({*above, *awake})

    def _pass_on(self, hints: Hints, wake: Wake) -> None:
        for folder, names in hints.items():
            runs = self._runs_by_folder.get(folder, [])
            for run in runs:
                run.journal.store.mark_dirty(names)
                wake(run)
            if all(run.location.is_lines for run in runs):
                wake(None)

    def close(self) -> None:
        if self._events:
            self._events.close()


class AllProjectsSource(PathSource):
    """The source behind `--all`: `paths`, and each project that koperta has run in or will."""

    def __init__(self, paths: Sequence[Path] = (), dormant_before: float | None = None) -> None:
        super().__init__(paths, dormant_before)
        self._named_count = len(self._places)
        self._shelf = projects.shelf_folder()
        self._signature: int | None = None
        self._next_listing = 0.0

    @property
    def places(self) -> list[str]:
        """A remembered project that is not there is still looked for, but not worth a line."""
        remembered = list(self._places.values())[self._named_count :]
        return [
            "every project in which a hook, `koperta ask` or the app runs",
            *super().places[: self._named_count],
            *(str(place.path) for place in remembered if place.is_there),
        ]

    def find_new_runs(self) -> list[FollowedRun]:
        if not self._next_listing:
            projects.forget_deleted()
        signature = files.signature_of(self._shelf)
        if signature != self._signature or time.monotonic() >= self._next_listing:
            self._signature, self._next_listing = signature, time.monotonic() + _LIST_ANYWAY_S
            self.add_paths(projects.known())
        return super().find_new_runs()
