"""What a signature covers, and how it is kept in a message of the user's.

The signed statement is never stored. It is rebuilt from the message itself, so that no stored
copy can say one thing while the message says another.
"""

import json
import secrets
import time
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import Json, object_at
from koperta.signing.openssh import PassphraseNeeded, SigningKey

SEAL_KEY = "signature"  # It stands in `payload.result`.
Token = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
_TYPING_MS = 60_000  # A passphrase adds this many milliseconds to a deadline.
_COVERED = ("corr_id", "type", "from", "action", "status")


def new_token() -> str:
    return secrets.token_hex(16)


class Seal(BaseModel):
    """A signature, with all that it covers besides the message."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    run: str
    """The run's path on its own machine."""
    shown: str = ""
    """The SHA-256 of the documents and changes that were shown, if any were."""
    nonce: Token
    signed_at: int = Field(ge=1, lt=1 << 33)
    machine: str = ""
    """Empty, like the next two, for a message that was signed where the run is."""
    session: str = ""
    """The one start of a relay that may write the message."""
    deadline: int = 0
    """In milliseconds on that relay's own clock."""
    sshsig: str = Field(default="", max_length=20_000)

    @classmethod
    def blank(cls, run: str, shown: str = "") -> "Seal":
        """A new seal, which is yet to be signed."""
        return cls(run=run, shown=shown, nonce=new_token(), signed_at=int(time.time()))

    def statement(self, content: Json) -> bytes:
        """The bytes that are signed."""
        covered = self.model_dump(exclude={"sshsig"}) | {"message": content}
        return json.dumps(covered, sort_keys=True, separators=(",", ":")).encode("ascii")

    def signed(self, content: Json, key: SigningKey) -> "Seal":
        """This seal with its signature. Blocks, and raises KopertaError."""
        seal = self
        try:
            signature = key.sign(seal.statement(content))
        except PassphraseNeeded:
            if not key.may_ask:
                raise
            if self.deadline:
                seal = self.model_copy(update={"deadline": self.deadline + _TYPING_MS})
            signature = key.sign(seal.statement(content), asking=True)
        return seal.model_copy(update={"sshsig": signature})


def content_of(fields: Json, *, is_relayed: bool) -> Json:
    """The part of an envelope that a signature covers: all that bears on what it decides.

    The run gives the id, the recipient and the time. A relay gives `by`, from the signature.
    """
    payload = object_at(fields, "payload")
    added = (SEAL_KEY, "by") if is_relayed else (SEAL_KEY,)
    result = {k: value for k, value in object_at(payload, "result").items() if k not in added}
    content = {name: fields.get(name) for name in _COVERED} | {
        "user_message": fields.get("user_message", ""),
        "payload": payload | {"result": result},
    }
    as_stored: Json = json.loads(json.dumps(content))  # In the stored form, tuples are lists.
    return as_stored


def with_seal(fields: Json, seal: Seal) -> Json:
    payload = fields["payload"]
    result = payload["result"] | {SEAL_KEY: seal.model_dump()}
    return fields | {"payload": payload | {"result": result}}


def signed_here(fields: Json, run: str, key: SigningKey) -> Json:
    """The fields with a signature, for a run on this machine. Blocks, and raises KopertaError."""
    return with_seal(fields, Seal.blank(run).signed(content_of(fields, is_relayed=False), key))


def stored_seal(fields: Json) -> Json:
    """The seal as an envelope holds it, unchecked. Empty if it has none."""
    return object_at(object_at(object_at(fields, "payload"), "result"), SEAL_KEY)


def message_with_nonce(messages: Sequence[Message], nonce: str) -> Message | None:
    """The message of the user's whose seal has this nonce."""
    for message in reversed(messages):
        fields = message.fields if isinstance(message, WholeMessage) and message.verdict else {}
        if fields and stored_seal(fields).get("nonce") == nonce:
            return message
    return None
