"""Markdown, rendered line for line.

Only the block structure is parsed. Every source line stays on screen, so HTML comments, link
targets, reference definitions and entities are there for the reviewer to read.
"""

import gc
import re
import time
from functools import cache
from typing import TYPE_CHECKING

from koperta.review.file_text import split_lines
from koperta.review.pages.emphasis import EMPHASIS
from koperta.review.pages.lines import Line, Role, TableRow
from koperta.text import visible

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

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
_QUOTE_MARKS = re.compile(r"^(?:\s*+>)++")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_FRONT_MATTER = {"---": ("yaml", ("---", "...")), "+++": ("toml", ("+++",))}
_MOST_COLUMNS = 100  # A wider table is shown as it is written.
_MOST_TOKENS = 50_000  # With more, freeing them would stall the screen.
_PARSED_LENGTH = 2000  # The start of a line is enough to say what kind of block it is.
_LONGEST_MESSAGE = 20_000  # characters
_MESSAGE_S = 0.1


class TooSlow(Exception):
    """Rendering has used up its time."""


class _Deadline:
    """It counts this thread's own time, so that a busy machine renders the same as an idle one."""

    def __init__(self, seconds: float) -> None:
        self._earliest, self._due = time.monotonic() + seconds, time.thread_time() + seconds

    def check(self) -> None:
        # A thread's time takes a system call, which the benchmark's 2,000-line plan would feel.
        if time.monotonic() > self._earliest and time.thread_time() > self._due:
            raise TooSlow


def markdown_lines(text: str, seconds: float = 1.0) -> list[Line]:
    """Render each line of the text. Raises TooSlow after that much of this thread's time."""
    parser = _parser()  # Its import must not use up the time.
    deadline = _Deadline(seconds)
    source = split_lines(text)
    lines = _front_matter(source)
    skipped = len(lines)
    safe = [""] * skipped
    for index in range(skipped, len(source)):
        deadline.check()
        safe.append(visible(source[index]))
        shown = _BULLET.sub(r"\1• ", safe[index])
        lines.append(Line(shown, "text", index + 1, source[index], -index - 1))
    parsed = "".join(f"{line[:_PARSED_LENGTH]}\n" for line in safe)
    # The many tokens free themselves. Searching them for garbage would slow the benchmark's plan.
    gc.disable()
    try:
        for block, token in enumerate(parser.parse(parsed, {"deadline": deadline}), 1):
            # A paragraph stays one block with the list item or the quote around it.
            if token.type in _BLOCKS and not (token.type == "paragraph_open" and token.level):
                deadline.check()
                _render_block(token, block, safe, lines)
    finally:
        gc.enable()
    return lines


def message_lines(text: str) -> list[Line]:
    """Render an agent's words. Empty if that would take long, and they are shown as written."""
    if len(text) > _LONGEST_MESSAGE:
        return []
    if text[:1].isalpha() and "\n" not in text:
        # It can only be a paragraph, and importing the parser would slow the benchmark's "Launch".
        return [Line(visible(text))]
    try:
        return markdown_lines(text, _MESSAGE_S)
    except TooSlow:
        return []


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # It is slow to import, and many prompts have no Markdown.

    def watch_the_time(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
        state.env["deadline"].check()
        if len(state.tokens) > _MOST_TOKENS:
            raise TooSlow
        return False

    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"])
    # This rule comes first, and is also tried for each line that might end one of these blocks.
    within = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("table", "time", watch_the_time, {"alt": within})
    return parser


def _front_matter(source: list[str]) -> list[Line]:
    """Settings at the top of a file are YAML or TOML, which Markdown would misread."""
    language, endings = _FRONT_MATTER.get(source[0].rstrip() if source else "", ("", ()))
    end = next((i for i in range(1, len(source)) if source[i].rstrip() in endings), -1)
    return [
        Line(visible(line), "fence", index + 1, line)
        if index in (0, end)
        else Line(visible(line), "code", index + 1, line, language=language)
        for index, line in enumerate(source[: end + 1])
    ]


def _render_block(token: "Token", block: int, safe: list[str], lines: list[Line]) -> None:
    role, span = _ROLES.get(token.type), range(*token.map or (0, 0))
    if role == "table" and any(safe[index].count("|") > _MOST_COLUMNS for index in span):
        role = "code"
    rows = _table_rows(safe[span.start : span.stop]) if role == "table" else []
    for index in span:
        line, text = lines[index]._replace(block=block, role=role or lines[index].role), safe[index]
        if role == "heading" and index == span.start:
            line = line._replace(text=_HASHES.sub("", text), level=int(token.tag[1]))
        elif role == "quote":
            line = line._replace(
                text=_QUOTE_MARKS.sub(lambda marks: marks[0].replace(">", "▎"), text)
            )
        elif role == "table":
            row = rows[index - span.start]
            line = line._replace(text=" │ ".join(row.cells), row=row, level=index == span.start)
        elif token.type == "fence" and text.lstrip().startswith(token.markup):
            line = line._replace(text=text, role="fence")
        elif role in ("code", "html", "rule"):
            line = line._replace(text=text, language=token.info.strip().partition(" ")[0].lower())
        lines[index] = line


def _table_rows(lines: list[str]) -> list[TableRow]:
    """Cells past the header's count are kept, although Markdown would drop them."""
    from rich.cells import cell_len  # Commands load this module too, and need nothing of Rich.

    unquoted = (_QUOTE_MARKS.sub("", line) for line in lines)
    inner = (line.strip().removeprefix("|").removesuffix("|") for line in unquoted)
    table = [tuple(cell.strip() for cell in _CELL_EDGE.split(line)) for line in inner]
    table[1] = ()
    widest: dict[int, int] = {}
    for cells in table:
        for column, cell in enumerate(cells):
            shown = EMPHASIS.sub(r"\1\2", cell[:_PARSED_LENGTH])
            widest[column] = max(widest.get(column, 1), cell_len(shown))
    widths = tuple(widest.values())
    return [TableRow(cells, widths) for cells in table]
