"""The source behind `--all`: every project that koperta has been used in."""

import time
from collections.abc import Sequence
from pathlib import Path

from koperta.store import files, projects
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.sources import PathSource

_LIST_ANYWAY = 10.0  # Two changes within one step of a folder's clock look like one.


class AllProjectsSource(PathSource):
    """The runs of the remembered projects and of `paths`, also of a project that appears later."""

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
            self._signature, self._next_listing = signature, time.monotonic() + _LIST_ANYWAY
            self.add_paths(projects.known())
        return super().find_new_runs()
