"""The summary of an envelope that koperta keeps in memory, and how it is read from bytes.

A long run holds 100,000 of these, so the payload stays on disk until someone looks at it.
"""

import hashlib
import json
from typing import Any

import msgspec

from koperta.protocol import dialects, payload
from koperta.protocol.address import Address
from koperta.protocol.decoding import decode, decode_as
from koperta.protocol.payload import OWN_KEY, About, Json, Progress
from koperta.protocol.times import read_time
from koperta.protocol.verdict import Verdict, read_verdict
from koperta.protocol.vocabulary import (
    FIELDS,
    REPLY_ACTION,
    Action,
    MessageType,
    PromptKind,
    Status,
)

_FIELD_SET = frozenset(FIELDS)
_KIND_BY_ACTION: dict[str, PromptKind] = {action: kind for kind, action in REPLY_ACTION.items()}
_KIND_BY_ACTION[Action.ERROR_CRITICAL] = PromptKind.INPUT  # The user says what to do about it.


class Message(msgspec.Struct, eq=False, gc=False):
    """What the fold and the feed need of an envelope. It refers to nothing that refers back."""

    where: str  # This is a file's name, or a place such as `run.jsonl:5`.
    id: str
    corr_id: str | None
    type: MessageType
    sender: Address
    recipient: Address
    action: str
    status: Status | None
    is_dispatch: bool
    utf8_text: bytes  # One Polish letter would double the size of a whole `str`.
    time: float | None
    progress: Progress | None
    warnings: tuple[str, ...]
    missing: tuple[str, ...]
    odd_time: str  # A timestamp that cannot be read is kept here as written.
    about: About | None
    asks: PromptKind | None = None
    verdict: Verdict | None = None  # Only the user's messages have one.
    saved_at: float | None = None  # The store notes this only for a message that has no time.

    @property
    def text(self) -> str:
        return self.utf8_text.decode("utf-8", "surrogatepass")


class WholeMessage(Message):
    """A prompt or a message of the user's. Its bytes are kept, as it must not change unnoticed."""

    raw: bytes = b""
    _digest: str = ""
    is_tool_call: bool = False

    @property
    def digest(self) -> str:
        """The SHA-256 of its JSON, whatever the layout and encoding."""
        if not self._digest:
            self._digest = digest_of(decode(self.raw))
        return self._digest

    @property
    def fields(self) -> Json:
        """The whole envelope. It is parsed at each call."""
        return fields_of(self.raw)

    @property
    def payload(self) -> Json:
        return payload.object_at(self.fields, "payload")


class _Faultless(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """An envelope with just the eleven fields, each of its own type, as nearly all are.

    Having msgspec check that is what the benchmark's rows for `status` need.
    """

    msg_id: str
    corr_id: str | None
    type: str
    sender: str = msgspec.field(name="from")
    to: str
    action: str
    status: str
    requires_user_ack: bool
    user_message: str
    payload: dict[str, Any]
    timestamp: str


_FAULTLESS = msgspec.json.Decoder(_Faultless)


def fields_of(raw: bytes) -> Json:
    return dialects.with_standard_keys(decode(raw), [])


def digest_of(data: object) -> str:
    canonical = json.dumps(data, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(canonical.encode("utf-8", "backslashreplace")).hexdigest()


def read_message(raw: bytes, where: str, fallback_id: str, keep_whole: bool = False) -> Message:
    """Summarise an envelope. Raises NotAnEnvelope, and nothing else, whatever the bytes are.

    `keep_whole` is for bytes that cannot be read a second time.
    """
    if (envelope := decode_as(_FAULTLESS, raw)) and (
        message := _plain(envelope, where, keep_whole)
    ):
        return message
    return summarise(decode(raw), raw, where, fallback_id, keep_whole)


def _plain(envelope: _Faultless, where: str, keep_whole: bool) -> Message | None:
    """What `summarise` gives for a report or a dispatch that needs no interpreting, or None."""
    kind, sender, recipient, action, status, is_dispatch, asks, doubts = dialects.read_heading(
        envelope.type, envelope.sender, envelope.to, envelope.action, envelope.status
    )
    if asks or envelope.requires_user_ack or sender.is_user or keep_whole:
        return None
    message_id, corr_id, body = envelope.msg_id, envelope.corr_id, envelope.payload
    time = read_time(envelope.timestamp)
    if time is None or not dialects.are_plain_ids(message_id, corr_id):
        return None
    return Message(
        where,
        message_id,
        corr_id,
        kind,
        sender,
        recipient,
        action,
        status,
        is_dispatch,
        _utf8(envelope.user_message or payload.reason(body)),
        time,
        payload.progress(body),
        doubts,
        (),
        "",
        payload.about(body) if OWN_KEY in body else None,
    )


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def heading_fields(message: Message) -> Json:
    """The fields that say who tells whom what, in their standard spelling."""
    return {
        "msg_id": message.id,
        "corr_id": message.corr_id,
        "type": message.type,
        "from": message.sender.name,
        "to": message.recipient.name,
        "action": message.action,
        "status": message.status,
    }


def summarise(
    written: Json, raw: bytes, where: str, fallback_id: str, keep_whole: bool = False
) -> Message:
    warnings: list[str] = []
    data = written
    missing: tuple[str, ...] = ()
    if written.keys() != _FIELD_SET:
        if not written.keys() <= _FIELD_SET:
            data = dialects.with_standard_keys(written, warnings)
        missing = tuple(name for name in FIELDS if name not in data)
    get = data.get
    kind, sender, recipient, action, status, is_dispatch, asks, doubts = dialects.read_heading(
        get("type"), get("from"), get("to"), get("action"), get("status")
    )
    message_id = dialects.read_id("msg_id", get("msg_id"), warnings)
    if message_id is None:
        warnings.append(f"there is no msg_id, so the message goes by {fallback_id}")
    corr_id = dialects.read_id("corr_id", get("corr_id"), warnings)
    must_be_seen = dialects.read_flag("requires_user_ack", get("requires_user_ack"), warnings)
    body = get("payload")
    if not isinstance(body, dict):
        if body is not None:
            warnings.append("payload is not an object")
        body = {}
    text = dialects.read_text(get("user_message"), warnings) or payload.reason(body)
    if must_be_seen and not text.strip():
        warnings.append("user_message is empty, although the user must see it")
    time = read_time(get("timestamp"))
    is_time_odd = time is None and "timestamp" in data
    is_whole = keep_whole or sender.is_user or asks or must_be_seen
    message = (WholeMessage if is_whole else Message)(
        where=where,
        id=message_id or fallback_id,
        corr_id=corr_id,
        type=kind,
        sender=sender,
        recipient=recipient,
        action=action,
        status=status,
        is_dispatch=is_dispatch,
        utf8_text=_utf8(text),
        time=time,
        progress=payload.progress(body),
        warnings=doubts + tuple(warnings) if warnings else doubts,
        missing=missing,
        odd_time=dialects.quoted(data["timestamp"]) if is_time_odd else "",
        about=payload.about(body) if OWN_KEY in body else None,
    )
    if isinstance(message, WholeMessage):
        message.raw = raw
        if sender.is_user:
            message.verdict = read_verdict(action, status, body)
        elif asks or must_be_seen:
            message.asks = asks or _KIND_BY_ACTION.get(action, PromptKind.ACK)
            message.is_tool_call = asks is PromptKind.APPROVAL and payload.holds_tool_call(body)
    return message
