"""Messages and stops on their way to a coding agent."""

import json

import pytest
from support.commands import PATIENCE, ROOT, eventually
from support.conversations import bash, heard, subagent

from koperta.adapters.claude_code import schedule
from koperta.hooks import listening


def is_refused(output):
    return (output or {}).get("hookSpecificOutput", {}).get("permissionDecision") == "deny"


def test_a_message_reaches_a_working_agent_once_at_its_next_call(client):
    client.request()
    client.tell("Użyj tabulatorów")
    assert client.run.state.hears == "at the next call"
    assert len(client.run.state.prompts.undelivered) == 1
    assert "Użyj tabulatorów" in heard(client.fire("PreToolUse", **bash("ls")))
    assert not client.run.state.prompts.undelivered
    assert client.fire("PostToolUse", **bash("ls")) is None


def test_messages_arrive_in_their_order(claude):
    claude.request()
    claude.tell("First")
    claude.tell("Second")
    text = heard(claude.fire("PostToolBatch"))
    assert text.index("First") < text.index("Second")


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"format": 1}'])
def test_a_damaged_memory_neither_repeats_nor_loses_a_message(claude, damage):
    claude.request()
    claude.tell("Heard")
    claude.fire("PostToolBatch")
    claude.tell("Not yet")
    (claude.run.location.path / ".hooks" / "memory.json").write_bytes(damage)
    text = heard(claude.fire("PostToolBatch"))
    assert "Not yet" in text
    assert "Heard" not in text


def test_a_message_sent_after_the_last_call_keeps_the_turn_going(client):
    client.request()
    client.tell("One more thing")
    output = client.end_turn()
    assert "One more thing" in (heard(output) or output["reason"])
    assert client.run.overall == "running"


def test_an_agent_that_cannot_be_woken_hears_with_the_next_request(client):
    client.request()
    client.end_turn()
    client.tell("Use tabs")
    assert client.run.state.hears == "when you next write in the agent's window"
    assert client.listen().result(PATIENCE) == ""
    assert "Use tabs" in heard(client.request())


def test_a_closed_conversation_says_that_it_must_be_resumed(client):
    client.request()
    client.end_turn()
    client.fire("SessionEnd")
    assert client.run.state.hears == "when the conversation is resumed"
    assert client.run.overall == "done"


def test_each_agent_hears_its_own_messages_and_the_main_one_those_left_over(claude):
    claude.request()
    claude.fire("SubagentStart", **subagent("a"))
    claude.tell("For all")
    claude.tell("For the scout", "claude.Explore")
    text = heard(claude.fire("PreToolUse", **bash("ls"), **subagent("a")))
    assert "For the scout" in text
    assert "For all" not in text
    claude.tell("Too late", "claude.Explore")
    claude.fire("SubagentStop", **subagent("a"))
    assert "Too late" in heard(claude.fire("PostToolBatch"))


def test_an_idle_agent_is_woken(claude, window):
    claude.request()
    claude.end_turn()
    listener = claude.listen()
    assert claude.run.state.hears == "at once"
    claude.tell("One more thing")
    assert "One more thing" in listener.result(PATIENCE)
    assert claude.run.overall == "running"
    assert claude.request("<task-notification>") is None


def test_a_listener_that_gives_up_says_so(claude, window):
    claude.request()
    claude.end_turn()
    assert claude.listen(timeout=0).result(PATIENCE) == ""
    assert claude.run.state.hears == "when you next write in the agent's window"


def test_escape_in_the_window_ends_the_turn(claude, window, monkeypatch):
    monkeypatch.setattr(listening, "_SETTLED_S", 0)
    claude.fire("PreToolUse", **bash("make"))
    claude.listen()
    window("idle")
    eventually(lambda: claude.run.overall == "done")
    assert claude.run.state.activity == ""


def test_a_stop_refuses_every_call_with_its_reason_until_the_next_request(client):
    client.request()
    client.stop("Wrong branch")
    output = client.fire("PreToolUse", **bash("make"))
    assert "Wrong branch" in output["hookSpecificOutput"]["permissionDecisionReason"]
    assert not client.run.state.prompts.undelivered
    assert is_refused(client.fire("PreToolUse", **bash("ls")))
    client.end_turn()
    assert client.run.overall == "aborted"
    assert client.request() is None
    assert client.fire("PreToolUse", **bash("ls")) is None


@pytest.mark.parametrize("name", ["PreToolUse", "PostToolUse", "PostToolBatch"])
def test_a_stop_ends_the_turn_of_claude_code(claude, name):
    claude.request()
    claude.stop("Wrong branch")
    output = claude.fire(name, **bash("make"))
    assert output["continue"] is False
    assert "Wrong branch" in output["stopReason"]


def test_codex_gets_nothing_that_would_void_the_refusal(codex):
    codex.request()
    codex.stop()
    assert list(codex.fire("PreToolUse", **bash("make"))) == ["hookSpecificOutput"]


def test_a_stop_holds_for_subagents_even_after_a_new_request(claude):
    claude.request()
    claude.fire("SubagentStart", **subagent("a"))
    claude.stop()
    claude.request()
    assert is_refused(claude.fire("PreToolUse", **bash("ls"), **subagent("a")))
    assert not is_refused(claude.fire("PreToolUse", **bash("ls")))


@pytest.mark.parametrize("text", ["<task-notification>", '<cross-session-message from="b">Go on'])
def test_neither_the_client_nor_another_agent_restarts_a_stopped_one(claude, text):
    claude.request()
    claude.stop()
    assert claude.request(text)["continue"] is False


def test_a_prompt_that_the_agent_has_scheduled_is_not_the_persons(claude, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "_WRITING_LAG_S", 0)
    transcript = tmp_path / "transcript.jsonl"

    def record(**fields):
        with transcript.open("a") as file:
            print(json.dumps({"timestamp": "2026-12-30T05:29:38Z"} | fields), file=file)

    def request(text):
        return claude.fire("UserPromptSubmit", prompt=text, transcript_path=str(transcript)) or {}

    record(type="queue-operation", operation="enqueue", content="Go on")
    record(type="system", subtype="scheduled_task_fire", uuid="fired", prompt="/loop")
    request("Fix the VAT")
    request("Go on")
    assert claude.feed() == ["You asked: Fix the VAT"]
    claude.stop()
    assert request("Go on")["continue"] is False
    assert is_refused(claude.fire("PreToolUse", **bash("ls")))
    record(type="user", scheduledFireId="fired")
    assert "continue" not in request("Go on")
    assert claude.fire("PreToolUse", **bash("ls")) is None


@pytest.mark.parametrize(
    ("scheduled", "fired", "is_typing_enough"),
    [("Go on", "Go on", True), ("<<autonomous-loop>>", "# Autonomous loop tick", False)],
)
@pytest.mark.parametrize("seen_at", ["PreToolUse", "Stop"])
def test_a_scheduled_prompt_lifts_no_stop_though_no_transcript_tells_of_it(
    claude, monkeypatch, seen_at, scheduled, fired, is_typing_enough
):
    monkeypatch.setattr(schedule, "_WRITING_LAG_S", 0)
    claude.request()
    if seen_at == "Stop":
        claude.fire("Stop", session_crons=[{"prompt": scheduled}])
    else:
        claude.fire("PreToolUse", tool_name="CronCreate", tool_input={"prompt": scheduled})
    claude.tell(fired)
    claude.stop()
    assert "message from koperta" in claude.request(fired)["stopReason"]
    assert is_refused(claude.fire("PreToolUse", **bash("ls")))
    if not is_typing_enough:
        claude.tell("Carry on")
    assert "continue" not in claude.request("Carry on")
    assert claude.fire("PreToolUse", **bash("ls")) is None


def test_a_stop_that_came_too_late_spares_the_next_turn_but_gives_its_reason(client):
    client.request()
    client.end_turn()
    client.stop("Wrong branch")
    assert "Wrong branch" in heard(client.request())
    assert client.fire("PreToolUse", **bash("ls")) is None


def test_only_a_message_sent_after_a_stop_sets_the_agent_going_again(codex):
    codex.request()
    codex.tell("Before")
    codex.stop()
    assert codex.end_turn() is None
    codex.tell("After")
    assert "Before" in codex.end_turn()["reason"]
    assert codex.fire("PreToolUse", **bash("ls")) is None


def test_a_stored_memory_still_holds_its_note(claude):
    claude.request()
    stored = ROOT / "tests" / "stored" / "format-1" / "conversation-memory.json"
    (claude.run.location.path / ".hooks" / "memory.json").write_bytes(stored.read_bytes())
    assert heard(claude.fire("PostToolUse", **bash("make"))) == "Then run the tests"
