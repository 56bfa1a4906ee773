"""What a conversation's run shows of the agent's work."""

import json
import os
import subprocess
import sys

import pytest
from support.commands import ROOT, posix_only
from support.conversations import bash, subagent
from support.git import commit, git, needs_git

from koperta.protocol.envelope import Envelope
from koperta.protocol.times import read_time, write_time
from koperta.store import projects
from koperta.supervisor.supervisor import Supervisor


def play(client):
    for event in client.recorded:
        client.handle(event)


def test_a_recorded_conversation_ends_done_with_nothing_left_open(client):
    play(client)
    run = client.run
    assert set(client.states().values()) == {"done"}
    assert run.state.activity == ""
    assert not run.state.open_requests
    assert run.findings() == []


def test_the_feed_tells_a_recorded_conversation_in_plain_words(claude):
    play(claude)
    feed = claude.feed()
    assert feed[0].startswith("You asked: Invoices are a cent off")
    assert {"Reading src/invoice.py", "Started a subagent: Find other rounding"} <= set(feed)
    assert feed[-1].startswith("VAT is now rounded")


def test_the_first_request_is_the_title_for_good(client):
    client.request("Fix the VAT\n  on invoices")
    client.end_turn()
    client.request("Now the tests")
    assert client.run.state.title == "Fix the VAT on invoices"


def test_a_notification_is_neither_a_title_nor_a_request(claude):
    claude.request("<task-notification>\nA subagent has ended")
    claude.request("Fix the VAT")
    assert claude.feed() == ["You asked: Fix the VAT"]


def test_a_session_with_no_request_leaves_no_run(client, project):
    client.fire("SessionStart")
    client.fire("SessionEnd")
    assert list(project.iterdir()) == []


def test_it_runs_until_its_turn_ends_and_again_at_the_next_request(client):
    client.request()
    assert client.run.overall == "running"
    client.end_turn()
    assert client.run.overall == "done"
    client.request()
    assert client.run.overall == "running"


def test_the_activity_is_the_newest_call_that_still_runs(claude):
    claude.fire("PreToolUse", **bash("make", "a"))
    claude.fire("PreToolUse", **bash("ls", "b"))
    assert claude.run.state.activity == "Running ls"
    claude.fire("PostToolUse", **bash("ls", "b"))
    assert claude.run.state.activity == "Running make"
    claude.fire("PostToolUse", **bash("make", "a"))
    assert claude.run.state.activity == ""


def test_a_call_whose_end_codex_never_tells_does_not_stay_the_activity(codex):
    codex.fire("PreToolUse", **bash("apply_patch", "a"))
    codex.fire("PreToolUse", **bash("ls", "b"))
    codex.fire("PostToolUse", **bash("ls", "b"))
    assert codex.run.state.activity == ""


def test_a_failed_call_is_told_and_fails_nothing_else(claude):
    claude.fire("PreToolUse", **bash("make"))
    claude.fire("PostToolUseFailure", **bash("make"))
    assert claude.feed()[-1] == "Failed: Running make"
    assert claude.run.overall == "running"


def test_a_turn_that_the_service_cuts_short_has_failed(claude):
    claude.request()
    claude.fire("StopFailure", error="rate_limit")
    assert claude.run.overall == "failed"
    assert "rate_limit" in claude.feed()[-1]


def test_subagents_of_one_type_are_steps_of_their_own_and_keep_the_run_going(claude):
    claude.request()
    for agent_id in "ab":
        claude.fire("SubagentStart", **subagent(agent_id))
    claude.end_turn("Waiting.", subagents="ab")
    claude.fire("SubagentStop", **subagent("a"))
    assert claude.states() == {
        "claude": "running",
        "claude.Explore": "done",
        "claude.Explore-2": "running",
    }
    claude.fire("SubagentStop", **subagent("b"))
    assert claude.run.overall == "done"


def test_a_subagent_that_ended_in_silence_ends_with_the_turn(claude):
    claude.fire("SubagentStart", **subagent("a"))
    claude.end_turn()
    assert claude.states() == {"claude": "done", "claude.Explore": "done"}


def test_compaction_is_no_step_and_ends_no_turn(claude):
    claude.request()
    claude.fire("SubagentStop", **subagent("a", kind=""))
    claude.fire("SessionStart", source="compact")
    assert claude.states() == {"claude": "running"}


def test_codex_is_done_after_escape(codex):
    codex.request()
    codex.fire("Interrupt")
    assert codex.run.overall == "done"


def test_a_dead_client_is_not_left_running(claude, monkeypatch):
    del claude.agent.process_id
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        monkeypatch.setattr(claude.agent, "process_id", lambda: process.pid)
        claude.request()
        assert claude.run.overall == "running"
        process.kill()
    assert claude.run.overall == "aborted"
    monkeypatch.setattr(claude.agent, "process_id", os.getpid)
    claude.request()
    assert claude.run.overall == "running"


def test_no_output_and_no_file_content_is_stored(claude):
    write = {"tool_name": "Write", "tool_input": {"file_path": ".env", "content": "SECRET"}}
    for call in (write, bash("cat > .env <<END\nSECRET\nEND"), bash("cat .env")):
        claude.fire("PreToolUse", **call)
        claude.fire("PostToolUse", **call, tool_response={"stdout": "SECRET"})
        claude.fire("PostToolUseFailure", **call, error="SECRET")
    assert "SECRET" not in claude.stored_text()


@posix_only
def test_the_run_is_private_and_outside_the_project(claude, project):
    claude.request()
    assert claude.run.location.path.stat().st_mode & 0o077 == 0
    assert list(project.iterdir()) == []


def test_recording_never_lists_the_run(claude, monkeypatch):
    claude.request()
    claude.tell("Use tabs")
    run, listed, listdir = str(claude.run.location.path), [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(str(path)) or listdir(path))
    claude.fire("PreToolUse", **bash("ls"))
    claude.fire("PostToolUse", **bash("ls"))
    assert run not in listed


def test_the_project_is_remembered(client, project):
    client.request()
    assert projects.known() == [project]


@needs_git
def test_the_branch_follows_the_checkout_and_the_base_commit_stays(client, project):
    first = commit(project)
    client.request()
    git(project, "switch", "-c", "fix-vat")
    commit(project)
    client.fire("PreToolUse", **bash("ls"))
    state = client.run.state
    assert state.branch == "fix-vat"
    assert state.stages[client.agent.stage].base_commit == first
    assert ".koperta" not in git(project, "status", "--short")


@needs_git
@pytest.mark.parametrize("start", ["shop/backend", "feature", "feature/backend"])
def test_a_conversation_belongs_to_the_main_checkout(client, project, monkeypatch, start):
    commit(project)
    git(project, "worktree", "add", "../feature")
    folder = project.parent / start
    folder.mkdir(exist_ok=True)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(folder))
    client.fire("UserPromptSubmit", cwd=str(folder))
    assert client.run.state.folder == str(project.parent / start.partition("/")[0])


@needs_git
def test_a_folder_with_settings_of_its_own_is_a_project_inside_the_repository(client, project):
    commit(project.parent)
    (project / client.agent.settings_file).parent.mkdir()
    (project / client.agent.settings_file).write_bytes(b"{}")
    client.request()
    assert client.run.location.project == project


@needs_git
def test_the_users_own_folder_is_not_the_project_of_all_below_it(codex, user_folder):
    commit(user_folder)
    (user_folder / ".codex").mkdir()
    (user_folder / ".codex" / "hooks.json").write_bytes(b"{}")
    (user_folder / "notes").mkdir()
    codex.fire("UserPromptSubmit", cwd=str(user_folder / "notes"))
    assert projects.known() == [(user_folder / "notes").resolve()]


def test_it_stays_in_its_project_after_cd(claude, project):
    claude.request()
    claude.fire("PreToolUse", **bash("ls"), cwd=str(project.parent))
    assert claude.run.state.activity == "Running ls"


def test_the_demos_conversation_opens_whole():
    (run,) = Supervisor.read(ROOT / "demo_logs" / "conversation").runs
    assert run.kind.can_host
    assert run.overall == "done"
    assert run.findings() == []
    assert all(prompt.reply for prompt in run.state.prompts.all.values())


def test_a_hook_writes_each_message_as_the_journal_would(claude):
    claude.request()
    claude.fire("PreToolUse", **bash("ls"))
    claude.fire("StopFailure", error="x" * 100_000, last_assistant_message="")
    paths = sorted(claude.run.location.path.glob("*.json"))
    assert len(paths) == 3
    for number, path in enumerate(paths, 1):
        written = json.loads(path.read_bytes())
        assert list(Envelope.model_validate(written).to_dict().items()) == list(written.items())
        assert written["msg_id"] == f"{written['from']}-{number:03}"
        stamp = written["timestamp"].replace("-00:00", "+00:00")  # Windows signs UTC so.
        assert stamp == write_time(read_time(stamp), iso=True)
        assert len(written["user_message"]) < 1000
