"""A relay's standing on the server: its signs of life, and how long its keys outlast it."""

import math
import time
from collections.abc import Iterable

from koperta.errors import KopertaError
from koperta.relay.keys import NEWS, ROLL, RelayKeys
from koperta.relay.server import OPTIONAL_BYTES, Command, Server
from koperta.relay.wire import BEAT_S, Garbled, RelayCard
from koperta.signing.seal import new_token

_LONGEST_RENEWAL_S = 60.0
_NEWS_KEPT = 10_000


class Lease:
    """Every key that a relay writes has a time to live, which only the relay renews."""

    def __init__(self, server: Server, keys: RelayKeys, keep: float) -> None:
        self.server, self.keys = server, keys
        self.session = new_token()
        self.renewal_pause = min(_LONGEST_RENEWAL_S, keep / 4)
        self.is_in_doubt = True
        """Whether the server may lack something that it was given."""
        self.next_beat = 0.0
        self._keep = keep
        self._card = RelayCard(session=self.session, started_at=0, beat_at=0)
        self._last_written: bytes | None = None

    @property
    def lifetime(self) -> int:
        """In milliseconds. It is longer than the card's, so that no part expires before it."""
        return math.ceil((self._keep + self.renewal_pause) * 1000)

    def expiry(self, key: str) -> Command:
        return ("PEXPIRE", key, self.lifetime)

    def beat(self) -> None:
        now = self.server.time()
        self._update(beat_at=now, started_at=self._card.started_at or now)
        self._write([])
        self.next_beat = time.monotonic() + min(BEAT_S, self.renewal_pause)

    def renew(self) -> None:
        """Make or prolong the keys that belong to no one run."""
        now, keys = int(self._card.beat_at * 1000), self.keys
        shared = [
            (*self.expiry(key), condition) for key in (ROLL, NEWS) for condition in ("NX", "GT")
        ]
        self.server.run_together(
            ("ZADD", ROLL, now + self.lifetime, keys.address),
            ("ZREMRANGEBYSCORE", ROLL, "-inf", now),
            ("XADD", NEWS, "MAXLEN", "~", _NEWS_KEPT, "*", "relay", keys.address),
            ("XADD", keys.inbox, "*", "open", 1),
            *shared,
            self.expiry(keys.inbox),
            self.expiry(keys.runs),
        )

    def publish(self, run_id: str, commands: Iterable[Command]) -> list[object]:
        """Run the commands together with the news of them, and return their answers."""
        self._update(version=self._card.version + 1)
        news = ("relay", self.keys.address, "run", run_id, "version", self._card.version)
        return self._write([*commands, _posting(*news)])[:-1]

    def end(self) -> None:
        """Say that the relay has stopped, so that nobody need wait to find out."""
        self._update(is_stopped=True, beat_at=self.server.time())
        self._write([_posting("relay", self.keys.address, "stopped", 1)])

    def _update(self, **changes: float) -> None:
        self._card = self._card.model_copy(update=changes)

    def _write(self, commands: list[Command]) -> list[object]:
        """The card that was there before tells whether the server has lost anything since."""
        card = self._card.to_bytes()
        swap = ("SET", self.keys.card, card, "PX", math.ceil(self._keep * 1000), "GET")
        *answers, replaced = self.server.run_together(*commands, swap)
        found = self.server.checked(OPTIONAL_BYTES, replaced)
        expected, self._last_written = self._last_written, card
        if found != expected:
            self.is_in_doubt = True
            if found and expected and self._is_from_a_later_relay(found):
                raise KopertaError(
                    f"Another relay called {self.keys.machine} has taken over the same paths. "
                    "If it is on another machine, give each its own --name."
                )
        return answers

    def _is_from_a_later_relay(self, found: bytes) -> bool:
        try:
            return RelayCard.read(found).started_at > self._card.started_at
        except Garbled:
            return False


def _posting(*fields: str | int) -> Command:
    # A lost stream is made again by `renew`, which also gives it a time to live.
    return ("XADD", NEWS, "NOMKSTREAM", "MAXLEN", "~", _NEWS_KEPT, "*", *fields)
