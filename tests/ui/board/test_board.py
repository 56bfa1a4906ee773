"""The board of all runs: what it tells at a glance, and steering from it."""

import shutil
import sys
import threading

import pytest
from support.app import opened
from support.commands import status
from support.conversations import bash, heard
from support.git import commit, needs_git
from support.runs import FolderRun, approval, dispatch, report

from koperta.protocol.answer import Answer
from koperta.run.kinds import CONVERSATION
from koperta.store import projects
from koperta.store.watchers import watching


@pytest.fixture(autouse=True)
def watched():
    with watching([], everything=True):
        yield


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def line_with(text, part):
    return next(line for line in text.split("\n") if part in line)


async def test_one_screen_tells_who_needs_what_in_every_project(converse, tmp_path):
    converse("Fix the VAT").ask(**bash("git push --force origin main"))
    converse("Add login throttling").fire("PreToolUse", **bash("make test"))
    harness = FolderRun(tmp_path / "legacy")
    harness.add(approval(text="Extract the tax class?"))
    projects.remember(harness.project)
    async with opened() as app:
        await app.sees("Extract the tax class?", "! force push", "2 need you", "p Prompt")
        converse("Rewrite the install page", "It covers winget now.", "docs").fire("SessionEnd")
        await app.sees("Just finished", "It covers winget now.", "Runs in 3 projects")
        assert in_order(
            app.text,
            "Needs you",
            "git push --force origin main",
            "Working",
            "Add login throttling",
            "Running make test",
            "Just finished",
            "Rewrite the install page",
        )
        assert "▲ legacy  etap2" in line_with(app.text, "Extract the tax class?")
        assert "claude-s0" not in app.text


@needs_git
async def test_a_row_that_has_just_finished_counts_its_changes_at_each_ending(
    converse, tmp_path, checkpoints
):
    def write(path, text):
        agent.fire("PreToolUse", **bash("make"))
        path.write_text(text)
        agent.fire("PostToolUse", **bash("make"))

    page = tmp_path / "docs" / "install.md"
    page.parent.mkdir()
    page.write_text("one\ntwo\n")
    commit(page.parent)
    converse("Fix the VAT")
    agent = converse("Rewrite the page", project="docs")
    async with opened() as app:
        await app.sees("Rewrite the page", "Fix the VAT")
        write(page, "one\nthree\nfour\n")
        agent.end_turn("Done.")
        await app.sees("Your turn  Done.", "1 file +2 −1 · for: Rewrite the page")
        agent.request("And an index")
        await app.no_longer_sees("1 file +2")
        write(page.with_name("index.md"), "new\n")
        agent.end_turn("Added.")
        agent.fire("SessionEnd")
        await app.sees("2 files +3 −1 · Added.")


async def test_enter_opens_the_prompt_of_the_selected_row(converse):
    first, second = converse("Fix the VAT"), converse("Deploy it")
    hooks = {"make one": first.ask(**bash("make one")), "make two": second.ask(**bash("make two"))}
    async with opened(first.project) as app:
        await app.sees("Run  make one", "Run  make two")
        upper, lower = sorted(hooks, key=app.text.index)
        await app.press("down", "enter")
        await app.sees(f"$ {lower}")
        await app.press("a", "ctrl+s")
        await app.sees("1 needs you")
        await app.until(hooks[lower].done)
        assert not hooks[upper].done()


async def test_an_agent_that_asks_in_its_own_window_calls_the_user(converse):
    converse("Add login throttling")
    agent, written = converse("Fix the VAT"), []
    async with opened(agent.project) as app:
        app.app.write_to_terminal = written.append
        await app.sees("Working", "Fix the VAT")
        agent.fire("Notification", notification_type="elicitation_dialog", message="Log in?")
        await app.sees("Needs you", "own window: Log in?", "1 needs you")
        await app.until(lambda: any(sequence.startswith("\a") for sequence in written))


async def test_a_lone_new_prompt_opens_by_itself(converse):
    converse("Add login throttling")
    asker = converse("Fix the VAT")
    async with opened(asker.project) as app:
        await app.sees("Working", "Fix the VAT")
        asker.ask(**bash("make deploy"))
        await app.sees("$ make deploy", "Approve")


async def test_a_single_harness_run_keeps_its_panels_beside_old_conversations(converse, run):
    converse("Yesterday's work", "Done.").grow_old()
    run.add(dispatch("etap2"))
    async with opened(run.project) as app:
        await app.sees("Stages", "etap2 running")
        await app.press("o")
        await app.sees("▸ 1 older run")
        (old,) = (found for found in app.app.supervisor.runs if found.kind is CONVERSATION)
        assert not old.is_loaded
        await app.press("down", "enter")
        await app.sees("▾ 1 older run", "Yesterday's work")


async def test_a_failure_needs_the_user_until_it_is_dismissed(converse, run):
    converse("Add login throttling")
    run.add(dispatch("etap2"), report("etap2", "error.critical", "failed", text="No compiler."))
    async with opened(run.project) as app:
        await app.sees("Needs you", "No compiler.", "1 needs you")
        await app.press("b")
        await app.no_longer_sees("Needs you")


async def test_the_preview_has_an_agents_last_message_line_for_line(converse):
    done = converse("Fix the VAT", "Fixed.\n- in the cart\n- in the [b]invoice[/b]")
    converse("Add login throttling")
    async with opened(done.project) as app:
        await app.sees("Needs you", "│ Fixed.", "│ • in the [b]invoice[/b]")


async def test_the_feed_shows_the_command_that_waits_and_no_bookkeeping(converse):
    agent = converse("Fix the VAT")
    hook = agent.ask(**bash("cd src\n\nmake deploy"))
    agent.reply("approved")
    hook.result()
    agent.fire("PostToolUse", **bash("cd src\n\nmake deploy"))
    async with opened(agent.project) as app:
        await app.sees("✔ $ cd src…", "you approved")
        assert "user.received" not in app.text
        assert "tool.end" not in app.text


async def test_the_feed_says_a_decision_once(run):
    run.add(approval())
    followed = run.follow()
    followed.send(followed.open_prompts[0].request, Answer(decision="approved"))
    async with opened(run.project) as app:
        await app.sees("✔ you")
        assert line_with(app.text, "✔ you").strip("│ ").endswith(" approved")


async def test_a_message_goes_to_the_selected_run_and_is_listed_until_heard(converse):
    other, agent = converse("Add login throttling"), converse("Fix the VAT")
    async with opened(agent.project) as app:
        await app.sees("Add login throttling", "Fix the VAT")
        await app.press("down", "m")
        await app.sees("Message · shop › Fix the VAT", "at the next call")
        await app.paste("Round half up")
        await app.press("ctrl+s")
        await app.sees("✉ Your message will be delivered at the next call")
        assert heard(other.fire("PreToolUse", **bash("ls"))) == ""
        assert "Round half up" in heard(agent.fire("PreToolUse", **bash("ls")))
        await app.no_longer_sees("✉ Your message will be delivered")


async def test_a_message_that_was_not_sent_comes_back(converse):
    agent = converse("Fix the VAT")
    async with opened(agent.project) as app:
        await app.sees("Fix the VAT")
        await app.press("m")
        await app.sees("Your message")
        await app.paste("Half a thought")
        await app.sees("Half a thought")
        await app.press("escape")
        await app.no_longer_sees("Half a thought")
        await app.press("m")
        await app.sees("Half a thought")
    assert agent.run.state.prompts.undelivered == {}


async def test_a_stop_from_the_board_refuses_the_next_call(converse):
    agent = converse("Fix the VAT")
    converse("Add login throttling")
    async with opened(agent.project) as app:
        await app.sees("Add login throttling", "Fix the VAT")
        await app.press("x")
        await app.sees("Stop this agent? · shop › Fix the VAT")
        await app.paste("Wrong branch")
        await app.press("ctrl+s")
        await app.sees("■ Asked to stop")
        refusal = agent.fire("PreToolUse", **bash("ls"))["hookSpecificOutput"]
        assert refusal["permissionDecision"] == "deny"
        assert "Wrong branch" in refusal["permissionDecisionReason"]
        await app.sees("Fix the VAT · stopped")


async def test_the_filter_searches_all_runs_folded_ones_too(converse):
    old = converse("Tidy the cart", "The żółw helper is gone.")
    old.grow_old()
    converse("Add login throttling").fire("PreToolUse", **bash("grep zolw"))
    converse("Fix the VAT")
    async with opened(old.project) as app:
        await app.sees("Fix the VAT", "1 older run")
        await app.press("/", *"zolw", "enter")
        await app.sees("2 messages in 2 runs · Esc clears", "The żółw helper is gone.")
        assert "Fix the VAT" not in app.text
        await app.press("end", "enter")
        await app.sees("shop › Tidy the cart", "1 found")


async def test_a_call_is_not_running_while_it_waits_nor_after_a_no(converse):
    agent = converse("Fix the VAT")
    agent.fire("PreToolUse", **bash("make docs", "other"))
    agent.fire("PostToolUse", **bash("make docs", "other"))
    async with opened(agent.project, read_only=True) as app:
        await app.sees("✔ $ make docs")
        hook = agent.ask(**bash("make deploy"))
        await app.sees("▲ $ make deploy", "waits for you")
        assert "Running make deploy" not in app.text
        assert status(agent.path)["activity"] is None
        agent.reply("rejected")
        hook.result()
        await app.press("o")
        await app.sees("Working", "you rejected")
        assert "Running make deploy" not in app.text
        assert "wants to" not in app.text


def test_an_approved_call_is_the_activity(converse):
    agent = converse("Fix the VAT")
    hook = agent.ask(**bash("make deploy"))
    agent.reply("approved")
    hook.result()
    assert status(agent.path)["activity"] == "Running make deploy"
    assert agent.run.findings() == []


async def test_a_run_that_is_removed_leaves_the_board(converse):
    converse("One"), converse("Two")
    old, deleted = converse("Tidy the cart", "Tidied."), converse("Rewrite", "Done.", "docs")
    old.grow_old()
    async with opened() as app:
        await app.sees("2 projects", "Rewrite", "1 older run")
        shutil.rmtree(old.path)
        shutil.rmtree(deleted.path)
        for run in app.app.supervisor.runs:
            app.app.supervisor.wake(run)
        for text in ("2 projects", "docs", "older run", "Finished"):
            await app.no_longer_sees(text)


async def test_the_message_for_the_users_command_is_read_off_the_screens_loop(converse, tmp_path):
    agent, readers = converse("Fix the VAT"), []
    ran = tmp_path / "ran"
    async with opened(agent.project) as app:
        await app.sees("Fix the VAT")
        app.app.settings.command = [sys.executable, "-c", f"open({str(ran)!r}, 'w').close()"]
        app.app.selection.run.fields = lambda _: readers.append(threading.current_thread()) or {}
        agent.fire("StopFailure")
        await app.until(ran.exists)
        assert readers
        assert threading.main_thread() not in readers
