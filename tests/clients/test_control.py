"""Starting, reaching, interrupting and landing the real clients through koperta alone."""

import json
import subprocess
from pathlib import Path

import pytest
from support.git import git
from support.terminal import SEND

from clients.desk import ENTER, TASK
from clients.turns import bash, escalated, sandboxed, subagent

TRUSTING = ("--", "--dangerously-bypass-hook-trust")
MANUAL = ("--", "--permission-mode", "manual", "--allowedTools", "Bash(sleep:*)")
both = pytest.mark.parametrize("agent", ["claude-code", "codex"])


def start(desk, agent, *turns, task=TASK, flags=None):
    """Returns the path of its run."""
    model_of(desk, agent).script(task, *turns)
    flags = (TRUSTING if agent == "codex" else MANUAL) if flags is None else flags
    return desk.koperta("start", agent, task, *flags).splitlines()[-1]


def model_of(desk, agent):
    return desk.codex if agent == "codex" else desk.claude


def idle(desk, path, text=""):
    """Waits until its turn has ended, with this among its last words."""
    desk.until(lambda: text in desk.koperta("log", path))
    return desk.run(path=Path(path), state="done")


def said_by_user(desk, agent, text):
    return text in map(str.strip, model_of(desk, agent).user_texts())


def tmux(*words):
    return subprocess.run(["tmux", "-u", *words], capture_output=True, text=True).stdout


def sleepers():
    """These tests have process ids of their own, so every such process is theirs."""
    lines = (file.read_bytes() for file in Path("/proc").glob("[0-9]*/cmdline") if file.exists())
    return sum(line.startswith(b"sleep\x00600") for line in lines)


def test_two_agents_from_start_to_landing(desk):
    app = desk.open_app()
    claude = start(desk, "claude-code", bash("echo 'RATE = 23' > src/vat.py"), "Raised.")
    app.sees_prompt("RATE = 23")
    app.press("a", SEND)
    idle(desk, claude, "Raised.")
    codex = start(desk, "codex", escalated("touch rounding.py"), "Made.", task="Round the totals")
    desk.reply("--approve", to="touch rounding.py")
    idle(desk, codex, "Made.")
    assert git(desk.project, "status", "--porcelain") == ""

    desk.claude.script(TASK, bash("sleep 600"))
    desk.codex.script("Round the totals", sandboxed("sleep 600"))
    for agent, run in (("claude-code", claude), ("codex", codex)):
        assert "as your own input" in desk.koperta("tell", run, "Now run the slow tests")
        desk.until(sleepers)
        assert said_by_user(desk, agent, "Now run the slow tests")
        assert json.dumps(model_of(desk, agent).requests[-1]).count("run the slow tests") == 1
        desk.koperta("interrupt", run)
        desk.until(lambda: not sleepers())
        idle(desk, run)

    app.press("q")
    app.exit_code()
    app = desk.open_app()
    app.sees(TASK, "Round the totals")
    desk.koperta("merge", "fix-the-vat", "--yes")
    desk.koperta("discard", "round-the-totals", "--yes")
    assert (desk.project / "src" / "vat.py").read_text() == "RATE = 23\n"
    assert git(desk.project, "status", "--porcelain") == ""
    assert git(desk.project, "branch", "--format=%(refname:short)").split() == [
        "fix-the-vat",
        "main",
    ]
    assert tmux("list-sessions", "-F", "#S").split() == ["fix-the-vat"]
    assert not (desk.project.parent / "shop-worktrees" / "round-the-totals").exists()
    assert len(desk.runs()) == 2


@both
def test_no_text_is_run_as_a_command(desk, agent):
    run = start(desk, agent, "Begun.", task="!touch ran; $(touch ran) #(touch ran)")
    idle(desk, run, "Begun.")
    model = model_of(desk, agent)
    long = "\n".join(f"Line {number} of many" for number in range(80))
    for text in (
        "!touch ran",
        " /clear",
        "exit",
        "See @src/va",
        "C:\\",
        "a\u200db\tc e\u0301",
        long,
    ):
        asked = len(model.requests)
        assert "Delivered" in desk.koperta("tell", run, text), text
        desk.until(lambda asked=asked: len(model.requests) > asked)
        idle(desk, run)
    assert model.has_heard("Message: /clear") and model.has_heard("Line 79 of many")
    assert not list(desk.project.parent.rglob("ran"))
    assert len(desk.runs()) == 1


@pytest.mark.parametrize("keys", [["half a thought"], ["/model", ENTER]], ids=["typed", "dialog"])
def test_a_window_that_is_in_use_is_left_alone(desk, keys):
    claude = desk.start_claude("Fixed.", tmux=True)
    run = desk.run(state="done")["path"]
    claude.press(*keys)
    shown = "half a thought" if len(keys) == 1 else "Select model"
    claude.sees(shown)
    assert "not as your own input" in desk.koperta("tell", run, "Now the invoices")
    assert "Now the invoices" not in claude.text
    if len(keys) == 1:
        desk.until(lambda: desk.claude.has_heard("Now the invoices"))
    claude.sees(shown)
    assert not desk.claude.has_heard("half a thought")


def test_codex_with_something_half_typed_gets_a_message_through_its_queue(desk):
    codex = desk.start_codex("Fixed.", tmux=True)
    run = desk.run(state="done")["path"]
    codex.press("half a thought")
    codex.sees("half a thought")
    assert "Queued in Codex" in desk.koperta("tell", run, "Now the invoices")
    desk.until(lambda: said_by_user(desk, "codex", "Now the invoices"))
    codex.sees("half a thought")


def test_two_plain_codex_windows_on_its_shared_server_are_told_apart(desk):
    desk.connect("codex")
    desk.codex.script("First job", "One.")
    desk.codex.script("Second job", "Two.", sandboxed("sleep 600"))
    first = desk.open_window("tmux", "-u", "new-session", "codex", "First job")
    first.sees("Hooks need review")
    first.press("2", ENTER)
    first.sees("One.")
    second = desk.open_window("tmux", "-u", "new-session", "codex", "Second job")
    second.sees("Two.")
    run = desk.run("Second job", state="done")["path"]
    assert "as your own input" in desk.koperta("tell", run, "Now the slow tests")
    desk.until(sleepers)
    desk.koperta("interrupt", run)
    desk.until(lambda: not sleepers())
    second.sees("interrupted")
    assert "slow tests" not in first.text and "interrupted" not in first.text


@both
def test_a_stop_ends_the_running_command(desk, agent):
    run = start(desk, agent, (sandboxed if agent == "codex" else bash)("sleep 600"))
    desk.until(sleepers)
    assert "ended what it was running" in desk.koperta("abort", run, "-m", "Wrong branch")
    desk.until(lambda: not sleepers())
    desk.run(state="aborted")
    assert "as your own input" in desk.koperta("tell", run, "Go on")
    desk.until(lambda: model_of(desk, agent).has_heard("Wrong branch"))


def test_an_interrupt_ends_the_command_of_a_subagent(desk):
    desk.claude.script("Wait a while", bash("sleep 600"))
    run = start(desk, "claude-code", subagent("Wait a while"), "It waits.")
    desk.until(sleepers)
    desk.koperta("interrupt", run)
    desk.until(lambda: not sleepers())


@both
def test_a_closed_conversation_is_reopened_where_it_worked(desk, agent):
    def close():
        tmux("kill-server")
        desk.until(lambda: "is closed" in desk.koperta("attach", run, code=2))

    run = start(desk, agent, "Fixed.", "Again.", "Once more.")
    idle(desk, run, "Fixed.")
    close()
    assert "Reopened" in desk.koperta("tell", run, "Now the invoices")
    idle(desk, run, "Again.")
    assert said_by_user(desk, agent, TASK) and said_by_user(desk, agent, "Now the invoices")
    assert json.dumps(model_of(desk, agent).requests[-1]).count("Now the invoices") == 1
    close()
    desk.koperta("resume", run)
    desk.until(lambda: "Again." in tmux("capture-pane", "-p"))
    assert "as your own input" in desk.koperta("tell", run, "And the totals")
    assert idle(desk, run, "Once more.")["branch"] == "fix-the-vat"
    assert len(desk.runs()) == 1


def test_a_trust_screen_needs_you_and_is_one_key_away(desk):
    app = desk.open_app()
    run = start(desk, "codex", "Fixed.", flags=())
    assert "Hooks need review" in desk.until(lambda: desk.run()["own_window"])
    app.sees("Hooks need review")
    app.press("\x14")
    app.sees("Trust all and continue", "Ctrl+b d  Back to koperta")
    app.press("2", ENTER)
    idle(desk, run, "Fixed.")
    app.press("\x02", "d")
    app.sees("koperta", "Fixed.", "Help")


def test_a_client_that_cannot_start_says_why(desk):
    run = start(desk, "claude-code", flags=("--", "--no-such-flag"))
    desk.run(state="failed")
    assert "unknown option" in desk.koperta("log", run)


def test_an_agent_is_refused_what_acts_for_the_person(desk):
    commands = ["start codex Help", *(f"{c} ." for c in ("attach", "interrupt", "resume"))]
    commands += ["merge . --yes", "discard . --yes"]
    turns = (bash(f"koperta {command}") for command in commands)
    run = start(desk, "claude-code", *turns, "Tried.", flags=(*MANUAL, "Bash(koperta:*)"))
    idle(desk, run, "Tried.")
    assert ["acts for the user" in result for result in desk.claude.results()] == [True] * 6


def test_a_worktree_that_claude_code_made_is_merged_discarded_and_brought_back(desk):
    flags = ["--worktree", "rates", "--allowedTools", "Bash"]
    desk.start_claude(bash("touch made"), "Made.", flags=flags, tmux=True)
    run = desk.run(state="done")["path"]
    worktree = desk.project / ".claude" / "worktrees" / "rates"
    desk.koperta("merge", run, "--yes")
    assert desk.has("made")
    (worktree / "later").touch()
    desk.koperta("discard", run, "--yes")
    assert not worktree.exists()
    desk.koperta("undo", run, "--yes")
    assert (worktree / "later").exists()
    desk.koperta("tell", run, "Go on")
    desk.until(lambda: said_by_user(desk, "claude-code", "Go on"))


@both
def test_a_stop_at_a_prompt_ends_the_commands_beside_it(desk, agent):
    turns = {
        "claude-code": [bash("sleep 600", run_in_background=True), bash("touch made")],
        "codex": [sandboxed("sleep 600", yield_time_ms=300), escalated("touch made")],
    }
    desk.open_app()
    start(desk, agent, *turns[agent])
    desk.until(sleepers)
    desk.reply("--abort", "-m", "Wrong branch", to="touch made")
    desk.until(lambda: not sleepers())
    desk.run(state="aborted")
