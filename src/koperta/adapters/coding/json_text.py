"""Changes a JSON text so that whatever is not changed stays exactly as it was written.

Settings are the user's own, and often in git. Dumping them again would redo their layout,
escapes and numbers.
"""

import json
import re
from typing import Any, NamedTuple

from koperta.text import to_json

_SPACE = re.compile(r"[ \t\r\n]*")
_FIRST_INDENT = re.compile(r"\n([ \t]+)\S")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """A member of an object or an item of a list, in the pieces of its text."""

    space_before: str
    key: str | None
    key_text: str  # It includes the colon, and is empty in a list.
    value_text: str
    value: Any


def rewrite(text: str, wanted: Any) -> str:
    """`text`, which must be valid JSON, changed as little as it takes to hold `wanted`."""
    indent = _FIRST_INDENT.search(text)
    layout = _Layout(indent[1] if indent else "  ", "\r\n" if "\r\n" in text else "\n")
    body = text.strip()
    return text.replace(body, layout.changed(body, json.loads(body), wanted, depth=0), 1)


class _Layout(NamedTuple):
    """How the file is written, which new values follow."""

    indent: str
    line_end: str

    def changed(self, text: str, value: Any, wanted: Any, depth: int) -> str:
        if value == wanted:
            return text
        is_same_container = type(value) is type(wanted) and isinstance(value, dict | list)
        if not (is_same_container and value and wanted):
            return self._written(wanted, depth)
        members, ending = _members(text)
        if isinstance(wanted, dict):
            parts = self._object_parts(members, wanted, depth + 1)
        else:
            parts = self._list_parts(members, wanted, depth + 1)
        return text[0] + ",".join(parts) + ending

    def _object_parts(
        self, members: list[_Member], wanted: dict[str, Any], depth: int
    ) -> list[str]:
        by_key = {member.key: member for member in members}
        parts = []
        for key, value in wanted.items():
            if member := by_key.get(key):
                text = self.changed(member.value_text, member.value, value, depth)
                parts.append(member.space_before + member.key_text + text)
            else:
                parts.append(
                    f"{self._new_line(depth)}{to_json(key)}: {self._written(value, depth)}"
                )
        return parts

    def _list_parts(self, members: list[_Member], wanted: list[Any], depth: int) -> list[str]:
        unused = list(members)
        parts = []
        for value in wanted:
            if member := next((member for member in unused if member.value == value), None):
                unused.remove(member)
                parts.append(member.space_before + member.value_text)
            elif member := next((m for m in unused if _is_thinned(m.value, value)), None):
                unused.remove(member)
                text = self.changed(member.value_text, member.value, value, depth)
                parts.append(member.space_before + text)
            else:
                parts.append(self._new_line(depth) + self._written(value, depth))
        return parts

    def _new_line(self, depth: int) -> str:
        return self.line_end + self.indent * depth

    def _written(self, value: Any, depth: int) -> str:
        lines = json.dumps(value, indent=self.indent, ensure_ascii=False).split("\n")
        return self._new_line(depth).join(lines)


def _is_thinned(value: Any, wanted: Any) -> bool:
    """Whether `wanted` is `value` with only some items taken out of its lists."""
    if isinstance(value, dict) and isinstance(wanted, dict):
        return value.keys() == wanted.keys() and all(
            _is_thinned(value[k], wanted[k]) for k in value
        )
    if isinstance(value, list) and isinstance(wanted, list):
        return all(item in value for item in wanted)
    return bool(value == wanted)


def _members(text: str) -> tuple[list[_Member], str]:
    """The members of an object or list that has some, and the text after the last."""
    members = []
    position = 1
    while True:
        start = value_start = _past_space(text, position)
        key = None
        if text[0] == "{":
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = _past_space(text, _past_space(text, key_end) + 1)
        value, end = _DECODER.raw_decode(text, value_start)
        pieces = text[start:value_start], text[value_start:end]
        members.append(_Member(text[position:start], key, *pieces, value))
        position = _past_space(text, end) + 1
        if text[position - 1] != ",":
            return members, text[end:]


def _past_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
