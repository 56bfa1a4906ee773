"""JSON as an outline. It is read token by token, so a key given twice is shown twice."""

import json
import re
from collections.abc import Iterator

from koperta.review.pages.lines import Line
from koperta.text import visible

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{}]|[^\s,\[\]{}]+')
_EMPTY = re.compile(r"[\[{]\s*[\]}]")
_DEEPEST_INDENT = 20
_WIDEST_INDENT = 60


def is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=len)  # A number of many digits is slow to convert.
    except (ValueError, RecursionError):
        return False
    return True


def data_lines(text: str) -> Iterator[Line]:
    """The text must have passed `is_json`."""
    lists: list[int | None] = []  # Each open list has its last item's number, and an object None.
    key, number, position, block = "", 1, 0, 0
    for token in _TOKEN.finditer(text):
        number += text.count("\n", position, token.start())
        position, word = token.start(), token[0]
        if token[2]:
            key = f"{json.loads(token[1])}:"
            continue
        if word in ("]", "}"):
            lists.pop()
            continue
        if lists and (item := lists[-1]) is not None:
            lists[-1] = item + 1
            key = f"{item + 1}."
        label = "  " * min(len(lists) - 1, _DEEPEST_INDENT) + visible(key).replace("\n", "␊")
        block += len(lists) <= 1
        if word in ("[", "{"):
            lists.append(0 if word == "[" else None)
            value = "(empty)" if _EMPTY.match(text, position) else ""
        else:
            value = (json.loads(word) or '""') if token[1] else word
        indent = " " * min(len(label), _WIDEST_INDENT)
        parts = value.replace("\r\n", "\n").split("\n") if label or value else []
        for row, part in enumerate(parts):
            lead = indent if row else label
            shown = f"{lead} {visible(part)}".rstrip()
            yield Line(shown, "data", number, shown.strip(), block, len(lead))
