"""All the runs under some paths, and the one queue of their prompts."""

import os
from collections import Counter
from collections.abc import Sequence
from heapq import merge
from pathlib import Path
from typing import NamedTuple

from koperta.run.prompts import Prompt
from koperta.store.discovery import OWN_FOLDER, Location, find_runs, superseded
from koperta.store.followed import FollowedRun
from koperta.store.watcher import Hints


class Waiting(NamedTuple):
    run: FollowedRun
    prompt: Prompt

    @property
    def key(self) -> tuple[Path, str, str]:
        """Tells this version of the request from any other, also after the run is read again."""
        request = self.prompt.request
        return self.run.location.path, request.where, request.digest


def _has_become_a_project(path: Path) -> bool:
    """A stray envelope makes a project look like a run until its first real one starts."""
    return any(os.path.isdir(f"{path}/{name}") for name in (OWN_FOLDER, "refactor-result1"))


class Inbox:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = [path.absolute() for path in paths]
        self.runs: list[FollowedRun] = []
        self._old: set[Location] = set()
        self._fixed: dict[Path, list[Location]] = {}

    def discover(self) -> None:
        """Take up new runs. Those that are known stay, in case their folder comes back."""
        known = {run.location: run for run in self.runs}
        found = [location for path in self.paths for location in self._runs_of(path)]
        new = [location for location in dict.fromkeys(found) if location not in known]
        if new:
            self.runs = [*map(FollowedRun, new), *self.runs]
            for run in self.runs[: len(new)]:
                run.look()
            self._old = superseded([run.location for run in self.runs])
            self._tell_apart()

    def _tell_apart(self) -> None:
        """Two checkouts of one project must not look the same in a prompt."""
        alike = self.runs
        for folders in range(1, 1 + max(len(run.location.path.parts) for run in alike)):
            for run in alike:
                run.title = run.location.title(folders)
            counts = Counter(run.title for run in alike)
            alike = [run for run in alike if counts[run.title] > 1]

    def _runs_of(self, path: Path) -> list[Location]:
        if path in self._fixed and not _has_become_a_project(path):
            return self._fixed[path]
        found = find_runs(path)
        if found and path not in self._fixed and found[0].path == path.resolve():
            self._fixed[path] = found  # a path that is itself a run needs no second listing
        return found

    def is_old(self, run: FollowedRun) -> bool:
        """A later harness run has begun in the same project."""
        return run.location in self._old

    def folders(self) -> set[Path]:
        projects = [path.resolve() for path in self.paths if path not in self._fixed]
        return {
            *(run.store.folder for run in self.runs),
            *projects,
            *(project / OWN_FOLDER for project in projects),
        }

    def hint(self, hints: Hints) -> None:
        for run in self.runs:
            run.store.hint(hints.get(run.store.folder, ()))
        if not hints.keys() <= {run.store.folder for run in self.runs}:
            self.discover()

    def look(self) -> None:
        self.discover()
        for run in self.runs:
            run.look()

    @property
    def progress(self) -> float | None:
        shares = [run.progress for run in self.runs]
        if all(share is None for share in shares):
            return None
        return sum(1.0 if share is None else share for share in shares) / len(shares)

    def queue(self, old: bool = False) -> list[Waiting]:
        """Open prompts, oldest first; with `old`, those of the superseded runs instead.

        A run that is still being read has none, since a later message may close them.
        """
        queues = [
            [Waiting(run, prompt) for prompt in run.state.prompts.open.values()]
            for run in self.runs
            if run.progress is None and self.is_old(run) == old and run.state.prompts.open
        ]
        if len(queues) == 1:
            return queues[0]
        return list(merge(*queues, key=lambda item: item.run.time_of(item.prompt.request)))
