"""A store is an ordered log of messages: read it from a position, append at its head."""

import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct, field

from koperta.errors import WriteFailed
from koperta.protocol.message import Message
from koperta.protocol.payload import Json

GRACE_S = 2.0  # A broken message may be half-written until it has stood for this many seconds.


class HeadMoved(Exception):
    """The log is no longer as the writer last read it, so nothing was appended."""


class Busy(WriteFailed):
    """Another program is at work on the log, so trying again in a moment may succeed."""


class Position(NamedTuple):
    """How far a reader has come. `Position()` is the start."""

    revision: int = 0  # This counts how often earlier messages had been rewritten.
    length: int = 0


class Batch(NamedTuple):
    messages: list[Message]
    position: Position  # The reader stands here after these messages.
    starts_over: bool  # What the reader had was rewritten, so these are the first again.


class Scan(Enum):
    """How hard to look for changes."""

    ROUTINE = auto()  # It is cheap enough for a timer, and finds every change before long.
    HEAD = auto()  # It finds at once all that koperta has written, at a cost that does not grow.
    THOROUGH = auto()  # It finds at once every new message, and any change to those watched.


class Unreadable(Struct):
    """An entry of the log that is no message, and why."""

    where: str
    why: str
    was_question: bool = False
    is_unvouched: bool = False  # It says that it is the user's, and nothing vouches for that.
    may_hide_reply: bool = False  # Another program holds it, and it may be the user's.
    since: float = field(default_factory=time.monotonic)

    @property
    def is_settled(self) -> bool:
        return self.is_unvouched or time.monotonic() - self.since >= GRACE_S


class Store(ABC):
    """The common part of all stores. A subclass finds messages, and writes one.

    One thread at a time may use a store, but for `mark_dirty`, `raw` and `turn`.
    """

    loss_cause = "It was removed."
    """How a message can vanish from this kind of store, for telling the user."""
    can_be_overwritten = False
    """Whether a careless producer can destroy a reply, so that a copy is worth keeping."""

    def __init__(self, identity: str) -> None:
        self.identity = identity
        """The same for every reader of this log, and for no other. It need not be a path."""
        self.messages: list[Message] = []
        self.unreadable: dict[str, Unreadable] = {}
        self._rewritten_from: list[int] = []  # Each is the first index that a revision changed.
        self._is_revision_open = False
        self._turn = threading.local()

    def read(self, position: Position, limit: int, stop_at: int | None = None) -> Batch:
        """Up to `limit` messages after `position`, and none past the first `stop_at`."""
        self._load(limit)
        self._is_revision_open = False
        end = len(self.messages) if stop_at is None else min(stop_at, len(self.messages))
        starts_over = self._was_rewritten_before(position) or end < position.length
        start = 0 if starts_over else position.length
        messages = self.messages[start : min(end, start + limit)]
        revision = len(self._rewritten_from)
        return Batch(messages, Position(revision, start + len(messages)), starts_over)

    def append(self, envelope: Json, head: Position) -> str:
        """Add a message durably, if `head` is still the end of the log. Returns where it is.

        Raises HeadMoved if it is not, and WriteFailed.
        """
        with self.turn():
            self.scan((), Scan.HEAD)
            while self.progress is not None:
                self._load(sys.maxsize)
            if self._was_rewritten_before(head) or head.length != len(self.messages):
                raise HeadMoved
            return self._write(envelope)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep other writers out, so that one who reads and then appends need not try again."""
        if getattr(self._turn, "is_taken", False):
            yield
            return
        with self._exclusive():
            self._turn.is_taken = True
            try:
                yield
            finally:
                self._turn.is_taken = False

    def _was_rewritten_before(self, position: Position) -> bool:
        return any(index < position.length for index in self._rewritten_from[position.revision :])

    def _note_rewrite(self, index: int) -> None:
        """A subclass calls this when it changes `messages` other than by appending."""
        if self._is_revision_open:
            self._rewritten_from[-1] = min(self._rewritten_from[-1], index)
        else:
            self._rewritten_from.append(index)
            self._is_revision_open = True

    def _exclusive(self) -> AbstractContextManager[None]:
        """The lock behind `turn`. A store with none must check the head again in `_write`."""
        return nullcontext()

    def mark_dirty(self, names: Collection[str]) -> None:  # noqa: B027
        """Note that these entries may have changed, as a file event says."""

    def may_have_changed(self) -> bool:
        """Whether a scan is worth while, judged at the least possible cost."""
        return True

    def tail(self, count: int) -> list[Message]:
        """The newest messages, to show while those before them are still being read."""
        return self.messages[-count:]

    def order(self, where: str) -> tuple[int, str]:
        """A key that sorts messages and unreadable entries together."""
        number = where.rpartition(":")[2]
        return int(number) if number.isdecimal() else 0, ""

    @property
    @abstractmethod
    def progress(self) -> float | None:
        """The share of the known backlog that has been loaded, or None with nothing to load."""

    @abstractmethod
    def scan(self, watched: Collection[Message], depth: Scan) -> None:
        """Find out what there is to load, without any hint."""

    @abstractmethod
    def _load(self, limit: int) -> None:
        """Take at most `limit` entries of the backlog into `messages` and `unreadable`."""

    @abstractmethod
    def _write(self, envelope: Json) -> str:
        """Add the message after those loaded, and say where. It may raise HeadMoved."""

    @abstractmethod
    def raw(self, where: str) -> bytes:
        """The bytes of a message or an unreadable entry; empty if they cannot be had now."""

    @abstractmethod
    def next_number(self) -> int:
        """The number that the next message gets."""
