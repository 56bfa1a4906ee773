"""Lets a key go ahead of long work in other threads, for the benchmark's "Longest wait of a key".

Python runs one thread at a time, so a busy thread makes the screen's loop at least twice as slow.
The loop claims the way when a key comes, and releases it once the key's effect is drawn. Long work
calls `give_way` between its steps, and stands still meanwhile.
"""

import threading
import time

_LONGEST_CLAIM_S = 0.1  # A loop that has stalled must not stop the work for good.

_is_free = threading.Event()
_claimed_until = 0.0


def claim() -> None:
    global _claimed_until
    _is_free.clear()
    _claimed_until = time.monotonic() + _LONGEST_CLAIM_S


def release() -> None:
    global _claimed_until
    _claimed_until = 0.0
    _is_free.set()


def give_way() -> None:
    """Wait until the claim ends. On the main thread, which is the loop's, it never waits."""
    left = _claimed_until - time.monotonic()
    if left > 0 and threading.current_thread() is not threading.main_thread():
        _is_free.wait(left)
