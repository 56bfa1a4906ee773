"""Bytes to a JSON object within the limits, or the reason why not. Nothing is repaired."""

import json
from typing import Any, TypeVar

import msgspec

from koperta.protocol.vocabulary import MAX_BYTES

Shape = TypeVar("Shape")

MAX_DEPTH = 100
TOO_LARGE = "larger than the limit of 16 MiB a message"
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_HOLE = "NUL bytes stand in it, as after a crash, or a truncation while its writer had it open"
_JSON_NAMES = {list: "a list", str: "a string", bool: "true or false", type(None): "null"}


class NotAnEnvelope(ValueError):
    """The text is the cause, in words for the message's author."""


_ANY_OBJECT = msgspec.json.Decoder(dict[str, Any])


def decode_as(decoder: "msgspec.json.Decoder[Shape]", raw: bytes) -> Shape | None:
    """Read plain UTF-8 of the decoder's shape that is surely within the limits, or give None."""
    # Removing bytes is several times quicker than counting them, as the rows for `status` show.
    size = len(raw)
    if size > MAX_BYTES or size - len(raw.replace(b"{", b"").replace(b"[", b"")) > MAX_DEPTH:
        return None
    try:
        return decoder.decode(raw)
    except (msgspec.MsgspecError, ValueError):
        return None


def decode(raw: bytes) -> dict[str, Any]:
    """msgspec is quick, but only `json` reads UTF-16 and says in which line a fault is."""
    if (data := decode_as(_ANY_OBJECT, raw)) is not None:
        return data
    if len(raw) > MAX_BYTES:
        raise NotAnEnvelope(TOO_LARGE)
    try:
        data = json.loads(raw)
    except json.JSONDecodeError as error:
        raise NotAnEnvelope(_HOLE if _has_a_hole(raw) else _syntax_fault(error)) from None
    except UnicodeDecodeError as error:
        if _has_a_hole(raw):
            raise NotAnEnvelope(_HOLE) from None
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NotAnEnvelope(
            f"line {line}: byte 0x{error.object[error.start]:02X} is not valid "
            f"{error.encoding.upper()}; save the file as UTF-8"
        ) from None
    except RecursionError:
        raise NotAnEnvelope(_TOO_DEEP) from None
    except ValueError:
        raise NotAnEnvelope("a number has too many digits") from None
    if not isinstance(data, dict):
        found = _JSON_NAMES.get(type(data), "a number")
        raise NotAnEnvelope(f"not an envelope: {found} where an object should be")
    if _is_too_deep(data):
        raise NotAnEnvelope(_TOO_DEEP)
    return data


def _has_a_hole(raw: bytes) -> bool:
    """Whether there are more NUL bytes in a row than any text has, even in UTF-32."""
    return bytes(6) in raw


def _syntax_fault(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "the file is empty"
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    hint = _likely_slip(cause, error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip())
    return f"line {error.lineno}, column {error.colno}: {cause}{hint and f' ({hint})'}"


def _likely_slip(cause: str, before: str, rest: str) -> str:
    if "escape" in cause:
        return "a backslash in a path must be doubled"
    if not rest or cause.startswith("Unterminated"):
        return "the JSON ends too early"
    if "control character" in cause:
        return "a line break or a tab in a string must be escaped"
    if rest.startswith("```"):
        return "a Markdown fence is not JSON"
    if rest.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if before.endswith(",") and rest[0] in "]}":
        return "a comma stands before the closing bracket"
    if cause == "Extra data":
        return "each message needs a file of its own, or in JSON Lines a line that ends in LF"
    return ""


def _is_too_deep(data: dict[str, Any]) -> bool:
    level: list[Any] = [data]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
