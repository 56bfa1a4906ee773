"""Plays a coding agent's part, from events recorded from the real clients."""

import copy
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from koperta.adapters.coding.agent import load_agent
from koperta.adapters.coding.events import read_event
from koperta.hooks import listening, running
from koperta.protocol.answer import Answer
from koperta.protocol.prompts import read_prompt
from koperta.supervisor.supervisor import Supervisor
from support.commands import KOPERTA, PATIENCE, eventually

RECORDED = Path(__file__).parents[1] / "hooks" / "recorded"
RECORDED_PROJECT = "/home/user/shop"


_CALL = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"


def spawn_hook(spawn, agent="claude-code", timeout=PATIENCE):
    """Start a hook from a client of its own. A test that was the client could not reply."""
    words = (KOPERTA, "hook", agent, "--connected", "--timeout", timeout)
    return spawn("-c", _CALL, *words, program=sys.executable)


@cache
def client_process():
    """A process that lives as long as the tests, and that has started none of them."""
    command = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
    return subprocess.Popen(command, stdin=subprocess.PIPE)


def recorded_events(name, project):
    text = (RECORDED / f"{name}.jsonl").read_text("utf-8")
    return [
        json.loads(line) for line in text.replace(RECORDED_PROJECT, project.as_posix()).splitlines()
    ]


def bash(command, call_id="call-1"):
    return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": call_id}


def subagent(agent_id, kind="Explore"):
    return {"agent_id": agent_id, "agent_type": kind}


def heard(output):
    """What a hook's output adds for the model to read."""
    return (output or {}).get("hookSpecificOutput", {}).get("additionalContext", "")


class FakeClient:
    """Runs hooks in this process. One that waits gets a thread."""

    def __init__(self, name, project):
        self.agent, self.project = copy.copy(load_agent(name)), project
        self.agent.process_id = lambda: client_process().pid
        self.recorded = recorded_events(name, project)
        self.session = self.recorded[0]["session_id"]
        self.signals = []
        self._threads = ThreadPoolExecutor()

    def close(self):
        self.signals.append(15)
        self._threads.shutdown()

    def event(self, name, **fields):
        """A recorded event of this kind, with other content."""
        like = next((e for e in self.recorded if e["hook_event_name"] == name), self.recorded[0])
        kept = {key: value for key, value in like.items() if not key.startswith("agent_")}
        event = kept | {"hook_event_name": name} | fields
        if name == "PermissionRequest":
            event.pop("tool_use_id", None)
        return event

    def handle(self, event, timeout=PATIENCE):
        outputs = []
        running.handle(self.agent, read_event(event), timeout, self.signals, outputs.append)
        assert len(outputs) <= 1
        return outputs[0] if outputs else None

    def fire(self, name, **fields):
        return self.handle(self.event(name, **fields))

    def request(self, text="Fix the VAT"):
        return self.fire("UserPromptSubmit", prompt=text)

    def end_turn(self, text="Fixed.", subagents=()):
        tasks = [{"id": agent_id, "type": "subagent"} for agent_id in subagents]
        return self.fire("Stop", last_assistant_message=text, background_tasks=tasks)

    def ask(self, **call):
        """Starts a call that needs permission. Returns its hook, once the prompt is open."""
        before = len(self.prompts())
        self.fire("PreToolUse", **call)
        hook = self._threads.submit(self.handle, self.event("PermissionRequest", **call))
        eventually(lambda: hook.done() or len(self.prompts()) > before)
        if hook.done():
            hook.result()  # raises what the hook has raised
        return hook

    def listen(self, timeout=PATIENCE):
        def words():
            said = []
            event = read_event(self.event("Stop"))
            listening.listen(self.agent, event, timeout, self.signals, said.append)
            return "".join(said)

        return self._threads.submit(words)

    @property
    def run(self):
        (run,) = Supervisor.read(self.project).runs
        return run

    def prompts(self):
        return [p for run in Supervisor.read(self.project).runs for p in run.open_prompts]

    def prompt(self):
        (record,) = self.prompts()
        return read_prompt(record.request)

    def reply(self, decision, to="", **answer):
        run = self.run
        (record,) = (p for p in run.open_prompts if to in p.request.text)
        run.send(record.request, Answer(decision=decision, **answer))

    def tell(self, text, stage=""):
        self.run.send(stage, Answer.message(text))

    def stop(self, reason=""):
        self.run.send(self.agent.stage, Answer.stop(reason))

    def feed(self):
        return [message.text for message in self.run.state.messages if message.text]

    def states(self):
        run = self.run
        return {unit.name: run.state_of(unit) for unit in run.state.stages.units()}

    def stored_text(self):
        files = (path for path in self.run.location.path.rglob("*") if path.is_file())
        return "".join(path.read_text("utf-8") for path in files if path.suffix != ".lock")
