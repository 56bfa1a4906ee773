"""File locks that the system frees however their holder ends.

The filelock package takes the same locks, but importing it costs more than an activity hook may.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from koperta.system.files import NO_LINK, NO_WAIT

_RETRY_PAUSE_S = 0.01

if sys.platform == "win32":
    from koperta.system.win32 import try_to_lock, unlock
else:
    import fcntl

    def try_to_lock(descriptor: int, *, is_shared: bool) -> bool:
        kind = fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


class LockTimeout(TimeoutError):
    """Someone else kept the lock for longer than the caller would wait."""


@contextmanager
def holding(path: str | os.PathLike[str], timeout: float) -> Iterator[None]:
    """Hold the lock of the file at `path`, which is made if need be. Raises OSError.

    It keeps other threads out as well as other processes, and any thread may let it go.
    """
    deadline = time.monotonic() + timeout
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | NO_LINK, 0o666)
    try:
        while not try_to_lock(descriptor, is_shared=False):
            if time.monotonic() >= deadline:
                raise LockTimeout(f"{os.fspath(path)} is locked")
            time.sleep(_RETRY_PAUSE_S)
        try:
            yield
        finally:
            unlock(descriptor)
    finally:
        os.close(descriptor)


def is_held(path: str | os.PathLike[str]) -> bool:
    """Whether anyone holds the lock at `path` now. Raises OSError if that cannot be known."""
    try:
        descriptor = os.open(path, os.O_RDONLY | NO_WAIT)
    except FileNotFoundError:
        return False
    try:
        # It is shared, so that two who look do not take each other for a holder.
        if not try_to_lock(descriptor, is_shared=True):
            return True
        unlock(descriptor)
        return False
    finally:
        os.close(descriptor)
