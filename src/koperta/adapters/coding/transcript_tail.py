"""Finds the newest records of a client's transcript, quickly enough for a hook."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from koperta.adapters.coding.events import Json

_RECENT_BYTES = 2**20  # What an event is about lies within so many bytes of the end.
_LONGEST_TURN_BYTES = 2**26  # The start of a turn lies within so many.


def tail_of(transcript: str, whole_turn: bool = False) -> bytes:
    """A file that cannot be read has none."""
    size = _LONGEST_TURN_BYTES if whole_turn else _RECENT_BYTES
    if os.path.isfile(transcript):
        with suppress(OSError), open(transcript, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - size))
            return file.read(size)
    return b""


def records_with(text: str, tail: bytes) -> Iterator[Json]:
    """The records that have `text` as a key or a value, the newest first."""
    sought, end = json.dumps(text).encode(), len(tail)
    while (found := tail.rfind(sought, 0, end)) >= 0:
        line_end = tail.find(b"\n", found)
        end = tail.rfind(b"\n", 0, found) + 1
        with suppress(ValueError, RecursionError):
            if isinstance(
                record := json.loads(tail[end : None if line_end < 0 else line_end]), dict
            ):
                yield record
