"""A script learns the truth from its exit code or exception, whatever else goes wrong."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import KOPERTA, koperta, posix_only
from support.runs import approval, encoded, open_ids, report, states, user_reply

import koperta as api
from koperta.store import folder_append
from koperta.system.locks import LockTimeout

needs_a_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


@needs_a_full_device
@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["wait", "yes"], 0),
        (["wait", "no"], 1),
        (["wait", "open", "--timeout", "0"], 4),
        (["reply", "open", "--approve"], 0),
        (["check"], 1),
        (["wait", "--no-such-flag"], 2),
        (["status"], 2),
    ],
)
def test_an_exit_code_does_not_depend_on_printing(run, words, code):
    run.add(approval("yes"), approval("no"), approval("open"), report("a", to="b"))
    run.add(user_reply("yes", "approved"), user_reply("no", "rejected"))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with open("/dev/full", "w") as full:
        command = [KOPERTA, words[0], run.path, *words[1:]]
        assert subprocess.call(command, stdout=full, stderr=full, env=environment) == code


@posix_only
def test_a_yes_is_exit_0_with_its_output_closed(run):
    run.add(approval(), user_reply("q1", "approved"))
    assert subprocess.call(["sh", "-c", '"$0" wait "$1" >&- 2>&-', KOPERTA, run.path]) == 0


@posix_only
@pytest.mark.parametrize("command", ["log", "status", "check", "wait"])
def test_a_pipe_is_refused_with_the_reason(command):
    done = koperta(command, "/dev/stdin", input=encoded(approval()).decode())
    assert done.returncode == 2
    assert "is a pipe" in done.stderr


def test_fifty_askers_stopped_together_all_withdraw(run):
    prompts = [api.Run(run.path).stage(f"s{n}").ask_approval("Go?") for n in range(50)]
    together = threading.Barrier(50)
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(lambda prompt: (together.wait(), prompt.withdraw()), prompts))
    assert [message["action"] for message in run.messages()][50:] == ["user.withdrawn"] * 50
    assert open_ids(run.follow().state) == []


def test_a_withdrawal_waits_past_its_time_while_other_writers_make_headway(lines, monkeypatch):
    prompt = api.Run(lines.path).stage("build").ask_approval("Go?")
    holding, others = folder_append.holding, [report("other", msg_id=name) for name in "abc"]

    def after_the_others(lock, timeout):
        if not others:
            return holding(lock, timeout)
        lines.add(others.pop())
        raise LockTimeout

    monkeypatch.setattr(folder_append, "holding", after_the_others)
    prompt.withdraw()
    assert [message["action"] for message in lines.messages()][4:] == ["user.withdrawn"]


def circular():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize("value", [float("nan"), [float("inf")], {1}, b"x", circular()])
def test_a_payload_that_is_not_json_is_refused_and_fails_its_stage(run, value):
    with pytest.raises(TypeError), api.Run(run.path).stage("build") as stage:
        stage.done("Built.", payload={"value": value})
    assert states(run.follow().state)["build"] == "failed"
