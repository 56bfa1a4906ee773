"""A prompt's gist, laid out so that the command or question itself can be read."""

from rich.text import Text

from koperta.ui.gists import Gist
from koperta.ui.render.rows import wrapped


def gist_lines(gist: Gist, width: int, most: int) -> list[Text]:
    """At most `most` lines of it, then its marks. If any is left out, it says so."""
    verb = f"{gist.verb:<4} "
    lines: list[Text] = []
    for index, line in enumerate(gist.lines):
        start = (verb, "warn") if index == 0 else ("↵ ".rjust(len(verb)), "muted")
        shown = Text.assemble(start, (line[: width * (most + 1)], "bold"))
        lines += wrapped(shown, width, len(verb))
        if len(lines) > most:
            break
    for shown in lines:
        shown.rstrip()  # the space at which a line was broken may lie past the edge
    if gist.is_cut or len(lines) > most:
        lines = [*lines[:most], Text.assemble(" " * len(verb), ("… and more", "warn"))]
    if gist.marks:
        marks = Text("  ".join(f"! {mark}" for mark in gist.marks), "bad.strong")
        gap = width - lines[-1].cell_len - marks.cell_len
        if gap >= 2:
            lines[-1] = Text.assemble(lines[-1], " " * gap, marks)
        else:
            lines += wrapped(Text.assemble(" " * len(verb), marks), width, len(verb))
    return lines
