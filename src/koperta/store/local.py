"""What the stores on this machine's disk have in common: a path, locks and file events."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from koperta.errors import WriteFailed, cause_of
from koperta.protocol.message import Message, WholeMessage
from koperta.store import folder_append
from koperta.store.base import Store
from koperta.system.locks import LockTimeout


class LocalStore(Store):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.path = path
        self.vet: Callable[[WholeMessage], str] = lambda message: ""
        """Says why a message from `user` must be listed as unreadable, if it must."""

    def _objection(self, message: Message) -> str:
        if message.sender.is_user and isinstance(message, WholeMessage):
            return self.vet(message)
        return ""

    @property
    @abstractmethod
    def folder(self) -> Path:
        """The folder whose file events concern this store."""

    @abstractmethod
    def lock_path(self, purpose: str) -> Path:
        """A hidden file beside the messages, to lock."""

    @contextmanager
    def own_change(self) -> Iterator[None]:
        """Add or remove a file during a `turn`, with no need to list the folder again for it."""
        yield

    def changed_at(self) -> float:
        """When the log last changed, by the file system's clock. 0 if it is not there."""
        try:
            return self.path.stat().st_mtime
        except OSError:
            return 0.0

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        try:
            with folder_append.taking_turn(self.lock_path("write"), self.path):
                yield
        except LockTimeout:
            raise WriteFailed(f"Another program has kept {self.path} locked.") from None
        except OSError as error:
            raise WriteFailed(f"Cannot write to {self.path}: {cause_of(error)}.") from None
