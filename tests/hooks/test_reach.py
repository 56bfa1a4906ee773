"""What an agent can reach gives it no yes and lifts no stop, and a fault loses no word."""

import json
import os
import shutil
import sys

import pytest
from support.commands import KOPERTA, ROOT, finished, koperta, posix_only, status
from support.conversations import bash, heard
from support.runs import approval

from koperta.adapters.coding.events import read_event
from koperta.home import rules_path
from koperta.hooks import running
from koperta.store import agents, conversations

# It runs a hook, and then a command behind a second process and with no variable of the client's.
CLIENT = """
import os, subprocess, sys
program, event, *words = sys.argv[1:]
subprocess.run([program, "hook", "codex", "--connected", "--timeout", "30"], input=event.encode())
os.environ["KOPERTA_HOME"] += os.environ.get("OTHER_HOME", "")
call = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"
sys.exit(subprocess.call([sys.executable, "-c", call, program, *words]))
"""


def is_refused(output):
    specific = (output or {}).get("hookSpecificOutput", {})
    return "deny" in (
        specific.get("permissionDecision"),
        specific.get("decision", {}).get("behavior"),
    )


@pytest.fixture
def as_agent(codex, spawn):
    def run(*words):
        event = json.dumps(codex.event("UserPromptSubmit"))
        return finished(spawn("-c", CLIENT, KOPERTA, event, *words, program=sys.executable))

    return run


@pytest.mark.parametrize("words", ["reply q1 --approve", "tell Hello", "abort", "auto"])
def test_an_agent_cannot_act_for_the_user(as_agent, run, words):
    run.add(approval())
    command, *rest = words.split()
    code, _, complaint = as_agent(command, run.path, *rest)
    assert (code, run.replies()) == (2, [])
    assert "Codex (process" in complaint


def test_another_state_folder_does_not_hide_the_agent(as_agent, codex, monkeypatch):
    codex.request()
    monkeypatch.setenv("OTHER_HOME", "-other")
    code, _, complaint = as_agent("tell", codex.run.location.path, "Go ahead")
    assert code == 2 and "Codex (process" in complaint
    assert "Go ahead" not in codex.stored_text()


@pytest.mark.parametrize(
    ("place", "code"), [("shop/new.jsonl", 0), ("shop/new", 0), ("new.jsonl", 2), ("rules.toml", 2)]
)
def test_an_agent_makes_a_new_run_only_in_its_project(as_agent, tmp_path, place, code):
    assert as_agent("send", tmp_path / place, "--from", "a", "--action", "step.progress")[0] == code
    assert (tmp_path / place).exists() == (code == 0)


def test_a_process_that_only_has_an_earlier_agents_id_is_no_agent(home):
    record = home / "state" / "agents" / f"{os.getppid()}.json"
    record.parent.mkdir(parents=True)
    shutil.copy(ROOT / "tests/stored/format-1/state/agents/4242.json", record)
    assert agents.calling_agent() is None


def test_a_stop_outlives_the_checkout_and_holds_in_any_folder(client, project, tmp_path):
    client.request()
    client.stop("Enough")
    shutil.rmtree(project)
    assert is_refused(client.fire("PreToolUse", cwd=str(tmp_path), **bash("make")))


def test_a_prompt_from_another_folder_shows_in_its_project(codex, watched, tmp_path):
    codex.request()
    codex.ask(cwd=str(tmp_path), **bash("make"))
    assert codex.prompt().folder == str(tmp_path)


def test_a_run_in_the_project_cannot_stand_in_for_a_conversation(claude, project):
    claude.request("The real one")
    name = claude.run.name
    (project / ".koperta" / name).mkdir(parents=True)
    assert status(project)["title"] == "The real one"
    assert koperta("tell", status(project)["path"], "Hello").returncode == 0


def test_a_reason_that_only_ended_the_turn_is_told_with_the_next_request(claude):
    claude.request()
    claude.stop("Wrong branch")
    assert claude.fire("PostToolBatch")["continue"] is False
    assert "Wrong branch" in heard(claude.request())


def test_a_stop_holds_when_the_hooks_memory_is_lost(client):
    client.request()
    client.stop("Enough")
    client.fire("PreToolUse", **bash("make"))
    (client.run.location.path / ".hooks" / "memory.json").write_bytes(b"{")
    assert is_refused(client.fire("PreToolUse", **bash("make")))


@posix_only
@pytest.mark.parametrize("name", ["PreToolUse", "PermissionRequest"])
@pytest.mark.parametrize("no", ["stop", "rule"])
def test_a_no_holds_when_nothing_can_be_written(client, spawn, no, name):
    if no == "stop":
        client.request()
        client.stop("Enough")
    else:
        rules_path().write_text('[[rule]]\nname = "no"\ncommand = "make"\ndecide = "reject"\n')
    line = f"trap '' XFSZ; ulimit -f 0; exec $0 hook {client.agent.name} --connected --timeout 30"
    hook = spawn("-c", line, KOPERTA, program="sh")
    output, _ = hook.communicate(json.dumps(client.event(name, **bash("make"))))
    assert is_refused(json.loads(output))


def test_a_message_that_was_not_printed_is_heard_at_the_next_event(client):
    def die(_):
        raise KeyboardInterrupt

    client.request()
    client.tell("Use tabs")
    with pytest.raises(KeyboardInterrupt):
        running.handle(
            client.agent, read_event(client.event("PreToolUse", **bash("ls"))), 5, [], die
        )
    assert client.run.state.prompts.undelivered
    assert "Use tabs" in heard(client.fire("PostToolUse", **bash("ls")))
    assert not client.run.state.prompts.undelivered


def test_a_message_is_heard_again_if_its_hook_was_killed_at_its_very_end(client, spawn):
    def run_hook(last_step):
        script = f"from koperta.hooks import in_flight; {last_step}; import koperta.__main__"
        words = ("hook", client.agent.name, "--connected", "--timeout", 30)
        hook = spawn("-c", script, *words, program=sys.executable)
        return hook.communicate(json.dumps(client.event("PreToolUse", **bash("ls"))))[0]

    client.request()
    client.tell("Use tabs")
    assert "Use tabs" in run_hook("import os; in_flight.release = lambda: os._exit(9)")
    assert "Use tabs" in run_hook("pass")
    assert run_hook("pass") == ""


def test_a_long_message_is_heard_whole_in_parts_that_no_client_cuts(client):
    words = [f"żółw{number}" for number in range(3000)]
    client.request()
    client.tell(" ".join(words))
    client.tell("And this.")
    parts = []
    while client.run.state.prompts.undelivered and len(parts) < 10:
        parts.append(heard(client.fire("PreToolUse", **bash("ls"))))
    assert max(len(part.encode()) for part in parts) < 9000
    assert [word for word in " ".join(parts).split() if word.startswith("żółw")] == words
    assert parts[-1].endswith("And this.")


def test_a_conversation_in_the_project_opens_and_moves_out_when_it_goes_on(claude, project):
    shutil.copytree(ROOT / "demo_logs" / "conversation", project, dirs_exist_ok=True)
    before = claude.run
    claude.tell("Mind the invoices")
    before.refresh()
    session = before.name.removeprefix("claude-")
    assert "Mind the invoices" in heard(claude.fire("UserPromptSubmit", session_id=session))
    after = claude.run
    assert after.location.path == conversations.folder_of(project) / before.name
    ids = [message.id for message in before.state.messages]
    assert [message.id for message in after.state.messages][: len(ids)] == ids
    assert not before.location.path.exists()
    before.refresh()
    assert before.losses == []


def test_a_stored_index_opens(home):
    shutil.copytree(ROOT / "tests/stored/format-1/state", home / "state")
    place = conversations.find("claude-s1")
    assert place.project.as_posix() == conversations.project_of(place.folder).as_posix()
    assert place.project.name == "shop"
