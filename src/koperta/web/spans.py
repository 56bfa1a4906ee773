"""Cuts a line into pieces of text, each with the names of its styles. No piece is ever markup."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby

from koperta.approval.sheet import Span
from koperta.inbox.markdown import without_links_and_slants
from koperta.review.pages.emphasis import EMPHASIS
from koperta.review.pages.lines import Line
from koperta.review.pages.markdown import TooSlow, markdown_lines
from koperta.review.pages.matching import changed_words
from koperta.text import SPELT_OUT

_PROSE = ("text", "quote", "table", "heading")
_LONGEST_RENDERED = 20_000
_RENDERING_S = 0.1


def of_line(line: Line) -> list[Span]:
    if line.role in _PROSE:
        return of_prose(line.text)
    stretches: list[tuple[int, int, str]] = [*line.colours]
    if line.other_form is not None:
        stretches += [
            (start, end, "word") for start, end in changed_words(line.text, line.other_form)
        ]
    if line.role == "data":
        stretches.append((0, line.level, "name"))
    return _cut(line.text, stretches)


def of_prose(text: str) -> list[Span]:
    """Only bold and code are styled. A link or an image stays as it was written."""
    found, position = [], 0
    for match in EMPHASIS.finditer(text):
        found.append((text[position : match.start()], ""))
        found.append((match[1], "code") if match[1] else (match[2], "main"))
        position = match.end()
    return marked([*found, (text[position:], "")])


def markdown(text: str) -> list[Line]:
    """An agent's words as lines. A text that would take long to render stays as it is written."""
    lines: list[Line] = []
    if len(text) <= _LONGEST_RENDERED:
        with suppress(TooSlow):
            lines = markdown_lines(text, _RENDERING_S)
    shown = (line for line in lines or map(Line, text.split("\n")) if line.role != "fence")
    return [
        line._replace(text=without_links_and_slants(line.text)) if line.role in _PROSE else line
        for line in shown
    ]


def marked(found: Iterable[Span]) -> list[Span]:
    """Give each spelt-out character a style that cannot be overlooked."""
    return [piece for text, kind in found for piece in _cut(text, [(0, len(text), kind)])]


def _cut(text: str, stretches: list[tuple[int, int, str]]) -> list[Span]:
    stretches += [(*match.span(), "spelt") for match in SPELT_OUT.finditer(text)]
    kinds = [""] * len(text)
    for start, end, kind in stretches:
        kinds[start:end] = [f"{known} {kind}".strip() for known in kinds[start:end]]
    pieces, position = [], 0
    for kind, run in groupby(kinds):
        length = len(list(run))
        pieces.append((text[position : position + length], kind))
        position += length
    return pieces
