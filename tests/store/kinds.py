"""Each kind of store, with a way to open it again and to add to it as a producer would."""

import threading

from support.runs import FolderRun, LinesRun, encoded

from koperta.protocol.message import read_message
from koperta.relay.url import parse_url
from koperta.store.base import Store
from koperta.store.folder import FolderStore
from koperta.store.lines import LinesStore


class FolderLog:
    def __init__(self, request):
        self._run = FolderRun(request.getfixturevalue("tmp_path") / "shop")

    def open(self):
        return FolderStore(self._run.path)

    def produce(self, *envelopes):
        self._run.add(*envelopes)

    def start_over(self, *envelopes):
        for file in self._run.files():
            file.unlink()
        self.produce(*envelopes)


class LinesLog(FolderLog):
    def __init__(self, request):
        self._run = LinesRun(request.getfixturevalue("tmp_path") / "shop")

    def open(self):
        return LinesStore(self._run.path)

    def start_over(self, *envelopes):
        self._run.path.write_bytes(b"")
        self.produce(*envelopes)


class ListStore(Store):
    """The least that a store must be. It has no path."""

    def __init__(self, log):
        super().__init__("a list")
        self._log = log
        self._entries = log.entries

    @property
    def progress(self):
        return None if len(self.messages) == len(self._entries) else 0.0

    def scan(self, watched, depth):
        if self._entries is not self._log.entries:
            self._entries, self.messages = self._log.entries, []
            self._note_rewrite(0)

    def _load(self, limit):
        for raw in self._entries[len(self.messages) :][:limit]:
            where = str(self.next_number())
            self.messages.append(read_message(raw, where, where))

    def _exclusive(self):
        return self._log.lock

    def _write(self, envelope):
        self._entries.append(encoded(envelope))
        return str(len(self._entries))

    def raw(self, where):
        return self._entries[int(where) - 1]

    def next_number(self):
        return len(self.messages) + 1


class ListLog:
    def __init__(self, request):
        self.entries, self.lock = [], threading.Lock()

    def open(self):
        return ListStore(self)

    def produce(self, *envelopes):
        self.entries += map(encoded, envelopes)

    def start_over(self, *envelopes):
        self.entries = list(map(encoded, envelopes))


class RedisLog:
    def __init__(self, request):
        self._url = parse_url(request.getfixturevalue("server").url)
        self._request = request

    def _connect(self):
        from koperta.relay.server import Server

        server = Server(self._url)
        self._request.addfinalizer(server.close)
        return server

    def open(self):
        from store.redis_store import RedisStore

        return RedisStore(self._connect(), "log", f"{self._url}#log")

    def produce(self, *envelopes):
        from koperta.relay import stream_log

        server = self._connect()
        head = stream_log.read_head(server, "log")
        if not head.edition:
            head = stream_log.new_edition()
            server.run(stream_log.opening("log", head))
        numbered = enumerate(envelopes, head.length + 1)
        entries = [
            stream_log.StreamEntry(f"log:{n}", f"entry-{n}", encoded(data)) for n, data in numbered
        ]
        server.run(*stream_log.additions("log", head, entries))

    def start_over(self, *envelopes):
        self._connect().run(("DEL", "log"))
        self.produce(*envelopes)


KINDS = [FolderLog, LinesLog, ListLog, RedisLog]
