"""Drives the server's one inbox, and wakes the open pages when there may be something new."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from koperta import settings_file
from koperta.inbox.driver import InboxDriver
from koperta.inbox.links import run_id
from koperta.inbox.visit import Visit
from koperta.review.saved.draft_saver import DraftSaver
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.follower import TICK_S
from koperta.supervisor.supervisor import Supervisor
from koperta.threads import off_loop
from koperta.web import rendering

_LONGEST_WAIT_S = 20.0  # A request waits this long for its run to be read.


class Following:
    def __init__(self, supervisor: Supervisor, visit: Visit | None, url: str) -> None:
        self._driver = InboxDriver(supervisor, visit, own_url=url)
        self.inbox = self._driver.inbox
        self.drafts = DraftSaver()
        self.updated = asyncio.Event()
        """It is set at the next update, and then replaced."""
        self.is_ending = False
        self._runs: dict[str, FollowedRun] = {}

    async def work(self, should_end: Callable[[], bool]) -> None:
        """Follow the runs until `should_end`. A fault in any part of that is raised here."""
        self._driver.start()
        tasks = list(map(asyncio.create_task, (self._driver.work(self._update), self._tick())))
        try:
            while not should_end():
                for task in (await asyncio.wait(tasks, timeout=0.2))[0]:
                    return task.result()
        finally:
            self.is_ending = True
            self.updated.set()
            for task in tasks:
                task.cancel()

    def stop(self) -> None:
        """Blocks, so it is for when the last request is over."""
        self.drafts.flush()
        self._driver.stop()

    async def _tick(self) -> None:
        await off_loop(rendering.warm_up)
        while True:
            minutes = await off_loop(settings_file.notification_setting, "silence_minutes")
            if isinstance(minutes, int | float) and minutes > 0 and minutes is not True:
                self.inbox.silence_minutes = minutes
            await asyncio.sleep(TICK_S)
            self._update(is_tick=True)

    def _update(self, is_tick: bool = False) -> None:
        self._driver.update(is_tick)
        updated, self.updated = self.updated, asyncio.Event()
        updated.set()

    async def run_named(self, name: str) -> FollowedRun | None:
        """Find a run by the id in a link, and have it read."""
        supervisor = self.inbox.supervisor
        await self._until(lambda: supervisor.has_looked)
        if len(self._runs) != len(supervisor.runs):
            self._runs = {run_id(run): run for run in supervisor.runs}
        if (run := self._runs.get(name)) and not run.is_loaded:
            supervisor.wake(run)
            await self._until(lambda: run.is_loaded)
        return run

    async def _until(self, condition: Callable[[], bool]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_S):
                while not (condition() or self.is_ending):
                    await self.updated.wait()

    def note_reading(self, run: FollowedRun) -> None:
        """The user has opened this run, so what it holds is no longer news."""
        self.inbox.watch(run)
        self.inbox.user.note_input()
        self.inbox.watch(None)

    @property
    def faults(self) -> list[str]:
        return list(filter(None, [*self.inbox.faults, self.drafts.problem]))
