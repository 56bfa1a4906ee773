"""The one way to do something that blocks while a loop goes on.

Each piece of work gets a thread of its own, so that nothing queues behind a lock or a slow disk.
The threads are daemons, so that a mount that hangs cannot keep the program from ending.
"""

import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any, ParamSpec, TypeVar

from koperta import log
from koperta.errors import KopertaError

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")

_under_way: set[Future[Any]] = set()


def off_loop(
    work: Callable[Arguments, Outcome], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Awaitable[Outcome]:
    """Start `work` at once. Awaiting gives the running loop its result, or raises its error."""
    import asyncio  # Commands that have no loop would start more slowly for it.

    future = start_thread(lambda: work(*args, **kwargs))
    _under_way.add(future)
    future.add_done_callback(_under_way.discard)
    return asyncio.wrap_future(future)


def finish_work(timeout: float) -> None:
    """Give what `off_loop` has started, such as a reply, time to end before the program does."""
    wait(_under_way.copy(), timeout)


def start_thread(work: Callable[[], Outcome]) -> Future[Outcome]:
    """Start `work` where no loop awaits it, as for a thread that follows runs until it is told."""
    future: Future[Outcome] = Future()
    future.set_running_or_notify_cancel()  # A thread cannot be cancelled.

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            if not isinstance(error, KopertaError | OSError):
                log.fault("work in a thread failed", error)  # Perhaps nobody awaits it.
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Worker:
    """Works in rounds in a thread of its own, and between two of them waits for `_wake`."""

    def __init__(self) -> None:
        self._wake = threading.Event()
        self._is_stopped = False

    def stop(self) -> None:
        self._is_stopped = True
        self._wake.set()

    def _rounds(self) -> Iterator[None]:
        while True:
            self._wake.clear()  # This comes first, or it could wipe out a stop's waking.
            if self._is_stopped:
                return
            yield
