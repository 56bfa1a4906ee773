"""The server or the relay dies at each step of a reply. The exit code must stay true."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from support.commands import PATIENCE, eventually
from support.relays import command
from support.runs import approval, dispatch

from koperta.errors import TimedOut
from koperta.journal import replying
from koperta.protocol.answer import Answer
from koperta.relay import sending
from koperta.relay.mailbox import Mailbox
from koperta.relay.receiver import Receiver

# The function at whose start or end each step is reached, on the relay's side.
STEPS = {
    "greeted": ("koperta.relay.receiver", "Receiver", "greet", "end"),
    "taken": ("koperta.relay.receiver", "Receiver", "receive", "start"),
    "verified": ("koperta.relay.receiver", "Receiver", "_write", "start"),
    "under the lock": ("koperta.store.base", "Store", "append", "start"),
    "written": ("koperta.store.base", "Store", "append", "end"),
    "about to answer": ("koperta.relay.receiver", "Receiver", "receive", "end"),
}
DYING_RELAY = """
import importlib, os, sys
from koperta.cli.main import main

module, owner, name, when = sys.argv[1:5]
owner = getattr(importlib.import_module(module), owner)
real = getattr(owner, name)

def die(*arguments):
    if when == "end":
        real(*arguments)
    os._exit(9)

setattr(owner, name, die)
main(sys.argv[5:])
"""


class SkippingClock:
    """Stands in for the module `time`. A long sleep only moves it on."""

    def __init__(self):
        self._skipped = 0

    def monotonic(self):
        return time.monotonic() + self._skipped

    def time(self):
        return time.time() + self._skipped

    def skip(self, seconds):
        self._skipped += seconds

    def sleep(self, seconds):
        (self.skip if seconds > 1 else time.sleep)(seconds)


@pytest.fixture
def clock(monkeypatch):
    """With it a reply can have all the time that a slow machine needs, and still time out."""
    clock = SkippingClock()
    for module in ("sending", "receiver"):
        monkeypatch.setattr(f"koperta.relay.{module}.time", clock)
    monkeypatch.setattr(sending, "_REPEAT_PAUSE_S", 0.1)
    return clock


@pytest.mark.parametrize("step", STEPS)
def test_a_reply_outlives_the_servers_death(server, start_relay, far_side, run, monkeypatch, step):
    module, owner, name, when = STEPS[step]
    owner = getattr(sys.modules[module], owner)
    real = getattr(owner, name)

    def kill_the_server_once(*arguments):
        monkeypatch.setattr(owner, name, real)
        result = real(*arguments) if when == "end" else None
        server.restart_empty()
        return result if when == "end" else real(*arguments)

    run.add(dispatch("etap2"))
    start_relay(run.project)
    first_server = server.process
    monkeypatch.setattr(owner, name, kill_the_server_once)
    # A message, since no rule of the protocol would stop a second copy of it.
    far_side().run.send("", Answer.message("Once."))
    assert server.process is not first_server
    assert run.decisions() == [(None, "message")]


@pytest.mark.parametrize("step", STEPS)
def test_a_relay_that_dies_writes_once_or_never(
    server, start_relay, far_side, run, keys, spawn, clock, step
):
    run.add(approval())
    arguments = ("relay", server.url, run.project, "--name", "build1", "--signers", keys.signers)
    dying = spawn("-c", DYING_RELAY, *STEPS[step], *arguments, program=sys.executable)
    far_side().request()
    reply = ("reply", server.url, "q1", "--approve", "--sign", keys.reviewer, "--timeout", 60)
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(command, *reply)
        assert dying.wait(PATIENCE) == 9
        start_relay(run.project)
    # Until a parcel is signed for the relay that died, the next one can stand in for it.
    is_written = step in ("greeted", "written", "about to answer")
    assert sent.result() == (0 if is_written else 4)
    assert run.decisions() == [("q1", "approved")] * is_written


def test_with_the_relay_away_nothing_is_sent(server, start_relay, run, keys, capsys):
    run.add(approval())
    start_relay(run.project).stop()
    assert (
        command("reply", server.url, "q1", "--approve", "--sign", keys.reviewer, "--timeout", 0.2)
        == 4
    )
    assert "nothing was sent" in capsys.readouterr().err
    start_relay(run.project)
    assert command("reply", server.url, "q1", "--reject", "-m", "No.", "--sign", keys.reviewer) == 0
    assert run.decisions() == [("q1", "rejected")]


def test_with_no_relay_or_no_server_a_reply_exits_4(server, keys):
    reply = ("reply", server.url, "q1", "--approve", "--sign", keys.reviewer, "--timeout", 0.01)
    assert command(*reply) == 4
    server.kill()
    assert command(*reply) == 4
    assert command("status", server.url) == 2


@pytest.mark.parametrize("held_by", ["the server", "the run's lock"])
def test_a_reply_that_timed_out_is_never_written(
    start_relay, far_side, run, monkeypatch, clock, held_by
):
    owner, name = (Mailbox, "_deliver") if held_by == "the server" else (replying, "write")
    real, given_up = getattr(owner, name), threading.Event()

    def held_back(*arguments):
        clock.skip(2 * PATIENCE)
        given_up.wait(PATIENCE)
        return real(*arguments)

    run.add(approval())
    relay = start_relay(run.project)
    far = far_side()
    monkeypatch.setattr(owner, name, held_back)
    with pytest.raises(TimedOut, match="will not write this any more"):
        far.run.send(far.request(), Answer(decision="approved"))
    given_up.set()
    relay.has_said("Its time ran out")
    assert run.replies() == []


def test_a_machine_that_slept_writes_nothing_when_it_wakes(
    start_relay, far_side, run, monkeypatch, clock
):

    real = Receiver.receive

    def after_a_night(*arguments):
        # The monotonic clock stands still in sleep.
        woken = SimpleNamespace(monotonic=time.monotonic, time=lambda: time.time() + 30_000)
        monkeypatch.setattr("koperta.relay.receiver.time", woken)
        return real(*arguments)

    run.add(approval())
    start_relay(run.project)
    far = far_side()
    monkeypatch.setattr(Receiver, "receive", after_a_night)
    with pytest.raises(TimedOut, match="time ran out"):
        far.run.send(far.request(), Answer(decision="approved"))
    assert run.replies() == []


def test_a_relay_waits_for_a_server_that_is_not_up_yet(server, run, spawn, far_side):
    run.add(approval())
    server.kill()
    relay = spawn("relay", server.url, run.project)
    eventually(lambda: "Trying again" in relay.stdout.readline())
    server.start()
    assert far_side().request().id == "q1"
