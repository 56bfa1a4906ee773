"""The material of a review as JSON, and the bounds on what is made of it."""

import json

import pytest
from support.reviewing import pages_of, review_of, said

from koperta.errors import KopertaError
from koperta.review.model import Change, Comparison, Document, Excerpt, Material, read_material
from koperta.review.pages import page, syntax
from koperta.review.pages.page import PageMaker

MATERIAL = Material(
    documents=(Document("plan.md", "Zażółć \ud800", "ab", language="md"),),
    comparisons=(
        Comparison("start", "since", changes=(Change("a", "new", "", "x", remarks=("r",)),)),
    ),
    covers_changes=True,
    excerpts=(Excerpt("a:1", 1, 1, ("x",)),),
)


def test_material_comes_back_from_json_as_it_was():
    assert read_material(MATERIAL.to_json().encode()) == MATERIAL


@pytest.mark.parametrize(
    "fields",
    [
        {"format": 2},
        {"documents": 5},
        {"documents": [{"name": "a", "text": ["x"]}]},
        {"documents": [{"name": "a"}] * 2000},
        {"documents": [{"name": "a" * 50_000}]},
        {"comparisons": [{"base": "other", "title": ""}]},
    ],
)
def test_material_that_is_wrong_is_refused(fields):
    with pytest.raises(KopertaError):
        read_material(json.dumps({"format": 1} | fields))


@pytest.mark.parametrize("data", [b"", b"[]", b"\xff\xfe\x00", b"[" * 100_000], ids=range(4))
def test_what_is_not_material_is_refused(data):
    with pytest.raises(KopertaError):
        read_material(data)


def test_files_past_the_budget_are_listed_with_the_reason(run):
    for name in ("a.md", "b.md"):
        run.document(name, "x" * 600)
    request = review_of(run, "a.md and b.md").request
    first, second = run.follow().review_material(request, budget=1000).documents
    assert len(first.text) == 600
    assert "this one is full" in second.problem


@pytest.mark.parametrize(
    ("name", "text", "seconds"),
    [
        ("plan.md", "> # a\nb\n" * 100, 0),
        ("plan.md", "x\n" * 40_000, 60),
        ("plan.json", json.dumps([0] * 40_000), 60),
    ],
    ids=["slow", "long", "json"],
)
def test_past_a_bound_a_document_is_plain_text_and_says_so(run, monkeypatch, name, text, seconds):
    monkeypatch.setattr(page, "_SECONDS_FOR_A_DOCUMENT", seconds)
    run.document(name, text)
    (shown,) = pages_of(review_of(run, name))
    assert "plain text" in said(shown)
    assert shown.lines[1].text[:5] == text.split("\n")[0][:5]


def test_a_string_is_coloured_to_its_end_however_long():
    shown = PageMaker().whole("a.py", 'x = """\n' + "if\n" * 200 + '"""\nif x: pass\n', "py")
    assert shown.colour()
    assert shown.lines[150].colours[0].kind == "string"
    assert shown.lines[-1].colours[0].kind == "keyword"


def test_a_text_that_takes_too_long_stays_plain_and_the_next_is_coloured(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(syntax, "_DEADLINE_S", 0.001)
        assert not PageMaker().whole("a.py", "if x: pass\n" * 20_000, "py").colour()
    assert PageMaker().whole("a.py", "if x: pass\n", "py").colour()
