"""Cuts a JSON Lines file into lines, in any Unicode encoding and in bounded memory."""

import json
import os
from contextlib import suppress
from typing import BinaryIO

from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.message import Message, read_message
from koperta.protocol.vocabulary import MAX_BYTES

BLANK = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"
"""White space and byte-order marks, in any encoding."""
_TAIL_BYTES = 256 * 1024
_CHUNK_BYTES = 64 * 1024
_UTF16_APPENDED = (
    "UTF-16 was appended to a file in UTF-8, as Windows PowerShell's >> does; "
    "append with Add-Content -Encoding utf8"
)


def encoding_of(head: bytes) -> str:
    """The codec for a file that starts so, with no mark of its own, since a reply must match."""
    if not any(head):
        return "utf-8"  # A hole says nothing of the text after it.
    encoding = json.detect_encoding(head).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return f"{encoding}-{'le' if head[0] == 0xFF else 'be'}"
    return encoding


def check_encoding(line: bytes, encoding: str) -> None:
    """Raise NotAnEnvelope if a line is in another encoding than its file.

    It has been cut at the wrong byte then, and might be read with other letters than were written.
    """
    if encoding != "utf-8":
        if line.startswith((b'{"', b"{ ")):
            raise NotAnEnvelope(f"UTF-8 was appended to a file in {encoding.upper()}; keep to one")
    elif 0 in line[:4] and line.lstrip(b"\xff\xfe\0").startswith(b"{\0"):
        raise NotAnEnvelope(_UTF16_APPENDED)


def next_line(file: BinaryIO, newline: bytes) -> tuple[bytes, int, bool]:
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


def without_half_a_newline(line: bytes, newline: bytes) -> bytes:
    """An unended line, less the first bytes of a line end that is still being written."""
    return line.removesuffix(newline[: len(line) % len(newline)])


def last_messages(file: BinaryIO, name: str, count: int) -> list[tuple[int, Message]]:
    """Up to `count` messages from the end of a UTF-8 file, each after the byte it starts at.

    They carry their true line numbers.
    """
    if encoding_of(file.read(4)) != "utf-8":
        return []
    start = max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES)
    file.seek(0)
    lines_before = 0
    while chunk := file.read(min(_CHUNK_BYTES, start - file.tell())):
        # Removing them is three times quicker than counting them, which "Launch" needs.
        lines_before += len(chunk) - len(chunk.replace(b"\n", b""))
    lines, offset = [], start
    for number, line in enumerate(file.read(_TAIL_BYTES).split(b"\n"), lines_before + 1):
        lines.append((offset, number, line))
        offset += len(line) + 1
    whole = lines[1:] if start else lines  # The first line may have been cut.
    messages = []
    for offset, number, line in whole[-count - 1 :]:
        with suppress(NotAnEnvelope):
            check_encoding(line, "utf-8")
            messages.append((offset, read_message(line, name, line=number)))
    return messages[-count:]
