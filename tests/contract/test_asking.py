"""The envelopes and exit codes of `reply`, `wait`, `ask` and `hook`."""

import json

import pytest
from support.commands import eventually, finished, koperta, prompts_in
from support.conversations import spawn_hook
from support.runs import approval, dispatch, notice, question, user_reply

from contract.shapes import TEXT, assert_holds
from koperta.store.watchers import watching

FORM = question(payload={"questions": [{"question": "Name?"}, {"question": "Size?"}]})


@pytest.mark.parametrize(
    ("asked", "flags", "action", "status", "decision", "answer", "code"),
    [
        (approval(), "--approve", "user.approval", "done", "approved", "Approved.", 0),
        (approval(), "--reject -m Źle", "user.approval", "failed", "rejected", "Rejected. Źle", 1),
        (approval(), "--abort", "user.approval", "failed", "aborted", "Aborted.", 3),
        (question(), "--answer Żółć", "user.input", "done", "answered", "Żółć", 0),
        (notice("q1"), "--ack", "user.ack", "done", "acknowledged", "Acknowledged.", 0),
    ],
)
def test_wait_prints_what_reply_wrote(run, asked, flags, action, status, decision, answer, code):
    file = run.add(asked)
    assert koperta("reply", run.project, "q1", *flags.split()).returncode == 0
    written = json.loads((run.path / f"002-user-{action}.json").read_bytes())
    result = {"decision": decision, "by": TEXT, "request_sha256": TEXT}
    assert_holds(
        written,
        {
            "msg_id": "usr-002",
            "corr_id": "q1",
            "type": "response",
            "from": "user",
            "to": "orkiestrator",
            "action": action,
            "status": status,
            "requires_user_ack": False,
            "user_message": "",
            "payload": {"user_answer": answer, "result": result},
            "timestamp": TEXT,
        },
    )
    done = koperta("wait", file, "--timeout", 0)
    assert done.returncode == code
    assert json.loads(done.stdout) == written


def test_a_form_is_filled_by_number_or_by_question(lines):
    lines.add(FORM)
    koperta("reply", lines.path, "q1", "--value", "1=Ann", "--value", "Size?=9")
    result = {"values": {"Name?": "Ann", "Size?": "9"}}
    assert_holds(
        lines.replies()[0]["payload"], {"user_answer": "Name? Ann\nSize? 9", "result": result}
    )


@pytest.mark.parametrize(
    ("later", "call", "code"),
    [
        ([], "reply other --approve", 2),
        ([], "reply q1 --reject", 2),
        ([user_reply("q1", "approved")], "reply q1 --approve", 5),
        ([], "wait other --timeout 0", 2),
        ([], "wait --timeout 0", 4),
        ([dispatch("etap2", "stage.resume", corr="q1")], "wait q1 --timeout 0", 5),
        ([], "ask --notice Look --timeout 0", 4),
    ],
)
def test_the_exit_code_when_there_is_no_reply_to_give(run, later, call, code):
    run.add(approval(), *later)
    command, *rest = call.split()
    done = koperta(command, run.path, *rest)
    assert done.returncode == code
    assert done.stdout == ""


def test_ask_writes_its_question_and_a_receipt(run, spawn):
    run.document("plan.md", "# Plan")
    flags = "--input Which? --option A --option B --from build --file plan.md"
    child = spawn("ask", run.path, *flags.split())
    (prompt,) = prompts_in(run.project)
    koperta("reply", run.project, prompt["msg_id"], "--answer", "B")
    code, output, _ = finished(child)
    request, reply, receipt = run.messages()
    assert code == 0
    assert json.loads(output) == reply
    assert_holds(
        request,
        {
            "type": "request",
            "from": "build",
            "action": "user.input",
            "status": "needs_user",
            "requires_user_ack": True,
            "user_message": "Which?",
            "payload": {"options": ["A", "B"], "pliki": [{"sciezka": "plan.md"}]},
        },
    )
    assert_holds(receipt, {"action": "user.received", "corr_id": reply["msg_id"]})


def test_the_question_of_a_killed_ask_is_abandoned(tmp_path, spawn):
    child = spawn("ask", tmp_path, "--approval", "Go?")
    prompts_in(tmp_path)
    child.kill()

    def abandoned():
        (found,) = json.loads(koperta("status", tmp_path, "--json").stdout)["runs"]
        return found["abandoned"] and found

    asked = {"msg_id": TEXT, "kind": "approval", "from": "agent", "text": "Go?", "where": TEXT}
    assert_holds(
        eventually(abandoned), {"path": ".koperta/run", "prompts": [], "abandoned": [asked]}
    )


COMMAND = {"command": "make żółć", "description": "Build"}
QUESTIONS = {"questions": [{"question": "Which?", "options": [{"label": "A"}, {"label": "B"}]}]}
ALLOWED = {"decision": {"behavior": "allow"}}
ANSWERED = {"decision": {"updatedInput": QUESTIONS | {"answers": {"Which?": "B"}}}}
DENIED = {"decision": {"behavior": "deny", "message": TEXT}}


def event(project, name, tool, tool_input):
    common = {"session_id": "s-1", "cwd": str(project), "hook_event_name": name}
    return json.dumps(common | {"tool_name": tool, "tool_input": tool_input})


@pytest.mark.parametrize(
    ("name", "tool", "tool_input", "flags", "expected"),
    [
        ("PermissionRequest", "Bash", COMMAND, "--approve", ALLOWED),
        ("PermissionRequest", "Bash", COMMAND, "--reject -m No", DENIED),
        ("PermissionRequest", "Bash", COMMAND, "--abort", DENIED),
        ("PermissionRequest", "AskUserQuestion", QUESTIONS, "--value 1=B", ANSWERED),
    ],
)
def test_the_hook_waits_and_prints_the_decision(
    tmp_path, spawn, name, tool, tool_input, flags, expected
):
    with watching([tmp_path]):
        child = spawn_hook(spawn)
        child.stdin.write(event(tmp_path, name, tool, tool_input))
        child.stdin.close()
        (prompt,) = prompts_in(tmp_path)
        koperta("reply", tmp_path, prompt["msg_id"], *flags.split())
    code, output, _ = finished(child)
    assert code == 0
    assert_holds(json.loads(output), {"hookSpecificOutput": {"hookEventName": name} | expected})


def test_a_hook_that_times_out_decides_nothing(tmp_path):
    given = event(tmp_path, "PermissionRequest", "Bash", COMMAND)
    with watching([tmp_path]):
        done = koperta("hook", "claude-code", "--connected", "--timeout", 1, input=given)
    assert done.returncode == 0
    assert done.stdout == ""


def test_the_hooks_usage_error_is_not_the_code_that_blocks_a_tool():
    assert koperta("hook", "claude-code", "--wrong", input="").returncode == 1
