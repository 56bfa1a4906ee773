"""Cuts a line into pieces of text, each with the names of its styles. No piece is ever markup."""

from collections.abc import Iterable

from koperta.approval.sheet import StyledText, spans_of
from koperta.inbox.markdown import without_links_and_slants
from koperta.review.pages.emphasis import EMPHASIS
from koperta.review.pages.lines import PROSE_ROLES, Line
from koperta.review.pages.markdown import message_lines
from koperta.review.pages.matching import changed_words
from koperta.text import SPELT_OUT


def of_line(line: Line) -> list[StyledText]:
    if line.role in PROSE_ROLES:
        return of_prose(line.text)
    stretches: list[tuple[int, int, str]] = [*line.colours]
    if line.other_form is not None:
        stretches += [
            (start, end, "word") for start, end in changed_words(line.text, line.other_form)
        ]
    if line.role == "data":
        stretches.append((0, line.level, "name"))
    return _cut(line.text, stretches)


def of_prose(text: str) -> list[StyledText]:
    """Only bold and code are styled. A link or an image stays as it was written."""
    found, position = [], 0
    for match in EMPHASIS.finditer(text):
        found.append((text[position : match.start()], ""))
        found.append((match[1], "code") if match[1] else (match[2], "main"))
        position = match.end()
    return marked([*found, (text[position:], "")])


def markdown(text: str) -> list[Line]:
    """An agent's words as lines. A text that would take long to render stays as it is written."""
    lines = message_lines(text) or map(Line, text.split("\n"))
    return [_without_links(line) for line in lines if line.role != "fence"]


def _without_links(line: Line) -> Line:
    is_prose = line.role in PROSE_ROLES
    return line._replace(text=without_links_and_slants(line.text)) if is_prose else line


def marked(found: Iterable[StyledText]) -> list[StyledText]:
    """Give each spelt-out character a style that cannot be overlooked."""
    return [piece for text, kind in found for piece in _cut(text, [(0, len(text), kind)])]


def _cut(text: str, stretches: list[tuple[int, int, str]]) -> list[StyledText]:
    stretches += [(*match.span(), "spelt") for match in SPELT_OUT.finditer(text)]
    kinds = [""] * len(text)
    for start, end, kind in stretches:
        kinds[start:end] = [f"{known} {kind}".strip() for known in kinds[start:end]]
    return spans_of(text, kinds)
