"""Keeps the runs up to date inside the app's event loop, in slices short enough for keys."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from koperta.store.inbox import Inbox
from koperta.store.watcher import Hints, Watcher

TICK = 1.0  # seconds between looks that need no file event
_SLICE = 0.02
_KEY_PAUSE = 0.06  # seconds in which a long load stands back for a key
_BATCH = 100


class Follower:
    def __init__(self, inbox: Inbox, on_change: Callable[[bool], None], is_live: bool) -> None:
        """`on_change` is told whether this is a tick, at which clocks and slow checks move on."""
        self._inbox = inbox
        self._on_change = on_change
        self._is_live = is_live
        self._hints: list[Hints] = []
        self._wake = asyncio.Event()
        self._paused_until = 0.0

    def wake(self) -> None:
        self._wake.set()

    def make_way(self) -> None:
        """A key takes many turns of the event loop, and each would wait for a slice."""
        self._paused_until = time.monotonic() + _KEY_PAUSE

    async def follow(self) -> None:
        loop = asyncio.get_running_loop()

        def from_watcher(hints: Hints) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._take, hints)

        watcher = Watcher(from_watcher)
        next_tick = 0.0
        try:
            while True:
                self._wake.clear()
                is_tick = time.monotonic() >= next_tick
                if is_tick:
                    next_tick = time.monotonic() + TICK
                is_behind = self._work(is_tick)
                self._on_change(is_tick)
                if is_behind:
                    await asyncio.sleep(0.003)
                    await asyncio.sleep(max(0.0, self._paused_until - time.monotonic()))
                    continue
                if self._is_live and is_tick:
                    # After the first paint, which importing watchfiles would delay.
                    loop.call_later(0.15, lambda: watcher.watch(self._inbox.folders()))
                timer = loop.call_later(next_tick - time.monotonic(), self.wake)
                await self._wake.wait()
                timer.cancel()
        finally:
            watcher.close()

    def _take(self, hints: Hints) -> None:
        self._hints.append(hints)
        self.wake()

    def _work(self, is_tick: bool) -> bool:
        while self._hints:
            self._inbox.hint(self._hints.pop())
        if is_tick and self._is_live:
            self._inbox.look()
        deadline = time.monotonic() + _SLICE
        behind = self._inbox.runs
        while behind and (behind is self._inbox.runs or time.monotonic() < deadline):
            for run in behind:
                run.advance(_BATCH)
            behind = [run for run in behind if run.progress is not None]
        for run in self._inbox.runs:
            if self._is_live and run.progress is None:
                run.check_askers(run.state.prompts.open.values())
        return bool(behind)
