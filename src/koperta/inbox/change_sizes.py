"""How much the runs that have just finished have changed, for their rows on the board."""

import asyncio
import os
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from koperta.errors import KopertaError
from koperta.supervisor.change_log import ChangeLog
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.local_run import LocalRun
from koperta.threads import off_loop

_MOST_RUNS = 10  # Each takes git and a diff.
_PAUSE_S = 0.3  # Frames and keys come before each measuring.


class ChangeSize(NamedTuple):
    files: int
    added: int
    removed: int


class ChangeSizes:
    """A run is measured once for each time that it finishes."""

    def __init__(self, changes: ChangeLog) -> None:
        self._changes = changes
        self._wanted: list[LocalRun] = []
        # Each size stands beside the count of messages at which it was measured.
        self._known: dict[FollowedRun, tuple[int, ChangeSize | None]] = {}
        self._has_work = asyncio.Event()

    def want(self, runs: Iterable[FollowedRun]) -> None:
        """Measure the first of these, and forget all others."""
        self._wanted = [run for run in islice(runs, _MOST_RUNS) if isinstance(run, LocalRun)]
        self._known = {run: self._known[run] for run in self._wanted if self._is_known(run)}
        self._has_work.set()

    def of(self, run: FollowedRun) -> ChangeSize | None:
        return self._known[run][1] if self._is_known(run) else None

    def _is_known(self, run: FollowedRun) -> bool:
        return run in self._known and self._known[run][0] == len(run.state.messages)

    async def work(self, on_change: Callable[[], None]) -> None:
        """Measure what is wanted, until this is cancelled."""
        while True:
            await self._has_work.wait()
            await asyncio.sleep(_PAUSE_S)
            run = next((run for run in self._wanted if not self._is_known(run)), None)
            if run is None:
                self._has_work.clear()
                continue
            length = len(run.state.messages)
            self._known[run] = length, await off_loop(_measure, run)
            self._changes.note([run])
            on_change()


def _measure(run: LocalRun) -> ChangeSize | None:
    """What a review of the run would begin with. None if that is nothing, or cannot be had."""
    # These are imported here, as they would slow the launch.
    from koperta.review.pages.changed_files import counted_files

    if run.state.folder and not os.path.isdir(run.state.folder):
        return None  # Its worktree is gone, and the main checkout's changes are not its own.
    try:
        material = run.review_material(None, is_a_check=True)
    except KopertaError:
        return None
    files = counted_files(material)
    added, removed = (sum(page.counts[side] for page in files) for side in (0, 1))
    return ChangeSize(len(files), added, removed) if files else None
