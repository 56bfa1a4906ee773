import json
import signal

import pytest
from support.commands import finished, in_process, koperta, posix_only, prompts_in, status
from support.runs import FolderRun, approval, dispatch, report, user_reply

from koperta.journal import replying
from koperta.protocol.answer import Answer


@pytest.mark.parametrize(
    ("flags", "code"), [(["--approve"], 0), (["--reject", "-m", "żle"], 1), (["--abort"], 3)]
)
def test_wait_blocks_until_the_reply_and_prints_it_alone(either, spawn, flags, code):
    either.add(approval())
    child = spawn("wait", either.path, "q1")
    in_process("reply", either.path, "q1", *flags)
    exit_code, output, _ = finished(child)
    assert (exit_code, json.loads(output)) == (code, either.replies()[0])


def test_wait_returns_an_earlier_reply_and_writes_nothing(run):
    file = run.add(approval())
    run.add(user_reply("q1", "approved"))
    assert [koperta("wait", path).returncode for path in (file, run.project)] == [0, 0]
    assert sorted(run.path.iterdir()) == run.files()


def test_silence_is_not_a_yes(run):
    done = koperta("wait", run.add(approval()), "--timeout", "0.2")
    assert (done.returncode, done.stdout) == (4, "")


def test_wait_on_a_prompt_closed_elsewhere(run):
    file = run.add(approval())
    run.add(dispatch("etap2", "stage.resume", corr="q1"))
    done = koperta("wait", file)
    assert (done.returncode, done.stdout, "orkiestrator" in done.stderr) == (5, "", True)


def test_an_abort_that_was_not_picked_up_ends_a_wait_and_outranks_a_yes(run):
    run.add(dispatch("etap1"))
    file = run.add(approval())
    replying.send(run.follow().journal, "etap1", Answer.stop("Stop."))
    done = koperta("wait", file)
    assert (done.returncode, json.loads(done.stdout)["payload"]["stage"]) == (3, "etap1")
    run.add(dispatch("etap1", "stage.abort"))
    assert in_process("reply", run.path, "q1", "--approve").returncode == 0
    assert koperta("wait", file).returncode == 0
    replying.send(run.follow().journal, "etap2", Answer.stop(""))
    assert koperta("wait", file).returncode == 3


def test_a_broken_request_gives_line_and_cause(run):
    file = run.path / "001-etap2-user.approval.json"
    file.write_text('{\n "user_message": "C:\\sklep"\n}')
    done = koperta("wait", file)
    assert (done.returncode, "line 2" in done.stderr, "backslash" in done.stderr) == (2, True, True)


def test_an_old_yes_never_passes_for_a_new_one(run):
    run.add(approval(), user_reply("q1", "approved"))
    again = run.add(approval())
    for arguments in ([again], [run.path, "q1"], [run.project]):
        assert koperta("wait", *arguments, "--timeout", 0).returncode == 4
    again.write_text("{")
    for arguments in ([again], [run.path, "q1"], [run.project]):
        done = koperta("wait", *arguments, "--timeout", 0)
        assert (done.returncode, done.stdout) == (2, "")


def test_a_yes_from_an_older_run_is_not_returned(run):
    run.add(approval(), user_reply("q1", "approved"))
    FolderRun(run.project, 2).add(dispatch("etap2"))
    for arguments in (["q1"], []):
        assert koperta("wait", run.project, *arguments, "--timeout", 0).returncode == 2


def test_wait_on_something_that_asks_nothing(run):
    assert koperta("wait", run.add(report("etap1"))).returncode == 2


def test_ask_starts_a_run_that_keeps_out_of_git_and_confirms_the_reply(tmp_path, spawn):
    child = spawn("ask", tmp_path, "--input", "Który?", "--option", "A", "--option", "B")
    (prompt,) = prompts_in(tmp_path)
    assert (prompt["text"], prompt["questions"][0]["options"]) == ("Który?", ["A", "B"])
    in_process("reply", tmp_path, prompt["msg_id"], "--answer", "B")
    code, output, _ = finished(child)
    assert (code, json.loads(output)["payload"]["user_answer"]) == (0, "B")
    assert (tmp_path / ".koperta" / ".gitignore").read_text() == "*\n"
    after = status(tmp_path)
    assert (after["messages"], after["undelivered"], after["open_requests"]) == (3, [], [])
    assert in_process("check", tmp_path).returncode == 0


def test_a_notice_leaves_its_stage_running_and_nothing_open(either, spawn):
    either.add(dispatch("etap2"))
    child = spawn("ask", either.path, "--notice", "Hello", "--from", "etap2")
    in_process("reply", either.path, prompts_in(either.path)[0]["msg_id"], "--ack")
    assert finished(child)[0] == 0
    assert (status(either.path)["state"], status(either.path)["open_requests"]) == ("running", [])


def test_many_ask_at_once_and_each_gets_its_own_reply(tmp_path, spawn):
    children = [spawn("ask", tmp_path, "--input", f"number {n}") for n in range(5)]
    for prompt in prompts_in(tmp_path, 5):
        in_process("reply", tmp_path, prompt["msg_id"], "--answer", prompt["text"])
    answers = [json.loads(finished(child)[1])["payload"]["user_answer"] for child in children]
    assert answers == [f"number {n}" for n in range(5)]


def test_ask_withdraws_on_a_timeout(either):
    done = koperta("ask", either.path, "--approval", "Go?", "--timeout", 0.1)
    request, last = either.messages()
    assert (done.returncode, done.stdout) == (4, "")
    assert (last["action"], last["corr_id"]) == ("user.withdrawn", request["msg_id"])


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_ask_withdraws_on_a_signal(run, spawn, name):
    child, number = spawn("ask", run.path, "--approval", "Go?"), getattr(signal, name)
    prompts_in(run.path)
    child.send_signal(number)
    assert finished(child)[:2] == (128 + number, "")
    assert run.messages()[-1]["action"] == "user.withdrawn"


def test_a_killed_ask_is_abandoned_and_cannot_be_answered(either, spawn):
    child = spawn("ask", either.path, "--approval", "Go?")
    (prompt,) = prompts_in(either.path)
    child.kill()
    child.wait()
    assert (status(either.path)["prompts"], status(either.path)["abandoned"]) == ([], [prompt])
    done = in_process("reply", either.path, prompt["msg_id"], "--approve")
    assert (done.returncode, "abandoned" in done.stderr) == (5, True)


def test_an_asker_on_another_machine_is_taken_to_be_alive(run):
    run.add(approval(payload={"koperta": {"host": "elsewhere"}}))
    assert len(status(run.path)["prompts"]) == 1


@pytest.mark.parametrize(
    "flags",
    [
        ["--file", "nowhere.md"],
        ["--file", __file__],
        ["--from", "user"],
        ["--option", "A"],
        ["--timeout", "nan"],
    ],
)
def test_a_bad_ask_writes_nothing(run, flags):
    assert (koperta("ask", run.path, "--approval", "Go?", *flags).returncode, run.files()) == (
        2,
        [],
    )
