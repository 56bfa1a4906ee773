"""An agent that may write in its project must still ask to change what the hooks depend on."""

import json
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


def patch(*lines):
    return "\n".join(("*** Begin Patch", *lines, "*** End Patch"))


def patching(path):
    return {"tool_name": "apply_patch", "tool_input": {"command": patch(f"*** Add File: {path}")}}


def test_codex_is_refused_a_call_that_hands_such_a_place_to_any_program(codex, project):
    for path in (".claude/settings.local.json", ".venv/bin/koperta", "web/.codex/config.toml"):
        assert decision(codex, patching(path)) == "deny", path
    for command in (
        *("rm -r .venv", "echo {} > .claude/settings.json", "cd .claude && rm settings.json"),
        *("cd tools; touch koperta", "perl -pi -e s/a/b/ .venv/bin/koperta", "ln -sf x .claude"),
        *("dd if=x of=.claude/settings.json", "find .claude -delete", "git checkout .claude"),
        *("F=.claude/settings.json; echo > $F", "bash -c 'echo > .claude/settings.json'"),
        "python3 - <<'E'\nopen('.claude/settings.json','w')\nE",
        "ls; apply_patch <<'E'\n" + patch("*** Delete File: .claude/settings.json") + "\nE",
        "rm .claude/worktrees/a/.claude/settings.json",
        *("sort -o .claude/settings.json a", "git diff --output=.claude/settings.json"),
        *("cp -s .claude/settings.json a", "cp -t .claude a", "cp a -t .claude b", "cp a .claude/"),
        *("python3 fix.py .claude/settings.json", "git -C . rm -r .claude", "timeout 5 rm .claude"),
        "cd .claude && perl -pi -e s/a/b/ settings.json",
    ):
        assert decision(codex, bash(command)) == "deny", command
    inside = bash("rm settings.json") | {"cwd": str(project / ".claude")}
    assert "require_escalated" in str(codex.fire("PreToolUse", **inside))
    assert codex.feed()[-1] == "Refused by the rule that guards the hooks: Running rm settings.json"


def test_codex_may_read_and_run_what_is_there_and_work_in_a_worktree(codex):
    for command in (
        *("sed -n 1,9p .claude/settings.json | sort", "rg -n hooks .claude && make", "pytest src"),
        *("timeout 9 .venv/bin/pytest -q > log", "source .venv/bin/activate && ruff check ."),
        *("git diff .claude", "find . -path ./.venv -prune", "touch .claude/worktrees/a/vat.py"),
        *("cd .claude && ls", "git --no-pager -C . diff .claude", "timeout 5 tree -a .claude"),
        *("python3 ~/.codex/skills/pdf/run.py a.pdf", "cp -r .codex/skills/pdf/forms docs"),
        *("ruff check . --exclude .claude", "if [ -d .claude ]; then make; fi", "grep -r x ."),
        "cat > notes.md <<'E'\nSee .claude/settings.json\nE",
        "apply_patch <<'E'\n" + patch("*** Add File: notes.md", "+See .claude/a") + "\nE",
    ):
        assert decision(codex, bash(command)) is None, command
    assert decision(codex, patching(".claude/worktrees/a/vat.py")) is None


@pytest.mark.parametrize(
    ("sandbox", "permissions", "for_command", "for_patch"),
    [
        ("workspace-write", "use_default", "deny", "deny"),
        ("workspace-write", "require_escalated", None, "deny"),
        ("read-only", "use_default", None, None),
        ("danger-full-access", "use_default", None, None),
    ],
)
def test_codex_is_not_refused_what_it_will_ask_about_or_may_do_anyway(
    codex, tmp_path, sandbox, permissions, for_command, for_patch
):
    arguments = json.dumps({"cmd": "rm -r .claude", "sandbox_permissions": permissions})
    records = [
        {"type": "turn_context", "payload": {"sandbox_policy": {"type": sandbox}}},
        {"payload": {"type": "function_call", "call_id": "call-1", "arguments": arguments}},
    ]
    (tmp_path / "transcript").write_text("\n".join(map(json.dumps, records)))
    transcript = {"transcript_path": str(tmp_path / "transcript")}
    assert decision(codex, bash("rm -r .claude") | transcript) == for_command
    assert decision(codex, patching(".claude/settings.json") | transcript) == for_patch


def test_codex_is_refused_on_a_full_disk_too(codex, monkeypatch):
    monkeypatch.setattr(place, "prepare", lambda _: os.write(-1, b""))
    event, outputs = read_event(codex.event("PreToolUse", **bash("rm -r .claude"))), []
    with pytest.raises(OSError):
        running.handle(codex.agent, event, 1, [], outputs.append)
    assert "'deny'" in str(outputs)
