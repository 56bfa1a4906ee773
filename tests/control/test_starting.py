"""`koperta start` and `resume`, on a real tmux server."""

import asyncio
import json
import os
import shutil
from pathlib import Path

import pytest
from support.commands import KOPERTA, eventually, status
from support.git import git

from koperta.adapters.coding.program import load_program
from koperta.control import starting
from koperta.control.client import Client
from koperta.errors import KopertaError
from koperta.inbox.transcript import FollowedTranscript
from koperta.supervisor.supervisor import Supervisor


def shown(path):
    """The texts on the conversation's screen."""
    transcript = FollowedTranscript(Supervisor.read(Path(path)).runs[0])
    asyncio.run(transcript.update())
    return [entry.text for entry in transcript.page.entries]


def keep_only(monkeypatch, folder, *programs):
    folder.mkdir()
    for name in programs:
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))


def test_an_agent_gets_a_worktree_its_task_and_the_persons_environment(agents, monkeypatch, home):
    agents.server.start("cat")  # The server is older than the variable.
    monkeypatch.setenv("STAND_IN_KEY", "only-for-the-client")
    task = "--help; #(touch ran) $(touch ran)\n" + "Żółw. " * 5000
    run = status(agents.start(task, "--", "--model", "opus"))
    (arguments,), name = agents.noted("arguments"), "help-touch-ran-touch-ran-zolw-zolw-zolw"
    assert arguments[:2] == ["--model", "opus"] and arguments[-2:] == ["--", f"Message: {task}"]
    assert "koperta hook claude-code" in Path(arguments[3]).read_text()
    assert agents.noted("folder") == [str(agents.worktree(name))] and run["branch"] == name
    assert agents.noted("key") == ["only-for-the-client"]
    assert not any(b"only-for" in file.read_bytes() for file in home.rglob("*.json"))
    assert len(json.loads(agents.koperta("status", ".", "--json"))["runs"]) == 1
    assert git(agents.project, "status", "--porcelain", "--ignored") == ""


def test_hooks_that_are_set_up_already_are_not_given_again(agents):
    agents.koperta("init", "claude-code", "--write")
    agents.start("Fix the VAT", "--no-worktree")
    assert agents.noted("arguments") == [["--", "Fix the VAT "]]
    assert agents.noted("folder") == [str(agents.project)]


def test_a_screen_before_the_first_request_needs_you(agents):
    path = agents.start("Fix the VAT", "--", "--untrusted", state="blocked")
    assert status(path)["own_window"].endswith("Trust this folder?")
    assert shown(path)[-1].endswith("Trust this folder?")
    agents.server.run("send-keys", "Enter")
    assert agents.until(path, "done")["own_window"] is None


def test_a_client_that_fails_at_once_says_why_and_keeps_its_task(agents):
    agents.start("Fix the VAT", "--", "--bad-flag", state="failed")
    assert "error: unknown option" in agents.koperta("log", "fix-the-vat")
    assert "# Fix the VAT" in agents.koperta("report", "fix-the-vat")
    agents.koperta("resume", "fix-the-vat")
    eventually(lambda: len(agents.noted("arguments")) == 2)
    assert agents.noted("arguments")[1][-1] == "Fix the VAT "


def test_a_message_reopens_a_closed_conversation_where_it_worked(agents):
    path = agents.start()
    assert "still open" in agents.koperta("resume", path, code=5)
    client = Client.of(Supervisor.read(Path(path)).runs[0])
    agents.server.run("kill-server")
    eventually(lambda: not client.is_open)
    assert "Reopened" in agents.koperta("tell", path, "Now the invoices")
    eventually(lambda: agents.noted("request") == ["Fix the VAT ", "Now the invoices "])
    assert agents.noted("added") == ["", ""]
    assert agents.noted("arguments")[1][0].startswith("--resume=")
    assert agents.noted("folder") == [str(agents.worktree())] * 2
    assert agents.until(path, "done")["undelivered"] == []

    assert client.pane()
    with client.held() as conversation:
        conversation.memory.process_identity = "of one that had this id before a restart"
    assert not client.is_open and client.pane() is None


def test_without_tmux_the_client_runs_in_the_present_terminal(agents, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        keep_only(patch, tmp_path / "few", "git", "claude")
        said = agents.koperta("start", "claude-code", "Fix the VAT", "--", "--print")
    assert "apt install tmux" in said and agents.noted("request") == ["Fix the VAT "]
    assert status(agents.project)["state"] == "done"


@pytest.mark.parametrize(
    ("present", "advice"),
    [("git", "npm install -g @anthropic-ai/claude-code"), ("claude", "apt install git")],
)
def test_a_missing_program_is_named(agents, monkeypatch, tmp_path, present, advice):
    with monkeypatch.context() as patch:
        keep_only(patch, tmp_path / "few", "tmux", present)
        assert advice in agents.koperta("start", "claude-code", "Fix the VAT", code=2)
    assert status(agents.project) == {"prompts": []}


@pytest.mark.parametrize(
    "arguments",
    [[" "], ["x" * 100_001], ["Fix", "--dir", "nowhere"], ["Fix", "--", "--settings", "none.json"]],
    ids=["blank", "long", "folder", "settings"],
)
def test_a_start_that_is_refused_leaves_nothing(agents, arguments):
    agents.koperta("start", "claude-code", *arguments, code=2)
    assert status(agents.project) == {"prompts": []}
    assert git(agents.project, "branch") == "* main" and not agents.worktree().parent.exists()


def test_a_batch_file_is_never_given_a_task(monkeypatch, tmp_path):
    shim, package = tmp_path / "codex.cmd", tmp_path / "node_modules" / "@openai" / "codex"
    monkeypatch.setattr(starting, "find_program", {"codex": os.fspath(shim), "node": KOPERTA}.get)
    with pytest.raises(KopertaError, match="batch file"):
        starting.client_command(load_program("codex"))
    package.mkdir(parents=True)
    (package / "package.json").write_text('{"bin": {"codex": "bin/codex.js"}}')
    command = starting.client_command(load_program("codex"))
    assert command == [KOPERTA, str(package / "bin" / "codex.js")]
