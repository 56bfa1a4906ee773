"""A remote supervisor's copy of one server: which relays there are, and what each has published.

News is only a hint, as a file event is. A roll call every few seconds finds what it missed.
"""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial

from koperta.relay.keys import ROLL, RelayKeys
from koperta.relay.remote_run import Link, RemoteRun
from koperta.relay.server import BYTES_LIST, OPTIONAL_BYTES, OPTIONAL_BYTES_LIST, Server, as_text
from koperta.relay.url import ServerUrl
from koperta.relay.wire import MOST_RELAYS, MOST_RUNS, Garbled, RelayCard, RunCard


class Mirror:
    """Its methods block and raise ServerFault. Any thread may call them."""

    def __init__(self, url: ServerUrl, timeout_s: float) -> None:
        """`timeout_s` is how long a relay gets to answer what is sent to its runs."""
        self.server = Server(url)
        self.links: dict[str, Link] = {}  # The keys are addresses.
        self.new_runs: deque[RemoteRun] = deque()
        self.faults: list[str] = []
        """What the last roll call could not make out."""
        self.on_news: Callable[[RemoteRun | None], None] = lambda run: None
        """Told of each run that has changed, and with None of a new one."""
        self._selection = url.selection
        self._timeout_s = timeout_s
        self._runs: dict[tuple[str, str], RemoteRun] = {}  # The keys are machine and path.
        self._lock = threading.RLock()

    def call_roll(self) -> None:
        """Find out who is in reach, and fetch whatever is new."""
        with self._lock:
            now, cards = self.server.time(), self._read_cards()
            new = {k.address: Link(k) for k in cards if k.address not in self.links}
            self.links = self.links | new  # A screen may be reading the old dict.
            for link in self.links.values():
                link.note_card(cards.get(link.keys), now)
            for keys, card in cards.items():
                link = self.links[keys.address]
                # A relay that has gone may leave a run to another of its machine that lists it too.
                if link.is_behind(card) or self._could_take_over(link):
                    is_complete = self._fetch_runs(link)
                    link.session, link.version = card.session, card.version if is_complete else -1
            self._note_reach()

    def take_news(self, address: str, run_id: str, version: int) -> bool:
        """Fetch what a piece of news is about. False if it calls for a roll call instead."""
        keys = RelayKeys.at(address)
        if keys is None or not _means_machine(self._selection, keys.machine):
            return True
        with self._lock:
            link = self.links.get(address)
            if link is None or not link.is_in_reach:
                return False
            if run_id and self.fetch_run(link, run_id) and version == link.version + 1:
                link.version = version
            return True

    def fetch_run(self, link: Link, run_id: str) -> bool:
        """False if the server does not have all that the run's card promises."""
        with self._lock:
            card = self.server.ask(OPTIONAL_BYTES, "HGET", link.keys.runs, run_id)
            if card is None:
                link.paths.pop(run_id, None)
                self._note_reach()
            return card is None or self._take_card(link, run_id, card)

    def note_server_lost(self) -> None:
        with self._lock:
            for link in self.links.values():
                link.is_in_reach, link.version = False, -1
            self._note_reach()

    def _read_cards(self) -> dict[RelayKeys, RelayCard]:
        server, faults = self.server, []
        # Those that expire last come first, and so those that are alive.
        listed = server.ask(BYTES_LIST, "ZRANGE", ROLL, 0, MOST_RELAYS, "REV")
        if len(listed) > MOST_RELAYS:
            faults.append(f"{server.url} has over {MOST_RELAYS:,} relays. The rest are left out.")
        named = filter(None, (RelayKeys.at(as_text(address)) for address in listed[:MOST_RELAYS]))
        wanted = [keys for keys in named if _means_machine(self._selection, keys.machine)]
        found = server.ask(OPTIONAL_BYTES_LIST, "MGET", *(k.card for k in wanted)) if wanted else []
        cards = {}
        for keys, data in zip(wanted, found, strict=False):
            try:
                if data is not None:
                    cards[keys] = RelayCard.read(data)
            except Garbled as fault:
                faults.append(f"The relay on {keys.machine} is left out: {fault}.")
        self.faults = faults
        return cards

    def _fetch_runs(self, link: Link) -> bool:
        listed = self.server.ask(BYTES_LIST, "HGETALL", link.keys.runs)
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
            link.faults = link.faults | {str(fault): f"A run on {machine} is left out: {fault}."}
            return True
        if not _means_run(self._selection, card):
            return True
        link.paths[run_id] = card.path
        run = self._runs.get((machine, card.path))
        if run and run.link is not link and run.is_served:
            return True
        fetch_again = partial(self.fetch_run, link, run_id)
        is_new = run is None
        run = run or RemoteRun(self.server, link, card, self._timeout_s)
        if not run.take(link, run_id, card, fetch_again):
            lack = f"The server lacks part of {run.title}, until its relay fills it again."
            link.faults = link.faults | {run_id: lack}
            return False
        if run_id in link.faults:
            link.faults = {key: fault for key, fault in link.faults.items() if key != run_id}
        if is_new:
            self._runs[machine, card.path] = run
            self.new_runs.append(run)
        self.on_news(None if is_new else run)
        return True

    def _could_take_over(self, link: Link) -> bool:
        runs = (self._runs.get((link.keys.machine, path)) for path in link.paths.values())
        return link.is_in_reach and any(run and not run.is_served for run in runs)

    def _note_reach(self) -> None:
        for run in self._runs.values():
            if run.note_reach():
                self.on_news(run)


def _means_machine(selection: str, machine: str) -> bool:
    """`selection` is what follows the `#` of a URL."""
    return not selection or selection.split("/")[0] == machine


def _means_run(selection: str, card: RunCard) -> bool:
    """After the machine comes the end of a project's path, of a run's path, or a run's name."""
    wanted = selection.partition("/")[2].strip("/")
    spellings = (card.project, f"{card.project}/{card.name}", card.path)
    return not wanted or any(f"/{spelling}".endswith(f"/{wanted}") for spelling in spellings)
