"""Writes one envelope for an orchestrator that would otherwise number and stamp it by hand."""

import re
from dataclasses import dataclass, field
from itertools import count

from koperta.client.asking import Channel
from koperta.errors import KopertaError
from koperta.journal.journal import LocalJournal
from koperta.journal.writing import orchestrator_of
from koperta.protocol.address import Address, address
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.dialects import read_action
from koperta.protocol.message import Message, read_message
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import (
    COMMANDS,
    COMPLETIONS,
    QUESTIONS,
    RECEIPTS,
    Action,
    MessageType,
    Status,
    is_test_request,
)
from koperta.run.findings import Finding, find_faults
from koperta.text import to_json

# These are faults of the work, not of the message. The run should record them as they happened.
_ONLY_WARNED_OF = frozenset({"open-request", "after-rejection", "before-approval"})
_NEW = "the new message"
_NUMBERED_STEP = re.compile(r"([a-z])[a-z]*([0-9]+)")


@dataclass(frozen=True)
class Outgoing:
    """A message as its sender gives it. What is None gets a default that fits the action."""

    sender: str
    action: str
    recipient: str | None = None
    text: str = ""
    status: Status | None = None
    type: MessageType | None = None
    message_id: str | None = None
    corr_id: str | None = None
    must_be_seen: bool | None = None
    payload: Json = field(default_factory=dict)

    def __post_init__(self) -> None:
        if address(self.sender).is_user:
            raise KopertaError("Only the user writes as user, in the app or with `koperta reply`.")
        if not (address(self.sender).name and self.action.strip()):
            raise KopertaError("A message needs a sender and an action.")
        if self.message_id is not None and not self.message_id.strip():
            raise KopertaError("A message's id cannot be empty.")


def send(channel: Channel, outgoing: Outgoing) -> tuple[Message, list[Finding]]:
    """Write the message, unless it breaks the protocol. Returns it, and what to warn of.

    The channel must have read the run's history, which the message is checked against.
    """
    journal, sender = channel.journal, address(outgoing.sender)
    warnings: list[Finding] = []

    def checked_fields() -> Json:
        fields = _fields(outgoing, sender, journal)
        faults = _faults_of(fields, journal)
        if refusals := [fault.why for fault in faults if fault.code not in _ONLY_WARNED_OF]:
            raise KopertaError(f"Nothing was written: {'; '.join(refusals)}.")
        warnings[:] = faults
        return fields

    return channel.send(sender.name, {}, checked_fields), warnings


def _fields(outgoing: Outgoing, sender: Address, journal: LocalJournal) -> Json:
    action, recipient = read_action(outgoing.action), address(outgoing.recipient or "")
    if sender.is_orchestrator and not recipient.name and action in COMMANDS:
        raise KopertaError(f"{action} needs a stage to go to.")
    if not recipient.name or recipient.is_user:  # The user is reached through the orchestrator.
        recipient = sender if sender.is_orchestrator else address(orchestrator_of(journal))
    kind, status = _usual_heading(action, recipient)
    status = outgoing.status or status
    must_be_seen = outgoing.must_be_seen
    if must_be_seen is None:
        is_for_user = action == Action.USER_NOTICE or status is Status.NEEDS_USER
        # The harness waits after a critical error, while a script that reports one has ended.
        is_harness = bool(sender.series) or (sender.is_orchestrator and not recipient.stage)
        is_error = action == Action.ERROR_CRITICAL and is_harness and bool(outgoing.text.strip())
        must_be_seen = is_for_user or is_error
    # An orchestrator that also writes files by hand may have used this number in an id.
    ids = (f"{_id_prefix(sender)}-{number:03}" for number in count(journal.store.next_number()))
    return {
        "msg_id": outgoing.message_id
        or next(free for free in ids if free not in journal.state.ids.latest),
        "corr_id": _named_id(outgoing.corr_id, journal),
        "type": outgoing.type or kind,
        "from": sender.name,
        "to": recipient.name,
        "action": action,
        "status": status,
        "requires_user_ack": must_be_seen,
        "user_message": outgoing.text,
        "payload": outgoing.payload,
    }


def _id_prefix(sender: Address) -> str:
    """The harness writes `orc`, `e2` for a stage, `e1s2` for a step and `e2-k1` for a krok."""
    if sender.is_orchestrator:
        return "orc"
    if not sender.series:
        return sender.name
    stage = sender.series[0] + sender.stage.removeprefix(sender.series)
    step = sender.name.removeprefix(sender.stage).lstrip(".-")
    if numbered := _NUMBERED_STEP.fullmatch(step):
        letter, number = numbered.groups()
        return f"{stage}-k{number}" if letter == "k" else f"{stage}{letter}{number}"
    return f"{stage}-{step}" if step else stage


def _usual_heading(action: str, recipient: Address) -> tuple[MessageType, Status]:
    if recipient.stage:
        return MessageType.DISPATCH, Status.DONE if action in COMPLETIONS else Status.IN_PROGRESS
    if action in QUESTIONS:
        return MessageType.REQUEST, Status.NEEDS_USER
    if is_test_request(action):
        return MessageType.REQUEST, Status.BLOCKED
    if action in COMPLETIONS:
        return MessageType.EVENT, Status.DONE
    if action in (Action.STAGE_ABORTED, Action.ERROR_CRITICAL):
        return MessageType.EVENT, Status.FAILED
    if action == Action.TASK_EXECUTE or action in RECEIPTS:
        return MessageType.RESPONSE, Status.DONE
    return MessageType.EVENT, Status.IN_PROGRESS


def _named_id(given: str | None, journal: LocalJournal) -> str | None:
    """The id that `given` means. It may be a file, as that is what the sender has been told."""
    if given and given not in journal.state.ids.latest:
        name = given.replace("\\", "/").rpartition("/")[2]
        return next((m.id for m in reversed(journal.state.messages) if m.where == name), given)
    return given or None


def _faults_of(fields: Json, journal: LocalJournal) -> list[Finding]:
    """What `koperta check` would say of this message, if it came next."""
    try:
        raw = to_json(fields | {"timestamp": "2000-01-01; 00-00-00"}).encode()
        message = read_message(raw, _NEW, "")
    except NotAnEnvelope as error:
        raise KopertaError(f"Nothing was written, as it would be unreadable: {error}.") from None
    found = find_faults([*journal.state.messages, message], journal.adapter.quirks)
    return [finding for finding in found if finding.where == _NEW]
