"""Every other spelling of the protocol's words: versions 0.1 and 0.3, and a model's slips.

Each reader adds a sentence to `warnings` when it had to interpret. A version's own spelling
is no fault and adds none.
"""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec

from koperta.protocol.address import Address, address
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.times import read_time
from koperta.protocol.vocabulary import FIELDS, Action, MessageType, Status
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
_FIELD_SET = frozenset(FIELDS)
_NO_ID = ("", "null")
_NO = ("false", "no", "nie", "0", "null", "none", "")


class StandardFields(msgspec.Struct, forbid_unknown_fields=True, gc=False):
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


class Flaws(msgspec.Struct, gc=False):
    """How an envelope differs from the standard."""

    warnings: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    odd_time: str = ""  # A timestamp that cannot be read is kept here as written.
    saved_at: float | None = None  # The time of its file stands in for one that it lacks.


def standardise(
    written: dict[str, Any], fallback_id: str
) -> tuple[StandardFields, float | None, Flaws | None]:
    """Read any envelope's fields and its time. Those of the heading stay as they are written."""
    warnings: list[str] = []
    data: Any = with_standard_keys(written, warnings)
    message_id = _read_id("msg_id", data.get("msg_id"), warnings)
    if message_id is None:
        warnings.append(f"there is no msg_id, so the message goes by {fallback_id}")
    fields = StandardFields(
        msg_id=message_id or fallback_id,
        corr_id=_read_id("corr_id", data.get("corr_id"), warnings),
        type=data.get("type"),
        sender=data.get("from"),
        to=data.get("to"),
        action=data.get("action"),
        status=data.get("status"),
        requires_user_ack=read_flag("requires_user_ack", data.get("requires_user_ack"), warnings),
        payload=_read_payload(data.get("payload"), warnings),
        user_message=_read_text(data.get("user_message"), warnings),
        timestamp=data.get("timestamp"),
    )
    time = read_time(fields.timestamp)
    missing = tuple(name for name in FIELDS if name not in data)
    odd_time = quoted(fields.timestamp) if time is None and "timestamp" in data else ""
    is_flawed = warnings or missing or odd_time
    return fields, time, Flaws(tuple(warnings), missing, odd_time) if is_flawed else None


def required(field: str, value: object) -> str:
    if isinstance(value, str) and address(value).name:
        return value
    problem = "is missing" if value is None else "is not a name"
    raise NotAnEnvelope(f'not an envelope: "{field}" {problem}')


def read_action(written: str, warnings: list[str] | None = None) -> str:
    action = _LOOSE_ACTIONS.get(_letters(written)) or written.strip()
    if warnings is not None and written not in _ACTIONS and action != written:
        warnings.append(_taken_for("action", written, action))
    return action


def read_type(value: object, warnings: list[str]) -> MessageType | None:
    return _word("type", value, _LOOSE_TYPES, warnings)


def read_status(value: object, warnings: list[str]) -> Status | None:
    return _word("status", value, _LOOSE_STATUSES, warnings)


def with_standard_keys(data: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    if data.keys() <= _FIELD_SET:
        return data
    renamed = dict(data)
    for key in data:
        name = _LOOSE_FIELDS.get(_letters(key))
        if name and name not in renamed:
            renamed[name] = renamed.pop(key)
            warnings.append(_taken_for("the field", key, name))
    return renamed


def _read_id(field: str, value: object, warnings: list[str]) -> str | None:
    if value is None or value == "":
        return None
    text = value.strip() if isinstance(value, str) else to_json(value)
    understood = None if text.lower() in _NO_ID else text
    if understood != value:
        warnings.append(_taken_for(field, value, understood))
    return understood


def has_plain_ids(fields: StandardFields) -> bool:
    """Whether `standardise` would leave both ids as they are."""
    message_id, corr_id = fields.msg_id, fields.corr_id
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


def _read_text(value: object, warnings: list[str]) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    warnings.append("user_message is not a string, and is shown as JSON")
    return to_json(value)


def _read_payload(value: object, warnings: list[str]) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        warnings.append("payload is not an object")
    return value if isinstance(value, dict) else {}


def read_address(field: str, value: object, warnings: list[str]) -> Address:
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
