"""The fields of an envelope that say who tells whom what."""

from functools import lru_cache

from msgspec import Struct

from koperta.protocol import dialects
from koperta.protocol.address import Address
from koperta.protocol.vocabulary import (
    COMMANDS,
    QUESTIONS,
    REPLY_ACTION,
    Action,
    MessageType,
    PromptKind,
    Status,
)

_KIND_BY_ACTION: dict[str, PromptKind] = {action: kind for kind, action in REPLY_ACTION.items()}
_KIND_BY_ACTION[Action.ERROR_CRITICAL] = PromptKind.INPUT  # The user says what to do about it.


class Heading(Struct, frozen=True, eq=False):
    """A run repeats a few headings many times, so its messages share them."""

    type: MessageType
    sender: Address
    recipient: Address
    action: str
    status: Status | None
    is_dispatch: bool
    is_question: bool  # It waits for the user, whatever `requires_user_ack` says.
    asks: PromptKind | None
    warnings: tuple[str, ...]


@lru_cache(maxsize=2048, typed=True)
def read_heading(
    kind: object, source: object, target: object, name: object, status: object, must_be_seen: bool
) -> Heading:
    """Read `type`, `from`, `to`, `action`, `status` and `requires_user_ack`.

    Raises NotAnEnvelope.
    """
    warnings: list[str] = []
    sender = dialects.read_address("from", dialects.required("from", source), warnings)
    verb = dialects.required("action", name)
    recipient = dialects.read_address("to", target, warnings)
    action = dialects.read_action(verb, warnings)
    message_type = dialects.read_type(kind, warnings) or _implied_type(sender, action)
    state = dialects.read_status(status, warnings)
    is_command = sender.is_orchestrator and action in COMMANDS
    is_request = message_type is MessageType.REQUEST
    is_question = state is Status.NEEDS_USER or (is_request and action in QUESTIONS)
    return Heading(
        type=message_type,
        sender=sender,
        recipient=recipient,
        action=action,
        status=state,
        is_dispatch=message_type is MessageType.DISPATCH or is_command,
        is_question=is_question,
        asks=None if sender.is_user else _prompt_kind(action, is_question, must_be_seen),
        warnings=tuple(warnings),
    )


def _implied_type(sender: Address, action: str) -> MessageType:
    if sender.is_orchestrator:
        return MessageType.DISPATCH
    return MessageType.REQUEST if action.startswith(("user.", "test.")) else MessageType.EVENT


def _prompt_kind(action: str, is_question: bool, must_be_seen: bool) -> PromptKind | None:
    if is_question:
        return PromptKind.APPROVAL if action == Action.USER_APPROVAL else PromptKind.INPUT
    return _KIND_BY_ACTION.get(action, PromptKind.ACK) if must_be_seen else None
