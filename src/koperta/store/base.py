"""What a folder of messages and a JSON Lines file have in common."""

import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from koperta.errors import WriteFailed, cause_of
from koperta.protocol.message import Message
from koperta.protocol.payload import Json

GRACE = 2.0  # seconds without change before a broken message counts as more than half-written
_LOCK_TIMEOUT = 10.0


@dataclass(slots=True)
class Unreadable:
    where: str
    why: str
    was_question: bool = False
    is_locked: bool = False  # the bytes could not be had, which may pass by itself
    since: float = field(default_factory=time.monotonic)

    @property
    def is_settled(self) -> bool:
        return time.monotonic() - self.since >= GRACE


class Store(ABC):
    """`look` finds out cheaply what there is to read; `read` does that in bounded steps."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.messages: list[Message] = []
        self.unreadable: dict[str, Unreadable] = {}
        # The lowest index in `messages` that changed other than by appending. The reader resets it.
        self.changed_from = sys.maxsize

    @property
    @abstractmethod
    def folder(self) -> Path:
        """The folder whose events concern this store."""

    @property
    @abstractmethod
    def progress(self) -> float | None:
        """The share of the known backlog that has been read, or None with nothing to read."""

    @abstractmethod
    def hint(self, names: Collection[str]) -> None:
        """These entries of `folder` may have changed."""

    @abstractmethod
    def look(self, watched: Collection[Message], thorough: bool) -> None:
        """Find changes without any hint. A thorough look misses no new or `watched` message."""

    @abstractmethod
    def read(self, limit: int) -> None:
        """Take in at most `limit` messages of the backlog."""

    @abstractmethod
    def raw(self, where: str) -> bytes:
        """The bytes of a message or an unreadable entry; empty if they cannot be had now."""

    @abstractmethod
    def saved_at(self, where: str) -> float:
        """When the message reached the disk, for those that carry no time."""

    @abstractmethod
    def position(self, where: str) -> tuple[int, str]:
        """Sorts messages and unreadable entries together."""

    @abstractmethod
    def next_number(self) -> int: ...

    @abstractmethod
    def append(self, envelope: Json) -> str:
        """Add a message durably and say where. Call inside `writing`, after a thorough look."""

    @abstractmethod
    def lock_path(self, purpose: str) -> Path: ...

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keep other koperta writers out. The system frees the lock if its holder dies."""
        from filelock import FileLock, Timeout

        try:
            # The lock would make the folder again, and so revive a run that was removed.
            self.folder.stat()
            with FileLock(self.lock_path("write")).acquire(_LOCK_TIMEOUT, poll_interval=0.01):
                yield
        except Timeout:
            raise WriteFailed(f"Another program has kept {self.path} locked.") from None
        except OSError as error:
            raise WriteFailed(f"Cannot write to {self.path}: {cause_of(error)}.") from None
