"""A run kept as a folder with one JSON file for each message."""

import os
import time
from bisect import bisect_left
from collections.abc import Collection
from pathlib import Path

from koperta.errors import cause_of
from koperta.protocol import naming
from koperta.protocol.decoding import MAX_BYTES, TOO_LARGE, NotAnEnvelope
from koperta.protocol.message import Message, read_message
from koperta.protocol.payload import Json
from koperta.store import files
from koperta.store.base import Store, Unreadable
from koperta.text import to_json

_RECENT = 4  # the newest files are the likeliest to be rewritten
_SWEEP_PER_SECOND = 15
# A listing waits this many times its own duration, which bounds its share of a core.
_LIST_WHEN_CHANGED, _LIST_ANYWAY = 20, 1000


def _order(message: Message) -> tuple[int, bool, str]:
    return naming.file_number(message.where), not message.sender.is_user, message.where


def _likely_order(name: str) -> tuple[int, bool, str]:
    return naming.file_number(name), "-user-" not in name, name


class FolderStore(Store):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._prefix = os.path.join(path, "")
        self._signatures: dict[str, int | None] = {}
        self._by_name: dict[str, Message] = {}
        self._backlog: list[str] = []  # the next file is last
        self._backlog_peak = 0
        self._highest_number = 0
        self._folder_signature: int | None = None
        self._listed_at = self._swept_at = -float("inf")
        self._listing_cost = 0.0
        self._sweep_index = 0
        self._is_quiet = False

    @property
    def folder(self) -> Path:
        return self.path

    @property
    def progress(self) -> float | None:
        return 1 - len(self._backlog) / self._backlog_peak if self._backlog else None

    def hint(self, names: Collection[str]) -> None:
        if wanted := set(filter(naming.is_message_name, names)):
            self._backlog = sorted(wanted.union(self._backlog), key=_likely_order, reverse=True)
            self._backlog_peak = max(self._backlog_peak, len(self._backlog))

    def look(self, watched: Collection[Message], thorough: bool) -> None:
        if self._backlog and not thorough:
            return
        likely = {message.where for message in (*watched, *self.messages[-_RECENT:])}
        suspects = {*likely, *self.unreadable, *self._next_in_sweep()}
        changed = {name for name in suspects if self._has_changed(name)}
        self.hint(changed | self._added_or_removed(thorough))

    def _has_changed(self, name: str) -> bool:
        known = self._signatures.get(name)
        return known is None or known != files.signature_of(self._prefix + name)

    def _next_in_sweep(self) -> list[str]:
        """A few old files each time, for mounts on which a rewrite raises no event."""
        now = time.monotonic()
        count = int(min(now - self._swept_at, 2) * _SWEEP_PER_SECOND)
        start = self._sweep_index if self._sweep_index < len(self.messages) else 0
        if count:
            self._swept_at, self._sweep_index = now, start + count
        return [message.where for message in self.messages[start : start + count]]

    def _added_or_removed(self, thorough: bool) -> set[str]:
        current = files.signature_of(self.path)
        if current == self._folder_signature:
            # A folder's time may be coarse or cached, so sameness proves nothing for long.
            pause = max(3.0 if self._is_quiet else 0.5, self._listing_cost * _LIST_ANYWAY)
        else:
            pause = self._listing_cost * _LIST_WHEN_CHANGED
        if not thorough and time.monotonic() - self._listed_at < pause:
            return set()
        started = time.thread_time()
        try:
            names = set(os.listdir(self.path))
            self.unreadable.pop(".", None)
        except FileNotFoundError:
            names = set()
            self.unreadable.pop(".", None)
        except OSError as error:
            names = set(self._signatures)
            why = f"the folder cannot be listed: {cause_of(error)}"
            self.unreadable.setdefault(".", Unreadable(".", why, was_question=True))
        names.symmetric_difference_update(self._signatures)
        self._is_quiet, self._folder_signature = current == self._folder_signature, current
        self._listed_at, self._listing_cost = time.monotonic(), time.thread_time() - started
        return names

    def read(self, limit: int) -> None:
        for _ in range(min(limit, len(self._backlog))):
            self._read_file(self._backlog.pop())
        if not self._backlog:
            self._backlog_peak = 0

    def _read_file(self, name: str) -> None:
        path = self._prefix + name
        signature = None
        try:
            raw, status = files.read_regular(path, MAX_BYTES)
            signature = files.signature(status)
            self._put(read_message(raw, name, name[:-5]), signature)
        except NotAnEnvelope as error:
            self._put_unreadable(name, str(error), signature)
        except files.TooLarge:
            self._put_unreadable(name, TOO_LARGE, files.signature_of(path))
        except OSError as error:
            if not os.path.lexists(path):
                self._remove(name)
                self._signatures.pop(name, None)
            elif name not in self._by_name or not isinstance(error, PermissionError):
                self._put_unreadable(name, f"cannot be read: {cause_of(error)}", None)

    def _put(self, message: Message, signature: int) -> None:
        name = message.where
        if name in self._signatures:
            known = self._by_name.get(name)
            unchanged = signature == self._signatures[name] or message.raw is not None
            if known and unchanged and known.raw == message.raw:
                self._signatures[name] = signature
                return
            self._remove(name)
        self._signatures[name] = signature
        self._by_name[name] = message
        if (number := naming.file_number(name)) > self._highest_number:
            self._highest_number = number
            self.messages.append(message)
        else:
            index = bisect_left(self.messages, _order(message), key=_order)
            self.messages.insert(index, message)
            self.changed_from = min(self.changed_from, index)

    def _put_unreadable(self, name: str, why: str, signature: int | None) -> None:
        known = self.unreadable.get(name)
        if known and known.why == why and signature == self._signatures[name]:
            return
        self._remove(name)
        self._signatures[name] = signature
        self._highest_number = max(self._highest_number, naming.file_number(name))
        self.unreadable[name] = Unreadable(
            name, why, naming.names_a_question(name), is_locked=signature is None
        )

    def _remove(self, name: str) -> None:
        self.unreadable.pop(name, None)
        if message := self._by_name.pop(name, None):
            index = bisect_left(self.messages, _order(message), key=_order)
            del self.messages[index]
            self.changed_from = min(self.changed_from, index)

    def raw(self, where: str) -> bytes:
        try:
            return files.read_regular(self._prefix + where, MAX_BYTES)[0]
        except (OSError, files.TooLarge):
            return b""

    def saved_at(self, where: str) -> float:
        try:
            return os.stat(self._prefix + where).st_mtime
        except OSError:
            return time.time()

    def position(self, where: str) -> tuple[int, str]:
        return naming.file_number(where), where

    def next_number(self) -> int:
        taken = [*self.unreadable, *(message.where for message in self.messages[-1:])]
        return max([0, *map(naming.file_number, taken)]) + 1

    def append(self, envelope: Json) -> str:
        name = naming.file_name(self.next_number(), envelope["from"], envelope["action"])
        # One fixed name is enough under the lock, and a killed writer leaves no more than it.
        temporary = self.path / ".koperta-write.tmp"
        files.patiently(lambda: temporary.unlink(missing_ok=True))
        try:
            with temporary.open("xb") as file:
                file.write(f"{to_json(envelope, indent=2)}\n".encode())
                file.flush()
                os.fsync(file.fileno())
            files.patiently(lambda: temporary.rename(self.path / name))
        except OSError:
            temporary.unlink(missing_ok=True)
            raise
        files.sync_folder(self.path)
        self.hint([name])
        return name

    def lock_path(self, purpose: str) -> Path:
        return self.path / f".koperta-{purpose}.lock"
