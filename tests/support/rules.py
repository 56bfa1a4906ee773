"""Rules and tool calls for tests, and a supervisor that applies the one to the other."""

import json
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from queue import Empty, SimpleQueue

from koperta.home import rules_path
from koperta.protocol.prompts import ToolCall
from koperta.rules.always import always_choices
from koperta.rules.book import Edition, RuleBook
from koperta.rules.candidates import candidate_of, unwritten_request
from koperta.rules.rules_file import parse_rules
from koperta.store.location import Location
from koperta.supervisor.rule_engine import RuleEngine
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from support.commands import eventually
from support.runs import approval


def rule(name="mine", **keys):
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in ({"name": name} | keys).items())
    return "[[rule]]\n" + "".join(lines)


def tool_call(msg_id="c1", command="make test", tool="Bash", **fields):
    asked = ToolCall(text=f"Run {command}?", tool=tool, command=command, **fields).envelope_fields()
    return approval(msg_id, asked["user_message"], payload=asked["payload"])


def _asked(project, call, fields):
    location = Location(project / "run", False, "run", project, project, adapter="claude-code")
    return location, unwritten_request(tool_call("c1", *call, **fields))


@cache
def _edition(rules):
    return Edition(parse_rules(rules, Path("rules.toml")))


def fit(rules, project, *call, **fields):
    """The name of the rule in this text that decides a call, or None. Nothing is written."""
    found, _ = _edition(rules).first_fit(candidate_of(*_asked(project, call, fields)))
    return found and found.name


def offers(project, *call, **fields):
    location, request = _asked(project, call, fields)
    return always_choices(location, request)


class Ruled:
    """A supervisor with the user's rules, whose loop runs while a test waits."""

    def __init__(self, path):
        self.calls, self.rulings = SimpleQueue(), []
        self.supervisor = Supervisor([PathSource([path])])
        self.engine = RuleEngine(RuleBook(rules_path()), self.rulings.append)
        self.supervisor.rules = self.engine
        self.ever_queued = set()

    def note_queue(self):
        self.ever_queued.update(item.prompt.request.id for item in self.supervisor.queue)

    def until(self, condition):
        def step():
            with suppress(Empty):
                while True:
                    self.calls.get_nowait()()
            return condition()

        return eventually(step)

    def queued(self, msg_id):
        """Waits until the user is offered this prompt. Returns its run and its request."""
        item = self.until(
            lambda: next((i for i in self.supervisor.queue if i.prompt.request.id == msg_id), None)
        )
        return item.run, item.prompt.request


@contextmanager
def ruled(path):
    applied = Ruled(path)
    following = applied.supervisor.start(applied.calls.put, applied.note_queue)
    try:
        yield applied
    finally:
        applied.supervisor.stop()
    following.result()
