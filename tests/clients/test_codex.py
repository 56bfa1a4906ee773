"""Prompts, messages and stops in the real Codex."""

import pytest

from clients.desk import ENTER, TASK
from clients.turns import FINISHED, escalated, patch, sandboxed


@pytest.mark.parametrize("flags", [[], ["exec"]], ids=["window", "exec"])
def test_a_yes_runs_a_command_and_a_no_gives_the_reason(desk, flags):
    desk.open_app()
    desk.start_codex(
        ["I will make it.", escalated("touch yes")], escalated("touch no"), flags=flags
    )
    desk.reply("--approve", to="touch yes")
    desk.reply("--reject", "-m", "One will do", to="touch no")
    desk.result_with("One will do")
    assert desk.has("yes") and not desk.has("no")
    assert desk.run(state="done")["title"] == TASK


def test_a_patch_is_shown_and_then_applied(desk):
    app = desk.open_app()
    codex = desk.start_codex(patch("*** Update File: src/vat.py", "@@", "-RATE = 22", "+RATE = 23"))
    app.sees_prompt("RATE = 23")
    desk.reply("--approve")
    codex.sees(FINISHED)
    assert (desk.project / "src" / "vat.py").read_text() == "RATE = 23\n"


def test_a_stop_refuses_every_later_call(desk):
    desk.open_app()
    desk.start_codex(escalated("touch first"), escalated("touch second"), flags=["exec"])
    desk.reply("--abort", "-m", "Wrong branch")
    desk.until(lambda: len(desk.codex.results()) == 2)
    assert all("Wrong branch" in result for result in desk.codex.results())
    assert not desk.has("first") and not desk.has("second")


def test_a_message_is_heard_with_the_next_request(desk):
    codex = desk.start_codex("Fixed.")
    desk.koperta("tell", desk.run(state="done")["path"], "Mind the invoices")
    codex.press("Go on", ENTER)
    codex.sees(FINISHED)
    assert desk.codex.has_heard("Mind the invoices")


def test_a_long_message_is_heard_whole(desk):
    words = [f"żółw{number:05}" for number in range(3000)]
    codex = desk.start_codex("Fixed.", sandboxed("true"), sandboxed("true"))
    desk.koperta("tell", desk.run(state="done")["path"], " ".join(words))
    codex.press("Go on", ENTER)
    codex.sees(FINISHED)
    desk.until(lambda: not desk.run()["undelivered"])
    desk.until(lambda: all(word in str(desk.codex.requests[-1]) for word in words))
