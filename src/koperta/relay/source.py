"""A server as a source of runs for the supervisor."""

import threading
import time
from concurrent.futures import Future

from koperta import log
from koperta.relay.keys import NEWS
from koperta.relay.mirror import Mirror
from koperta.relay.server import Server, ServerFault, as_text
from koperta.relay.url import ServerUrl
from koperta.relay.wire import BEAT
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.sources import Source, Wake
from koperta.threads import start_thread

_NEWS_AT_ONCE = 500
_RETRY_PAUSE = 0.5
_LEAST_ROLL_PAUSE = 0.1  # Rolls stay this many seconds apart, however much news there is.


class ServerSource(Source):
    """A thread of its own waits on the server, so that a slow one never holds up a local run."""

    def __init__(self, url: ServerUrl, timeout_s: float) -> None:
        """`timeout_s` is how long a relay gets to answer what is sent to its runs."""
        self._url = url
        self._mirror = Mirror(url, timeout_s)
        self._server_fault = ""
        self._listener: Future[None] | None = None
        self._closed = threading.Event()

    def read_now(self) -> None:
        """Fetch the runs as they are, for a command. Raises ServerFault."""
        self._mirror.call_roll()

    def find_new_runs(self) -> list[FollowedRun]:
        waiting = self._mirror.new_runs
        new = [waiting.popleft() for _ in range(len(waiting))]
        return [*sorted(new, key=lambda run: run.card.last_change, reverse=True)]

    @property
    def places(self) -> list[str]:
        selection = self._url.selection
        return [f"{self._url}{selection and '#'}{selection}"]

    @property
    def troubles(self) -> list[str]:
        of_runs = [fault for link in self._mirror.links.values() for fault in link.faults.values()]
        return [*filter(None, [self._server_fault]), *self._mirror.faults, *of_runs]

    def listen(self, wake: Wake) -> None:
        self._mirror.on_news = wake
        if self._listener is None or self._listener.done():
            self._listener = start_thread(self._listen)

    def close(self) -> None:
        self._closed.set()
        if self._listener is None:
            self._mirror.server.close()

    def _listen(self) -> None:
        with Server(self._url) as server, self._mirror.server:
            while not self._closed.is_set():
                try:
                    self._follow_news(server)
                except ServerFault as fault:
                    if not self._server_fault:
                        log.fault("the server cannot be followed", fault)
                    self._server_fault = str(fault)
                    self._mirror.note_server_lost()
                    self._closed.wait(_RETRY_PAUSE)

    def _follow_news(self, server: Server) -> None:
        position, last_roll = server.last_id(NEWS) or "0", -BEAT
        next_roll = 0.0
        while not self._closed.is_set():
            if time.monotonic() >= next_roll:
                self._mirror.call_roll()
                self._server_fault, last_roll = "", time.monotonic()
                next_roll = last_roll + BEAT
            news = server.await_entries(NEWS, position, _NEWS_AT_ONCE, next_roll - time.monotonic())
            position = news[-1][0] if news else position
            for _, fields in news:
                if not self._take(fields):
                    next_roll = last_roll + _LEAST_ROLL_PAUSE

    def _take(self, fields: dict[str, bytes]) -> bool:
        """False if the news calls for a roll call."""
        address, run_id = as_text(fields.get("relay", b"")), as_text(fields.get("run", b""))
        version = fields.get("version", b"")[:18]
        is_taken = self._mirror.take_news(address, run_id, int(version) if version.isdigit() else 0)
        return is_taken and "stopped" not in fields
