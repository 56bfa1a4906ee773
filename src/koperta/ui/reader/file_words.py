"""How a file is named and marked, wherever a reader lists it."""

from rich.text import Text

from koperta.review.model import MISSING, Change
from koperta.review.pages.page import Page
from koperta.text import visible
from koperta.ui.reader.contents import Contents
from koperta.ui.render.words import counts_text

_NAMED_STATUSES = ("new", "deleted", "renamed", "unchanged")
_AUTHORS = {"mixed": "mixed", "unknown": "whose?"}


def path_text(name: str, width: int) -> str:
    """Make a path safe to show. It is cut at the front, since a path's end tells most."""
    shown = visible(name).replace("\n", "␊")
    text = Text(shown[-width:])
    while text.cell_len > width:
        text = text[1:]
    return shown if len(text) == len(shown) else f"…{text.plain[1:]}"


def is_missing(change: Change) -> bool:
    """Whether the agent has declared a file that is not there, and never was."""
    return change.status == "unknown" and change.remarks == (f"{change.name} {MISSING}",)


def file_facts(page: Page) -> Text:
    """What happened to a changed file, in a word and two numbers."""
    if page.change is None:
        return Text()
    if is_missing(page.change):
        return Text.assemble(("missing", "bad"))
    counts = counts_text(*page.counts)
    word: str = page.change.status
    if word not in _NAMED_STATUSES:
        word = "" if counts or word == "unknown" else "changed"
    author = Text.assemble((_AUTHORS.get(page.change.author, ""), "warn"))
    return Text(" ").join(part for part in (author, Text.assemble((word, "muted")), counts) if part)


def end_of_file(contents: Contents) -> Text:
    """What to say under a changed file, if others are listed with it."""
    if following := contents.file_beside(1):
        name = path_text(following.name, 50)
        return Text.assemble(("  PgDn ", "info.strong"), (f"Next file: {name}", "muted"))
    return Text.assemble(("  That was the last file." if contents.file_beside(-1) else "", "muted"))


def mark_of(contents: Contents, page: Page) -> Text:
    if contents.is_viewed(page):
        return Text.assemble(("✔", "ok.strong"))
    if page.change and "settings" in page.change.warning:
        return Text.assemble(("▲", "bad.strong"))
    if contents.is_undeclared(page):
        return Text.assemble(("!", "warn.strong"))
    return Text.assemble(("•", "info") if contents.is_unopened(page) else "")
