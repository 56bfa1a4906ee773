"""Reviewing a run's changes with no prompt open."""

import pytest
from support.app import opened
from support.git import commit, needs_git
from support.runs import FolderRun, approval, dispatch

from koperta.review.saved.drafts import all_drafts
from koperta.ui.dialogs import changes

pytestmark = needs_git


@pytest.fixture
def working(run):
    run.document("vat.cs", "one\ntwo\n")
    run.add(dispatch("etap2", text="At work", payload={"koperta": {"commit": commit(run.project)}}))
    run.document("vat.cs", "one\nthree\n")
    commit(run.project)
    return run


async def review(app):
    await app.sees("At work")
    await app.press("R")
    await app.sees("1 file +1 −1 since the run began", "three")


async def test_comments_and_a_note_are_sent_as_one_message(working):
    async with opened(working.path) as app:
        await review(app)
        await app.press("j", "c", *"Why?", "ctrl+s", "m", *"Stop here.", "ctrl+s")
        (message,) = await app.until(working.replies)
        await app.sees("Sent your review")
        await app.until(lambda: not all_drafts())
    assert message["action"] == "user.message"
    assert message["payload"]["user_answer"] == "Stop here.\n\nvat.cs, line 2:\n> +three\nWhy?"


async def test_nothing_is_sent_until_something_is_written_and_a_draft_comes_back(working):
    async with opened(working.path) as app:
        await review(app)
        await app.press("ctrl+s")
        await app.sees("Write first")
        await app.press("c", *"Half typed")
    async with opened(working.path) as app:
        await review(app)
        await app.sees("Half typed", "Send 1 comment")
    assert working.replies() == []


async def test_a_further_edit_is_announced_and_shown_on_request(working, monkeypatch):
    monkeypatch.setattr(changes, "_LEAST_BETWEEN_LOOKS_S", 0.05)
    async with opened(working.path) as app:
        await review(app)
        await app.press("c", *"Kept", "escape")
        working.document("vat.cs", "one\nfour\n")
        await app.sees("1 file changed meanwhile", "three")
        await app.press("R")
        await app.sees("four", "Kept")


async def test_a_prompt_opens_over_the_review(working):
    async with opened(working.path) as app:
        await review(app)
        working.add(approval(payload={"plan": "Go on"}))
        await app.sees("May I start?")


async def test_a_read_only_app_shows_the_changes_and_takes_no_comment(working):
    async with opened(working.path, read_only=True) as app:
        await review(app)
        await app.press("c", "m", "ctrl+s")
        await app.sees("nothing can be sent")
        assert "Comment on" not in app.text


async def test_the_board_reviews_the_selected_run(working, tmp_path):
    other = FolderRun(tmp_path / "other")
    other.add(dispatch("etap1", text="Elsewhere"))
    async with opened(working.path, other.path) as app:
        await app.sees("At work", "Elsewhere")
        if app.text.index("Elsewhere") < app.text.index("At work"):
            await app.press("down")
        await review(app)
        await app.press("escape")
        await app.sees("Elsewhere")
