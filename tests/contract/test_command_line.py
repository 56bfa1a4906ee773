"""The released commands, their flags, and the exit codes of bad calls."""

import json
import re

import pytest
from support.commands import koperta

from contract.shapes import TEXT, assert_holds

WORDS = {
    "watch": "--read-only --theme",
    "demo": "--dir --speed --theme",
    "replay": "--speed --theme",
    "status": "--json",
    "log": "-f --follow --json --filter",
    "reply": "--approve --reject --ack --abort --answer --value -m --message",
    "wait": "--timeout",
    "ask": "--approval --input --notice --file --option --from --timeout",
    "check": "--json",
    "hook": "claude-code --timeout",
    "init": "harness claude-code --lang en pl --write --dir",
    "schema": "--help",
    "completion": "bash zsh fish powershell",
}


@pytest.mark.parametrize("command", WORDS)
def test_a_command_has_its_flags(command):
    shown = re.findall(r"[\w-]+", koperta(command, "--help").stdout)
    assert set(WORDS[command].split()) <= set(shown)


def test_the_version():
    assert re.fullmatch(r"koperta \d+\.\d+\S*\n", koperta("--version").stdout)


@pytest.mark.parametrize("call", ["", "--read-only . .", "watch --theme dark", "demo", "replay ."])
def test_the_app_needs_a_terminal(call, tmp_path):
    done = koperta(*call.split(), cwd=tmp_path, input="")
    assert done.returncode == 2
    assert "needs a terminal" in done.stderr


@pytest.mark.parametrize("call", ["status . --js", "status nowhere", "check .", "ask . text"])
def test_a_bad_call_exits_with_2(call, tmp_path):
    done = koperta(*call.split(), cwd=tmp_path)
    assert done.returncode == 2
    assert done.stdout == ""


@pytest.mark.parametrize("shell", WORDS["completion"].split())
def test_each_shell_has_a_completion_script(shell):
    done = koperta("completion", shell)
    assert done.returncode == 0
    assert "koperta" in done.stdout


@pytest.mark.parametrize(("flags", "words"), [([], "The user"), (["--lang", "pl"], "Użytkownik")])
def test_init_prints_the_instructions(flags, words, tmp_path):
    printed = koperta("init", "harness", *flags, cwd=tmp_path).stdout
    assert printed.startswith(words)
    assert "koperta wait" in printed


def test_init_writes_the_settings_that_it_prints(tmp_path):
    printed = json.loads(koperta("init", "claude-code", cwd=tmp_path).stdout)
    assert koperta("init", "--write", "--dir", tmp_path).returncode == 0
    assert json.loads((tmp_path / ".claude" / "settings.json").read_bytes()) == printed
    for event in ("PermissionRequest", "PreToolUse"):
        assert "koperta hook claude-code" in json.dumps(printed["hooks"][event])
    assert "Bash(koperta wait:*)" in printed["permissions"]["allow"]


def test_the_schema():
    schema = json.loads(koperta("schema").stdout)
    text = {"type": "string"}
    fields = {
        "msg_id": text,
        "corr_id": {"anyOf": [text, {"type": "null"}]},
        "type": {"$ref": "#/$defs/MessageType"},
        "from": text,
        "to": text,
        "action": {"anyOf": [{"$ref": "#/$defs/Action"}, text]},
        "status": {"$ref": "#/$defs/Status"},
        "requires_user_ack": {"type": "boolean"},
        "user_message": text,
        "payload": {"type": "object"},
        "timestamp": text,
    }
    assert_holds(
        schema,
        {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "title": "Envelope",
            "description": TEXT,
            "type": "object",
            "additionalProperties": True,
            "properties": fields,
            "required": list(fields),
            "$defs": {
                "MessageType": {"enum": ["request", "event", "dispatch", "response"]},
                "Status": {"enum": ["blocked", "in_progress", "done", "failed", "needs_user"]},
            },
        },
    )
    actions = """user.input user.approval user.notice user.ack user.received user.withdrawn
        stage.done step.done step.progress stage.aborted error.critical test.update test.add
        test.remove test.mock.enable test.mock.add stage.start step.start step.stop impl.start
        task.execute stage.resume stage.abort"""
    assert set(actions.split()) <= set(schema["$defs"]["Action"]["enum"])
