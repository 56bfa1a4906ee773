"""The names of all that koperta keeps on a server.

A relay's keys start with its machine's name, so that an ACL can keep it to its own.
"""

import hashlib
import re
from typing import NamedTuple

ROLL = "koperta:relays"
"""A sorted set of every relay's address, by the time at which it expires."""
NEWS = "koperta:news"
"""A stream of hints that a run has changed. A remote supervisor blocks on this one key."""

MACHINE_NAME = re.compile(r"\w[\w.-]{0,62}")
_ADDRESS = re.compile(rf"({MACHINE_NAME.pattern}):([0-9a-f]{{16}})")


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:16]


class RelayKeys(NamedTuple):
    """The keys of one relay."""

    machine: str
    tag: str  # It is the same whenever a relay is started on the same paths.

    @classmethod
    def at(cls, address: str) -> "RelayKeys | None":
        match = _ADDRESS.fullmatch(address)
        return cls(match[1], match[2]) if match else None

    @property
    def address(self) -> str:
        return f"{self.machine}:{self.tag}"

    @property
    def card(self) -> str:
        """A string: the relay's `RelayCard`."""
        return f"koperta:{self.address}:card"

    @property
    def runs(self) -> str:
        """A hash of `RunCard`s, by the run's id."""
        return f"koperta:{self.address}:runs"

    @property
    def inbox(self) -> str:
        """A stream of `Parcel`s. It is the only key that a remote supervisor writes."""
        return f"koperta:{self.address}:inbox"

    def log(self, run_id: str) -> str:
        """A stream of a run's messages."""
        return f"koperta:{self.address}:log:{run_id}"

    def review(self, run_id: str, request_digest: str, material_digest: str) -> str:
        """A string: the material of one open prompt."""
        return f"koperta:{self.address}:review:{run_id}:{request_digest[:16]}:{material_digest}"

    def outcome(self, nonce: str) -> str:
        """A stream that holds the `Outcome` of one parcel."""
        return f"koperta:{self.address}:outcome:{nonce}"
