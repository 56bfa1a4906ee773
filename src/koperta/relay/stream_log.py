"""A run's messages as a Redis stream.

Entry `E-0` opens edition E, and entry `E-N` is its Nth message. The server refuses an id that is
not past the last, so no message can be doubled, and a reader sees any gap.
"""

import time
from collections.abc import Iterable
from typing import NamedTuple

from koperta.relay.server import Command, Server, ServerFault, as_text
from koperta.relay.wire import StreamEnd

_PAGE = 200  # One answer holds this many entries.
_LONGEST_NAME = 1000


class StreamEntry(NamedTuple):
    where: str
    fallback_id: str  # A message that has no id goes by this.
    raw: bytes
    time: float | None = None  # Its own machine reads it, since a timestamp may name no zone.


def new_edition() -> StreamEnd:
    return StreamEnd(time.time_ns() // 1000, 0)


def opening(stream: str, head: StreamEnd) -> Command:
    return ("XADD", stream, f"{head.edition}-0", "format", 1)


def additions(stream: str, head: StreamEnd, entries: Iterable[StreamEntry]) -> list[Command]:
    """Commands that add entries after `head`. They add nothing to a stream that has been lost."""
    return [
        (
            *("XADD", stream, "NOMKSTREAM", f"{head.edition}-{number}"),
            *("where", _as_bytes(entry.where), "id", _as_bytes(entry.fallback_id)),
            *("time", "" if entry.time is None else repr(entry.time), "raw", entry.raw),
        )
        for number, entry in enumerate(entries, head.length + 1)
    ]


def read_head(server: Server, stream: str) -> StreamEnd:
    edition, _, length = (server.last_id(stream) or "0-0").partition("-")
    try:
        return StreamEnd(int(edition), int(length))
    except ValueError:
        raise ServerFault(f"{server.url} does not answer as Redis does.") from None


def read_entries(
    server: Server, stream: str, after: int, head: StreamEnd
) -> list[StreamEntry] | None:
    """The entries past the first `after`, up to `head`. None if any of them is not there."""
    entries: list[StreamEntry] = []
    for first in range(after + 1, head.length + 1, _PAGE):
        numbers = range(first, min(first + _PAGE, head.length + 1))
        ids = [f"{head.edition}-{number}" for number in numbers]
        page = server.entries(stream, ids[0], ids[-1])
        if [entry_id for entry_id, _ in page] != ids:
            return None
        entries += (_entry_of(fields) for _, fields in page)
    return entries


def _entry_of(fields: dict[str, bytes]) -> StreamEntry:
    where, fallback_id = (as_text(fields.get(key, b"?")[:_LONGEST_NAME]) for key in ("where", "id"))
    return StreamEntry(where, fallback_id, fields.get("raw", b""), _moment(fields.get("time", b"")))


def _moment(written: bytes) -> float | None:
    try:
        seconds = float(written)
    except ValueError:
        return None
    return seconds if 0 < seconds < 1 << 33 else None


def _as_bytes(name: str) -> bytes:
    return name.encode("utf-8", "backslashreplace")  # A file's name need not be Unicode.
