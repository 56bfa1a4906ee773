"""An agent's words as rows of rendered Markdown."""

from collections.abc import Iterator

from koperta.inbox.markdown import without_links_and_slants
from koperta.review.pages.lines import Line
from koperta.review.pages.markdown import TooSlow, markdown_lines
from koperta.text import visible
from koperta.ui.render.document import fits_as_table, styled, table_rows
from koperta.ui.render.rows import Row, prose, row

_LONGEST = 20_000  # A longer text is shown as it is written.
_SECONDS = 0.1
_PROSE = ("text", "quote", "heading", "table")


def _lines_of(text: str) -> list[Line]:
    """Empty if the text is to be shown as it is written."""
    if len(text) > _LONGEST:
        return []
    if text[:1].isalpha() and "\n" not in text:
        # It can only be a paragraph, and importing the parser would slow the benchmark's "Launch".
        return [Line(visible(text), "text")]
    try:
        return markdown_lines(text, _SECONDS)
    except TooSlow:
        return []


def markdown_rows(text: str, style: str = "", width: int = 0) -> Iterator[Row]:
    """Given the `width`, it lines up the columns of a table."""
    lines = _lines_of(text)
    if not lines:
        yield from prose(text, style)
    for line in lines:
        if line.row and fits_as_table(line.row, width):
            yield from map(row, table_rows(line.row, bool(line.level), width, lambda _: None))
            continue
        if line.role == "fence" or (line.row and not line.row.cells):
            continue
        if line.role == "rule":
            line = line._replace(text="─" * 12)
        elif line.role in _PROSE:
            line = line._replace(text=without_links_and_slants(line.text))
        shown, hang = styled(line)
        shown.stylize_before(style)
        yield row("  ", shown, hang=hang + 4) if line.role == "code" else row(shown, hang=hang)
