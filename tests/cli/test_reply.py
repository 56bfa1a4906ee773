import json

import pytest
from support.commands import in_process, koperta, status
from support.runs import FolderRun, approval, encoded, notice, question, summary

from koperta.protocol.vocabulary import FIELDS

FORM = {
    "questions": [{"question": "Which?", "options": ["A", "B"], "multiple": True}],
    "literaly": [{"wartosc": "x=1", "miejsce": "a.cs:3"}, {"wartosc": "7"}],
}


@pytest.mark.parametrize(
    ("asked", "flags", "expected"),
    [
        (approval(), ["--approve"], ("user.approval", "done", "approved", "Approved.")),
        (
            approval(),
            ["--reject", "-m", "Źle."],
            ("user.approval", "failed", "rejected", "Rejected. Źle."),
        ),
        (approval(), ["--abort"], ("user.approval", "failed", "aborted", "Aborted.")),
        (question(), ["--answer", " a\nb "], ("user.input", "done", "answered", " a\nb ")),
        (notice("q1"), ["--ack"], ("user.ack", "done", "acknowledged", "Acknowledged.")),
    ],
)
def test_a_reply_has_the_eleven_fields_and_closes_its_prompt(either, asked, flags, expected):
    either.add(asked)
    assert in_process("reply", either.path, "q1", *flags).returncode == 0
    original, reply = either.messages()
    result = reply["payload"]["result"]
    assert (original, tuple(reply)) == (asked, FIELDS)
    assert (
        reply["action"],
        reply["status"],
        result["decision"],
        reply["payload"]["user_answer"],
    ) == expected
    assert (reply["msg_id"], reply["corr_id"], reply["to"]) == ("usr-002", "q1", "orkiestrator")
    assert result["request_sha256"] == summary(asked).digest
    assert status(either.path)["prompts"] == []
    assert in_process("check", either.path).returncode == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["q1"],
        ["q1", "--reject"],
        ["q1", "--reject", "-m", " "],
        ["q1", "--ack"],
        ["q1", "--answer", "yes"],
        ["q1", "--approve", "--reject"],
        ["q1", "--approve", "--value", "1=x"],
        ["q9", "--approve"],
    ],
)
def test_a_bad_call_writes_nothing(run, arguments):
    run.add(approval())
    done = in_process("reply", run.path, *arguments)
    assert (done.returncode, bool(done.stderr), run.replies()) == (2, True, [])


def test_a_second_reply_is_told_who_won(run):
    run.add(approval())
    in_process("reply", run.path, "q1", "--approve")
    done = in_process("reply", run.path, "q1", "--reject", "-m", "no")
    assert done.returncode == 5
    assert f"approved by {run.replies()[0]['payload']['result']['by']} (usr-002)" in done.stderr


def test_a_reply_speaks_the_runs_dialect(lines):
    lines.add(approval(to="orchestrator", timestamp="2026-10-05T07:00:00Z"))
    in_process("reply", lines.path, "q1", "--approve")
    assert (lines.replies()[0]["to"], lines.replies()[0]["timestamp"][10]) == ("orchestrator", "T")


def test_a_reply_takes_the_number_after_broken_files_too(run):
    run.add(approval())
    (run.path / "999-etap2-step.done.json").write_text("{")
    in_process("reply", run.path, "q1", "--approve")
    assert (run.path / "1000-user-user.approval.json").read_bytes().startswith(b"{\n")


def test_a_rewritten_request_is_asked_again(run):
    file = run.add(approval())
    in_process("reply", run.path, "q1", "--approve")
    file.write_bytes(encoded(approval(), indent=8))
    assert status(run.path)["prompts"] == []
    file.write_bytes(encoded(approval(text="May I delete everything?")))
    assert (len(status(run.path)["prompts"]), status(run.path)["undelivered"]) == (1, [])


def test_an_id_that_is_open_in_two_runs_is_a_bad_call(tmp_path):
    for number in (1, 2):
        FolderRun(tmp_path, number).add(approval())
    assert in_process("reply", tmp_path, "q1", "--approve").returncode == 2
    assert koperta("wait", tmp_path, "q1").returncode == 2


def test_a_form_is_filled_by_number_or_question(run):
    run.add(question(payload=FORM))
    values = ["--value", "1=A", "--value", "Which?=B", "--value", "x=1 (a.cs:3)=days"]
    assert in_process("reply", run.path, "q1", *values, "-m", "Thanks.").returncode == 0
    payload = run.replies()[0]["payload"]
    assert payload["result"]["values"] == {"Which?": "A, B", "x=1 (a.cs:3)": "days"}
    assert payload["user_answer"] == "Which? A, B\nx=1 (a.cs:3): days\n7: (no answer)\n\nThanks."


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\r\n", ""])
def test_json_lines_as_powershell_writes_them(lines, encoding, ending):
    # In UTF-16, the bytes of Ċ and ਊ hold a line feed.
    asked = [json.dumps(approval(n, "Ċ ਊĀ żółć"), ensure_ascii=False) for n in ("q1", "q2")]
    lines.append(("\r\n".join(asked) + ending).encode(encoding))
    assert in_process("reply", lines.path, "q2", "--reject", "-m", "źle").returncode == 0
    written = [json.loads(line) for line in lines.path.read_text(encoding).splitlines()]
    assert written[2]["payload"]["user_answer"] == "Rejected. źle"
    assert [prompt["text"] for prompt in status(lines.path)["prompts"]] == ["Ċ ਊĀ żółć"]


def test_a_single_choice_takes_one_pick(run):
    run.add(question(payload={"options": ["A", "B"]}))
    assert in_process("reply", run.path, "q1", "--value", "1=A", "--value", "1=B").returncode == 2
    assert (
        in_process("reply", run.path, "q1", "--value", "1=A", "--value", "1=soon").returncode == 0
    )
    assert run.replies()[0]["payload"]["user_answer"] == "A, soon"
