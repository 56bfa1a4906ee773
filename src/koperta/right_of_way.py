"""Lets a key go ahead of long work in other threads, for the benchmark's "Longest wait of a key".

Python runs one thread at a time, so a busy thread makes the screen's loop at least twice as slow.
The loop claims the way when a key comes, and releases it once the key's effect is drawn. Long work
calls `give_way` between its steps, and stands still meanwhile.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

_LONGEST_CLAIM_S = 0.1  # A loop that has stalled must not stop the work for good.

_is_free = threading.Event()
_claimed_until = 0.0
_passed: set[threading.Thread] = set()


def claim() -> None:
    """Go ahead of the other threads that run now. A later one may be doing the key's own work."""
    global _claimed_until, _passed
    _is_free.clear()
    _passed = set(threading.enumerate()) - {threading.current_thread()}
    _claimed_until = time.monotonic() + _LONGEST_CLAIM_S


def release() -> None:
    global _claimed_until
    _claimed_until = 0.0
    _is_free.set()


def give_way() -> None:
    """Wait until the claim ends, if there is one against this thread."""
    left = _claimed_until - time.monotonic()
    if left > 0 and threading.current_thread() in _passed:
        _is_free.wait(left)


def giving_way(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, for a long loop to give way between."""
    for item in items:
        if _claimed_until:
            give_way()
        yield item
