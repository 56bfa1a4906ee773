"""Tool calls, edits and keys, as a script or a Python program asks with them."""

import pytest
from support.commands import eventually, finished, koperta
from support.runs import approval

import koperta as api
from koperta.protocol.prompts import read_prompt
from koperta.supervisor.supervisor import Supervisor


def new_stage(run):
    """A stage as a process that has just started would have it."""
    return api.Run(run.path).stage("deploy")


def open_requests(run):
    return [queued.prompt.request for queued in Supervisor.read(run.path).queue]


def test_a_tool_call_is_an_approval_with_its_command_in_the_text(run):
    prompt = new_stage(run).ask_tool_call("sh", {"command": "make all", "jobs": 2}, purpose="Build")
    (request,) = open_requests(run)
    call = read_prompt(request)
    assert request.action == "user.approval"
    assert "make all" in request.text
    assert call.command == "make all"
    assert call.arguments == {"jobs": 2}
    prompt.withdraw()


def test_a_call_that_writes_is_shown_as_a_change_to_the_file(run):
    arguments = {"to": "a.txt", "body": "new", "mode": 7}
    prompt = new_stage(run).ask_tool_call("save", arguments, writes={"a.txt": "new"})
    call = read_prompt(open_requests(run)[0])
    assert [(change.path, change.content) for change in call.file_changes] == [("a.txt", "new")]
    assert call.covered == ("body",)
    prompt.withdraw()


def test_an_edit_and_a_note_reach_the_asker(run, command):
    prompt = new_stage(run).ask_tool_call("sh", {"command": "make all"}, editable=True)
    command("reply", run.path, prompt.msg_id, "--approve", "--edit", "make one", "-m", "Slowly.")
    reply = prompt.wait(0)
    assert reply.edited == "make one"
    assert reply.note == "Slowly."


def test_a_plan_is_approved_with_a_mode(run, command):
    prompt = new_stage(run).ask_approval("Go?", modes=["dry run", "for real"])
    assert command("reply", run.path, prompt.msg_id, "--approve", "--mode", "other")[0] == 2
    command("reply", run.path, prompt.msg_id, "--approve", "--mode", "dry run")
    assert prompt.wait(0).mode == "dry run"


def test_an_asker_that_takes_no_edits_gets_none(run, command):
    run.add(approval())
    assert command("reply", run.path, "q1", "--approve", "--edit", "Other.")[0] == 2
    assert run.replies() == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_ask_takes_a_plan_from_standard_input_and_prints_its_edit(run, spawn, command, encoding):
    flags = ["--file", "-", "--editable", "--print", "edited"]
    child = spawn("ask", run.path, "--approval", "Go?", *flags)
    child.stdin.buffer.write("# Zażółć\n".encode(encoding))  # As text, it could get CRLF.
    child.stdin.close()
    (request,) = eventually(lambda: open_requests(run))
    command("reply", run.path, request.id, "--approve", "--edit", "# Gęślą")
    assert request.payload["plan"] == "# Zażółć\n"
    assert finished(child)[:2] == (0, "# Gęślą\n")


def test_a_killed_ask_collects_its_bare_answer_by_key(either, spawn, command):
    call = ["ask", either.path, "--input", "Which name?", "--key", "name", "--print", "answer"]
    child = spawn(*call)
    (request,) = eventually(lambda: open_requests(either))
    child.kill()
    child.wait()
    assert command("reply", either.path, request.id, "--answer", 'Vat "8"')[0] == 0
    assert koperta(*call).stdout == 'Vat "8"\n'
    assert [m["action"] for m in either.messages()] == ["user.input", "user.input", "user.received"]


@pytest.fixture
def approved(run, command):
    run.document("plan.md", "Drop one table.")
    run.document("notes.md", "None.")
    prompt = new_stage(run).ask_approval("Run plan.md?", files=["notes.md"], key="k")
    command("reply", run.path, prompt.msg_id, "--approve")
    assert prompt.wait(0)
    return run


def test_the_same_question_gets_its_answer_again_and_writes_nothing(approved):
    before = approved.messages()
    assert new_stage(approved).ask_approval("Run plan.md?", files=["notes.md"], key="k").wait(0)
    assert approved.messages() == before


@pytest.mark.parametrize(
    "difference", [{"text": "Run plan.md now?"}, {"key": "j"}, {"payload": {"force": True}}]
)
def test_another_question_does_not_get_the_old_yes(approved, difference):
    same = {"text": "Run plan.md?", "files": ["notes.md"], "key": "k"}
    with pytest.raises(api.TimedOut):
        new_stage(approved).ask_approval(**same | difference).wait(0)


@pytest.mark.parametrize("name", ["plan.md", "notes.md"])
def test_a_changed_document_makes_it_another_question(approved, name):
    approved.document(name, "Drop all tables.")
    with pytest.raises(api.TimedOut):
        new_stage(approved).ask_approval("Run plan.md?", files=["notes.md"], key="k").wait(0)


def test_a_question_with_a_key_outlives_a_timeout_and_is_not_asked_twice(run):
    first = new_stage(run).ask_input("Which?", key="k")
    with pytest.raises(api.TimedOut):
        first.wait(0)
    assert new_stage(run).ask_input("Which?", key="k").msg_id == first.msg_id
    first.withdraw()
    assert open_requests(run) == []


def test_a_reply_in_time_counts_however_seldom_a_scan_lists(run, command, monkeypatch):
    monkeypatch.setattr("koperta.store.folder._LIST_WHEN_CHANGED", 10**12)
    prompt = new_stage(run).ask_approval("Go?", key="k")
    command("reply", run.path, prompt.msg_id, "--approve")
    assert prompt.wait(0)


def test_a_new_question_replaces_the_open_one_with_its_key(run):
    new_stage(run).ask_input("Which?", key="k")
    new_stage(run).ask_input("Which one?", key="k")
    assert [request.text for request in open_requests(run)] == ["Which one?"]
