import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import koperta as command
from support.runs import dispatch, open_ids, states

import koperta
from koperta.journal import replying
from koperta.protocol.answer import Answer


@pytest.fixture
def stage(either):
    return koperta.Run(either.path).stage("build")


def test_progress_and_steps_make_a_healthy_run(either, stage):
    with stage, stage.step("compile") as step:
        step.progress("Half way", iteration=1, iterations=2)
        assert states(either.follow().state)["build.compile"] == "running"
    unit = either.follow().state.stages["build"]
    assert (unit.state, unit.iteration, unit.iterations) == ("done", 1, 2)
    assert command("check", either.path).returncode == 0


def test_in_a_project_only_a_stage_of_the_harness_joins_its_run(run):
    run.add(dispatch("etap2"))
    script = koperta.Run(run.project)
    script.stage("release").start()
    assert script.path == run.project / ".koperta" / "run"
    koperta.Run(run.project, name="newer").stage("other").start()
    script.stage("upload").start()
    assert script.path == run.project / ".koperta" / "run"
    koperta.Run(run.project).stage("etap2").progress("Still here")
    koperta.Run(run.path).stage("guest").progress("Let in by the run's own path")
    assert [message["from"] for message in run.messages()] == ["orkiestrator", "etap2", "guest"]


def test_an_exception_is_reported_and_passed_on(either, stage):
    with pytest.raises(ValueError, match="no disk"), stage:
        raise ValueError("no disk")
    assert [either.messages()[-1][key] for key in ("action", "user_message")] == [
        "error.critical",
        "no disk",
    ]


def test_a_rejection_is_false_and_a_prompt_is_no_answer(either, stage):
    prompt = stage.ask_approval("Go?")
    with pytest.raises(TypeError):
        bool(prompt)
    command("reply", either.path, prompt.msg_id, "--reject", "-m", "No.")
    reply = prompt.wait()
    assert (bool(reply), reply.decision, reply.text) == (False, "rejected", "Rejected. No.")
    assert prompt.wait() == reply


def test_a_timeout_withdraws(either, stage):
    with pytest.raises(koperta.TimedOut):
        stage.ask_input("Name?").wait(timeout=0)
    assert open_ids(either.follow().state) == []


def test_a_reply_that_beats_the_withdrawal_is_received(either, stage):
    prompt = stage.ask_input("Which?", options=["A"])
    command("reply", either.path, prompt.msg_id, "--answer", "A")
    prompt.withdraw()
    assert prompt.wait().values == {"Which?": "A"}
    assert [message["action"] for message in either.messages()][2:] == ["user.received"]


def test_another_thread_can_cancel_a_wait(stage):
    prompt = stage.notify("Look.")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(prompt.wait)
        prompt.withdraw()
        assert isinstance(waiting.exception(30), koperta.Closed)


def test_a_prompt_closed_by_the_orchestrator(either, stage):
    prompt = stage.ask_approval("Go?")
    either.add(dispatch("build", "stage.resume", corr=prompt.msg_id))
    with pytest.raises(koperta.Closed, match="orkiestrator"):
        prompt.wait()


def test_an_abort_is_raised_at_the_next_call(either, stage):
    with pytest.raises(koperta.Aborted, match="Enough"), stage:
        replying.send(either.follow().journal, "build", Answer.stop("Enough."))
        stage.progress("More")
    state = either.follow().state
    assert (states(state)["build"], state.prompts.undelivered) == ("aborted", {})


def test_an_oversized_message_is_refused_before_it_is_written(either, stage):
    with pytest.raises(koperta.KopertaError, match="16 MiB"):
        stage.ask_approval("x" * 17 * 2**20)
    assert either.messages() == []


async def test_async_waits_run_side_by_side_and_cancelling_withdraws(either, stage):
    kept, dropped = stage.ask_approval("One?"), stage.ask_approval("Two?")
    tasks = [asyncio.create_task(prompt.wait_async()) for prompt in (kept, dropped)]
    await asyncio.to_thread(command, "reply", either.path, kept.msg_id, "--approve")
    assert await tasks[0]
    tasks[1].cancel()
    with pytest.raises(asyncio.CancelledError):
        await tasks[1]
    assert (either.messages()[-1]["action"], open_ids(either.follow().state)) == (
        "user.withdrawn",
        [],
    )


@pytest.mark.parametrize("name", ["..", "a/b", ".hidden"])
def test_a_runs_name_is_never_a_path(tmp_path, name):
    with pytest.raises(koperta.KopertaError):
        koperta.Run(tmp_path, name=name)


def test_an_abort_also_ends_the_stage_around_it(either):
    run = koperta.Run(either.path)
    with pytest.raises(koperta.Aborted), run.stage("outer"), run.stage("inner") as inner:
        replying.send(either.follow().journal, "inner", Answer.stop(""))
        inner.progress()
    assert states(either.follow().state).items() >= {("outer", "aborted"), ("inner", "aborted")}
