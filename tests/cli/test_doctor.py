"""`koperta doctor` finds each broken link, and the step that it names mends it."""

import json
from pathlib import Path

import pytest
from support.conversations import FakeClient

from koperta import log
from koperta.cli.main import main

CODEX_EVENTS = """session_start user_prompt_submit pre_tool_use permission_request post_tool_use
    subagent_start subagent_stop stop interrupt session_end"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    for name in ("shop", "user", "bin"):
        (tmp_path / name).mkdir()
    for name in ("koperta", "koperta.exe", "git", "git.exe"):
        (tmp_path / "bin" / name).touch(0o755)
    for name, folder in (("HOME", "user"), ("USERPROFILE", "user"), ("PATH", "bin")):
        monkeypatch.setenv(name, str(tmp_path / folder))
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path / "shop")
    return (tmp_path / "shop").resolve()


@pytest.fixture
def doctor(capfd):
    """Returns the lines that ask for a fix, and the whole output."""

    def run(*arguments):
        capfd.readouterr()
        code, output = main(["doctor", *arguments]), capfd.readouterr().out
        fixes = [line for line in output.splitlines() if line.startswith("FIX")]
        assert code == (1 if fixes else 0)
        return "\n".join(fixes), output

    return run


def connect(agent="claude-code", *flags):
    assert main(["init", agent, "--write", *flags]) == 0


def test_one_connected_agent_is_enough_also_from_a_subfolder(doctor, project):
    assert "koperta init claude-code --write" in doctor()[0]
    connect()
    (project / "src").mkdir()
    fixes, output = doctor("--dir", "src")
    assert not fixes
    assert "No event" in output


def test_the_last_event_and_the_last_fault_are_told(doctor, project):
    connect()
    client = FakeClient("claude-code", project)
    client.handle(client.event("UserPromptSubmit", prompt="Fix the VAT."))
    client.close()
    log.fault("hook codex failed", ValueError("a secret"))
    fixes, output = doctor()
    assert not fixes
    assert "Last event" in output
    assert "hook codex failed: ValueError" in output
    assert "secret" not in output


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda text: text.replace(" --connected", ""), "out of date"),
        (lambda text: text[:-5], "not valid JSON at line"),
        (lambda text: json.dumps(json.loads(text) | {"disableAllHooks": True}), "disableAllHooks"),
    ],
)
def test_damaged_settings_are_named(doctor, damage, expected):
    connect()
    file = Path(".claude/settings.json")
    file.write_text(damage(file.read_text()))
    assert expected in doctor()[0]


@pytest.mark.parametrize("program", ["koperta", "git"])
def test_a_missing_program_is_named(doctor, tmp_path, program):
    connect()
    for file in (tmp_path / "bin").glob(f"{program}*"):
        file.unlink()
    assert doctor()[0].split()[:7] == ["FIX", program, "It", "is", "not", "on", "PATH."]


def test_a_state_folder_that_cannot_be_written_is_named(doctor, tmp_path, monkeypatch):
    connect()
    monkeypatch.setenv("KOPERTA_HOME", str(tmp_path / "bin" / "git"))
    assert "cannot be written" in doctor()[0]
    monkeypatch.setenv("KOPERTA_HOME", str(tmp_path))
    (tmp_path / "state").touch()
    assert "cannot be written: it is a file" in doctor()[0]


def test_codex_must_trust_every_hook(doctor, tmp_path):
    connect("codex", "--user")
    folder = tmp_path / "user" / ".codex"
    notes = "".join(
        f"[hooks.state.'{folder / 'hooks.json'}:{event}:0:0']\ntrusted_hash = 'sha256:1'\n"
        for event in CODEX_EVENTS.split()
    )
    for config in ("", "hooks = 3", notes + "enabled = false", notes.replace(":stop:0", ":stop:1")):
        (folder / "config.toml").write_text(config)
        assert "not all trusted" in doctor()[0]
    (folder / "config.toml").write_text(notes)
    assert not doctor()[0]
