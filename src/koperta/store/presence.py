"""Whether an agent, or the process that asked a question, is still there.

An asker holds a lock for as long as it waits, and the system frees that however the process ends.
"""

import hashlib
import platform
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from koperta.system import files, locks, processes

if TYPE_CHECKING:  # A first hook needs `this_host`, and has no time to import these.
    from koperta.protocol.message import Message
    from koperta.store.local import LocalStore


def this_host() -> str:
    """A tag of this machine and system. Locks may not cross to another, or into WSL."""
    return _tag(f"{platform.node()}/{sys.platform}")


def _tag(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]


def _mark(store: "LocalStore", role: str, message_id: str) -> Path:
    return store.lock_path(f"{role}-{_tag(message_id)}")


def attending(store: "LocalStore", message_id: str) -> AbstractContextManager[None]:
    """Show that someone waits for the answer to this request, until the block ends."""
    return _holding_a_mark(_mark(store, "asker", message_id))


@contextmanager
def _holding_a_mark(path: Path) -> Iterator[None]:
    try:
        with locks.holding(path, timeout=5):
            yield
    finally:
        with suppress(OSError):
            files.remove(path)


def handing_over(store: "LocalStore", message_id: str) -> AbstractContextManager[None]:
    """Show that this process has a message of the user's in hand, until the block ends."""
    return _holding_a_mark(_mark(store, "taker", message_id))


def taker_was_killed(store: "LocalStore", message_id: str) -> bool:
    """Whether a process died with this message in hand, and so has left its mark unlocked."""
    path = _mark(store, "taker", message_id)
    try:
        return path.exists() and not locks.is_held(path)
    except OSError:
        return False


def asker_is_gone(store: "LocalStore", request: "Message") -> bool:
    """Whether nobody waits any more. False if unknown, since a live question must not be hidden."""
    if request.about is None or request.about.host != this_host():
        return False
    try:
        return not locks.is_held(_mark(store, "asker", request.id))
    except OSError:
        return False


def agent_is_gone(host: str, pid: int) -> bool:
    return host == this_host() and not processes.is_alive(pid)
