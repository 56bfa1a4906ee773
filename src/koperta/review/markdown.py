"""Markdown, rendered line for line.

Only the block structure is parsed. Every source line stays on screen, so HTML comments, link
targets, reference definitions and entities are there for the reviewer to read.
"""

import re
from functools import cache

from markdown_it import MarkdownIt
from rich.cells import cell_len

from koperta.review.lines import Line, Role, split_lines
from koperta.text import visible

# Stricter than CommonMark, so that `2*3*4` and `__init__` keep their characters.
EMPHASIS = re.compile(r"`([^`]+)`|(?<![\w*])\*\*(?=\S)([^*]+?)(?<=\S)\*\*(?![\w*])")
_ROLES: dict[str, Role] = {
    "heading_open": "heading",
    "blockquote_open": "quote",
    "code_block": "code",
    "fence": "code",
    "html_block": "html",
    "table_open": "table",
    "hr": "rule",
}
_BLOCKS = {*_ROLES, "list_item_open", "paragraph_open"}
_BULLET = re.compile(r"^(\s*)[-*+] ")
_HASHES = re.compile(r"^ {0,3}#{1,6} +")
_QUOTE_MARKS = re.compile(r"^(\s*>)+")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_WIDEST_PADDING = 36


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])


def markdown_lines(text: str) -> list[Line]:
    source = split_lines(text)
    safe = [visible(line) for line in source]
    lines = [
        Line(_BULLET.sub(r"\1• ", s), "text", n + 1, source[n], -n - 1) for n, s in enumerate(safe)
    ]
    for block, token in enumerate(_parser().parse("\n".join(safe) + "\n"), 1):
        if token.type not in _BLOCKS or token.map is None:
            continue
        role, span = _ROLES.get(token.type), range(*token.map)
        if token.type == "paragraph_open" and token.level:
            continue  # it stays one block with the list item or the quote around it
        shown = _table(safe[span.start : span.stop]) if role == "table" else []
        for n in span:
            line = lines[n]._replace(block=block, role=role or lines[n].role)
            if role == "heading" and n == span.start:
                line = line._replace(text=_HASHES.sub("", safe[n]), level=int(token.tag[1]))
            elif role == "quote":
                line = line._replace(text=_QUOTE_MARKS.sub(_bars, safe[n]))
            elif role == "table":
                line = line._replace(text=shown[n - span.start], level=n == span.start)
            elif token.type == "fence" and safe[n].lstrip().startswith(token.markup):
                line = line._replace(text=safe[n], role="fence")
            elif role in ("code", "html", "rule"):
                line = line._replace(text=safe[n], language=token.info.strip().partition(" ")[0])
            lines[n] = line
    return lines


def _bars(marks: re.Match[str]) -> str:
    return marks[0].replace(">", "▎")


def _table(rows: list[str]) -> list[str]:
    """Cells past the header's count are kept, although Markdown would drop them."""
    table = [
        [cell.strip() for cell in _CELL_EDGE.split(row.strip().removeprefix("|").removesuffix("|"))]
        for row in rows
    ]
    del table[1]
    widths: dict[int, int] = {}
    for cells in table:
        for column, cell in enumerate(cells):
            widths[column] = min(_WIDEST_PADDING, max(widths.get(column, 0), _shown_width(cell)))
    shown = [
        " │ ".join(c + " " * (widths[i] - _shown_width(c)) for i, c in enumerate(cells)).rstrip()
        for cells in table
    ]
    return [shown[0], "─┼─".join("─" * width for width in widths.values()), *shown[1:]]


def _shown_width(cell: str) -> int:
    return cell_len(EMPHASIS.sub(r"\1\2", cell))
