"""An agent's words as rows of rendered Markdown."""

from collections.abc import Iterator

from koperta.inbox.markdown import without_links_and_slants
from koperta.review.pages.lines import PROSE_ROLES
from koperta.review.pages.markdown import message_lines
from koperta.ui.render.document import fits_as_table, styled, table_rows
from koperta.ui.render.rows import Row, prose, row


def markdown_rows(text: str, width: int = 0) -> Iterator[Row]:
    """Given the `width`, it lines up the columns of a table."""
    lines = message_lines(text)
    if not lines:
        yield from prose(text)
    for line in lines:
        if line.row and fits_as_table(line.row, width):
            yield from map(row, table_rows(line.row, bool(line.level), width, lambda _: None))
            continue
        if line.role == "fence" or (line.row and not line.row.cells):
            continue
        if line.role == "rule":
            line = line._replace(text="─" * 12)
        elif line.role in PROSE_ROLES:
            line = line._replace(text=without_links_and_slants(line.text))
        shown, hang = styled(line)
        yield row("  ", shown, hang=hang + 4) if line.role == "code" else row(shown, hang=hang)
