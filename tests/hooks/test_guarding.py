"""While it accepts edits, Claude Code still asks before it changes what the hooks depend on."""

import os

import pytest
from support.conversations import bash, heard
from support.platforms import link

from koperta.adapters.coding.events import read_event
from koperta.hooks import place, running


@pytest.fixture
def project(tmp_path, monkeypatch):
    """It has koperta's environment in it, and folders that are on PATH and on Python's."""
    project = (tmp_path / "my shop").resolve()
    project.mkdir()
    monkeypatch.setattr("sys.prefix", str(project / ".venv"))
    monkeypatch.setenv("PATH", str(project / "tools"), prepend=os.pathsep)
    monkeypatch.syspath_prepend(project / "src")
    return project


def write(path):
    return {"tool_name": "Write", "tool_input": {"file_path": str(path), "content": ""}}


def decision(client, call, mode="acceptEdits"):
    output = client.fire("PreToolUse", permission_mode=mode, **call) or {}
    return output.get("hookSpecificOutput", {}).get("permissionDecision")


def test_a_write_to_another_agents_settings_or_to_koperta_is_asked_about(claude, project):
    settings = (".codex/hooks.json", "web/.Codex/config.toml", ".claude/worktrees/a/.codex/rules/x")
    environment = (".venv/lib/site-packages/a.pth", ".venv/bin/json.py", ".venv/pyvenv.cfg")
    stand_ins = ("tools/koperta", "src/json.py", "src/sitecustomize.py", "src/koperta/__init__.py")
    for path in (*settings, *environment, *stand_ins):
        assert decision(claude, write(project / path)) == "ask", path
    for path in ("src/vat.py", "src/shop/json.py", "tools/build", "docs/codex.md", "src/time.md"):
        assert decision(claude, write(project / path)) is None, path
    assert decision(claude, write(project.parent / ".codex/worktrees/a/vat.py")) is None


def test_a_link_hides_nothing_from_either_end(claude, project):
    (project / "conf").mkdir()
    link(project / ".codex", project / "conf")
    link(project / "plain", project / ".venv" / "pyvenv.cfg")
    for call in (write(project / "conf" / "hooks.json"), bash("echo a > plain")):
        assert decision(claude, call) == "ask"


def test_a_command_is_asked_about_only_if_it_writes_there(claude, project):
    for command in (
        *("cp x .codex/hooks.json", "mkdir -p .codex", "rm -rf .venv", "cp x/koperta tools"),
        "cp x/json.py src",
        *("timeout 5 sed -i s/a/b/ .venv/bin/koperta", "ls; echo a >.co''dex/hooks.json"),
        f"touch '{(project / '.venv' / 'bin' / 'a').as_posix()}'",
        "cat > a <<'E'\nIt's so.\nE\nc\\p a .venv/pyvenv.cfg",
    ):
        assert decision(claude, bash(command)) == "ask", command
    for command in (
        *(".venv/bin/pytest -q > log 2>&1", "cat .codex/hooks.json", "cp a b .", "rm -r build"),
        *("sed -n 1p .venv/lib/a.py", "git commit -m 'Do not rm .codex'", "mkdir -p src/shop"),
    ):
        assert decision(claude, bash(command)) is None, command


def test_it_asks_beside_a_message_and_on_a_full_disk_but_a_stop_comes_first(
    claude, project, monkeypatch
):
    call = write(project / ".codex" / "hooks.json")
    assert decision(claude, call, mode="bypassPermissions") is None
    claude.tell("Mind the hooks")
    output = claude.fire("PreToolUse", **call)
    assert "Mind the hooks" in heard(output) and "Codex's settings" in str(output)
    with monkeypatch.context() as full_disk:
        full_disk.setattr(place, "prepare", lambda _: os.write(-1, b""))
        outputs = []
        with pytest.raises(OSError):
            event = read_event(claude.event("PreToolUse", **call))
            running.handle(claude.agent, event, 1, [], outputs.append)
        assert "'ask'" in str(outputs)
    claude.stop()
    assert decision(claude, call) == "deny"


def test_codex_is_not_told_to_ask_since_it_would_report_a_failed_hook(codex):
    assert decision(codex, bash("rm -r .venv")) is None
