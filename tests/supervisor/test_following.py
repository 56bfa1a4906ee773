"""The supervisor in its thread, with a plain event loop in place of a screen."""

import asyncio
import os
import shutil
import tempfile
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.commands import PATIENCE, until
from support.runs import FolderRun, approval, dispatch, encoded, notice, question, report

from koperta.errors import KopertaError
from koperta.protocol.answer import Answer
from koperta.run.state import RunState
from koperta.store import presence
from koperta.store.base import Scan
from koperta.store.folder import FolderStore
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.system import locks
from koperta.threads import off_loop

APPROVED = Answer(decision="approved")


@asynccontextmanager
async def following(*paths, on_change=lambda: None, **options):
    supervisor = Supervisor([PathSource(paths, **options)])
    ended = supervisor.start(asyncio.get_running_loop().call_soon_threadsafe, on_change)
    try:
        yield supervisor
    finally:
        supervisor.stop()
    assert ended.result(PATIENCE) is None


def asked(supervisor):
    return [item.prompt.request.id for item in supervisor.queue]


def standing(run):
    return {
        "overall": run.overall,
        "units": [(u.name, run.state_of(u), run.remark_of(u)) for u in run.state.stages.units()],
        "open": [prompt.request.where for prompt in run.open_prompts],
        "abandoned": [prompt.request.where for prompt in run.abandoned],
        "closed": [run.why_closed(prompt) for prompt in run.state.prompts.all.values()],
        "undelivered": [message.where for message in run.state.prompts.undelivered],
    }


async def test_a_state_that_is_shown_changes_only_on_the_callers_thread(either, monkeypatch):
    either.add(dispatch("etap2"))
    async with following(either.path) as supervisor:
        await until(lambda: supervisor.runs and supervisor.runs[0].is_loaded)
        threads, real = set(), RunState.apply
        monkeypatch.setattr(
            RunState, "apply", lambda *given: threads.add(threading.get_ident()) or real(*given)
        )
        either.add(approval())
        ((run, prompt),) = await until(lambda: supervisor.queue)
        await asyncio.wrap_future(supervisor.submit(lambda: run.send(prompt.request, APPROVED)))
        assert supervisor.queue == []
    assert threads == {threading.get_ident()}


async def test_a_held_lock_delays_the_reply_and_nothing_else(run):
    run.add(approval())
    async with following(run.path) as supervisor:
        ((followed, prompt),) = await until(lambda: supervisor.queue)
        with locks.holding(run.path / ".koperta-write.lock", 1):
            sending = supervisor.submit(lambda: followed.send(prompt.request, APPROVED))
            run.add(question("q2"))
            await until(lambda: asked(supervisor) == ["q1", "q2"])
            assert not sending.done()
        await asyncio.wrap_future(sending)
    assert run.decisions() == [("q1", "approved")]


@pytest.mark.parametrize("has_news", [False, True])
async def test_a_loop_that_stands_still_keeps_no_other_writer_out(either, has_news):
    either.add(dispatch("etap2"), approval())
    async with following(either.path) as supervisor:
        ((followed, prompt),) = await until(lambda: supervisor.queue)
        # Nothing is awaited in this part, as while an outside editor is open.
        if has_news:
            either.add(report("etap2"))
        sending = off_loop(followed.send, prompt.request, APPROVED)
        for number in range(3):
            either.follow().send("", Answer.message(f"Message {number}"))
        await sending
    assert len(either.replies()) == 4


async def test_a_reply_lands_in_a_run_that_grows_whenever_the_lock_is_free(run, monkeypatch):
    run.add(approval())
    async with following(run.path) as supervisor:
        ((followed, prompt),) = await until(lambda: supervisor.queue)
        take_turn = FolderStore.turn

        def after_another_writer(store):
            if not locks.is_held(store.lock_path("write")):
                run.add(report("etap1"))
            return take_turn(store)

        monkeypatch.setattr(FolderStore, "turn", after_another_writer)
        await off_loop(followed.send, prompt.request, APPROVED)
        assert supervisor.queue == []
    assert run.decisions() == [("q1", "approved")]


async def test_a_reply_under_way_is_finished_when_the_supervisor_stops(run):
    run.add(approval())
    async with following(run.path) as supervisor:
        ((followed, prompt),) = await until(lambda: supervisor.queue)
        off_loop(followed.send, prompt.request, APPROVED)
    assert run.decisions() == [("q1", "approved")]


async def test_a_long_run_shows_its_end_first_and_never_offers_a_closed_prompt(either):
    filler = [report("etap1")] * 900
    either.add(approval("old"), *filler, dispatch("etap2", corr="old"), approval("new"))
    offered, previewed = set(), set()

    def note():
        offered.update(asked(supervisor))
        previewed.update(run.preview[-1].id for run in supervisor.runs if run.preview)

    async with following(either.path, on_change=note) as supervisor:
        await until(lambda: offered)
    assert offered == {"new"}
    assert previewed == {"new"}


async def test_with_no_file_events_a_prompt_arrives_in_any_of_many_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("koperta.store.file_events.FileEvents.watch", lambda *_: None)
    monkeypatch.setattr("koperta.supervisor.follower.TICK_S", 0.05)
    monkeypatch.setattr("koperta.supervisor.follower._GLANCED", 10)
    monkeypatch.setattr("koperta.supervisor.follower._SWEPT", 0)
    runs = [FolderRun(tmp_path / str(number)) for number in range(60)]
    async with following(*(run.path for run in runs)) as supervisor:
        await until(lambda: sum(run.is_loaded for run in supervisor.runs) == 60)
        for run in runs:
            run.add(approval())
        await until(lambda: len(supervisor.queue) == 60)


def old_conversation(project, name, *envelopes):
    path = project / ".koperta" / f"claude-{name}"
    path.mkdir(parents=True)
    for number, data in enumerate(envelopes, 1):
        (path / f"{number:03}-claude-{data['action']}.json").write_bytes(encoded(data))
    os.utime(path, (1e9, 1e9))
    return path


async def test_an_old_conversation_is_left_unread_unless_it_asks_or_wakes(tmp_path):
    ended = old_conversation(tmp_path, "ended", report("claude", "stage.done", "done"))
    old_conversation(tmp_path, "asking", approval("old", sender="claude"))
    async with following(tmp_path, dormant_before=2e9 - 5e8) as supervisor:
        await until(lambda: asked(supervisor) == ["old"])
        (folded,) = [run for run in supervisor.runs if run.is_dormant]
        assert folded.state.messages == []
        (ended / "002-claude-user.input.json").write_bytes(
            encoded(question("new", sender="claude"))
        )
        await until(lambda: "new" in asked(supervisor))
        assert not folded.is_dormant


async def test_a_run_that_is_removed_and_made_again_is_followed(run):
    run.add(approval("first"))
    async with following(run.project) as supervisor:
        await until(lambda: asked(supervisor) == ["first"])
        await asyncio.to_thread(shutil.rmtree, run.path.parent, ignore_errors=True)
        await until(lambda: not supervisor.queue)
        run.path.mkdir(parents=True, exist_ok=True)
        run.add(approval("second"))
        await until(lambda: asked(supervisor) == ["second"])


def test_an_agent_whose_process_is_gone_is_not_left_running(run, spawn):
    child = spawn("log", run.path, "--follow")
    about = {"koperta": {"pid": child.pid, "host": presence.this_host()}}
    run.add(report("etap1", payload=about))
    followed = run.follow()
    assert followed.overall == "running"
    child.kill()
    child.wait()
    followed.refresh()
    assert followed.overall == "aborted"
    assert followed.remark_of(followed.state.stages["etap1"]) == "its process is gone"


GONE = {"koperta": {"host": presence.this_host()}}  # nobody holds this asker's lock
HAPPENINGS = [
    dispatch("etap2"),
    approval("q1"),
    approval("q1", sender="etap1"),
    approval("q2", payload=GONE),
    question("q3", sender="etap2.a", payload=GONE),
    notice(),
    report("etap2", "user.withdrawn", "done", corr="q1"),
    report("etap2", "stage.done", "done"),
    dispatch("etap2", "stage.resume", corr="q2"),
    dispatch("etap2", "stage.abort"),
    "reply",
]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(HAPPENINGS), max_size=8))
def test_live_restart_and_replay_agree(happenings):
    with tempfile.TemporaryDirectory() as name:
        run = FolderRun(Path(name))
        live = run.follow()
        for happening in happenings:
            if happening != "reply":
                run.add(happening)
            elif live.open_prompts:
                live.send(live.open_prompts[0].request, Answer(decision="aborted"))
            live.refresh()
            assert standing(live) == standing(run.follow())
        replay = run.follow()
        for position in range(len(live.state.messages) + 1):
            replay.journal.stop_at = position
            replay.refresh(Scan.ROUTINE)
        assert standing(replay) == standing(live)


def test_an_abandoned_prompt_takes_no_reply(run):
    run.add(approval(payload=GONE))
    followed = run.follow()
    with pytest.raises(KopertaError, match="abandoned"):
        followed.send(followed.abandoned[0].request, APPROVED)
