"""All the runs of some sources, and the one queue of their prompts."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from heapq import merge
from pathlib import Path
from typing import Any, TypeVar

from koperta.journal.discovery import require_path
from koperta.journal.journal import StateUpdate
from koperta.store.base import Scan
from koperta.supervisor.change_log import ChangeLog
from koperta.supervisor.dispatcher import LoopDispatcher, Schedule
from koperta.supervisor.followed import FindKey, FollowedRun
from koperta.supervisor.follower import Follower
from koperta.supervisor.jobs import Jobs
from koperta.supervisor.queue import QueuedPrompt
from koperta.supervisor.rule_engine import RuleEngine
from koperta.supervisor.sources import PathSource, Source
from koperta.threads import finish_work, start_thread

Outcome = TypeVar("Outcome")
_PROGRESS_PAUSE_S = 0.1  # A long load reports its progress this many seconds apart.
_LAST_WORK_S = 3.0  # At a stop, work such as a reply gets this many seconds to end.
_HALF_A_DAY_S = 43_200
_DEEPEST_TITLE = 40  # A title holds at most this many folders.


class Supervisor:
    """Used in one of two ways.

    A command calls `refresh`, which blocks. A screen calls `start`: then the runs are read in a
    thread, every change to them is made on the screen's own loop, and what blocks goes off it.
    """

    def __init__(self, sources: Sequence[Source], *, is_live: bool = True) -> None:
        """One that is not live reads its runs once, as replay does."""
        self.sources = sources
        self.runs: list[FollowedRun] = []
        """Newest first. A run stays even if its messages go, in case they come back."""
        self.changes = ChangeLog()
        self.has_looked = False
        """Whether `runs` holds those that were there at the start."""
        self.progress: float | None = None
        """How much of a long backlog has been read, or None with none."""
        self.rules = RuleEngine()
        """Decides nothing, unless it is replaced before `start` with one that has rules."""
        self.find_key: FindKey = lambda: None
        """Gives the key that signs what the user sends. It is asked each time."""
        self._follower = Follower(sources, self._runs_to_read, self._report_progress, is_live)
        self._dispatcher: LoopDispatcher | None = None
        self._is_live = is_live
        self._jobs = Jobs()
        self._hosts_to_read: list[FollowedRun] = []
        self._keys: set[str] = set()
        self._asking: dict[FollowedRun, None] = {}  # These have open prompts.
        self._queues: dict[bool, list[QueuedPrompt]] = {}
        self._work: set[Future[Any]] = set()
        self._next_report = 0.0

    @classmethod
    def read(cls, path: Path) -> "Supervisor":
        """The runs at a path that exists, as they are now. Raises KopertaError."""
        require_path(path)
        supervisor = cls([PathSource([path])])
        supervisor.refresh()
        return supervisor

    def refresh(self, depth: Scan = Scan.THOROUGH) -> None:
        """Find and read all runs but the dormant ones. Blocks."""
        self.discover()
        hosts = {run.host for run in self.runs if run.host}
        for run in [*self.runs, *self._jobs.unlisted]:
            if not run.is_dormant or run in hosts or run.has_woken():
                run.refresh(depth)

    @property
    def queue(self) -> list[QueuedPrompt]:
        """Open prompts, oldest first.

        A run that is still being read has none, since a later message may close them. One
        that a rule is deciding is left out.
        """
        return self._left_by_rules(superseded=False)

    @property
    def old_queue(self) -> list[QueuedPrompt]:
        """The open prompts of superseded runs."""
        return self._left_by_rules(superseded=True)

    @property
    def troubles(self) -> list[str]:
        """Sentences about what keeps runs from being found, or from being up to date."""
        lost: dict[str, float] = {}
        for run in self.runs:
            if run.out_of_reach_since is not None:
                lost[run.machine] = max(run.out_of_reach_since, lost.get(run.machine, 0.0))
        return [
            *(trouble for source in self.sources for trouble in source.troubles),
            *(_out_of_reach(machine, since) for machine, since in lost.items()),
        ]

    def start(self, schedule: Schedule, on_change: Callable[[], None]) -> Future[None]:
        """Follow the runs until `stop`. Call it on the loop that `schedule` belongs to.

        `on_change` is called on that loop. The future fails if following does.
        """

        def notify() -> None:
            self.rules.consider(self._queue(superseded=False) + self._queue(superseded=True))
            on_change()

        self._dispatcher = LoopDispatcher(schedule, notify)
        return self.submit(partial(self._follow, list(self.runs)))

    def _follow(self, runs: list[FollowedRun]) -> None:
        """Follow the runs while the rules work beside it. A fault in either ends both."""
        announce = partial(self._publish, lambda: self.changes.note(self._asking))
        deciding = self.submit(partial(self.rules.work, self.submit, announce))
        deciding.add_done_callback(lambda done: self._follower.stop() if done.exception() else None)
        self._follower.follow(runs)
        if deciding.done():
            deciding.result()

    def _publish(self, change: StateUpdate) -> None:
        if self._dispatcher:
            self._dispatcher.run(change)
        else:
            change()

    def stop(self) -> None:
        """Stop following, and give work under way a moment to finish."""
        self._follower.stop()
        self.rules.stop()
        if self._dispatcher:
            self._dispatcher.close()
        finish_work(_LAST_WORK_S)
        wait(self._work.copy(), _LAST_WORK_S)

    def submit(self, work: Callable[[], Outcome]) -> Future[Outcome]:
        """Start a thread that works beside the loop, such as the rules'. `stop` waits for it."""
        future = start_thread(work)
        self._work.add(future)
        future.add_done_callback(self._work.discard)
        return future

    def wake(self, run: FollowedRun) -> None:
        """Have a run read soon, even a dormant one."""
        self._follower.wake(run)

    def discover(self) -> list[FollowedRun]:
        """Take up the runs that are new, without reading them, and return them. Blocks."""
        new = []
        for run in (run for source in self.sources for run in source.find_new_runs()):
            if run.key not in self._keys:
                self._keys.add(run.key)
                run.journal.publish = partial(self._change_run, run)
                run.find_key = lambda: self.find_key()
                new.append(run)
        hosts = self._jobs.find_hosts(new) if self._is_live else {}
        for run, host in hosts.items():
            if host in self._jobs.unlisted:
                host.journal.publish = partial(self._change_run, host)
            if not run.is_superseded:
                self._hosts_to_read.append(host)

        def change() -> None:
            self.runs, self.has_looked = [*new, *self.runs], True
            _tell_apart(self.runs)
            self._jobs.link(hosts)
            self.changes.note(self.runs)  # A new run can lengthen a title or supersede a run.
            self._queues.clear()

        if new or hosts or not self.has_looked:
            self._publish(change)
        return new

    def _runs_to_read(self) -> list[FollowedRun]:
        """The new runs. A run's state depends on its host, so that is read even if dormant."""
        new = self.discover()
        hosts, self._hosts_to_read = self._hosts_to_read, []
        for host in hosts:
            self.wake(host)
        return [*new, *self._jobs.unlisted.intersection(hosts)]

    def _change_run(self, run: FollowedRun, change: StateUpdate) -> None:
        def change_and_note() -> None:
            change()
            self.changes.note(self._jobs.update(run))
            self._queues.clear()
            if run.state.prompts.open and run not in self._jobs.unlisted:
                self._asking[run] = None
            else:
                self._asking.pop(run, None)

        self.rules.look_for_file()
        self._publish(change_and_note)

    def _report_progress(self, progress: float | None) -> None:
        now, change = time.monotonic(), partial(setattr, self, "progress", progress)
        if progress is None:
            self._next_report = 0.0
            if self.progress is not None:
                self._publish(change)
        elif not self._next_report:  # A backlog that is soon read is not worth a mention.
            self._next_report = now + _PROGRESS_PAUSE_S
        elif now >= self._next_report:
            self._next_report = now + _PROGRESS_PAUSE_S
            self._publish(change)

    def _left_by_rules(self, superseded: bool) -> list[QueuedPrompt]:
        queue = self._queue(superseded)
        if not (queue and self.rules.may_hide_some):
            return queue
        return [item for item in queue if not self.rules.is_deciding(item.run, item.prompt.request)]

    def _queue(self, superseded: bool) -> list[QueuedPrompt]:
        if superseded not in self._queues:
            queues = [
                [QueuedPrompt(run, prompt) for prompt in run.open_prompts]
                for run in self._asking
                if run.is_loaded and run.is_superseded == superseded
            ]
            oldest_first = merge(*queues, key=lambda item: item.run.time_of(item.prompt.request))
            self._queues[superseded] = list(oldest_first)
        return self._queues[superseded]


def _out_of_reach(machine: str, since: float) -> str:
    is_recent = time.time() - since < _HALF_A_DAY_S
    moment = time.strftime("%H:%M" if is_recent else "%d %b %H:%M", time.localtime(since))
    return f"The relay on {machine} is out of reach since {moment}."


def _tell_apart(runs: list[FollowedRun]) -> None:
    """Lengthen titles that are alike, as two checkouts of a project must not look the same."""
    for folders in range(1, _DEEPEST_TITLE):
        for run in runs:
            run.title = run.title_with(folders)
        counts = Counter(run.title for run in runs)
        runs = [run for run in runs if counts[run.title] > 1]
