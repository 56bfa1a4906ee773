"""Synthetic runs of envelopes of about 600 bytes, shaped like the harness's own."""

import json
import time

_FILLER = "Wydzielono metodę ComputeVat z InvoicePrinter.Render; zaokrąglanie zostaje bez zmian."


def envelope(number, marker=None, **changes):
    """Of every ten, four are dispatches, five are reports and one is an answered question."""
    step = f"etap1.step{number // 2 % 2 + 1}"
    is_dispatch, is_question = number % 2 == 0, number % 10 == 5 and not marker
    loop = {"biezaca": number // 10 + 1, "zaplanowane": 10_000}
    gate = {"status": "passed", "build": {"wynik": "ok"}, "testy": {"przeszlo": 9, "wszystkich": 9}}
    payload = {"iteracje": loop, "opis": _FILLER}
    payload |= (
        {"config": {"tryb": "normalny", "zakres": _FILLER}}
        if is_dispatch
        else {"quality_gate": gate}
    )
    return {
        "msg_id": marker or f"m-{number}",
        "corr_id": f"m-{number - 1}" if number and not marker else None,
        "type": "dispatch" if is_dispatch else "request" if is_question else "response",
        "from": "orkiestrator" if is_dispatch else step,
        "to": step if is_dispatch else "orkiestrator",
        "action": "step.start" if is_dispatch else "user.approval" if is_question else "step.done",
        "status": "in_progress" if is_dispatch else "needs_user" if is_question else "done",
        "requires_user_ack": is_question,
        "user_message": marker or f"Krok {number}: gotowe, przechodzę do następnego fragmentu.",
        "payload": payload,
        "timestamp": time.strftime("%Y-%m-%d; %H-%M-%S", time.localtime(1_790_000_000 + number)),
    } | changes


def approval(number, marker, **changes):
    asks = {"type": "request", "from": "etap2", "to": "orkiestrator", "action": "user.approval"}
    return envelope(number, marker, **asks, status="needs_user", requires_user_ack=True) | changes


def tool_call(number, command):
    payload = {"tool": "Bash", "tool_input": {"command": command}}
    return approval(number, f"c{number}", payload=payload)


def many_rules(count, project):
    """Of every five, two are prefixes, two exact calls, and one rejects by a word."""
    kinds = (
        'prefix = "git task{n}"\nproject = "{project}"\ndecide = "approve"',
        'prefix = "tool{n} check"\nreaders = true\ndecide = "approve"',
        'command = "make target{n}"\nproject = "{project}"\nfolder = "."\ndecide = "approve"',
        'tool = "WebFetch"\narguments = \'{{"url": "page{n}"}}\'\ndecide = "approve"',
        'when = "word{n}"\ndecide = "reject"',
    )
    tables = (kinds[n % len(kinds)].format(n=n, project=project) for n in range(count))
    return "".join(f'[[rule]]\nname = "r{n}"\n{table}\n\n' for n, table in enumerate(tables))


def resume(number, request_id):
    resumes = {"type": "dispatch", "from": "orkiestrator", "to": "etap2", "action": "stage.resume"}
    return envelope(number, f"r{number}", **resumes, status="in_progress", corr_id=request_id)


class Run:
    """A JSON Lines file if the path ends in `.jsonl`, else a folder."""

    def __init__(self, path, count):
        self.path, self.count = path, 0
        if path.suffix != ".jsonl":
            path.mkdir(parents=True)
        self.add(*(envelope(n, "NEWEST" if n == count - 1 else None) for n in range(count)))

    def add(self, *envelopes):
        if self.path.suffix == ".jsonl":
            with self.path.open("a", encoding="utf-8") as file:
                file.write("".join(json.dumps(e, ensure_ascii=False) + "\n" for e in envelopes))
        else:
            for number, e in enumerate(envelopes, self.count + 1):
                name = f"{number:03}-{e['from']}-{e['action']}.json"
                (self.path / name).write_text(json.dumps(e, ensure_ascii=False) + "\n", "utf-8")
        self.count += len(envelopes)


def conversations(project, count):
    """A project with this many finished conversations, written in the last few minutes."""
    for number in range(count):
        folder = project / ".koperta" / f"claude-{number:04}"
        folder.mkdir(parents=True)
        for serial, action, status in (
            (1, "step.progress", "in_progress"),
            (2, "stage.done", "done"),
        ):
            fields = {"from": "claude", "to": "orchestrator", "action": action, "status": status}
            message = envelope(serial, f"claude-{serial}", type="event", payload={}, **fields)
            message["timestamp"] = time.strftime("%Y-%m-%dT%H:%M:%S")
            (folder / f"{serial:03}-claude-{action}.json").write_text(json.dumps(message), "utf-8")
    return project


def plan(lines):
    section = [
        "## Iteracja {n}",
        "",
        "Zakres: `InvoicePrinter.Render`. **Bez zmian** w wyniku. " + _FILLER,
        "",
        "1. Wydzielić liczenie podatku do metody `ComputeVat`.",
        "2. Zastąpić liczbę 23 stałą.",
        "",
        "| Test | Skutek |",
        "|---|---|",
        "| `Prints_{n}` | bez zmian |",
        "",
        "```csharp",
        "var vat = ComputeVat(net, {n});",
        "```",
        "",
    ]
    rows = (section[i % len(section)].format(n=i // len(section) + 1) for i in range(lines - 1))
    return "\n".join(["# PLANTITLE", *rows]) + "\n"


def lnav_settings(folder):
    """Without a format, lnav shows each file apart and never comes to the newest message."""
    envelopes = {
        "json": True,
        "file-pattern": r"\.json$",
        "timestamp-field": "timestamp",
        "timestamp-format": ["%Y-%m-%d; %H-%M-%S"],
        "body-field": "user_message",
        "hide-extra": True,
        "line-format": [{"field": "timestamp"}, " ", {"field": "user_message"}],
    }
    schema = "https://lnav.org/schemas/format-v1.schema.json"
    path = folder / "formats/envelopes/format.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"$schema": schema, "envelope_log": envelopes}))
    return folder
