"""Takes greetings and parcels from the server, and posts what became of each."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from koperta.relay.lease import Lease
from koperta.relay.receiver import Receiver
from koperta.relay.server import Server, ServerFault, as_text
from koperta.relay.wire import Garbled, Outcome, Parcel

_NONCE = re.compile("[0-9a-f]{32}")
_AT_ONCE = 16  # A parcel that waits for a run's lock must not hold up the others.
_RETRY_PAUSE_S = 0.5
_OUTCOME_LIFETIME_MS = 60_000
_LONGEST_MEMORY_MS = 3_600_000


class Mailbox:
    """A sender posts its parcel again until it hears, so nothing here need outlive a failure."""

    def __init__(
        self, lease: Lease, receiver: Receiver, start_work: Callable[[Callable[[], None]], object]
    ) -> None:
        self._server = Server(lease.server.url)  # It is kept waiting, so outcomes take the lease's.
        self._lease = lease
        self._receiver = receiver
        self._start_work = start_work
        self._slots = threading.Semaphore(_AT_ONCE)
        self._stopped = threading.Event()
        # By nonce, until its deadline. A parcel that was refused must stay so, whatever changes.
        self._outcomes: dict[str, tuple[Outcome | None, int]] = {}

    def stop(self) -> None:
        self._stopped.set()

    def run(self) -> None:
        inbox = self._lease.keys.inbox
        while not self._stopped.is_set():
            try:
                entries = self._server.await_entries(inbox, "0", _AT_ONCE)
                if entries and not self._stopped.is_set():
                    self._server.run(("XDEL", inbox, *(entry_id for entry_id, _ in entries)))
                    for _, fields in entries:
                        self._take(as_text(fields.get("nonce", b"")), fields.get("parcel"))
            except ServerFault:  # The publisher reports it.
                self._stopped.wait(_RETRY_PAUSE_S)
        self._server.close()

    def _take(self, nonce: str, data: bytes | None) -> None:
        if not _NONCE.fullmatch(nonce):
            return
        if data is None:
            self._post(nonce, self._receiver.greet())
            return
        try:
            parcel = Parcel.read(data)
        except Garbled as fault:
            self._post(nonce, Outcome(kind="refused", why=f"It cannot be read: {fault}."))
            return
        now = self._receiver.clock.milliseconds()
        for known, (outcome, forget_at) in list(self._outcomes.items()):
            if outcome and forget_at < now:
                del self._outcomes[known]
        if parcel.seal.nonce not in self._outcomes:
            forget_at = min(parcel.seal.deadline, now + _LONGEST_MEMORY_MS)
            self._outcomes[parcel.seal.nonce] = None, forget_at
            self._slots.acquire()
            self._start_work(partial(self._deliver, parcel, forget_at))
        elif outcome := self._outcomes[parcel.seal.nonce][0]:
            self._post(parcel.seal.nonce, outcome)

    def _deliver(self, parcel: Parcel, forget_at: int) -> None:
        try:
            outcome = self._receiver.receive(parcel)
        finally:
            self._slots.release()
        self._outcomes[parcel.seal.nonce] = outcome, forget_at
        self._post(parcel.seal.nonce, outcome)

    def _post(self, nonce: str, outcome: Outcome) -> None:
        key = self._lease.keys.outcome(nonce)
        with suppress(ServerFault):
            self._lease.server.run_together(
                ("XADD", key, "MAXLEN", 1, "*", "outcome", outcome.to_bytes()),
                ("PEXPIRE", key, min(_OUTCOME_LIFETIME_MS, self._lease.lifetime)),
            )
