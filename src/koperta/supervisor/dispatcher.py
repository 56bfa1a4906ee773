"""Runs the changes that other threads have prepared on the one thread that owns the state."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from koperta.journal.journal import StateUpdate

Schedule = Callable[[Callable[[], None]], object]
"""Has a function called soon on the owner's thread, as asyncio's `call_soon_threadsafe` does."""


class LoopDispatcher:
    def __init__(self, schedule: Schedule, on_change: Callable[[], None]) -> None:
        """The calling thread becomes the owner. There `on_change` follows each burst of changes."""
        self._schedule = schedule
        self._on_change = on_change
        self._owner = threading.current_thread()
        self._pending: deque[tuple[StateUpdate, Future[None]]] = deque()
        self._lock = threading.Lock()
        self._is_closed = self._is_announced = False

    def run(self, change: StateUpdate) -> None:
        """Make the change on the owner's thread, and wait until it is made."""
        done: Future[None] = Future()
        with self._lock:
            is_direct = self._is_closed or threading.current_thread() is self._owner
            if not is_direct:
                self._pending.append((change, done))
                self._schedule(self._run_pending)
        if is_direct:
            self._make(change)
        else:
            done.result()

    def close(self) -> None:
        """Let other threads make their own changes from now on, as the owner no longer reads."""
        with self._lock:
            self._is_closed = True
        self._run_pending()

    def _run_pending(self) -> None:
        while self._pending:
            change, done = self._pending.popleft()
            try:
                self._make(change)
            except Exception as error:
                done.set_exception(error)
            else:
                done.set_result(None)

    def _make(self, change: StateUpdate) -> None:
        change()
        if not (self._is_announced or self._is_closed):
            self._is_announced = True
            self._schedule(self._announce)

    def _announce(self) -> None:
        self._is_announced = False
        self._on_change()
