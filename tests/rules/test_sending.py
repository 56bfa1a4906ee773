"""`koperta send` writes envelopes that the protocol's own check accepts."""

import io
import json
from pathlib import Path

import pytest
from support.runs import dispatch, test_request


@pytest.fixture
def send(run, command):
    def write(sender, action, *flags):
        return command("send", run.path, "--from", sender, "--action", action, *flags)

    return write


def test_a_whole_job_needs_no_flag_for_types_or_statuses(run, send, command):
    send("orkiestrator", "stage.start", "--to", "etap2")
    asked = send("etap2", "user.approval", "--text", "Zażółć?")[1].strip()
    command("reply", asked, Path(asked).name, "--approve")
    send("orkiestrator", "stage.resume", "--to", "etap2", "--corr", asked)
    request = send("etap2", "test.update")[1].strip()
    task = send("orkiestrator", "task.execute", "--to", "etap1", "--corr", request)[1].strip()
    send("etap1", "task.execute", "--corr", task)
    send("orkiestrator", "stage.resume", "--to", "etap2", "--corr", request)
    send("etap2", "stage.done")
    assert [(message["type"], message["status"]) for message in run.messages()] == [
        ("dispatch", "in_progress"),
        ("request", "needs_user"),
        ("response", "done"),
        ("dispatch", "in_progress"),
        ("request", "blocked"),
        ("dispatch", "in_progress"),
        ("response", "done"),
        ("dispatch", "in_progress"),
        ("event", "done"),
    ]
    assert command("check", run.path)[0] == 0


def test_a_notice_is_shown_and_blocks_nothing(run, send):
    send("deploy", "user.notice", "--to", "user", "--text", "Half way.")
    (message,) = run.messages()
    assert message["requires_user_ack"] is True
    assert message["status"] == "in_progress"


def test_a_payload_comes_from_standard_input(run, send, monkeypatch):
    raw = json.dumps({"plik": "żółć.md"}, ensure_ascii=False).encode("utf-8-sig")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(raw)))
    send("etap1", "step.progress", "--payload", "-")
    assert run.messages()[0]["payload"] == {"plik": "żółć.md"}


def test_an_id_that_the_orchestrator_has_used_is_passed_over(run, send):
    run.add(dispatch("etap1", msg_id="e1-002"))
    send("etap1", "step.progress")
    assert run.messages()[1]["msg_id"] == "e1-003"


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (["user", "user.approval"], "Only the user"),
        ([" USER.", "user.approval"], "Only the user"),
        (["etap1", "step.done", "--to", "etap2"], "past the orchestrator"),
        (["etap1", "stage.done", "--status", "blocked"], "cannot be blocked"),
        (["etap1", "user.input"], "user_message is empty"),
        (["etap1", "step.done", "--corr", "nothing"], "names no other message"),
        (["etap1", "step.done", "--payload", "[1]"], "must be a JSON object"),
        (["etap1", "step.done", "--payload", '{"a": NaN}'], "not JSON"),
        (["orkiestrator", "stage.start"], "needs a stage"),
        (["orkiestrator", "test.update", "--to", "etap1", "--corr", "t1"], "task.execute"),
    ],
)
def test_a_faulty_message_is_refused(run, send, call, named):
    run.add(test_request())
    code, _, errors = send(*call)
    assert code == 2
    assert named in errors
    assert len(run.messages()) == 1


def test_work_out_of_order_is_recorded_with_a_warning(run, send):
    run.add(test_request())
    code, _, errors = send("etap2", "stage.done")
    assert code == 0
    assert "t1 is open" in errors


def test_a_misspelt_question_is_warned_of(send):
    assert send("etap2", "user.notice", "--text", "Hello")[2] == ""
    code, _, errors = send("etap2", "user.aproval", "--text", "Go?")
    assert code == 0
    assert "user.aproval is no known action" in errors
