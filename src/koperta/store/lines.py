"""A run kept as one JSON Lines file."""

import json
import os
import re
import time
from array import array
from collections import deque
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

from koperta.errors import WriteFailed, cause_of
from koperta.protocol.decoding import MAX_BYTES, TOO_LARGE, NotAnEnvelope
from koperta.protocol.message import Message, read_message
from koperta.protocol.payload import Json
from koperta.store import files
from koperta.store.base import Store, Unreadable
from koperta.text import to_json

_BLANK = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"  # white space and byte-order marks, in any encoding
_QUESTION = re.compile(rb"user\.?(approval|input)|needs_user", re.IGNORECASE)
_WITNESS_BYTES = 4096


class LinesStore(Store):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._name = path.name
        self._signature: int | None = None
        self._size = 0
        self._is_behind = False
        self._start_over()

    def _start_over(self) -> None:
        self.messages.clear()
        self.unreadable.clear()
        self.changed_from = 0
        self._starts = array("Q", [0])  # of each line; the last is that of the unfinished one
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
        return min(1.0, self._starts[-1] / max(1, self._size)) if self._is_behind else None

    def hint(self, names: Collection[str]) -> None:
        if self._name in names:
            self._is_behind = True

    def look(self, watched: Collection[Message], thorough: bool) -> None:
        current = files.signature_of(self.path)
        if thorough or current != self._signature or self._name in self.unreadable:
            self._is_behind = True

    def read(self, limit: int) -> None:
        if not self._is_behind:
            return
        self._is_behind = False
        name = self._name
        try:
            descriptor, status = files.open_regular(self.path)
            with os.fdopen(descriptor, "rb", buffering=1 << 16) as file:
                self.unreadable.pop(name, None)
                if not self._was_only_appended_to(file, status):
                    self._start_over()
                self._signature, self._size = files.signature(status), status.st_size
                self._inode = status.st_ino
                self._read_lines(file, limit)
        except FileNotFoundError:
            self._start_over()
            self._signature, self._size = None, 0
        except OSError as error:
            why = f"cannot be read: {cause_of(error)}"
            self.unreadable.setdefault(name, Unreadable(name, why, True, is_locked=True))

    def _was_only_appended_to(self, file: BinaryIO, status: os.stat_result) -> bool:
        if status.st_ino != self._inode or status.st_size < self._size:
            return False
        if status.st_size == self._size and files.signature(status) != self._signature:
            return False
        for start, expected in (*self._edges.values(), *self._replies):
            file.seek(start)
            if file.read(len(expected)) != expected:
                return False
        return True

    def _read_lines(self, file: BinaryIO, limit: int) -> None:
        starts = self._starts
        if len(starts) == 1:
            file.seek(0)
            self._encoding = _encoding_of(file.read(4))
        newline = "\n".encode(self._encoding)
        file.seek(starts[-1])
        last_whole = b""
        self._is_behind = True
        for _ in range(limit):
            line, length, is_whole = _next_line(file, newline)
            if (self._unfinished is None or not self._still_stands(line)) and line:
                self._take(line, len(starts))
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
        """A last line with no line end was taken as it was. Forget that if it has changed."""
        if line.rstrip(_BLANK) == (self._unfinished or b"").rstrip(_BLANK) and (
            line == self._unfinished or self._last_where() not in self.unreadable
        ):
            return True
        self.unreadable.pop(self._last_where(), None)
        if self.messages and self.messages[-1].where == self._last_where():
            self.messages.pop()
            self.changed_from = min(self.changed_from, len(self.messages))
        return False

    def _last_where(self) -> str:
        return f"{self._name}:{len(self._starts)}"

    def _take(self, line: bytes, number: int) -> None:
        where = f"{self._name}:{number}"
        try:
            message = read_message(line, where, f"line-{number}")
        except NotAnEnvelope as error:
            if line.strip(_BLANK):
                was_question = bool(_QUESTION.search(line[:_WITNESS_BYTES].replace(b"\0", b"")))
                why = _line_fault(line, str(error))
                self.unreadable[where] = Unreadable(where, why, was_question)
            return
        self.messages.append(message)
        if message.sender.is_user:
            self._replies.append((self._starts[-1], line[:_WITNESS_BYTES]))

    def raw(self, where: str) -> bytes:
        number = self.position(where)[0]
        if not 0 < number <= len(self._starts):
            return b""
        try:
            with os.fdopen(files.open_regular(self.path)[0], "rb") as file:
                file.seek(self._starts[number - 1])
                return _next_line(file, "\n".encode(self._encoding))[0]
        except OSError:
            return b""

    def saved_at(self, where: str) -> float:
        try:
            return self.path.stat().st_mtime
        except OSError:
            return time.time()

    def position(self, where: str) -> tuple[int, str]:
        number = where.rpartition(":")[2]
        return int(number) if number.isdecimal() else 0, ""

    def next_number(self) -> int:
        return len(self._starts) + (self._unfinished is not None)

    def append(self, envelope: Json) -> str:
        if self._last_where() in self.unreadable:
            raise HalfLine(
                f"{self._last_where()} is half a line, and a reply must not land inside it. "
                "Let its writer finish, or end that line, and send again."
            )
        lead = "" if self._unfinished is None else "\n"
        line = f"{lead}{to_json(envelope)}\n".encode(self._encoding)
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | files.BINARY
        descriptor = files.patiently(lambda: os.open(self.path, flags, 0o666))
        try:
            size = os.fstat(descriptor).st_size
            if size != self._size:
                raise HalfLine(f"{self._name} keeps growing too fast to add a whole line.")
            written = os.write(descriptor, line)
            if written < len(line):
                if os.fstat(descriptor).st_size == size + written:
                    os.ftruncate(descriptor, size)
                raise WriteFailed(f"Cannot write to {self.path}: there is no room for the line.")
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        self._is_behind = True
        return f"{self._name}:{self.next_number()}"

    def lock_path(self, purpose: str) -> Path:
        return self.path.with_name(f".{self._name}.{purpose}.lock")


class HalfLine(WriteFailed):
    """Another writer is at work, so trying again in a moment may succeed."""


def _encoding_of(head: bytes) -> str:
    """Windows PowerShell's `>>` writes UTF-16. A reply must match it, with no second mark."""
    encoding = json.detect_encoding(head).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return f"{encoding}-{'le' if head[0] == 0xFF else 'be'}"
    return encoding


def _next_line(file: BinaryIO, newline: bytes) -> tuple[bytes, int, bool]:
    """A line (cut just past the size limit), its length on disk, and whether it has ended."""
    line = piece = file.readline(MAX_BYTES + 1)
    if line[-1:] == newline:
        return line, len(line), True
    length, width = len(line), len(newline)
    while piece and (length % width or not piece.endswith(newline)):
        more = file.read(-length % width) if length % width else file.readline(1 << 20)
        length += len(more)
        piece = piece[-width:] + more if more else b""
        if len(line) <= MAX_BYTES:
            line += more
    return line, length, bool(piece)


def _line_fault(line: bytes, why: str) -> str:
    if why != TOO_LARGE and line.strip(_BLANK) in (b"{", b"["):
        return "JSON spread over several lines; JSON Lines needs one whole message on each line"
    return re.sub(r"^line \d+[,:] ", "", why)
