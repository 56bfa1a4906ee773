"""A server as a source of runs: which relays there are, and what each has published.

News is only a hint, as a file event is. A roll call every few seconds finds what it missed.
"""

import threading
import time
from collections import deque
from concurrent.futures import Future

from koperta import log
from koperta.relay.keys import NEWS, ROLL, RelayKeys
from koperta.relay.remote_run import Link, RemoteRun
from koperta.relay.server import (
    BYTES_LIST,
    OPTIONAL_BYTES,
    OPTIONAL_BYTES_LIST,
    Server,
    ServerFault,
    as_text,
)
from koperta.relay.url import ServerUrl
from koperta.relay.wire import BEAT_S, MOST_RELAYS, MOST_RUNS, Garbled, RelayCard, RunCard
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.sources import Source, Wake
from koperta.threads import start_thread

_NEWS_AT_ONCE = 500
_RETRY_PAUSE_S = 0.5
_LEAST_ROLL_PAUSE_S = 0.1  # Rolls stay this many seconds apart, however much news there is.


class ServerSource(Source):
    """A thread of its own waits on the server, so that a slow one never holds up a local run."""

    def __init__(self, url: ServerUrl, timeout_s: float) -> None:
        """`timeout_s` is how long a relay gets to answer what is sent to its runs."""
        self._url = url
        self._timeout_s = timeout_s
        self._server = Server(url)
        self._lock = threading.RLock()
        self._links: dict[str, Link] = {}  # The keys are addresses.
        self._runs: dict[tuple[str, str], RemoteRun] = {}  # The keys are machine and path.
        self._new_runs: deque[RemoteRun] = deque()
        self._server_fault = ""
        self._roll_faults: list[str] = []  # The last roll call could not make these out.
        self._wake: Wake = lambda run: None
        self._listener: Future[None] | None = None
        self._closed = threading.Event()

    def find_new_runs(self) -> list[FollowedRun]:
        new = [self._new_runs.popleft() for _ in range(len(self._new_runs))]
        return [*sorted(new, key=lambda run: run.card.last_change, reverse=True)]

    @property
    def places(self) -> list[str]:
        selection = self._url.selection
        return [f"{self._url}{selection and '#'}{selection}"]

    @property
    def troubles(self) -> list[str]:
        of_runs = [fault for link in self._links.values() for fault in link.faults.copy().values()]
        return [*filter(None, [self._server_fault]), *self._roll_faults, *of_runs]

    def listen(self, wake: Wake) -> None:
        self._wake = wake
        if self._listener is None or self._listener.done():
            self._listener = start_thread(self._listen)

    def close(self) -> None:
        self._closed.set()
        if self._listener is None:
            self._server.close()

    def _listen(self) -> None:
        with Server(self._url) as server, self._server:
            while not self._closed.is_set():
                try:
                    self._follow_news(server)
                except ServerFault as fault:
                    if not self._server_fault:
                        log.fault("the server cannot be followed", fault)
                    self._server_fault = str(fault)
                    self._note_server_lost()
                    self._closed.wait(_RETRY_PAUSE_S)

    def _follow_news(self, server: Server) -> None:
        position, last_roll = server.last_id(NEWS) or "0", -BEAT_S
        next_roll = 0.0
        while not self._closed.is_set():
            if time.monotonic() >= next_roll:
                self.call_roll()
                self._server_fault, last_roll = "", time.monotonic()
                next_roll = last_roll + BEAT_S
            news = server.await_entries(NEWS, position, _NEWS_AT_ONCE, next_roll - time.monotonic())
            position = news[-1][0] if news else position
            for _, fields in news:
                if not self._take_news(fields) or "stopped" in fields:
                    next_roll = last_roll + _LEAST_ROLL_PAUSE_S

    def call_roll(self) -> None:
        """Find out who is in reach, and fetch whatever is new. Blocks, and raises ServerFault."""
        with self._lock:
            now, cards = self._server.time(), self._read_cards()
            new = {k.address: Link(k) for k in cards if k.address not in self._links}
            self._links = self._links | new  # A screen may be reading the old dict.
            for link in self._links.values():
                link.note_card(cards.get(link.keys), now)
            for keys, card in cards.items():
                link = self._links[keys.address]
                # A relay that has gone may leave a run to another of its machine that lists it too.
                if link.is_behind(card) or self._could_take_over(link):
                    is_complete = self._fetch_runs(link)
                    link.session, link.version = card.session, card.version if is_complete else -1
            self._note_reach()

    def _take_news(self, fields: dict[str, bytes]) -> bool:
        """Fetch what a piece of news is about. False if it calls for a roll call instead."""
        address, run_id = as_text(fields.get("relay", b"")), as_text(fields.get("run", b""))
        keys = RelayKeys.at(address)
        if keys is None or not _means_machine(self._url.selection, keys.machine):
            return True
        with self._lock:
            link = self._links.get(address)
            if link is None or not link.is_in_reach:
                return False
            is_next = fields.get("version") == b"%d" % (link.version + 1)
            if run_id and self._fetch_run(link, run_id) and is_next:
                link.version += 1
            return True

    def _fetch_run(self, link: Link, run_id: str) -> bool:
        """False if the server does not have all that the run's card promises."""
        with self._lock:
            card = self._server.ask(OPTIONAL_BYTES, "HGET", link.keys.runs, run_id)
            if card is None:
                link.paths.pop(run_id, None)
                self._note_reach()
            return card is None or self._take_card(link, run_id, card)

    def _note_server_lost(self) -> None:
        with self._lock:
            for link in self._links.values():
                link.is_in_reach, link.version = False, -1
            self._note_reach()

    def _read_cards(self) -> dict[RelayKeys, RelayCard]:
        server, faults = self._server, []
        # Those that expire last come first, and so those that are alive.
        listed = server.ask(BYTES_LIST, "ZRANGE", ROLL, 0, MOST_RELAYS, "REV")
        if len(listed) > MOST_RELAYS:
            faults.append(f"{server.url} has over {MOST_RELAYS:,} relays. The rest are left out.")
        named = filter(None, (RelayKeys.at(as_text(address)) for address in listed[:MOST_RELAYS]))
        wanted = [keys for keys in named if _means_machine(self._url.selection, keys.machine)]
        found = server.ask(OPTIONAL_BYTES_LIST, "MGET", *(k.card for k in wanted)) if wanted else []
        cards = {}
        for keys, data in zip(wanted, found, strict=False):
            try:
                if data is not None:
                    cards[keys] = RelayCard.read(data)
            except Garbled as fault:
                faults.append(f"The relay on {keys.machine} is left out: {fault}.")
        self._roll_faults = faults
        return cards

    def _fetch_runs(self, link: Link) -> bool:
        listed = self._server.ask(BYTES_LIST, "HGETALL", link.keys.runs)
        cards = dict(zip(map(as_text, listed[::2]), listed[1::2], strict=False))
        link.paths = {run_id: path for run_id, path in link.paths.items() if run_id in cards}
        link.faults = {}
        outcomes = [self._take_card(link, run_id, card) for run_id, card in cards.items()]
        return all(outcomes)

    def _take_card(self, link: Link, run_id: str, data: bytes) -> bool:
        machine = link.keys.machine
        try:
            if run_id not in link.paths and len(link.paths) >= MOST_RUNS:
                raise Garbled(f"it is past the limit of {MOST_RUNS:,} runs")
            card = RunCard.read(data)
        except Garbled as fault:
            link.faults[str(fault)] = f"A run on {machine} is left out: {fault}."
            return True
        if not _means_run(self._url.selection, card):
            return True
        link.paths[run_id] = card.path
        run = self._runs.get((machine, card.path))
        if run and run.link is not link and run.is_served:
            return True
        is_new = run is None
        run = run or RemoteRun(self._server, link, card, self._timeout_s, self._fetch_run)
        if not run.take(link, run_id, card):
            lack = f"The server lacks part of {run.title}, until its relay fills it again."
            link.faults[run_id] = lack
            return False
        link.faults.pop(run_id, None)
        if is_new:
            self._runs[machine, card.path] = run
            self._new_runs.append(run)
        self._wake(None if is_new else run)
        return True

    def _could_take_over(self, link: Link) -> bool:
        runs = (self._runs.get((link.keys.machine, path)) for path in link.paths.values())
        return link.is_in_reach and any(run and not run.is_served for run in runs)

    def _note_reach(self) -> None:
        for run in self._runs.values():
            if run.note_reach():
                self._wake(run)


def _means_machine(selection: str, machine: str) -> bool:
    """`selection` is what follows the `#` of a URL."""
    return not selection or selection.split("/")[0] == machine


def _means_run(selection: str, card: RunCard) -> bool:
    """After the machine comes the end of a project's path, of a run's path, or a run's name."""
    wanted = selection.partition("/")[2].strip("/")
    spellings = (card.project, f"{card.project}/{card.name}", card.path)
    return not wanted or any(f"/{spelling}".endswith(f"/{wanted}") for spelling in spellings)
