"""A document as lines to show. Each knows its source line, so that a comment can name it."""

import json
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from koperta.text import visible

Role = Literal[
    "text", "heading", "code", "fence", "quote", "html", "table", "rule", "data",
    "added", "removed", "context", "gap", "remark", "said",
]  # fmt: skip

_LONGEST = 2000  # characters; wrapping a longer line at once would stall the screen
_CONTEXT = 3
_MOST_COMPARED = 10_000  # lines; past this difflib may take minutes
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{}]|[^\s,\[\]{}]+')


class Line(NamedTuple):
    text: str  # safe to show
    role: Role = "text"
    number: int = 0  # in the file; 0 for koperta's own lines
    source: str = ""  # what a comment quotes
    block: int = 0  # shared by the lines of one paragraph, list item, table or hunk
    level: int = 0  # of a heading; for data, the length of its key
    language: str = ""


def split_lines(text: str) -> list[str]:
    """As editors and git count them: a form feed or a lone CR is no line end."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def pieces(text: str) -> list[str]:
    return [text[start : start + _LONGEST] for start in range(0, len(text) or 1, _LONGEST)]


def in_pieces(lines: Iterable[Line]) -> list[Line]:
    return [
        piece
        for line in lines
        for piece in (
            [line]
            if len(line.text) <= _LONGEST
            else [line._replace(text=text, source=text) for text in pieces(line.text)]
        )
    ]


def source_lines(text: str, language: str = "") -> Iterator[Line]:
    block = 1
    for number, line in enumerate(split_lines(text), 1):
        if not line.strip():
            block = number + 1
        yield Line(visible(line), "code", number, line, block, 0, language)


def data_lines(text: str) -> Iterator[Line]:
    """JSON as an outline. It is read token by token, so a key given twice is shown twice."""
    lists: list[int | None] = []  # for each open container: the last item's number, in a list
    key, number, position, block = "", 1, 0, 0
    tokens = list(_JSON_TOKEN.finditer(text))
    for index, token in enumerate(tokens):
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
        label = "  " * max(0, len(lists) - 1) + visible(key).replace("\n", "␊")
        block += len(lists) <= 1
        if word in ("[", "{"):
            lists.append(0 if word == "[" else None)
            value = "(empty)" if tokens[index + 1][0] in ("]", "}") else ""
        else:
            value = (json.loads(word) or '""') if token[1] else word
        for row, part in enumerate(visible(value).split("\n") if label or value else ()):
            shown = f"{' ' * len(label) if row else label} {part}".rstrip()
            yield Line(shown, "data", number, shown.strip(), block, len(label))


def difference(old: str, new: str, language: str = "") -> list[Line]:
    """A unified diff. A removed line has the number of the line that now stands in its place."""
    before, after = split_lines(old), split_lines(new)
    lines: list[Line] = []

    def add(role: Role, sign: str, text: str, number: int, hunk: int) -> None:
        place = max(1, min(number, len(after)))
        lines.append(Line(visible(text), role, place, sign + text, hunk, 0, language))

    shown_to, hunk = 0, 0
    changes = _changes(before, after)
    for index, (old_start, old_end, start, end) in enumerate(changes):
        lead = max(shown_to, start - _CONTEXT)
        if lead > shown_to or not lines:
            hunk += 1
            lines.append(Line(f"line {lead + 1}", "gap", level=1))
        for number in range(lead, start):
            add("context", " ", after[number], number + 1, hunk)
        for text in before[old_start:old_end]:
            add("removed", "-", text, start + 1, hunk)
        for number in range(start, end):
            add("added", "+", after[number], number + 1, hunk)
        following = changes[index + 1][2] if index + 1 < len(changes) else len(after)
        shown_to = min(end + _CONTEXT, following)
        for number in range(end, shown_to):
            add("context", " ", after[number], number + 1, hunk)
    return lines


def _changes(before: list[str], after: list[str]) -> list[tuple[int, int, int, int]]:
    shorter = min(len(before), len(after))
    head = next((i for i in range(shorter) if before[i] != after[i]), shorter)
    tail = next((i for i in range(shorter - head) if before[~i] != after[~i]), shorter - head)
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    if min(len(old), len(new)) > _MOST_COMPARED:
        return [(head, head + len(old), head, head + len(new))]
    return [
        (head + a, head + b, head + c, head + d)
        for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]
