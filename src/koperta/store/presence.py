"""Whether the process that asked a question is still there to hear the answer.

It holds a lock for as long as it waits, and the system frees that however the process ends.
"""

import hashlib
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from koperta.protocol.message import Message
from koperta.store.base import Store


def this_host() -> str:
    """Locks may not cross to another machine, or between Windows and WSL on the same one."""
    return _tag(f"{platform.node()}/{sys.platform}")


def _tag(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]


def _lock_path(store: Store, message_id: str) -> Path:
    return store.lock_path(f"asker-{_tag(message_id)}")


@contextmanager
def attending(store: Store, message_id: str) -> Iterator[None]:
    from filelock import FileLock

    path = _lock_path(store, message_id)
    try:
        with FileLock(path, timeout=5, thread_local=False):
            yield
    finally:
        with suppress(OSError):
            path.unlink()


def asker_is_gone(store: Store, request: Message) -> bool:
    """False wherever it cannot be known, since a live question must never be hidden."""
    if not request.asker_host or request.asker_host != this_host():
        return False
    from filelock import FileLock

    path = _lock_path(store, request.id)
    try:
        path.stat()
        with FileLock(path, timeout=0):
            return True
    except OSError as error:  # a held lock raises a kind of OSError too
        return isinstance(error, FileNotFoundError)
