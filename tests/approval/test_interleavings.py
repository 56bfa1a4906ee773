"""No order of keys, arrivals, withdrawals and rewrites approves something that was not painted.

A stand-in for the screen drives the real gate, the real prompt and a real run. Everything that
happens at its own pace in the app is a step here: the disk, a thread, a frame, the terminal, a key.
"""

import hashlib
import json
import random
import types
from collections import deque
from contextlib import suppress
from functools import partial

import pytest
from support.app import opened
from support.rules import tool_call
from support.runs import approval, encoded, report

from koperta.approval.input_gate import InputGate
from koperta.approval.open_prompt import OpenPrompt
from koperta.approval.seen_lines import DrawnRow
from koperta.errors import KopertaError
from koperta.protocol.vocabulary import Decision
from koperta.review.saved.draft_saver import DraftSaver
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor

ROWS = 4  # of the pretended terminal


@types.coroutine
def off_loop(work, *args, **kwargs):
    return (yield partial(work, *args, **kwargs))


class ForgetfulSaver(DraftSaver):
    """A real one would write in threads of its own, at moments that no seed fixes."""

    def save(self, draft):
        pass


class Job:
    """A coroutine whose blocking work runs at one step, and which goes on at a later one."""

    def __init__(self, coroutine):
        self._coroutine = coroutine
        self._next = lambda: self._resume(coroutine.send, None)
        self.is_done = False

    def step(self):
        self._next()

    def _resume(self, how, value):
        try:
            work = how(value)
        except StopIteration:
            self.is_done = True
        else:
            self._next = lambda: self._run(work)

    def _run(self, work):
        try:
            how, value = self._coroutine.send, work()
        except KopertaError as error:
            how, value = self._coroutine.throw, error
        self._next = lambda: self._resume(how, value)


class World:
    def __init__(self, run, seed):
        self.run, self.chance, self.now = run, random.Random(seed), 0.0
        self.files, self.count = {}, 0
        self.supervisor, self.gate = Supervisor([PathSource([run.path])]), InputGate()
        self.prompt, self.top, self.jobs = None, 0, {}
        self.frames, self.keys = deque(), deque()
        self.on_terminal, self.ever_drawn = None, set()
        self.approvals = []  # each reply, with what had been painted when its key was pressed
        self.rewrite_plan()

    # The agent.

    def _request(self, msg_id):
        self.count += 1
        if int(msg_id) % 2:
            lines = (f"echo {self.count} {n}" for n in range(self.chance.choice((1, 1, 6))))
            return tool_call(msg_id, "\n".join(lines)) | {"user_message": "Run it?"}
        return approval(msg_id, f"Do plan.md, take {self.count}?", payload={"rodzaj": "plan"})

    def arrive(self):
        if len(self.supervisor.queue) < 2:
            msg_id = str(len(self.files))
            self.files[msg_id] = self.run.add(self._request(msg_id))

    def withdraw(self):
        for item in self.supervisor.queue[:1]:
            self.count += 1
            gone = item.prompt.request.id
            fields = {"corr": gone, "kind": "response"}
            self.run.add(report("etap2", "user.withdrawn", "done", f"w{self.count}", **fields))

    def rewrite_request(self):
        for item in self.supervisor.queue[:1]:
            msg_id = item.prompt.request.id
            self.files[msg_id].write_bytes(encoded(self._request(msg_id)))

    def rewrite_plan(self):
        self.count += 1
        self.run.document("plan.md", f"plan {self.count}\n")

    # The app.

    def read_run(self):
        self.supervisor.refresh()

    def sync(self):
        prompt = self.prompt
        if prompt is None and self.supervisor.queue:
            self._start("open", self._open, self.supervisor.queue[0])
        elif prompt and not prompt.is_sending and not prompt.still_open():
            self.prompt = None
            self.gate.hold()
        elif prompt:
            self._start("follow", prompt.follow)

    def _start(self, name, function, *arguments):
        if name not in self.jobs:
            self.jobs[name] = Job(function(*arguments))
            self._step(name)

    def _step(self, name):
        self.jobs[name].step()
        if self.jobs[name].is_done:
            del self.jobs[name]

    def work(self):
        if self.jobs:
            self._step(self.chance.choice(sorted(self.jobs)))

    async def _open(self, item):
        self.prompt, self.top = await OpenPrompt.open(item, ForgetfulSaver()), 0
        if self.chance.random() < 0.5:
            self.gate.hold()
        else:
            self.prompt.seen.start_again(settling=0)  # as when the user asked for it

    def send_frame(self):
        version, seen = (self.prompt.version, self.prompt.seen) if self.prompt else (None, None)
        lines = range(len(version.sheet))[self.top : self.top + ROWS] if version else ()
        self.frames.append((version, seen, lines, self.gate.frame_sent()))

    def paint(self):
        if self.frames:
            version, seen, lines, tell_gate = self.frames.popleft()
            self.on_terminal = version
            if version:
                texts = ("".join(text for text, _ in version.sheet.line(n).spans) for n in lines)
                self.ever_drawn |= {(version.request.digest, text) for text in texts}
                seen.painted(self.now, map(DrawnRow, lines))
            tell_gate(self.now)

    def press(self):
        for key in self.chance.choice(("a", "s", "as", "as", "j", "js")):
            self.keys.append((key, self.now, self.on_terminal, set(self.ever_drawn)))

    def handle_key(self):
        if not self.keys:
            return
        key, pressed_at, *painted = self.keys.popleft()
        prompt = self.prompt
        if not (self.gate.admits(pressed_at) and prompt):
            return
        with suppress(KopertaError):
            if key == "j":
                self.top = prompt.seen.first_unread() or 0
            elif key == "a":
                prompt.choose(Decision.APPROVED, pressed_at)
            elif prompt.decision and "send" not in self.jobs:
                sending = prompt.send(pressed_at)
                self._start("send", self._send, sending, painted)

    async def _send(self, sending, painted):
        with suppress(KopertaError):
            await sending
            self.approvals.append((self.run.replies()[-1], *painted))

    def wait(self):
        self.now += 0.5

    def play(self, approval_count):
        agent = {self.arrive: 2, self.withdraw: 0.15, self.rewrite_request: 0.25}
        app = {self.read_run: 2, self.sync: 3, self.work: 9, self.send_frame: 4, self.paint: 5}
        user = {self.press: 3, self.handle_key: 8, self.wait: 5}
        steps = agent | {self.rewrite_plan: 0.25} | app | user
        for step in self.chance.choices(list(steps), list(steps.values()), k=50_000):
            self.now += 0.001
            step()
            if len(self.approvals) == approval_count:
                break
        while self.jobs:
            self.work()


@pytest.mark.parametrize("seed", range(4))
def test_every_approval_is_of_what_was_on_the_terminal_when_its_key_was_pressed(
    run, seed, monkeypatch
):
    monkeypatch.setattr("koperta.approval.open_prompt.off_loop", off_loop)
    world = World(run, seed)
    world.play(approval_count=12)
    assert len(world.approvals) >= 12, "too few for this to have tried anything"
    assert len(world.approvals) == len(run.replies())
    for reply, shown, drawn in world.approvals:
        result = reply["payload"]["result"]
        assert shown is not None
        assert result["request_sha256"] == shown.request.digest
        texts = {
            page.name: page.source[0].text + "\n" for page in shown.pages if page.title == "plan.md"
        }
        digests = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()}
        assert result.get("documents", {}) == digests
        command = getattr(shown.model, "command", "")
        assert {(shown.request.digest, line) for line in command.splitlines()} <= drawn


def withdraw_and_ask_another(run, path):
    run.add(report("etap2", "user.withdrawn", "done", "w", corr="q1", kind="response"))
    run.add(approval("q2", "NEW question"))


def rewrite_the_request(run, path):
    path.write_text(json.dumps(approval(text="NEW words, see plan.md")), "utf-8")


def rewrite_the_plan(run, path):
    run.document("plan.md", "NEW plan\n")


@pytest.mark.parametrize(
    "change", [withdraw_and_ask_another, rewrite_the_request, rewrite_the_plan]
)
async def test_in_the_app_keys_pressed_at_the_old_picture_do_not_approve_the_new(run, change):
    run.document("plan.md", "old plan\n")
    path = run.add(approval(text="See plan.md"))
    async with opened(run.path) as app:
        await app.sees("old plan")
        slow_keys = app.keys("a", "ctrl+s")
        change(run, path)
        await app.sees("NEW")
        await app.deliver(*slow_keys)
        assert run.replies() == []
        await app.sees("NEW")
        await app.press("a", "ctrl+s")
        await app.until(run.replies)
