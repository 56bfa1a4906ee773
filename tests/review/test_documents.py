import hashlib
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.text import Text
from support.commands import posix_only
from support.reviewing import pages_of, review_of, said, shown

from koperta.review.file_text import split_lines
from koperta.review.model import Excerpt
from koperta.review.pages.documents import review_pages
from koperta.review.pages.json_outline import data_lines
from koperta.review.pages.markdown import markdown_lines
from koperta.review.saved.viewed import ViewedMarks
from koperta.ui.render.document import styled
from koperta.ui.render.rows import wrapped


def test_documents_are_found_by_bare_name_backslashes_and_quotes(run):
    for name in ("refactor-result1/plan.md", "src/Billing/Vat.cs", "docs/a.md", "my notes.md"):
        run.document(name, name)
    text = "See plan.md, Vat.cs:3 (not Node.js, https://x.invalid/y.md), `my notes.md` and gone.md."
    review = review_of(run, text, pliki=[{"sciezka": "docs\\a.md"}])
    assert [(d.name, d.problem[:10]) for d in review.material.documents] == [
        ("docs/a.md", ""),
        ("refactor-result1/plan.md", ""),
        ("src/Billing/Vat.cs", ""),
        ("my notes.md", ""),
        ("gone.md", "is missing"),
    ]
    assert review.digests["docs/a.md"] == hashlib.sha256(b"docs/a.md").hexdigest()


def test_a_bare_name_that_fits_two_files_shows_both(run):
    run.document("a/Vat.cs", "one")
    run.document("b/Vat.cs", "two")
    assert list(review_of(run, pliki=["Vat.cs"]).digests) == ["a/Vat.cs", "b/Vat.cs"]


@posix_only
def test_only_regular_files_inside_the_project_are_opened(run, tmp_path):
    secret = tmp_path / "secret.md"
    secret.write_text("secret")
    (run.project / "link.md").symlink_to(secret)
    (run.project / "up").symlink_to(tmp_path)
    (run.project / "loop.md").symlink_to("loop.md")
    os.mkfifo(run.project / "pipe.md")
    outside = [str(secret), "../../secret.md", "link.md", "up/secret.md"]
    review = review_of(run, pliki=[*outside, "pipe.md", "loop.md", "a\0b", "x" * 5000, "."])
    assert ["outside the project" in d.problem for d in review.material.documents[:4]] == [True] * 4
    assert "not a regular file" in review.material.documents[4].problem
    assert all(d.problem and not d.text for d in review.material.documents)


def test_binary_and_huge_files_get_one_line(run):
    run.document("a.png", b"\x89PNG\0\0")
    run.document("b.txt", b"x" * (5 * 2**20 + 1))
    assert [shown(page) for page in pages_of(review_of(run, pliki=["a.png", "b.txt"]))] == [
        [("remark", "a.png is a binary file, so it is not shown.")],
        [("remark", "b.txt is larger than 5 MiB, so it is not shown.")],
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_documents_as_windows_saves_them(run, encoding):
    run.document("plan.md", "# Zażółć\r\n".encode(encoding))
    assert shown(pages_of(review_of(run, "plan.md"))[0]) == [("heading", "Zażółć")]


def test_markdown_hides_nothing():
    source = (
        "<!-- hidden -->\n\n[click](https://x.invalid 'title') &#x202e; 2*3*4 __init__\n\n"
        "[unused]: https://y.invalid\n\n| a |\n|---|\n| b | extra |\n\n```sh secret\nls\n```\n"
    )
    lines = markdown_lines(source)
    text = "\n".join(styled(line)[0].plain for line in lines)
    for part in (
        "<!-- hidden -->",
        "x.invalid 'title'",
        "&#x202e; 2*3*4 __init__",
        "y.invalid",
        "extra",
        "sh secret",
    ):
        assert part in text


PIECES = [
    "# ",
    "> ",
    "- ",
    "1. ",
    "|",
    "|-|",
    "```",
    "**",
    "`",
    "<!--",
    "---",
    "    ",
    "\n",
    "\n",
    "ab",
    "\r",
    "\f",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_markdown_keeps_every_line_and_letter(source):
    lines = markdown_lines(source)
    assert [line.source for line in lines] == split_lines(source)
    text = "".join(styled(line)[0].plain for line in lines)
    assert re.findall("[ab1]", text) == re.findall("[ab1]", source)


@given(st.text("ab 漢", max_size=60), st.integers(2, 20), st.integers(0, 12))
def test_wrapping_drops_nothing_and_fits(text, width, hang):
    rows = [row.plain for row in wrapped(Text(text), width + 2, hang)]
    assert "".join(rows).replace(" ", "") == text.replace(" ", "")
    assert all(Text(row.rstrip()).cell_len <= width + 2 for row in rows)


def test_json_keeps_its_line_numbers_and_a_repeated_key():
    text = '{\n "a": "x\\ny",\n "a": [1, {"b": null}],\n "c": {}\n}'
    assert [(line.number, line.text) for line in data_lines(text)] == [
        (2, "a: x"),
        (2, "   y"),
        (3, "a:"),
        (3, "  1. 1"),
        (3, "  2."),
        (3, "    b: null"),
        (4, "c: (empty)"),
    ]


def test_an_excerpt_marks_the_named_line_or_says_why_not(run):
    run.document("src/a.cs", "1\n2\n3\n4\n")
    places = [{"wartosc": 1, "miejsce": place} for place in ("a.cs:1", "a.cs:9", "b.cs:1")]
    review = review_of(run, literaly=places)
    assert review.excerpt("a.cs:1") == Excerpt("a.cs:1", 1, 1, ("1", "2", "3"), name="src/a.cs")
    assert review.excerpt("a.cs:9").problem == "src/a.cs has no line 9."
    assert "missing" in review.excerpt("b.cs:1").problem


def test_a_legacy_code_page_is_named_and_not_guessed(run):
    run.document("plan.md", "żal".encode("cp1250"))
    (_, remark), line = shown(pages_of(review_of(run, "plan.md"))[0])
    assert ("not UTF-8" in remark, line) == (True, ("text", "\\xbfal"))


def test_a_document_that_is_new_since_a_rejection_is_not_called_unchanged(run):
    run.document("old.md", "Old\n")
    run.document("new.md", "New\n")
    review = review_of(run, "See old.md and new.md")
    first, *_ = review_pages(review, {"old.md": "Old\n"}, "Not yet.", False, ViewedMarks())
    assert said(first) == "Your last review: New since then: new.md"
