"""Every other spelling of the protocol's words: versions 0.1 and 0.3, and a model's slips.

Each reader adds a sentence to `warnings` when it had to interpret. A version's own spelling
is no fault and adds none.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from koperta.protocol.address import Address, address
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.vocabulary import (
    COMMANDS,
    FIELDS,
    QUESTIONS,
    Action,
    MessageType,
    PromptKind,
    Status,
)
from koperta.text import one_line, to_json

Word = TypeVar("Word", bound=str)

ABSENT_IN_0_1 = frozenset({"requires_user_ack"})
ABSENT_IN_0_3 = frozenset({"type", "requires_user_ack", "user_message"})


def _letters(word: str) -> str:
    return re.sub(r"[\s._-]", "", word.lower())


def _camel_case(action: str) -> str:
    first, *rest = action.split(".")
    return first + "".join(part.title() for part in rest)


_ACTIONS: dict[str, Action] = {
    **{action.value: action for action in Action},
    **{_camel_case(action): action for action in Action},
    "testMockEnabled": Action.TEST_MOCK_ENABLE,
    "error": Action.ERROR_CRITICAL,
}
_LOOSE_ACTIONS = {_letters(spelling): action for spelling, action in _ACTIONS.items()}
_LOOSE_TYPES = {_letters(kind): kind for kind in MessageType}
_LOOSE_STATUSES = {
    **{_letters(status): status for status in Status},
    "blocekd": Status.BLOCKED,
    "neeeduser": Status.NEEDS_USER,
}
_LOOSE_FIELDS = {_letters(name): name for name in FIELDS}
_NO_ID = ("", "null")
_NO = ("false", "no", "nie", "0", "null", "none", "")


class Heading(NamedTuple):
    """The fields that say who tells whom what. A run repeats a few of them many times."""

    type: MessageType
    sender: Address
    recipient: Address
    action: str
    status: Status | None
    is_dispatch: bool
    asks: PromptKind | None  # This holds whatever `requires_user_ack` says.
    warnings: tuple[str, ...]


def read_heading(*written: object) -> Heading:
    """Read the values of `type`, `from`, `to`, `action` and `status`."""
    try:
        return _heading(*written)
    except TypeError:  # A list or an object cannot be a cache key.
        return _heading.__wrapped__(*written)


@lru_cache(maxsize=2048, typed=True)
def _heading(kind: object, source: object, target: object, name: object, status: object) -> Heading:
    warnings: list[str] = []
    sender = _address("from", _required("from", source), warnings)
    verb = _required("action", name)
    recipient = _address("to", target, warnings)
    action = read_action(verb)
    if verb not in _ACTIONS and action != verb:
        warnings.append(_taken_for("action", verb, action))
    message_type = _word("type", kind, _LOOSE_TYPES, warnings) or _implied_type(sender, action)
    is_dispatch = message_type is MessageType.DISPATCH or (
        sender.is_orchestrator and action in COMMANDS
    )
    state = _word("status", status, _LOOSE_STATUSES, warnings)
    asks = None
    if state is Status.NEEDS_USER or (action in QUESTIONS and message_type is MessageType.REQUEST):
        asks = PromptKind.APPROVAL if action == Action.USER_APPROVAL else PromptKind.INPUT
    return Heading(message_type, sender, recipient, action, state, is_dispatch, asks, (*warnings,))


def _required(field: str, value: object) -> str:
    if isinstance(value, str) and address(value).name:
        return value
    problem = "is missing" if value is None else "is not a name"
    raise NotAnEnvelope(f'not an envelope: "{field}" {problem}')


def read_action(written: str) -> str:
    return _LOOSE_ACTIONS.get(_letters(written)) or written.strip()


def with_standard_keys(data: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    renamed = dict(data)
    for key in data:
        name = _LOOSE_FIELDS.get(_letters(key))
        if name and name not in renamed:
            renamed[name] = renamed.pop(key)
            warnings.append(_taken_for("the field", key, name))
    return renamed


def read_id(field: str, value: object, warnings: list[str]) -> str | None:
    if value is None or value == "":
        return None
    text = value.strip() if isinstance(value, str) else to_json(value)
    understood = None if text.lower() in _NO_ID else text
    if understood != value:
        warnings.append(_taken_for(field, value, understood))
    return understood


def are_plain_ids(message_id: str, corr_id: str | None) -> bool:
    """Whether `read_id` would leave both as they are."""
    return (
        message_id.strip() == message_id
        and message_id.lower() not in _NO_ID
        and (corr_id is None or (corr_id.strip() == corr_id and corr_id.lower() not in _NO_ID))
    )


def read_flag(field: str, value: object, warnings: list[str]) -> bool:
    """Read a boolean. All but a plain no is a yes, as a needless notice beats a missed one."""
    if value is None or isinstance(value, bool):
        return bool(value)
    understood = bool(value) and str(value).strip().lower() not in _NO
    warnings.append(_taken_for(field, value, understood))
    return understood


def read_text(value: object, warnings: list[str]) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    warnings.append("user_message is not a string, and is shown as JSON")
    return to_json(value)


def _implied_type(sender: Address, action: str) -> MessageType:
    if sender.is_orchestrator:
        return MessageType.DISPATCH
    return MessageType.REQUEST if action.startswith(("user.", "test.")) else MessageType.EVENT


def _address(field: str, value: object, warnings: list[str]) -> Address:
    understood = address(value if isinstance(value, str) else "")
    if value is not None and understood.name != value:
        warnings.append(_taken_for(field, value, understood.name or None))
    return understood


def _word(field: str, value: object, words: Mapping[str, Word], warnings: list[str]) -> Word | None:
    word = words.get(_letters(value)) if isinstance(value, str) else None
    if word is None and value is not None:
        warnings.append(f"{field} {quoted(value)} is not known")
    elif word != value:
        warnings.append(_taken_for(field, value, word))
    return word


def _taken_for(field: str, written: object, understood: object) -> str:
    return f"{field} {quoted(written)} was read as {quoted(understood)}"


def quoted(value: object) -> str:
    return one_line(to_json(value), 60)
