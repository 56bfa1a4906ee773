"""Writes real runs, as an orchestrator would."""

import json

from koperta.adapters.harness.quirks import HarnessQuirks
from koperta.protocol.message import read_message
from koperta.run.state import RunState
from koperta.supervisor.supervisor import Supervisor

ORC = "orkiestrator"


def envelope(sender, action, status, msg_id, kind="event", **fields):
    return {
        "msg_id": msg_id,
        "corr_id": fields.pop("corr", None),
        "type": kind,
        "from": sender,
        "to": ORC,
        "action": action,
        "status": status,
        "requires_user_ack": fields.pop("ack", False),
        "user_message": fields.pop("text", ""),
        "payload": {},
        "timestamp": f"2026-10-05; {fields.pop('at', '09-12-11')}",
    } | fields


def dispatch(to, action="stage.start", msg_id="orc", **fields):
    return envelope(ORC, action, "in_progress", msg_id, "dispatch", to=to, **fields)


def report(sender, action="step.progress", status="in_progress", msg_id=None, **fields):
    return envelope(sender, action, status, msg_id or f"{sender}-{action}", **fields)


def approval(msg_id="q1", text="May I start?", sender="etap2", **fields):
    return envelope(
        sender, "user.approval", "needs_user", msg_id, "request", ack=True, text=text, **fields
    )


def question(msg_id="q1", text="Which name?", sender="etap2", **fields):
    return approval(msg_id, text, sender, **fields) | {"action": "user.input"}


def notice(msg_id="n1", text="Tests pass.", sender="etap1", **fields):
    return report(sender, msg_id=msg_id, ack=True, text=text, **fields)


def test_request(msg_id="t1", **fields):
    return envelope("etap2", "test.update", "blocked", msg_id, "request", **fields)


test_request.__test__ = False


def user_reply(corr, decision, action="user.approval", status=None, **result):
    status = status or ("failed" if decision in ("rejected", "aborted") else "done")
    payload = {"user_answer": "Words.", "result": {"decision": decision, **result}}
    return envelope("user", action, status, f"usr-{corr}", "response", corr=corr, payload=payload)


def encoded(data, indent=None):
    return json.dumps(data, ensure_ascii=False, indent=indent).encode("utf-8", "backslashreplace")


def summary(data, where="file"):
    return read_message(encoded(data), where, where)


def folded(*envelopes):
    state = RunState(HarnessQuirks)
    for number, data in enumerate(envelopes):
        state.apply(summary(data, str(number)))
    return state


def states(state):
    return {unit.name: str(unit.state) for unit in state.stages.units()}


def open_ids(state):
    return [prompt.request.id for prompt in state.prompts.open.values()]


class _Run:
    def follow(self):
        return Supervisor.read(self.path).runs[0]

    def replies(self):
        return [message for message in self.messages() if message["from"] == "user"]

    def decisions(self):
        return [(r["corr_id"], r["payload"]["result"]["decision"]) for r in self.replies()]

    def document(self, name, content):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path


class FolderRun(_Run):
    def __init__(self, project, number=1):
        self.project = project
        self.path = project / f"refactor-result{number}" / "komunikacja"
        self.path.mkdir(parents=True)

    def files(self):
        return sorted(self.path.glob("*.json"), key=lambda path: int(path.name.split("-")[0]))

    def add(self, *envelopes):
        """Returns the last file."""
        for number, data in enumerate(envelopes, len(self.files()) + 1):
            path = self.path / f"{number:03}-{data['from']}-{data['action']}.json"
            path.write_bytes(encoded(data, 2))
        return path

    def messages(self):
        return [json.loads(path.read_bytes()) for path in self.files()]

    def replies(self):
        return [json.loads(path.read_bytes()) for path in self.files() if "-user-" in path.name]


class LinesRun(_Run):
    def __init__(self, project):
        self.project = project
        project.mkdir()
        self.path = project / "run.jsonl"
        self.path.touch()

    def add(self, *envelopes):
        self.append(b"".join(encoded(data) + b"\n" for data in envelopes))

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def messages(self):
        return [json.loads(line) for line in self.path.read_bytes().splitlines() if line]
