"""A tool call's change is worked out against the file as it is, and never by a guess."""

import pytest
from support.commands import posix_only

from koperta.protocol.file_changes import FileChange, Replacement
from koperta.protocol.prompts import ToolCall
from koperta.review.collect.proposed import proposed_files
from koperta.review.model import BUDGET, Passage


@pytest.fixture
def propose(tmp_path):
    (project := tmp_path / "shop").mkdir()

    def propose(present, *changes, folder=""):
        if present is not None:
            (project / "a.txt").write_bytes(present)
        call = ToolCall(text="?", tool="Edit", file_changes=changes, folder=folder)
        return proposed_files(call, project, BUDGET)[-1]

    return propose


def edit(old, new, path="a.txt", **more):
    return FileChange(path=path, replacements=[Replacement(old=old, new=new, **more)])


@pytest.mark.parametrize(
    ("present", "change", "after"),
    [
        (b"a\nb\n", edit("b", "c"), "a\nc\n"),
        (b"b\nb\n", edit("b", "c", everywhere=True), "c\nc\n"),
        (b"a\r\nb\r\n", edit("a\nb", "a\nx\nb"), "a\r\nx\r\nb\r\n"),
        ("a\nż\n".encode("utf-8-sig"), edit("ż", "c"), "a\nc\n"),
        ("a\nż\n".encode("utf-16"), edit("ż", "c"), "a\nc\n"),
        (None, edit("", "new"), "new"),
        (b"a\n", FileChange(path="a.txt", content="b\n"), "b\n"),
        (b"a\n", FileChange(path="a.txt", deleted=True), ""),
    ],
)
def test_the_file_after_the_change(propose, present, change, after):
    assert propose(present, change).passages[0].after == after


@pytest.mark.parametrize("present", [b"b\nb\n", b"other\n", b"\0b", None])
def test_an_edit_that_fits_no_single_place_is_shown_as_quoted_with_the_reason(propose, present):
    file = propose(present, edit("b", "c"))
    assert file.passages == (Passage("b", "c"),)
    assert file.remarks


def test_a_later_change_sees_what_an_earlier_one_made(propose):
    assert propose(b"a\n", edit("a", "b"), edit("b", "c")).passages == (Passage("b\n", "c\n"),)


def test_a_path_starts_from_the_calls_folder(propose):
    assert propose(b"a\n", edit("a", "b", "../a.txt"), folder="src").name == "a.txt"


@pytest.mark.parametrize(
    ("content", "words"),
    [("a\r\n", "Line ends change"), ("a", "loses its final"), ("a\n", "stays as it is")],
)
def test_what_the_lines_cannot_show_is_said(propose, content, words):
    assert words in propose(b"a\n", FileChange(path="a.txt", content=content)).remarks[0]


def test_a_move_says_that_it_replaces_a_file(propose):
    made, moved = FileChange(path="b.txt", content=""), FileChange(path="a.txt", moved_to="b.txt")
    assert propose(b"a\n", made, moved).remarks == ("Moves it to b.txt, over the file there.",)


def test_a_file_outside_the_project_is_not_read(propose, tmp_path):
    (tmp_path / "secret").write_bytes(b"key")
    file = propose(None, FileChange(path="../secret", content="x"))
    assert file.passages == (Passage("", "x"),)
    assert "outside the project" in file.remarks[0]


@posix_only
def test_a_link_that_leads_outside_is_not_followed(propose, tmp_path):
    (tmp_path / "secret").write_bytes(b"key")
    (tmp_path / "shop/link").symlink_to(tmp_path / "secret")
    assert propose(None, FileChange(path="link", content="x")).passages == (Passage("", "x"),)


def test_a_patch_that_moves_a_file_onto_itself_deletes_it(propose):
    file = propose(b"a\n", FileChange(path="a.txt", hunks="-a\n+b\n", moved_to="./a.txt"))
    assert file.passages == (Passage("a\n", ""),)
    assert file.remarks[0] == "Deletes the file."


@posix_only
@pytest.mark.parametrize("removal", [{"deleted": True}, {"moved_to": "b.txt"}])
def test_removing_a_link_leaves_its_file(propose, tmp_path, removal):
    (tmp_path / "shop/link").symlink_to("a.txt")
    change = FileChange(path="link", **removal)
    assert "only the link" in propose(b"a\n", change).remarks[0]
    assert propose(None, change, edit("a", "b")).passages == (Passage("a\n", "b\n"),)
