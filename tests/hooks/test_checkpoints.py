"""A conversation's review, undo and commit, from its hooks to the commands."""

import shutil
import time

import pytest
from support.changes import STEPS
from support.checkpoints import put
from support.clocks import let_file_clock_move
from support.commands import in_process, koperta
from support.conversations import bash, heard, subagent
from support.git import commit, git, needs_git, needs_sh

from koperta import Run
from koperta.adapters.coding.events import read_event
from koperta.checkpoints import series
from koperta.hooks import listening
from koperta.store import hosting
from koperta.system import locks

pytestmark = needs_git


@pytest.fixture(autouse=True)
def files(project, checkpoints):
    for name in ("vat.cs", "login.cs"):
        put(project, name, STEPS)
    put(project, ".gitignore", ".env\nbin/\n")
    commit(project)
    git(project, "config", "user.name", "test")
    git(project, "config", "user.email", "test@example.invalid")


def command(client, files, root=None, **fields):
    client.fire("PreToolUse", **bash("make"), **fields)
    for name, text in files.items():
        put(root or client.project, name, text)
    client.fire("PostToolUse", **bash("make"), duration_ms=60_000, **fields)


def turn(client, files):
    client.request()
    command(client, files)
    client.end_turn()


def listed(comparison):
    return {change.name: change.author for change in comparison.changes}


def test_the_review_the_report_and_each_turn_have_the_agents_files(client, project):
    put(project, "login.cs", "mine, from before\n")
    turn(client, {"vat.cs": "first\n"})
    put(project, "notes.txt", "mine, from between\n")
    turn(client, {"new.cs": "second\n"})
    start, *others = client.run.review_material(None).comparisons
    assert listed(start) == {"new.cs": "agent", "vat.cs": "agent", "notes.txt": "outside"}
    assert [(c.title, list(listed(c))) for c in others if c.base == "period"] == [
        ("in turn 2", ["new.cs"]),
        ("in turn 1", ["vat.cs"]),
    ]
    report = in_process("report", project).stdout
    assert "2 files, +2 −12, since the conversation began" in report
    assert "notes.txt" not in report and "login.cs" not in report


def test_hooks_settings_and_ignored_files_are_marked_and_a_lock_file_is_folded(claude, project):
    names = (".git/hooks/pre-push", ".claude/settings.json", ".env", "yarn.lock")
    turn(claude, dict.fromkeys([*names, *(f"bin/{n}.dll" for n in range(5))], "x\n"))
    changes = claude.run.review_material(None).changes
    assert {change.name: change.warning or change.folded for change in changes} == {
        ".git/hooks/pre-push": "git's settings",
        ".claude/settings.json": "agent's settings",
        ".env": "ignored",
        "bin": "ignored",
        "yarn.lock": "a lock file",
    }
    refused = koperta("commit", project, "-m", "Work")
    assert (refused.returncode, "pre-push" in refused.stderr) == (1, True)


def test_a_patch_names_its_files_so_that_an_edit_beside_it_is_not_the_agents(codex, project):
    patch = "*** Begin Patch\n*** Add File: new.cs\n+x\n*** End Patch"
    call = {"tool_name": "apply_patch", "tool_input": {"command": patch}, "tool_use_id": "p"}
    codex.request()
    codex.fire("PreToolUse", **call)
    put(project, "new.cs", "x\n")
    put(project, "login.cs", "mine\n")
    codex.fire("PostToolUse", **call)
    (start, *_) = codex.run.review_material(None).comparisons
    assert listed(start) == {"new.cs": "agent", "login.cs": "outside"}


def test_a_formatter_that_runs_after_an_edit_is_part_of_the_call(claude, project):
    edit = {"file_path": str(project / "vat.cs"), "content": "x"}
    call = {"tool_name": "Write", "tool_input": edit, "tool_use_id": "w"}
    claude.request()
    claude.fire("PreToolUse", **call)
    claude.fire("PostToolUse", **call)
    put(project, "vat.cs", "x, formatted\n")
    claude.fire("PostToolBatch")
    assert listed(claude.run.review_material(None).comparisons[0]) == {"vat.cs": "agent"}


def test_the_hook_that_listens_begins_no_turn(claude, project, window):
    claude.request()
    event = read_event(claude.event("UserPromptSubmit", prompt="Fix the VAT"))
    listening.listen(claude.agent, event, 0.1, [], print)
    claude.end_turn()
    assert in_process("undo", project, "--list").stdout.count("began") == 1


def test_an_edit_while_a_call_waits_for_leave_is_the_persons(claude, project, watched):
    claude.request()
    hook = claude.ask(**bash("make"))
    put(project, "login.cs", "mine\n")
    claude.reply("approved")
    hook.result()
    claude.fire("PostToolUse", **bash("make"))
    assert listed(claude.run.review_material(None).comparisons[0]) == {"login.cs": "outside"}


@pytest.mark.parametrize(
    ("place", "is_bare"), [(".claude/worktrees/one", False), ("../beside", True)]
)
def test_a_subagents_worktree_is_part_of_the_review(claude, project, place, is_bare):
    if is_bare:
        git(project.parent, "clone", "--bare", project, "bare.git")
        project.rename(project.with_name("first"))
        git(project.parent / "bare.git", "worktree", "add", project)
    claude.request()
    git(project, "worktree", "add", place)
    root = (project / place).resolve()
    command(claude, {"vat.cs": "there\n"}, root, cwd=str(root), **subagent("a1"))
    assert listed(claude.run.review_material(None).comparisons[0])[f"{place}/vat.cs"] == "agent"


def test_what_changed_in_a_subagents_worktree_outside_its_calls_is_listed(claude, project):
    claude.request()
    git(project, "worktree", "add", "inner")
    root = project / "inner"
    let_file_clock_move(root / ".git")
    put(root, "before.cs", "before its first call\n")
    let_file_clock_move(root / ".git")
    command(claude, {}, root, cwd=str(root), **subagent("a1"))
    let_file_clock_move(root / ".git")
    put(root, "after.cs", "after its last call\n")
    found = listed(claude.run.review_material(None).comparisons[0])
    assert sorted(found) == ["inner/after.cs", "inner/before.cs"]


@pytest.mark.parametrize("place", [".claude/worktrees/one", "../beside"])
@pytest.mark.parametrize("is_pruned", [True, False])
def test_the_main_checkout_never_stands_in_for_a_removed_worktree(
    claude, project, place, is_pruned
):
    git(project, "worktree", "add", place)
    root = (project / place).resolve()
    claude.fire("UserPromptSubmit", prompt="Fix the VAT", cwd=str(root))
    command(claude, {"vat.cs": "there\n"}, root, cwd=str(root))
    put(project, "login.cs", "mine\n")
    shutil.rmtree(root)
    if is_pruned:
        git(project, "worktree", "prune")
    (comparison,) = claude.run.review_material(None).comparisons
    assert listed(comparison) == {}
    assert comparison.remarks == (f"{root}, where the agent worked, is gone.",)


def test_a_new_inner_worktree_shows_its_commits_or_why_it_cannot(claude, project):
    claude.request()
    git(project, "worktree", "add", "inner", date=time.time() + 100)
    put(project, "inner/vat.cs", "there\n")
    commit(project / "inner", date=time.time() + 100)
    assert listed(claude.run.review_material(None).comparisons[0]) == {"inner/vat.cs": "unknown"}
    put(project, ".git/worktrees/inner/index", "damaged")
    (change,) = claude.run.review_material(None).changes
    assert (change.name, "Changes cannot be found" in change.remarks[0]) == ("inner", True)


def test_a_slow_checkpoint_holds_no_hook_and_the_review_names_its_base(
    claude, project, monkeypatch
):
    monkeypatch.setattr(series, "_LONGEST_WAIT_S", 0)
    monkeypatch.setattr("koperta.review.collect.comparisons._WAIT_S", 0)
    series.store_of(project).mkdir(parents=True)
    with locks.holding(series.store_of(project) / "lock", 1):
        turn(claude, {"vat.cs": "first\n"})
        first = claude.run.review_material(None).comparisons[0]
    assert (bool(first.commit), list(listed(first))) == (True, ["vat.cs"])
    assert "still being recorded" in first.remarks[-1]


def test_undo_shows_the_diff_asks_and_tells_the_agent_without_waking_it(claude, project):
    turn(claude, {"vat.cs": "first\n"})
    claude.request()
    command(claude, {"vat.cs": "second\n"})
    assert "still at work" in in_process("undo", project, "--yes").stderr
    claude.end_turn()
    unasked = in_process("undo", project)
    assert (unasked.returncode, "-second\n+first" in unasked.stdout) == (1, True)
    assert (project / "vat.cs").read_text() == "second\n"
    assert in_process("undo", project, "--yes").returncode == 0
    assert (project / "vat.cs").read_text() == "first\n"
    assert claude.end_turn() is None
    assert "I undid turn 2" in heard(claude.request())
    claude.end_turn()
    assert "turn 2 began" in in_process("undo", project, "--list").stdout
    assert in_process("undo", project, "--to", "turn1", "--yes").returncode == 0
    assert (project / "vat.cs").read_text() == STEPS
    assert in_process("undo", project, "--redo", "--yes").returncode == 0
    assert (project / "vat.cs").read_text() == "first\n"


@needs_sh
def test_commit_takes_only_the_runs_own_and_runs_the_persons_hook(claude, project):
    put(project, ".git/hooks/pre-commit", "#!/bin/sh\ntest -e ../allowed\n")
    (project / ".git/hooks/pre-commit").chmod(0o755)
    put(project, "login.cs", "mine\n")
    put(project, "staged.cs", "mine\n")
    git(project, "add", "staged.cs")
    turn(claude, {"vat.cs": "theirs\n", "new*.cs": "theirs\n", "login.cs": "mine\ntheirs\n"})
    put(project, "newer.cs", "mine\n")
    before = git(project, "status", "--short")
    assert koperta("commit", project, "-m", "Work").returncode == 1
    assert git(project, "status", "--short") == before
    put(project, "../allowed", "")
    done = koperta("commit", project, "-m", "Work")
    assert "Left login.cs: it had uncommitted changes" in done.stdout
    assert git(project, "show", "--name-only", "--format=%s").split() == [
        "Work",
        "new*.cs",
        "vat.cs",
    ]
    assert git(project, "diff", "--cached", "--name-only") == "staged.cs"


def test_a_hosted_stage_is_undone_without_the_persons_edit_and_wakes_nobody(claude, project):
    claude.request()
    command(claude, {})
    conversation = claude.run.location.path
    run = Run(project / "refactor-result1" / "komunikacja")
    hosting.record(run.path, conversation)
    with run.stage("etap1"):
        command(claude, {"new.cs": "first\n"})
    with run.stage("etap2"):
        command(claude, {"vat.cs": "second\n"})
        claude.fire("PreToolUse", **bash("koperta wait refactor-result1"))
        put(project, "login.cs", "mine\n")
        claude.fire("PostToolUse", **bash("koperta wait refactor-result1"))
    claude.end_turn()
    done = in_process("undo", project, "--yes").stdout
    assert "Undid etap2: 1 file" in done and "login.cs: it was changed outside any call" in done
    assert claude.end_turn() is None


def test_prune_frees_old_checkpoints(project):
    run = project / "refactor-result1" / "komunikacja"
    koperta("send", run, "--from", "orkiestrator", "--to", "etap1", "--action", "stage.start")
    assert "etap1 began" in in_process("undo", run, "--list").stdout
    assert "Nothing to remove" in in_process("prune", project, "--yes").stdout
    assert "Freed" in in_process("prune", project, "--older-than", "0", "--yes").stdout
    assert "no checkpoints" in in_process("undo", run, "--list").stdout
