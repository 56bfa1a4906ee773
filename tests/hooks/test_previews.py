"""A preview is what the client then writes, or says that it cannot tell."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import eventually
from support.conversations import RECORDED
from support.previews import call_of, edit_is_foreseen, patch_is_foreseen

from koperta.marks import marks_of
from koperta.review.collect.proposed import proposed_files
from koperta.review.model import BUDGET

PATCH = "*** Begin Patch\n*** Update File: a.txt\n@@\n-one\n+two\n*** End Patch"
AS_PATCH = {"tool_name": "apply_patch", "tool_input": {"command": PATCH}}


def recorded(name):
    return list(map(json.loads, (RECORDED / f"{name}.jsonl").read_bytes().splitlines()))


def previewed(call, project):
    (file,) = proposed_files(call, project, BUDGET)
    return file


def test_each_recorded_patch_is_drawn_as_codex_wrote_it(project):
    for case in recorded("codex-patches"):
        assert patch_is_foreseen(project, **case) == (case["after"] is not None), case


def test_each_recorded_edit_is_drawn_as_claude_code_wrote_it(project):
    for case in recorded("claude-code-edits"):
        assert edit_is_foreseen(project, **case), case


def test_a_patch_is_placed_anew_in_a_file_that_has_changed(project):
    (project / "a.txt").write_bytes(b"first\none\n")
    call = call_of("codex", project, "apply_patch", {"command": PATCH})
    (project / "a.txt").write_bytes(b"one\nfirst\none\n")
    assert previewed(call, project).passages[0].after == "two\nfirst\none\n"


def test_a_patch_of_thousands_of_hunks_is_drawn(project):
    numbers = range(0, 60_000, 10)
    (project / "a.txt").write_bytes("".join(f"{n} \n" for n in range(60_000)).encode())
    hunks = "".join(f"@@\n-{n}\n+new\n" for n in numbers)
    patch = PATCH.replace("@@\n-one\n+two\n", hunks)
    call = call_of("codex", project, "apply_patch", {"command": patch})
    assert previewed(call, project).passages[0].after.count("new") == len(numbers)


@pytest.mark.parametrize(
    ("agent", "tool", "tool_input"),
    [
        ("codex", "apply_patch", {"command": PATCH}),
        ("claude-code", "Edit", {"file_path": "a.txt", "old_string": "one", "new_string": "two"}),
    ],
)
def test_nothing_is_foretold_of_a_file_in_a_legacy_encoding(project, agent, tool, tool_input):
    (project / "a.txt").write_bytes("żółć\none\n".encode("cp1250"))
    file = previewed(call_of(agent, project, tool, tool_input), project)
    assert not file.is_whole
    assert "not UTF-8" in file.remarks[0]
    assert "two" in file.passages[0].after


@pytest.mark.parametrize(
    ("transcribed", "reason", "is_marked"),
    [
        ({"sandbox_permissions": "require_escalated"}, "", True),
        ({"cmd": "another"}, "", True),
        ({}, "May I retry without the sandbox?", True),
        ({}, "", False),
    ],
)
def test_a_codex_call_that_leaves_its_sandbox_is_marked(project, transcribed, reason, is_marked):
    arguments = json.dumps({"cmd": "make"} | transcribed)
    item = {"type": "function_call", "call_id": "c1", "arguments": arguments}
    transcript = project / "rollout.jsonl"
    transcript.write_text(f"[]\n{json.dumps({'payload': item})}\n{{", "utf-8")
    tool_input = {"command": "make", "description": reason}
    call = call_of("codex", project, "Bash", tool_input, transcript_path=str(transcript))
    assert any("sandbox" in mark.detail for mark in marks_of(call, project)) == is_marked


def asked_after_beginning_in(codex, *folders):
    """Codex names a patch's own folder when the call begins, and the project when it asks."""
    for number, folder in enumerate(folders):
        folder.mkdir(exist_ok=True)
        (folder / "a.txt").write_bytes(f"{folder.name}\none\n".encode())
        codex.fire("PreToolUse", **AS_PATCH, cwd=str(folder), tool_use_id=f"call-{number}")
    with ThreadPoolExecutor() as threads:
        threads.submit(codex.fire, "PermissionRequest", **AS_PATCH)
        eventually(codex.prompts)
        call = codex.prompt()
        codex.reply("rejected")
    return call


def test_a_patch_is_drawn_in_the_folder_where_its_call_began(codex, watched, project):
    codex.request()
    call = asked_after_beginning_in(codex, project / "sub")
    assert previewed(call, project).passages[0].after == "sub\ntwo\n"
    assert "sub/a.txt" in call.text


def test_one_patch_in_two_folders_is_drawn_in_neither(codex, watched, project):
    codex.request()
    file = previewed(asked_after_beginning_in(codex, project, project / "sub"), project)
    assert file.passages[0].before == "one\n"
    assert "cannot tell which folder" in file.remarks[0]
