"""A row of styled text, and how it is fitted to a width."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from rich.cells import cell_len
from rich.text import Text

from koperta.text import pieces, search_form, visible

if TYPE_CHECKING:
    from koperta.inbox.troubles import Broken, RunMessage
    from koperta.review.saved.drafts import Draft
    from koperta.run.units import Unit
    from koperta.supervisor.queue import QueuedPrompt

Subject: TypeAlias = "RunMessage | QueuedPrompt | Broken | Unit | Draft | str | int | None"
"""What choosing or copying a row acts on. A number is a place in the list that made the row."""

MOST_ROWS = 3000  # Making more rows of one text would hold up the screen.
_MOST_CHARACTERS = 300_000

Part = str | tuple[str, str] | Text


class Row(NamedTuple):
    text: Text
    hang: int | None = None  # The row wraps with this indent, and with None is cut at the edge.
    right: Text | None = None
    value: Subject = None


def row(*parts: Part, hang: int | None = None, right: Part = "", value: Subject = None) -> Row:
    return Row(Text.assemble(*parts), hang, Text.assemble(right) or None, value)


BLANK = row("")


def prose(text: str, style: str = "", indent: int = 0, value: Subject = None) -> Iterator[Row]:
    """Lay out untrusted text as written. Of a very long one, say that the rest is left out."""
    lines = visible(text[:_MOST_CHARACTERS]).split("\n", MOST_ROWS)
    for line in lines[:MOST_ROWS]:
        for piece in pieces(line):
            yield row(" " * indent, (piece, style), hang=indent, value=value)
    if len(lines) > MOST_ROWS or len(text) > _MOST_CHARACTERS:
        yield row(" " * indent, ("… and more, too long to show here.", "warn"), value=value)


def fitted(item: Row, width: int) -> list[Text]:
    if item.hang is not None:
        return wrapped(item.text, width, item.hang)
    text, right = item.text.copy(), item.right
    room = width - (right.cell_len + 1 if right else 0)
    text.truncate(max(1, room), overflow="ellipsis", pad=True)
    return [Text.assemble(text, " ", right) if right else text]


def wrapped(text: Text, width: int, hang: int = 0) -> list[Text]:
    """Break at spaces where possible. Nothing is dropped."""
    plain, width = text.plain, max(1, width)
    if cell_len(plain) <= width:
        return [text]
    hang = min(hang, width // 2)
    breaks: list[int] = []
    start, room = 0, width
    while cell_len(plain[start : start + room + 1]) > room:
        end = min(len(plain), start + room)
        while end > start + 1 and cell_len(plain[start:end]) > room:
            end -= 1
        space = plain.rfind(" ", start + (0 if breaks else hang) + 1, end + 1)
        start, room = space + 1 if space > 0 else end, max(1, width - hang)
        if start >= len(plain):
            break
        breaks.append(start)
    first, *rest = text.divide(breaks)
    return [first, *(Text.assemble(" " * hang, piece) for piece in rest)]


def side_by_side(cells: Sequence[Text], widths: Sequence[int], edge: Text) -> list[Text]:
    """Lay out one row of a table, with each cell wrapped within its column."""
    rows = []
    for parts in zip_longest(*map(wrapped, cells, widths), fillvalue=Text()):
        copies = [part.copy() for part in parts]
        for text, width in zip(copies, widths, strict=False):
            text.truncate(width, pad=True)  # Only a space that it was broken at can stick out.
        rows.append(edge.join(copies))
    return rows


def trimmed(lines: list[Text]) -> list[Text]:
    """Take off the space at which each line was broken, as that may lie past the edge."""
    for line in lines:
        line.rstrip()
    return lines


def mark_found(text: Text, sought: Sequence[str]) -> None:
    """Highlight what a search has found. `sought` are its words, in their search form."""
    if words := "|".join(re.escape(word) for word in sought if word):
        # Each character is converted by itself, so that the places stay the same.
        plain = "".join(search_form(character)[:1] or character for character in text.plain)
        for found in re.finditer(words, plain):
            text.stylize("warn.filled", *found.span())


def padded(text: Part, width: int) -> Text:
    cell = Text.assemble(text)
    cell.truncate(width, overflow="ellipsis", pad=True)
    return cell
