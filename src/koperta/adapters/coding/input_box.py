"""Reads, from a client's screen, what is typed in the box where the person writes.

Neither client documents its screen. So all that is not plainly that box counts as something else,
such as a dialog, and nothing is typed there.
"""

from collections.abc import Callable
from itertools import takewhile

from rich.style import Style
from rich.text import Text

from koperta.system.tmux import Screen


def typed_text(screen: Screen, marker: str, is_border: Callable[[str], bool]) -> str | None:
    """What the box with the cursor holds, or None if the cursor is in no such box.

    The box lies between two borders, and its first line begins with `marker`.
    """
    lines = Text.from_ansi("\n".join(screen.lines)).split("\n", allow_blank=True)
    # tmux leaves out the blanks at the end of a line, and a marker ends in one.
    plain = [line.plain.ljust(len(marker)) for line in lines]
    above_cursor = range(min(screen.cursor_row, len(plain) - 1), 0, -1)
    top = next((row for row in above_cursor if plain[row][: len(marker)].strip()), None)
    if top is None or not plain[top].startswith(marker) or not is_border(plain[top - 1]):
        return None
    below = list(takewhile(lambda line: not is_border(line), plain[screen.cursor_row + 1 :]))
    bottom = screen.cursor_row + len(below) + 1
    if bottom == len(plain) or screen.cursor_column < len(marker):
        return None
    is_at_start = (screen.cursor_row, screen.cursor_column) == (top, len(marker))
    if is_at_start and not below and _is_blank_or_hint(lines[top][len(marker) :]):
        return ""
    # Blanks and empty lines are typed text too, so this is never empty.
    return "\n".join(line[len(marker) :] for line in plain[top:bottom]) or " "


def _is_blank_or_hint(line: Text) -> bool:
    """An empty box may show a hint or a suggestion in faint letters, with the cursor on one."""
    faint = {
        column
        for span in line.spans
        if isinstance(span.style, Style) and span.style.dim
        for column in range(span.start, span.end)
    }
    strong = {column for column, letter in enumerate(line.plain) if letter.strip()} - faint
    return not strong or (strong == {0} and bool(faint))


def is_rule(line: str) -> bool:
    return line.startswith("──")
