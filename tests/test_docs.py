"""The manual's links, its generated pages and its length. Its examples run beside what they use."""

import re
import runpy
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt
from support.commands import ROOT

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def links_in(page):
    """Return the file and the anchor of each link or picture that stays inside the project."""
    inline = (child for token in tokens_of(page) for child in token.children or [])
    urls = (urlsplit(url) for t in inline if (url := t.attrGet("href") or t.attrGet("src")))
    return [
        ((page.parent / url.path).resolve() if url.path else page, url.fragment)
        for url in urls
        if not url.scheme
    ]


def anchors_in(page):
    """Return the anchors that GitHub gives to a page's headings."""
    tokens = tokens_of(page)
    headings = (tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_and_anchor_resolves(page):
    broken = [
        (file, anchor)
        for file, anchor in links_in(page)
        if not file.exists() or (anchor and anchor not in anchors_in(file))
    ]
    assert broken == []


def test_every_page_is_in_a_table_of_contents():
    listed = {
        file for index in (README, DOCS / "reference/README.md") for file, _ in links_in(index)
    }
    assert set(PAGES) - listed == set()


def test_the_generated_pages_are_up_to_date():
    for page, text in runpy.run_path(str(DOCS / "make_reference.py"))["pages"]().items():
        assert page.read_text("utf-8") == text, "Run docs/make_reference.py."


def test_the_pages_for_users_stay_short():
    pages = {README, *DOCS.glob("*.md")} - {DOCS / "architecture.md", DOCS / "changelog.md"}
    assert sum(len(page.read_text("utf-8").split()) for page in pages) <= 7000
