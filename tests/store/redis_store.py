"""A relay's copy that looks and writes by itself, so that the common tests can be run on it."""

import time

from koperta.errors import WriteFailed
from koperta.relay import stream_log
from koperta.relay.server import ServerFault
from koperta.relay.store import RelayedStore
from koperta.relay.stream_log import StreamEntry
from koperta.relay.wire import StreamEnd
from koperta.store.base import HeadMoved
from koperta.text import to_json


class RedisStore(RelayedStore):
    def scan(self, watched, depth):
        self.fetch(stream_log.read_head(self._server, self.stream))

    def _write(self, envelope):
        head, number = self._head, self.next_number()
        entry = StreamEntry(
            f"entry:{number}", f"entry-{number}", to_json(envelope).encode(), time.time()
        )
        # Whoever writes first opens edition 1, so that of two who try only one succeeds.
        start = head if head.edition else StreamEnd(1, 0)
        opening = [] if head.edition else [stream_log.opening(self.stream, start)]
        try:
            added = self._server.run_together(
                *opening, *stream_log.additions(self.stream, start, [entry])
            )
        except ServerFault as fault:
            if stream_log.read_head(self._server, self.stream) != head:
                raise HeadMoved from None
            raise WriteFailed(str(fault)) from None
        if added[-1] is None:
            raise HeadMoved
        self.fetch(StreamEnd(start.edition, number))
        return entry.where
