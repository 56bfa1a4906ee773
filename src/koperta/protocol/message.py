"""The summary of an envelope that koperta keeps in memory, and how it is read from bytes.

A long run holds 100,000 of these, so the payload stays on disk until someone looks at it.
"""

import hashlib
import json

import msgspec

from koperta.protocol import dialects, payload
from koperta.protocol.address import Address
from koperta.protocol.decoding import decode, decode_as
from koperta.protocol.dialects import Flaws, StandardFields
from koperta.protocol.heading import Heading, read_heading
from koperta.protocol.payload import OWN_KEY, About, Json
from koperta.protocol.progress import Progress, read_progress
from koperta.protocol.times import read_time
from koperta.protocol.verdict import Verdict, read_verdict
from koperta.protocol.vocabulary import Action, MessageType, PromptKind, Status

_STANDARD = msgspec.json.Decoder(StandardFields)


class Message(msgspec.Struct, eq=False, gc=False):
    """What the fold and the feed need of an envelope. It refers to nothing that refers back.

    The benchmark's rows for memory need the fields to be few, and the text to be bytes: one Polish
    letter would double the size of a whole `str`.
    """

    source: str  # This is the name of its file.
    line: int  # It is 0 if the message has the file to itself.
    id: str
    corr_id: str | None
    heading: Heading
    utf8_text: bytes
    time: float | None
    progress: Progress | None
    about: About | None
    flaws: Flaws | None  # A message with no time always has some.

    @property
    def where(self) -> str:
        """A file's name, or a place such as `run.jsonl:5`."""
        return f"{self.source}:{self.line}" if self.line else self.source

    @property
    def text(self) -> str:
        return self.utf8_text.decode("utf-8", "surrogatepass")

    @property
    def type(self) -> MessageType:
        return self.heading.type

    @property
    def sender(self) -> Address:
        return self.heading.sender

    @property
    def recipient(self) -> Address:
        return self.heading.recipient

    @property
    def stage(self) -> str:
        """The stage that it concerns: the one that sends it, or else the one that it is for."""
        return self.sender.stage or self.recipient.stage

    @property
    def action(self) -> str:
        return self.heading.action

    @property
    def status(self) -> Status | None:
        return self.heading.status

    @property
    def is_dispatch(self) -> bool:
        return self.heading.is_dispatch

    @property
    def asks(self) -> PromptKind | None:
        return self.heading.asks

    @property
    def verdict(self) -> Verdict | None:
        """Only the user's messages have one."""
        return None

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.flaws.warnings if self.flaws else ()

    @property
    def saved_at(self) -> float | None:
        """When its file was written. The store notes this only for a message that has no time."""
        return self.flaws.saved_at if self.flaws else None

    @saved_at.setter
    def saved_at(self, time: float | None) -> None:
        if self.flaws:
            self.flaws.saved_at = time


class WholeMessage(Message):
    """A prompt or a message of the user's. Its bytes are kept, as it must not change unnoticed."""

    raw: bytes = b""
    verdict: Verdict | None = None
    is_tool_call: bool = False
    _digest: str = ""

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


def fields_of(raw: bytes) -> Json:
    return dialects.with_standard_keys(decode(raw), [])


def digest_of(data: object) -> str:
    canonical = json.dumps(data, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(canonical.encode("utf-8", "backslashreplace")).hexdigest()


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


def read_message(
    raw: bytes, source: str = "", fallback_id: str = "", line: int = 0, keep_whole: bool = False
) -> Message:
    """Summarise an envelope. Raises NotAnEnvelope, and nothing else, whatever the bytes are.

    `keep_whole` is for bytes that cannot be read a second time.
    """
    fields = decode_as(_STANDARD, raw)
    if fields and dialects.has_plain_ids(fields) and (time := read_time(fields.timestamp)):
        return _summary(fields, time, None, raw, source, line, keep_whole)
    fields, time, flaws = dialects.standardise(decode(raw), fallback_id or f"line-{line}")
    return _summary(fields, time, flaws, raw, source, line, keep_whole)


def summarise(written: Json) -> Message:
    """Summarise an envelope that has no bytes yet. Raises NotAnEnvelope."""
    return _summary(*dialects.standardise(written, ""), b"", "", 0, keep_whole=False)


def _summary(
    fields: StandardFields,
    time: float | None,
    flaws: Flaws | None,
    raw: bytes,
    source: str,
    line: int,
    keep_whole: bool,
) -> Message:
    body, must_be_seen = fields.payload, fields.requires_user_ack
    who = fields.type, fields.sender, fields.to, fields.action, fields.status, must_be_seen
    try:
        heading = read_heading(*who)
    except TypeError:  # A list or an object cannot be a cache key.
        heading = read_heading.__wrapped__(*who)
    text = fields.user_message or payload.reason(body)
    is_blank = must_be_seen and not text.strip()
    if heading.warnings or is_blank:
        flaws = flaws or Flaws()
        blank = ("user_message is empty, although the user must see it",) if is_blank else ()
        flaws.warnings = heading.warnings + flaws.warnings + blank
    is_whole = keep_whole or heading.asks or heading.sender.is_user
    message = (WholeMessage if is_whole else Message)(
        source,
        line,
        fields.msg_id,
        fields.corr_id,
        heading,
        text.encode("utf-8", "surrogatepass"),
        time,
        read_progress(body),
        payload.about(body) if OWN_KEY in body else None,
        flaws,
    )
    if is_whole and isinstance(message, WholeMessage):
        message.raw = raw
        if heading.sender.is_user:
            message.verdict = read_verdict(heading.action, heading.status, body)
        elif heading.is_question and heading.action == Action.USER_APPROVAL:
            message.is_tool_call = payload.holds_tool_call(body)
    return message
