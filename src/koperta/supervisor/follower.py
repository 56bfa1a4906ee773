"""The thread that keeps runs up to date. Hints make it quick, and its timer makes it certain."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice

from koperta.right_of_way import give_way
from koperta.supervisor.checkpointing import MessageCheckpoints
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.sources import Source
from koperta.threads import Worker

TICK_S = 1.0  # Scans that need no hint come this many seconds apart.
_BATCH = 100  # This many messages take a few milliseconds.
_LIVELY = 30  # This many of the runs that changed last are scanned at every tick.
_GLANCED = 300  # This many other runs are checked for a sign of change at each tick.
_LONGEST_ROUND = 5  # More are checked if it would take over this many ticks to reach all.
_SWEPT = 10  # This many are scanned at each tick although they look unchanged.
_LISTEN_DELAY_S = 0.4  # Starting to listen at once would delay the first paint.


class Follower(Worker):
    def __init__(
        self,
        sources: Sequence[Source],
        discover: Callable[[], list[FollowedRun]],
        on_round: Callable[[float | None], None],
        is_live: bool,
    ) -> None:
        """`discover` gives new runs. `on_round` is told how much of a long backlog is read."""
        super().__init__()
        self._sources = sources
        self._discover = discover
        self._on_round = on_round
        self._is_live = is_live
        self._runs: list[FollowedRun] = []
        self._lively: dict[FollowedRun, None] = {}  # The last to change comes last.
        self._attended: set[FollowedRun] = set()  # In these a process may go away.
        self._behind: deque[FollowedRun] = deque()
        self._backlog_peak = 0
        self._hints: deque[FollowedRun | None] = deque()
        self._ticks = 0
        self._checkpoints = MessageCheckpoints()

    def wake(self, run: FollowedRun | None) -> None:
        """Have this run read, or with None look for new runs. Any thread may call it."""
        self._hints.append(run)
        self._wake.set()

    def follow(self, known: Sequence[FollowedRun]) -> None:
        """Run until `stop`."""
        self._take_up([*known, *self._discover()])
        next_tick = time.monotonic() + _LISTEN_DELAY_S
        try:
            for _ in self._rounds():
                self._take_hints()
                if self._is_live and time.monotonic() >= next_tick:
                    self._tick()
                    next_tick = time.monotonic() + TICK_S
                if self._behind:
                    self._read_next()
                self._on_round(self._progress())
                if self._behind:
                    give_way()
                else:
                    self._wake.wait(next_tick - time.monotonic() if self._is_live else None)
        finally:
            for source in self._sources:
                source.close()

    def _take_up(self, runs: list[FollowedRun]) -> None:
        self._runs += runs
        self._behind += (run for run in runs if not run.is_dormant)

    def _take_hints(self) -> None:
        hinted = {self._hints.popleft() for _ in range(len(self._hints))}
        for run in hinted:
            if run is None:
                self._take_up(self._discover())
            else:
                self._read_first(run)

    def _read_first(self, run: FollowedRun) -> None:
        """Put news ahead of any long backlog."""
        if run in self._behind:
            self._behind.remove(run)
        self._behind.appendleft(run)
        self._lively.pop(run, None)
        self._lively[run] = None
        if len(self._lively) > _LIVELY:
            del self._lively[next(iter(self._lively))]

    def _read_next(self) -> None:
        run = self._behind.popleft()
        journal = run.journal
        if not journal.lock.acquire(blocking=False):  # It is being written to.
            self._behind.append(run)
            time.sleep(0.002)
            return
        try:
            if not (journal.is_loaded or journal.position.length):
                journal.scan()
            run.read_batch(_BATCH)
        finally:
            journal.lock.release()
        if self._is_live:
            self._checkpoints.consider(run)
        if journal.is_behind:
            self._behind.append(run)
        elif run.may_lose_someone:
            self._attended.add(run)

    def _tick(self) -> None:
        self._ticks += 1
        self._take_up(self._discover())
        for source in self._sources:
            source.listen(self.wake)
        runs = self._runs
        start = self._ticks * _SWEPT % max(1, len(runs))
        swept = runs if len(runs) <= _LIVELY else islice(runs, start, start + _SWEPT)
        due = {*self._lively, *self._attended, *(run for run in swept if not run.is_dormant)}
        ticks = min(_LONGEST_ROUND, 1 + len(runs) // _GLANCED)
        due.update(run for run in runs[self._ticks % ticks :: ticks] if _stirs(run))
        for run in due.difference(self._behind):
            self._scan(run)

    def _scan(self, run: FollowedRun) -> None:
        journal = run.journal
        if not journal.lock.acquire(blocking=False):
            return  # A writer reads it anyway.
        try:
            journal.scan()
            if journal.is_behind:
                self._read_first(run)
            else:
                run.read_batch(_BATCH)  # Presence, for one, changes with no message.
        finally:
            journal.lock.release()
        if not run.may_lose_someone:
            self._attended.discard(run)

    def _progress(self) -> float | None:
        if not self._behind:
            self._backlog_peak = 0
            return None
        self._backlog_peak = max(self._backlog_peak, len(self._behind))
        left = len(self._behind) - sum(run.journal.progress for run in islice(self._behind, 10))
        return 1 - left / self._backlog_peak


def _stirs(run: FollowedRun) -> bool:
    return run.has_woken() if run.is_dormant else run.journal.store.may_have_changed()
