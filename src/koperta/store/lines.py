"""A run kept as one JSON Lines file."""

import os
import re
from array import array
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from koperta.errors import WriteFailed, cause_of
from koperta.protocol.decoding import TOO_LARGE, NotAnEnvelope
from koperta.protocol.message import Message, read_message
from koperta.protocol.payload import Json
from koperta.store import folder_append, receipts
from koperta.store.base import Busy, HeadMoved, Scan, Unreadable
from koperta.store.line_reading import (
    BLANK,
    check_encoding,
    encoding_of,
    last_messages,
    next_line,
    without_half_a_newline,
)
from koperta.store.local import LocalStore
from koperta.system import files
from koperta.text import to_json

_QUESTION = re.compile(rb"user\.?(approval|input)|needs_user", re.IGNORECASE)
_WITNESS_BYTES = 4096
_MOST_NEIGHBOURS = 10_000


class LinesStore(LocalStore):
    loss_cause = receipts.OVERWRITE_CAUSE
    can_be_overwritten = True

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._name = path.name
        self._signature: int | None = None
        self._size = 0
        self._modified_at = 0.0
        self._is_behind = False
        self._is_dirty = False  # Other threads set this.
        self._start_over()

    def _start_over(self) -> None:
        self.messages.clear()
        self.unreadable.clear()
        self._note_rewrite(0)
        self._starts = array("Q", [0])  # Lines start at these bytes. The last line is unfinished.
        self._tail_starts: dict[str, int] = {}  # These messages were shown ahead of the rest.
        self._unfinished: bytes | None = None
        self._inode = 0
        self._encoding = "utf-8"
        # Bytes that must still be where they were, or the file was not merely appended to.
        self._edges: dict[str, tuple[int, bytes]] = {}
        self._replies: deque[tuple[int, bytes]] = deque(maxlen=8)

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def progress(self) -> float | None:
        has_backlog = self._is_behind or self._is_dirty
        return min(1.0, self._starts[-1] / max(1, self._size)) if has_backlog else None

    def mark_dirty(self, names: Collection[str]) -> None:
        if self._name in names:
            self._is_dirty = True

    def may_have_changed(self) -> bool:
        return files.signature_of(self.path) != self._signature

    def scan(self, watched: Collection[Message], depth: Scan) -> None:
        if depth is not Scan.ROUTINE or self.may_have_changed() or self._name in self.unreadable:
            self._is_behind = True

    def _load(self, limit: int) -> None:
        if self.progress is None:
            return
        self._is_behind = self._is_dirty = False
        name = self._name
        try:
            descriptor, status = files.open_regular(self.path)
            with os.fdopen(descriptor, "rb", buffering=1 << 16) as file:
                self.unreadable.pop(name, None)
                if not self._was_only_appended_to(file, status):
                    if self._read_on_in_rotated_file(limit):
                        return
                    self._start_over()
                self._signature, self._size = files.signature(status), status.st_size
                self._inode, self._modified_at = status.st_ino, status.st_mtime
                self._read_lines(file, limit)
        except FileNotFoundError:
            if not self._read_on_in_rotated_file(limit):
                self._start_over()
                self._signature, self._size = None, 0
        except OSError as error:
            why = f"cannot be read: {cause_of(error)}"
            self.unreadable.setdefault(name, Unreadable(name, why, True, may_hide_reply=True))

    def _read_on_in_rotated_file(self, limit: int) -> bool:
        """Take in what was written just before a rotation. False once there is no more."""
        if not self._inode:
            return False
        for path in _possible_successors(self.path, self._inode):
            with suppress(OSError):
                descriptor, status = files.open_regular(path)
                with os.fdopen(descriptor, "rb") as file:
                    is_it = status.st_ino == self._inode or bool(self._edges)
                    if is_it and self._has_witnesses(file):
                        before = len(self._starts), self._unfinished
                        self._read_lines(file, limit, is_rotated=True)
                        self._is_behind = (len(self._starts), self._unfinished) != before
                        if self._is_behind:
                            return True
        return False

    def _was_only_appended_to(self, file: BinaryIO, status: os.stat_result) -> bool:
        if status.st_ino != self._inode or status.st_size < self._size:
            return False
        if status.st_size == self._size and files.signature(status) != self._signature:
            return False
        return self._has_witnesses(file)

    def _has_witnesses(self, file: BinaryIO) -> bool:
        for start, expected in (*self._edges.values(), *self._replies):
            file.seek(start)
            if file.read(len(expected)) != expected:
                return False
        return True

    def _read_lines(self, file: BinaryIO, limit: int, is_rotated: bool = False) -> None:
        starts = self._starts
        if len(starts) == 1:
            file.seek(0)
            self._encoding = encoding_of(file.read(4))
        newline = "\n".encode(self._encoding)
        file.seek(starts[-1])
        last_whole = b""
        self._is_behind = True
        for _ in range(limit):
            line, length, is_whole = next_line(file, newline)
            if (self._unfinished is None or not self._still_stands(line)) and line:
                text = line if is_whole else without_half_a_newline(line, newline)
                self._take(text, len(starts), is_rotated)
            self._unfinished = None if is_whole or not line else line
            if not is_whole:
                self._is_behind = False
                break
            last_whole = line
            starts.append(starts[-1] + length)
        if last_whole:
            self._edges["last"] = starts[-2], last_whole[:_WITNESS_BYTES]
            if "first" not in self._edges:
                file.seek(0)
                self._edges["first"] = 0, file.read(min(starts[-1], _WITNESS_BYTES))

    def _still_stands(self, line: bytes) -> bool:
        """Whether the unended last line is as it was taken. If not, what was taken is dropped."""
        if line.rstrip(BLANK) == (self._unfinished or b"").rstrip(BLANK) and (
            line == self._unfinished or self._last_where() not in self.unreadable
        ):
            return True
        self.unreadable.pop(self._last_where(), None)
        if self.messages and self.messages[-1].where == self._last_where():
            self.messages.pop()
            self._note_rewrite(len(self.messages))
        return False

    def _last_where(self) -> str:
        return f"{self._name}:{len(self._starts)}"

    def _take(self, line: bytes, number: int, is_rotated: bool) -> None:
        try:
            check_encoding(line, self._encoding)
            message = read_message(line, self._name, "", number, is_rotated)
        except NotAnEnvelope as error:
            if line.strip(BLANK):
                was_question = bool(
                    _QUESTION.search(line.lstrip(b"\0")[:_WITNESS_BYTES].replace(b"\0", b""))
                )
                where, why = self._last_where(), _line_fault(line, str(error))
                self.unreadable[where] = Unreadable(where, why, was_question)
            return
        if message.time is None:
            message.saved_at = self._modified_at
        if message.heading.sender.is_user:
            self._replies.append((self._starts[-1], line[:_WITNESS_BYTES]))
            if why := self._objection(message):
                where = message.where
                self.unreadable[where] = Unreadable(where, why, is_unvouched=True)
                return
        self.messages.append(message)

    def raw(self, where: str) -> bytes:
        number, starts = self.order(where)[0], self._starts
        start = starts[number - 1] if 0 < number <= len(starts) else self._tail_starts.get(where)
        if start is None:
            return b""
        try:
            with os.fdopen(files.open_regular(self.path)[0], "rb") as file:
                file.seek(start)
                return next_line(file, "\n".encode(self._encoding))[0]
        except OSError:
            return b""

    def tail(self, count: int) -> list[Message]:
        try:
            with os.fdopen(files.open_regular(self.path)[0], "rb") as file:
                newest = last_messages(file, self._name, count)
        except OSError:
            return []
        self._tail_starts = {message.where: start for start, message in newest}
        return [message for _, message in newest]

    def next_number(self) -> int:
        return len(self._starts) + (self._unfinished is not None)

    def _write(self, envelope: Json) -> str:
        is_mid_character = self._size % len("\n".encode(self._encoding))
        last = self.unreadable.get(self._last_where())
        if is_mid_character or (last and not last.is_unvouched):
            raise Busy(
                f"{self._last_where()} is half a line, and a reply must not land inside it. "
                "Let its writer finish, or end that line, and send again."
            )
        lead = "" if self._unfinished is None else "\n"
        line = f"{lead}{to_json(envelope)}\n".encode(self._encoding)
        mode = folder_append.mode_for(envelope, self.folder)
        descriptor = files.open_for_append(self.path, mode)
        try:
            status = os.fstat(descriptor)
            if status.st_mode & 0o666 & ~mode:
                # Only the file's owner may change this, and some mounts have no modes.
                with suppress(OSError):
                    self.path.chmod(status.st_mode & mode)
            size = status.st_size
            if size != self._size:
                raise HeadMoved
            written = os.write(descriptor, line)
            if written < len(line):
                if os.fstat(descriptor).st_size == size + written:
                    os.truncate(self.path, size)
                raise WriteFailed(f"Cannot write to {self.path}: there is no room for the line.")
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        self._is_behind = True
        return f"{self._name}:{self.next_number()}"

    def lock_path(self, purpose: str) -> Path:
        return self.path.with_name(f".{self._name}.{purpose}.lock")


def _line_fault(line: bytes, why: str) -> str:
    if why != TOO_LARGE and line.strip(BLANK) in (b"{", b"["):
        return "JSON spread over several lines; JSON Lines needs one whole message on each line"
    return re.sub(r"^line \d+[,:] ", "", why)


def _possible_successors(path: Path, inode: int) -> Iterator[Path]:
    """The files beside `path` that are its old file under a new name, or may be a copy of it."""
    with suppress(OSError), os.scandir(path.parent) as entries:
        for entry in islice(entries, _MOST_NEIGHBOURS):
            is_named_alike = entry.name.startswith(path.stem)
            if entry.name != path.name and (is_named_alike or entry.inode() == inode):
                yield Path(entry.path)
