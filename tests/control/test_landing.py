"""Merging and discarding an agent's work, from a shell and from the review."""

from pathlib import Path

import pytest
from support.app import opened
from support.checkpoints import put
from support.commands import eventually
from support.git import commit, git
from support.terminal import Terminal

from koperta.cli.control import confirm
from koperta.control import proposals, worktrees
from koperta.errors import Changed, KopertaError
from koperta.supervisor.places import read_path


@pytest.fixture
def work(agents):
    agents.start()
    (agents.worktree() / "vat.py").write_bytes(b"RATE = 23\n")
    return agents.worktree()


def rate_in(folder):
    return (folder / "vat.py").read_text().strip()


def test_a_merge_asks_again_if_the_work_has_changed(agents, work):
    assert "add --yes" in agents.koperta("merge", "fix-the-vat", code=2)
    with Terminal("merge", "fix-the-vat", cwd=agents.project, size=(80, 50)) as terminal:
        terminal.sees("+RATE = 23", "Merge fix-the-vat into main? [y/N]")
        (work / "vat.py").write_bytes(b"RATE = 24\n")
        terminal.send("y\r")
        terminal.until(lambda: terminal.text.count("[y/N]") == 2)
        assert "+RATE = 24" in terminal.text and rate_in(agents.project) == "RATE = 22"
        terminal.send("y\r")
        assert terminal.exit_code() == 0
    assert rate_in(agents.project) == "RATE = 24"


def test_with_yes_it_merges_nothing_but_what_it_has_listed(agents, work, capsys):
    made = commit(work)
    run = read_path(work).runs[0]

    def propose_and_go_on():
        proposal = proposals.propose_merge(run)
        (work / "later.py").write_bytes(b"1\n")
        return proposal

    with pytest.raises(Changed):
        confirm(propose_and_go_on, has_yes=True)
    assert f"vat.py  +1 −1\nIt brings 1 commit:\n  {made[:7]} work" in capsys.readouterr().out
    assert rate_in(agents.project) == "RATE = 22"


def test_no_merge_is_made_while_the_agent_works(agents, work):
    agents.koperta("tell", work, "Sleep long")
    assert "still at work" in agents.koperta("merge", work, "--yes", code=2)
    agents.koperta("discard", work, "--yes")
    assert not work.exists()


def test_a_discard_can_be_undone(agents, work):
    last = commit(work)
    (work / "new.py").write_bytes(b"new\r\n")
    (work / "new.py").chmod(0o700)
    (work / "notes.md").unlink()
    (work / ".env").write_bytes(b"KEY=1\n")
    put(work, "x/.git/run.py", "1\n")
    before = git(work, "status", "--porcelain")
    assert "keeps apart: x/.git/run.py, .env" in agents.koperta("discard", "fix-the-vat", "--yes")
    assert not work.parent.exists() and git(agents.project, "branch") == "* main"
    assert agents.server.run("list-sessions") == ""
    assert "was discarded" in agents.koperta("merge", "fix-the-vat", "--yes", code=2)

    assert worktrees.create(agents.project, "fix-the-vat").branch == "fix-the-vat-2"
    git(agents.project, "gc", "--prune=now")
    agents.koperta("undo", "fix-the-vat", "--yes")
    assert git(work, "rev-parse", "HEAD") == last and git(work, "status", "--porcelain") == before
    assert (work / "new.py").read_bytes() == b"new\r\n"
    assert (work / "x/.git/run.py").read_bytes() == b"1\n"
    assert (work / "new.py").stat().st_mode & 0o777 == 0o700
    agents.koperta("merge", "fix-the-vat", "--yes")
    assert rate_in(agents.project) == "RATE = 23"


def test_a_worktree_that_was_removed_by_hand_is_said_to_be_gone(agents):
    run = read_path(Path(agents.start())).runs[0]
    git(agents.project, "worktree", "remove", "--force", agents.worktree())
    with pytest.raises(KopertaError, match="fix-the-vat, where it worked, is gone"):
        proposals.propose_merge(run)


def test_the_main_checkout_is_never_discarded(agents):
    path = agents.start("Fix the VAT", "--no-worktree")
    assert "no worktree of its own" in agents.koperta("discard", path, "--yes", code=2)


async def test_from_the_app_an_agent_is_started_and_what_was_reviewed_is_merged(agents):
    async with opened(agents.project) as app:
        await app.sees("N New")
        await app.press("N")
        await app.sees("Claude Code in a new worktree")
        await app.paste("Fix the VAT")
        await app.press("ctrl+s")
        await app.sees("Done.")
        (agents.worktree() / "vat.py").write_bytes(b"RATE = 23\n")
        await app.press("R")
        await app.sees("RATE = 23", "M Merge")
        (agents.worktree() / "vat.py").write_bytes(b"RATE = 24\n")
        await app.press("M")
        await app.sees("vat.py changed since you looked", "RATE = 24")
        await app.press("M", "ctrl+s")
        await app.sees("Merge fix-the-vat into main?", "Your keys were ignored")
        await app.press("ctrl+s")
        await app.sees("Merged fix-the-vat into main.", "You merged fix-the-vat")
    assert rate_in(agents.project) == "RATE = 24"


async def test_one_key_sends_a_conflict_to_the_agent(agents, work):
    (agents.project / "vat.py").write_bytes(b"RATE = 8\n")
    commit(agents.project)
    assert "conflicts with main" in agents.koperta("merge", work, "--yes", code=1)
    async with opened(agents.project) as app:
        await app.sees("Done.")
        await app.press("R")
        await app.sees("M Merge")
        await app.press("M")
        await app.sees("Send the conflict to Claude Code?")
        await app.press("ctrl+s")
        await app.sees("Delivered")
    assert "- vat.py" in eventually(lambda: agents.noted("request")[1:])[0]
    assert rate_in(agents.project) == "RATE = 8"
