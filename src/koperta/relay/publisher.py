"""Keeps the server's copy of each run equal to the run, whatever the server loses."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from koperta import log
from koperta.protocol.message import Message
from koperta.relay import stream_log
from koperta.relay.lease import Lease
from koperta.relay.server import BYTES_LIST, NUMBERS, Command, ServerFault, ServerLost, as_text
from koperta.relay.stream_log import StreamEntry
from koperta.relay.views import RunView
from koperta.relay.wire import RunCard, StreamEnd
from koperta.text import counted
from koperta.threads import Worker

_BATCH = 200  # One round trip carries this many messages.
_BATCH_BYTES = 1 << 20
_RETRY_PAUSE_S = 0.5
_REFILL_PAUSE_S = 0.1  # A server that evicts what it is given must not make the relay spin.


@dataclass
class _Copy:
    """What the server has of a run."""

    messages: list[Message]
    head: StreamEnd
    card: RunCard | None = None

    def is_start_of(self, view: RunView) -> bool:
        length = self.head.length
        return view.messages is self.messages or view.messages[:length] == self.messages[:length]


class Publisher(Worker):
    """`run` works in a thread of its own, and any other thread may offer it things."""

    def __init__(self, lease: Lease, report: Callable[[str], None]) -> None:
        super().__init__()
        self.on_doubt: Callable[[], None] = lambda: None
        """It is called when the server may have lost something."""
        self._lease, self._server, self._keys = lease, lease.server, lease.keys
        self._report = report
        self._views: dict[str, RunView] = {}
        self._reviews: dict[str, dict[str, str]] = {}
        self._copies: dict[str, _Copy] = {}
        self._due: dict[str, None] = {}  # These runs may differ from their copies. Order is kept.
        self._has_every_run = False
        self._next_audit = 0.0
        self._is_announced = False

    def offer(self, run_id: str, view: RunView) -> None:
        self._views[run_id] = view
        self._mark_due(run_id)

    def offer_reviews(self, run_id: str, digests: dict[str, str]) -> None:
        """`digests` are those of its prompts' materials, by those of their requests."""
        self._reviews[run_id] = digests
        self._mark_due(run_id)

    def note_every_run_offered(self) -> None:
        """From now on, a run that only the server has is one that no longer exists."""
        self._has_every_run = True
        self._wake.set()

    def run(self) -> None:
        """Publish until `stop`. A server that refuses the relay from the start raises."""
        trouble: type[ServerFault] | None = None
        has_worked = False
        for _ in self._rounds():
            try:
                self._work()
                trouble, has_worked = None, True
                self._wake.wait(self._lease.next_beat - time.monotonic())
            except ServerFault as fault:
                if not (has_worked or isinstance(fault, ServerLost)):
                    raise
                if type(fault) is not trouble:
                    trouble = type(fault)
                    log.fault("the relay cannot publish", fault)
                    self._report(f"{fault} Trying again.")
                self._lease.is_in_doubt, self._lease.next_beat = True, 0.0
                self._is_announced = False
                time.sleep(_RETRY_PAUSE_S)
        if not trouble:
            with suppress(ServerFault):
                self._work()
                self._lease.end()

    def _mark_due(self, run_id: str) -> None:
        self._due[run_id] = None
        self._wake.set()

    def _work(self) -> None:
        has_every_run = self._has_every_run
        self._beat_if_due()
        while self._is_audit_due() or self._due:
            if self._is_audit_due():
                self._audit()
            for run_id in list(self._due):
                del self._due[run_id]
                if run_id in self._views:
                    self._publish(run_id, self._views[run_id])
                self._beat_if_due()
        if has_every_run and not self._is_announced:
            self._withdraw_others()
            self._is_announced = True
            self._report(f"Publishing {counted(len(self._copies), 'run')} on {self._server.url}.")

    def _is_audit_due(self) -> bool:
        return self._lease.is_in_doubt or time.monotonic() >= self._next_audit

    def _beat_if_due(self) -> None:
        if time.monotonic() >= self._lease.next_beat:
            self._lease.beat()

    def _audit(self) -> None:
        """Prolong every key, and forget each copy that is not as it was left."""
        lease, keys, server = self._lease, self._keys, self._server
        was_in_doubt, lease.is_in_doubt = lease.is_in_doubt, False
        self._next_audit = time.monotonic() + lease.renewal_pause
        lease.renew()
        streams = [keys.log(run_id) for run_id in self._copies]
        server.run(*map(lease.expiry, streams))
        lengths = server.checked(NUMBERS, server.run(*(("XLEN", stream) for stream in streams)))
        listed = set(map(as_text, server.ask(BYTES_LIST, "HKEYS", keys.runs)))
        for (run_id, copy), length in zip(list(self._copies.items()), lengths, strict=True):
            is_whole = length == copy.head.length + 1
            # A server that went back in time may hold an old edition.
            if is_whole and was_in_doubt:
                is_whole = stream_log.read_head(server, keys.log(run_id)) == copy.head
            if not is_whole:
                del self._copies[run_id]
            elif was_in_doubt or run_id not in listed:
                copy.card = None
        for run_id in list(self._views):
            if run_id not in self._copies or self._copies[run_id].card is None:
                self._due[run_id] = None
        if was_in_doubt:
            self.on_doubt()

    def _withdraw_others(self) -> None:
        """Remove the runs that an earlier start of this relay published, and that have gone."""
        keys = self._keys
        for run_id in map(as_text, self._server.ask(BYTES_LIST, "HKEYS", keys.runs)):
            if run_id not in self._views:
                removal = [("HDEL", keys.runs, run_id), ("DEL", keys.log(run_id))]
                self._lease.publish(run_id, removal)

    def _publish(self, run_id: str, view: RunView) -> None:
        """Bring a run's copy up to this view. A reader sees all of the step or none of it."""
        stream, copy = self._keys.log(run_id), self._copies.pop(run_id, None)
        expiry = self._lease.expiry
        if copy and copy.is_start_of(view):
            target, head, commands = stream, copy.head, []
        else:
            # A new edition is made aside, as half of one would show prompts that are long closed.
            target, head, copy = f"{stream}:next", stream_log.new_edition(), None
            commands = [("DEL", target), stream_log.opening(target, head), expiry(target)]
        for entries in _batches(view, head.length):
            commands += stream_log.additions(target, head, entries)
            head = StreamEnd(head.edition, head.length + len(entries))
            if head.length < view.length:  # The last batch goes with the card.
                self._server.run_together(*commands)
                commands = [expiry(target)]
                self._beat_if_due()
        card = view.card.model_copy(update={"head": head, "reviews": self._reviews.get(run_id, {})})
        is_whole = copy is not None and card == copy.card
        if is_whole or self._finish(run_id, target, card, commands):
            self._copies[run_id] = _Copy(view.messages, head, card)
        else:
            self._lease.is_in_doubt = True
            time.sleep(_REFILL_PAUSE_S)

    def _finish(self, run_id: str, target: str, card: RunCard, commands: list[Command]) -> bool:
        """Send the last commands with the run's card. False if the log then has a gap."""
        keys, stream = self._keys, self._keys.log(run_id)
        renaming: list[Command] = [("RENAME", target, stream)] if target != stream else []
        listing = ("HSET", keys.runs, run_id, card.to_bytes())
        answers = self._lease.publish(
            run_id, [*commands, *renaming, listing, self._lease.expiry(keys.runs), ("XLEN", stream)]
        )
        return answers[-1] == card.head.length + 1


def _batches(view: RunView, start: int) -> Iterator[list[StreamEntry]]:
    batch: list[StreamEntry] = []
    size = 0
    for index in range(start, view.length):
        batch.append(view.entry(index))
        size += len(batch[-1].raw)
        if len(batch) == _BATCH or size >= _BATCH_BYTES or index == view.length - 1:
            yield batch
            batch, size = [], 0
