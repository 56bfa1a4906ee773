"""What is news, and what is remembered from one visit to the next."""

import shutil

import pytest
from support.commands import ROOT
from support.inbox import open_inbox, refreshed
from support.runs import approval, dispatch, report, user_reply

from koperta.inbox.news import catch_up
from koperta.inbox.visit import Bookmark, Visit


def test_a_first_visit_has_no_news(run):
    run.add(dispatch("etap1"), report("etap1", "stage.done", "done"))
    inbox = open_inbox(run.project)
    assert inbox.news.finished.stages == []
    assert inbox.unseen.first(inbox.current[0]) is None


def test_what_arrives_is_news_until_it_is_dismissed(run):
    run.add(dispatch("etap1"))
    inbox = open_inbox(run.project)
    inbox.user.has_focus = False
    run.add(
        report("etap1", "stage.done", "done", text="Tests are in place."),
        approval("q1"),
        user_reply("q1", "approved", by="rule:plans"),
        report("etap3", "error.critical", "failed", text="No compiler."),
        approval("q2"),
    )
    told = catch_up(refreshed(inbox).news_by_run(), inbox.queue)
    assert [[item.message.id for item in items] for items in told] == [
        ["q2"],
        ["etap3-error.critical"],
        [],
        ["etap1-stage.done"],
        ["usr-q1"],
    ]
    assert inbox.news == ((0, ["etap1"]), (0, ["etap3"]), 1)
    inbox.dismiss_news()
    assert inbox.news == ((0, []), (0, []), 0)


def test_two_apps_keep_each_others_bookmarks():
    one, two = Visit(["shop"]), Visit(["docs"])
    now = one.dormant_before
    one.save({"a": Bookmark(1, "m1", now)}, now)
    two.save({"b": Bookmark(2, "m2", now)}, now)
    assert set(Visit([]).bookmarks) == {"a", "b"}


def test_a_stored_visit_opens(home):
    (home / "state").mkdir()
    shutil.copyfile(ROOT / "tests/stored/format-1/state/seen.json", home / "state/seen.json")
    stored = Visit(["/home/user/shop"])
    assert stored.left_at == 1798270836.0
    assert stored.bookmarks == {"/home/user/shop/.koperta/run": Bookmark(3, "q1", 1798270840.0)}


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\xfe", b'{"format": 1, "runs": {"a": 5}}'])
def test_a_damaged_record_only_makes_a_first_visit(home, content):
    (home / "state").mkdir()
    (home / "state/seen.json").write_bytes(content)
    damaged = Visit(["shop"])
    assert (damaged.bookmarks, damaged.left_at) == ({}, None)
