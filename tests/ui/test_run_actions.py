"""Reading, undoing and committing in the review."""

import threading
from pathlib import Path

import pytest
from support.app import opened
from support.changes import STEPS
from support.commands import PATIENCE
from support.git import commit, git, needs_git

import koperta
from koperta.approval.run_actions import RunActions
from koperta.errors import KopertaError
from koperta.ui.terminal import editor

pytestmark = needs_git


@pytest.fixture
def done(run, checkpoints):
    for name in ("cart.cs", "vat.cs", "yarn.lock"):
        run.document(name, STEPS)
    commit(run.project)
    git(run.project, "config", "user.name", "test")
    git(run.project, "config", "user.email", "test@example.invalid")
    with koperta.Run(run.path).stage("etap2") as stage:
        run.document("cart.cs", STEPS.replace("step2", "  step2").replace("step11", "last"))
        run.document("vat.cs", "rewritten\n")
        run.document("yarn.lock", "pinned\n")
        stage.progress("At work")
    return run


async def review(app):
    await app.sees("At work")
    await app.press("R")
    await app.sees("3 files (1 folded)")


async def test_one_file_is_undone_only_on_the_send_key_and_redone(done):
    cart = done.project / "cart.cs"
    async with opened(done.path) as app:
        await review(app)
        await app.press("u")
        await app.sees("Undo cart.cs", "Undo 1 file")
        assert cart.read_text() != STEPS
        await app.press("ctrl+s")
        await app.sees("2 files (1 folded)", "Redo")
        assert cart.read_text() == STEPS
        await app.press("Y")
        await app.sees("Redo 1 file")
        await app.press("ctrl+s")
        await app.sees("3 files (1 folded)")
    assert "last" in cart.read_text()


async def test_a_send_key_that_was_typed_ahead_of_the_preview_undoes_nothing(done):
    async with opened(done.path) as app:
        await review(app)
        await app.press("U", "ctrl+s")
        await app.sees("Undo 3 files", "before you could see this")
    assert (done.project / "vat.cs").read_text() == "rewritten\n"


async def test_a_failure_is_told_to_a_user_who_has_left_the_preview(done, monkeypatch):
    has_left = threading.Event()

    def fail_later(_):
        has_left.wait(PATIENCE)
        raise KopertaError("The disk is full.")

    monkeypatch.setattr(RunActions, "do_undo", fail_later)
    async with opened(done.path) as app:
        await review(app)
        await app.press("U")
        await app.sees("Undo 3 files")
        monkeypatch.setattr("koperta.ui.terminal.keyboard.KEY_WAIT_S", 0.05)
        await app.press("ctrl+s", "escape")
        await app.sees("U Undo")
        has_left.set()
        await app.sees("The disk is full.")


async def test_a_commit_takes_its_message(done):
    async with opened(done.path) as app:
        await review(app)
        await app.press("C")
        await app.sees("Commit message", "Commit 3 files")
        await app.press(*"Round it", "ctrl+s")
        await app.sees("Committed 3 files")
    assert git(done.project, "log", "-1", "--format=%s") == "Round it"


async def test_a_commit_takes_what_an_editor_that_stays_open_saves_later(done, monkeypatch):
    files = []
    monkeypatch.setattr("koperta.ui.widgets.outside_editor.editor_command", lambda: ["code"])
    monkeypatch.setattr(
        "koperta.ui.widgets.outside_editor.run_editor",
        lambda app, command: files.append(Path(command[-1])),
    )
    async with opened(done.path) as app:
        await review(app)
        await app.press("C")
        await app.sees("Commit 3 files")
        await app.press("ctrl+g")
        await app.sees("came back unchanged")
        files[0].write_text("Round it half up", "utf-8")
        await app.sees("Round it half up")


async def test_white_space_folding_and_the_editor(done, monkeypatch):
    commands = []
    monkeypatch.setattr(editor, "editor_command", lambda: ["vi"])
    monkeypatch.setattr(editor, "run_editor", lambda app, command: commands.append(command))
    async with opened(done.path) as app:
        await review(app)
        await app.press("E")
        assert await app.until(lambda: commands) == [["vi", "+3", str(done.project / "cart.cs")]]
        await app.press("w")
        await app.sees("white space are ignored", "last")
        assert "step2" not in app.text
        await app.press("]", "]")
        await app.sees("a lock file")
        assert "pinned" not in app.text
        await app.press("z")
        await app.sees("pinned")
