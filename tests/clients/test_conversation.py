"""What koperta shows of a conversation in the real clients, and whose turn it is."""

import signal

import pytest

from clients.desk import ENTER
from clients.turns import bash, edit, escalated, patch, read, sandboxed, subagent

SMALL = (80, 24)
# The output is not in the command, so it can only have come from the transcript.
FAILING = "expr 1200 + 34; exit 7"
ALONE = "One test still fails, so I will run it alone."
QUESTION = "Shall I also rename the column?"
ALLOWED = ["--allowedTools", "Bash(expr:*),Bash(exit:*),Bash(sleep:*),Edit"]


def play(desk, client):
    """An edit, a failure, a call that needs the user, and a question."""
    vat = desk.project / "src" / "vat.py"
    if client == "claude-code":
        turns = (read(vat), edit(vat, "22", "23"), bash(FAILING), [ALONE, bash("touch alone")])
        return desk.start_claude(*turns, f"**Done.** {QUESTION}", flags=ALLOWED)
    change = patch("*** Update File: src/vat.py", "@@", "-RATE = 22", "+RATE = 23")
    turns = (change, sandboxed(FAILING), [ALONE, escalated("touch alone")])
    window = desk.start_codex(*turns, f"**Done.** {QUESTION}")
    desk.reply("--approve", to="src/vat.py")
    return window


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_a_job_is_followed_without_the_agents_window(desk, client):
    app = desk.open_app(size=SMALL)
    window = play(desk, client)
    app.sees_prompt("$ touch alone", ALONE, f"✖ $ {FAILING}", "exit 7", "1234")
    if client == "codex":
        window.sees("Waiting for you in koperta")
    assert f"Failed: Running {FAILING}" in desk.koperta("log", ".")
    app.press("a", "\x13")
    app.sees(
        f"Done. {QUESTION}", "your turn", "✔ $ touch alone", "you approved", "tokens · context"
    )
    app.press("/", "RATE", ENTER)
    app.sees("Edit src/vat.py", "-RATE = 22", "+RATE = 23")
    assert "hooks recorded" not in app.text


def test_a_subagent_folds_and_background_work_is_not_finished(desk):
    app = desk.open_app(size=SMALL)
    desk.claude.script("Count them", ["I am counting.", bash("touch counted")], "There are two.")
    build = bash("sleep 12", run_in_background=True, description="Build")
    desk.start_claude(
        [build, subagent("Count them")], "I wait.", "Counted.", "Built.", flags=ALLOWED
    )
    app.sees_prompt("$ touch counted", "I am counting.")
    desk.reply("--approve")
    desk.run(state="running", activity="In the background: Build")
    app.sees("Built.", "your turn", "✔ $ sleep 12", "✔ Subagent: Count them ▸")
    assert "I am counting." not in app.text
    app.press("g", "j", "j", ENTER)
    app.sees("I am counting.", "✔ $ touch counted", "There are two.")


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_a_prompt_survives_a_restart(desk, client):
    app = desk.open_app()
    if client == "codex":
        desk.start_codex(escalated("touch made"))
    else:
        desk.start_claude(bash("touch made"))
    app.sees_prompt("touch made")
    app.child.kill(signal.SIGTERM)
    desk.pause(4 if client == "codex" else 12)  # Only Codex's hook has to give way after a while.
    app = desk.open_app()
    app.sees_prompt("touch made")
    app.press("a", "\x13")
    desk.until(lambda: desk.has("made"))


def test_a_question_in_claude_codes_window_is_answered_in_a_koperta_that_opens_later(desk):
    claude = desk.start_claude(bash("touch first"), bash("touch second; sleep 600"))
    claude.sees("Do you want to proceed?")
    desk.run(state="blocked")
    app = desk.open_app()
    app.sees_prompt("touch first")
    app.press("a", "\x13")
    desk.until(lambda: desk.has("first"))
    desk.prompt("touch second")
    app.child.kill(signal.SIGTERM)
    claude.sees("touch second", "Do you want to proceed?")
    claude.press(ENTER)
    desk.until(lambda: desk.has("second"))
    desk.run(state="running", prompts=[])
