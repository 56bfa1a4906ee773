"""Undo in the real clients."""

from clients.turns import bash, edit, patch, read, sandboxed


def undoes_and_redoes(desk):
    vat = desk.project / "src" / "vat.py"
    desk.until(lambda: desk.has("made"))
    desk.run(state="done")
    desk.koperta("undo", ".", "--yes")
    assert (vat.read_text(), desk.has("made"), desk.has("mine")) == ("RATE = 22\n", False, True)
    desk.koperta("undo", ".", "--redo", "--yes")
    assert (vat.read_text(), desk.has("made")) == ("RATE = 23\n", True)


def test_a_turn_of_claude_codes_is_undone_and_it_is_not_woken(desk):
    vat = desk.project / "src" / "vat.py"
    (desk.project / "mine").touch()
    desk.start_claude(read(vat), edit(vat, "22", "23"), bash("touch made"), mode="acceptEdits")
    undoes_and_redoes(desk)
    desk.pause(2)
    assert not desk.claude.has_heard("I undid")


def test_a_turn_of_codexs_is_undone(desk):
    (desk.project / "mine").touch()
    change = patch("*** Update File: src/vat.py", "@@", "-RATE = 22", "+RATE = 23")
    desk.start_codex(
        change, sandboxed("touch made"), flags=["exec", "--sandbox", "workspace-write"]
    )
    undoes_and_redoes(desk)
