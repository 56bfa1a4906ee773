"""Codex's patches as changes to files."""

import pytest

from koperta.adapters.codex.patch import UnclearPatch, file_changes


def patch(body):
    return f"*** Begin Patch\n{body}\n*** End Patch\n"


def test_files_are_added_deleted_and_moved():
    body = "*** Add File: a\n+ż\n+\n*** Delete File: b\n*** Update File: c\n*** Move to: d\n-1\n+2"
    added, deleted, moved = file_changes(patch(body))
    assert added.content == "ż\n\n"
    assert deleted.deleted
    assert moved.moved_to == "d"


@pytest.mark.parametrize(
    "text",
    [
        "*** Add File: a\n+x",
        patch("*** Add File: b\nx"),
        patch("*** Update File: a \n-x"),
        patch("*** Update File: a\n@@"),
        patch("*** Update File: a\n-x\n*** Rename File: b"),
    ],
)
def test_a_patch_that_is_not_fully_understood_is_unclear(text):
    with pytest.raises(UnclearPatch):
        file_changes(text)


@pytest.mark.parametrize(("body", "covered"), [("*** Delete File: a", ("patch",)), ("odd", ())])
def test_a_patch_is_shown_as_written_unless_its_changes_stand_for_it(codex, watched, body, covered):
    codex.ask(tool_name="apply_patch", tool_input={"command": patch(body)})
    assert codex.prompt().arguments == {"patch": patch(body)}
    assert codex.prompt().covered == covered
