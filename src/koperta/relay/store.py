"""A relay's copy of a run, kept as a Redis stream."""

import threading
from collections.abc import Collection

from koperta.errors import WriteFailed
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.message import Message, read_message
from koperta.protocol.payload import Json
from koperta.relay import stream_log
from koperta.relay.server import Server
from koperta.relay.stream_log import StreamEntry
from koperta.relay.wire import BrokenEntry, StreamEnd
from koperta.store.base import Scan, Store, Unreadable
from koperta.store.folder_append import file_number


class RelayedStore(Store):
    """It is told what to fetch, and takes no writes.

    Downloading (`fetch`) is apart from reading, so that another thread can wait on the server.
    All bytes are kept in memory: details and the filter then work while the server is away.
    """

    def __init__(self, server: Server, stream: str, identity: str) -> None:
        super().__init__(identity)
        self.stream = stream
        self._server = server
        self._fetching = threading.Lock()
        self._head = StreamEnd()
        self._fetched: list[StreamEntry] = []  # It grows, and a new edition gets a new list.
        self._loaded: list[StreamEntry] = []
        self._loaded_from = self._fetched
        self._raw: dict[str, bytes] = {}
        self.broken_at_home: tuple[BrokenEntry, ...] = ()
        """The run's own entries that are no messages. Any thread may replace it."""
        self._listed: tuple[BrokenEntry, ...] = ()

    def fetch(self, head: StreamEnd) -> bool:
        """Download the log up to `head`. False if the server does not have all of it."""
        with self._fetching:
            is_same_edition = head.edition == self._head.edition
            if is_same_edition and head.length <= self._head.length:
                return True
            known = self._head.length if is_same_edition else 0
            entries = stream_log.read_entries(self._server, self.stream, known, head)
            if entries is None:
                return False
            if is_same_edition:
                self._fetched += entries
            else:
                self._fetched = entries
            self._head = head
            return True

    @property
    def progress(self) -> float | None:
        fetched, loaded = self._fetched, len(self._loaded)
        if fetched is not self._loaded_from:
            return 0.0
        return loaded / len(fetched) if loaded < len(fetched) else None

    def scan(self, watched: Collection[Message], depth: Scan) -> None:
        """Nothing to do: asking the server at each tick would not stay idle with many runs."""

    def _load(self, limit: int) -> None:
        broken = self.broken_at_home
        if broken != self._listed:
            for entry in set(self._listed).difference(broken):
                self.unreadable.pop(entry.where, None)
            for entry in set(broken).difference(self._listed):
                self.unreadable[entry.where] = Unreadable(*entry)
            self._listed = broken
        fetched = self._fetched
        if fetched is not self._loaded_from:
            # A server that was filled again mostly holds what is known, which must not flicker.
            if (kept := _common_start(self._loaded, fetched)) < len(self._loaded):
                self._keep_only(kept)
            self._loaded_from = fetched
        for fresh in fetched[len(self._loaded) : len(self._loaded) + limit]:
            self._take(fresh)

    def _take(self, entry: StreamEntry) -> None:
        self._loaded.append(entry)
        self._raw[entry.where] = entry.raw
        try:
            message = read_message(entry.raw, entry.where, entry.fallback_id)
        except NotAnEnvelope as error:
            self.unreadable[entry.where] = Unreadable(entry.where, str(error))
            return
        if message.time is None:
            message.saved_at = entry.time
        elif entry.time is not None:
            message.time = entry.time
        self.messages.append(message)

    def _keep_only(self, count: int) -> None:
        for entry in reversed(self._loaded[count:]):
            self._raw.pop(entry.where, None)
            self.unreadable.pop(entry.where, None)
            if self.messages and self.messages[-1].where == entry.where:
                self.messages.pop()
        del self._loaded[count:]
        self._note_rewrite(len(self.messages))

    def raw(self, where: str) -> bytes:
        return self._raw.get(where, b"")

    def next_number(self) -> int:
        return len(self._loaded) + 1

    def order(self, where: str) -> tuple[int, str]:
        return super().order(where)[0] or file_number(where), where

    def _write(self, envelope: Json) -> str:
        raise WriteFailed("Only its relay adds to a run on another machine.")


def _common_start(old: list[StreamEntry], new: list[StreamEntry]) -> int:
    differing = (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(old), len(new)))
