"""Prompts, messages and stops in the real Claude Code."""

import signal

import pytest
from support.terminal import ESCAPE, SEND

from clients.desk import ENTER, TASK
from clients.turns import FINISHED, Call, ask, bash, edit, plan, question, read, subagent, write

ITS_OWN_DIALOG = "Do you want"


def test_a_yes_in_the_app_runs_the_command(desk):
    app = desk.open_app()
    claude = desk.start_claude(["I will make it.", bash("touch made")], "It is made.")
    app.sees_prompt("touch made")
    app.press("a", SEND)
    claude.sees("It is made.")
    assert desk.has("made")
    assert desk.run(state="done")["title"] == TASK


@pytest.mark.parametrize("flags", [[], ["-p"]], ids=["window", "print"])
def test_a_no_keeps_the_call_from_running_and_gives_the_reason(desk, flags):
    vat = desk.project / "src" / "vat.py"
    desk.open_app()
    desk.start_claude(read(vat), edit(vat, "22", "23"), write(vat, "gone"), flags=flags)
    desk.reply("--approve")
    desk.until(lambda: len(desk.claude.results()) == 2)
    desk.reply("--reject", "-m", "Keep the file")
    desk.result_with("Keep the file")
    assert vat.read_text() == "RATE = 23\n"


def test_a_yes_counts_where_the_settings_always_ask(desk):
    desk.open_app()
    always_ask = '{"permissions": {"ask": ["Bash(touch:*)"]}}'
    desk.start_claude(bash("touch made"), flags=["--settings", always_ask])
    desk.reply("--approve")
    desk.until(lambda: desk.has("made"))


def test_a_plan_is_rejected_and_then_approved(desk):
    desk.open_app()
    desk.start_claude(*plan("# Plan\n\n1. Raise the rate\n"), Call("ExitPlanMode"), mode="plan")
    desk.reply("--reject", "-m", "Test it first")
    desk.result_with("Test it first")
    desk.reply("--approve")
    assert "1. Raise the rate" in desk.result_with("Approved Plan")


def test_answers_reach_the_model(desk):
    desk.open_app()
    rate, lands = question("Rate?", "8", "23"), question("Where?", "PL", "CZ", multiple=True)
    desk.start_claude(ask(rate, lands, question("Name?", "VAT", "Tax")))
    desk.reply("--value", "1=23", "--value", "2=PL, CZ", "--value", "3=Opłata")
    desk.result_with('"Rate?"="23", "Where?"="PL, CZ", "Name?"="Opłata"')


def test_subagents_ask_at_the_same_time(desk):
    desk.open_app()
    desk.claude.script("Make the first", bash("touch first"))
    desk.claude.script("Make the second", bash("touch second"))
    desk.start_claude([subagent("Make the first"), subagent("Make the second")])
    desk.until(lambda: len(desk.prompts()) == 2)
    desk.reply("--reject", "-m", "One will do", to="touch second")
    desk.reply("--approve", to="touch first")
    desk.result_with("One will do")
    desk.until(lambda: desk.has("first"))
    assert not desk.has("second")


def test_the_agent_may_read_koperta_but_is_asked_about_a_reply(desk):
    desk.open_app()
    desk.start_claude(bash("koperta status ."), bash("koperta reply . some-id --approve"))
    desk.prompt("koperta reply")
    assert len(desk.claude.results()) == 1


@pytest.mark.parametrize(
    ("turns", "flags"),
    [([bash("cd src")], []), ([], ["--worktree", "rates"])],
    ids=["after cd", "in a worktree"],
)
def test_a_prompt_belongs_to_the_project_wherever_the_agent_stands(desk, turns, flags):
    desk.open_app()
    desk.start_claude(*turns, bash("touch made"), flags=flags)
    assert desk.prompt("touch made")["path"] == desk.run(TASK)["path"]


@pytest.mark.parametrize("way", ["yes", "escape", "hang-up", "kill"])
def test_a_prompt_leaves_koperta_when_it_ends_in_the_client(desk, way):
    desk.open_app()
    claude = desk.start_claude(bash("touch made"))
    desk.prompt()
    claude.sees(ITS_OWN_DIALOG)
    if way in ("yes", "escape"):
        claude.press("1" if way == "yes" else ESCAPE)
    else:
        claude.child.kill(signal.SIGHUP if way == "hang-up" else signal.SIGKILL)
    desk.until(lambda: not desk.prompts())
    desk.until(lambda: desk.has("made") == (way == "yes"))


def test_with_nobody_watching_a_subagent_asks_in_the_client(desk):
    desk.claude.script("Make it", bash("touch made"))
    desk.start_claude(subagent("Make it")).sees(ITS_OWN_DIALOG)
    assert not desk.prompts()


def test_a_stop_ends_the_turn_and_the_model_learns_why(desk):
    desk.open_app()
    claude = desk.start_claude(bash("touch made"))
    desk.reply("--abort", "-m", "Wrong branch")
    desk.run(state="aborted")
    desk.pause(2)  # Nothing marks the moment at which the model would have been asked again.
    assert len(desk.claude.requests) == 1
    claude.press("Go on", ENTER)
    claude.sees(FINISHED)
    assert desk.claude.has_heard("Wrong branch")
    assert not desk.has("made")


def test_a_message_wakes_an_idle_conversation(desk):
    desk.start_claude("Fixed.")
    desk.koperta("tell", desk.run(state="done")["path"], "Now the invoices")
    desk.until(lambda: desk.claude.has_heard("Now the invoices"))
