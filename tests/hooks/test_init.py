"""`koperta init`, and the command lines that it writes."""

import json
import shlex
import subprocess
import sys

import pytest
from support.commands import PATIENCE, finished, koperta
from support.conversations import bash

from koperta.cli.main import main

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}
OLD_HOOK = {"type": "command", "command": "koperta hook claude-code --timeout 86340"}


@pytest.fixture
def init(project, monkeypatch):
    monkeypatch.chdir(project)
    return lambda *words: main(["init", *map(str, words)])


@pytest.fixture
def settings(project):
    (project / ".claude").mkdir()
    return project / ".claude" / "settings.json"


def commands(path, event):
    groups = json.loads(path.read_bytes())["hooks"][event]
    return [hook["command"] for group in groups for hook in group["hooks"]]


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "env": {"\\u017b": "Ż", "big": 1e400, "n": 1.10}\n}\n',
        '\ufeff{\r\n\t"permissions": {\r\n\t\t"allow": ["Read", "Edit"]\r\n\t}\r\n}',
        json.dumps({"hooks": {"PreToolUse": [THEIRS], "CwdChanged": []}}),
        json.dumps({"hooks": {"Stop": [THEIRS, THEIRS]}, "model": "x"}, indent=4),
    ],
)
def test_writing_and_removing_twice_leave_every_other_byte(init, settings, text):
    settings.write_bytes(text.encode())
    assert init("claude-code", "--write") == 0
    written = settings.read_bytes()
    assert "koperta hook claude-code" in commands(settings, "PermissionRequest")[0]
    assert init("claude-code", "--write") == 0
    assert settings.read_bytes() == written
    for _ in range(2):
        assert init("claude-code", "--remove") == 0
        assert settings.read_bytes() == text.encode()


def test_older_entries_are_upgraded_and_their_neighbours_kept(init, settings):
    mixed = {"matcher": "AskUserQuestion", "hooks": [OLD_HOOK, *THEIRS["hooks"]]}
    hooks = {"PreToolUse": [mixed], "PermissionRequest": [{"matcher": "*", "hooks": [OLD_HOOK]}]}
    settings.write_text(json.dumps({"hooks": hooks}), "utf-8")
    init("claude-code", "--write")
    (deciding,) = commands(settings, "PermissionRequest")
    assert "--connected" in deciding
    assert commands(settings, "PreToolUse")[:-1] == ["lint"]


@pytest.mark.parametrize(
    ("hook", "program"),
    [
        ({"command": '"/my tools/koperta" hook claude-code'}, '"/my tools/koperta"'),
        ({"command": "uvx koperta hook claude-code --timeout=9"}, "uvx koperta"),
        ({"command": "/bin/koperta", "args": ["hook", "claude-code"]}, "/bin/koperta"),
    ],
)
def test_an_upgrade_keeps_the_way_that_koperta_is_started(init, settings, hook, program):
    settings.write_text(json.dumps({"hooks": {"PermissionRequest": [{"hooks": [hook]}]}}), "utf-8")
    init("claude-code", "--write")
    (command,) = commands(settings, "PermissionRequest")
    assert command.startswith(f"{program} hook claude-code --connected")


@pytest.mark.parametrize(
    "command", ["lint; koperta hook claude-code", "my-koperta hook claude-code"]
)
def test_a_line_of_the_users_own_is_not_removed(init, settings, command):
    settings.write_text(
        json.dumps({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}}), "utf-8"
    )
    init("claude-code", "--remove")
    assert commands(settings, "Stop") == [command]


@pytest.mark.parametrize("flag", ["--write", "--remove"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"{\n// mine\n}", "line 2"), (b'{"a": 1, "a": 2}', "twice"), (b'{"a": "\xbf"}', "utf-8")],
)
def test_an_unreadable_file_is_refused_with_its_cause(init, settings, capfd, flag, content, cause):
    settings.write_bytes(content)
    assert init("claude-code", flag) == 2
    assert cause in capfd.readouterr().err
    assert settings.read_bytes() == content


def test_removing_from_nowhere_makes_no_file(init, project):
    assert init("codex", "--remove") == 0
    assert list(project.iterdir()) == []


def test_the_users_settings_serve_every_project(init, project, user_folder, capfd):
    init("codex", "--user", "--write")
    assert commands(user_folder / ".codex" / "hooks.json", "PermissionRequest")
    assert "cannot end its turn" in capfd.readouterr().out
    assert list(project.iterdir()) == []


def test_older_hooks_in_the_other_file_are_pointed_out(init, settings, capfd):
    settings.write_text(json.dumps({"hooks": {"PreToolUse": [{"hooks": [OLD_HOOK]}]}}), "utf-8")
    init("claude-code", "--user", "--write")
    assert "twice" in capfd.readouterr().err


def test_the_instructions_are_added_to_a_file_once(init, project):
    (project / "CLAUDE.md").write_bytes(b"# Mine\r\n")
    for _ in range(2):
        assert init("harness", "--lang", "pl", "--output", "CLAUDE.md") == 0
    text = (project / "CLAUDE.md").read_bytes().decode()
    assert text.startswith("# Mine\r\n\r\nUżytkownik")
    assert text.count("Użytkownik odpowiada") == 1


@pytest.mark.parametrize("target", ["harness", "codex"])
def test_output_spoils_no_file(init, project, target):
    (project / "old").write_bytes("Mine".encode("utf-16"))
    assert init(target, "--output", "old") == 2
    assert (project / "old").read_bytes().decode("utf-16") == "Mine"


def test_an_activity_hook_imports_nothing_heavy(init, settings, claude):
    init("claude-code", "--write")
    claude.request()
    arguments = shlex.split(commands(settings, "PreToolUse")[0])[1:]
    script = (
        f"import sys; from koperta.cli.main import main; main({arguments}); print(*sys.modules)"
    )
    given = json.dumps(claude.event("PreToolUse", **bash("make")))
    modules = subprocess.check_output([sys.executable, "-c", script], input=given, encoding="utf-8")
    heavy = {"argparse", "dataclasses", "hashlib", "platformdirs", "pydantic", "subprocess"}
    heavy |= {"datetime", "threading", "tree_sitter"}
    assert heavy.isdisjoint(modules.split())
    assert claude.run.state.activity == "Running make"


def test_the_listener_wakes_the_client_by_its_exit_code(init, settings, claude, window, spawn):
    init("claude-code", "--write")
    claude.request()
    claude.end_turn()
    listener = spawn(*shlex.split(commands(settings, "Stop")[1])[1:])
    listener.stdin.write(json.dumps(claude.event("Stop")))
    listener.stdin.close()
    claude.tell("Zażółć")
    code, _, words = finished(listener)
    assert code == 2
    assert words.endswith("Zażółć")


@pytest.mark.parametrize("flag", ["--connected", "--listen"])
@pytest.mark.parametrize("given", ["{", '{"hook_event_name": "PreToolUse"}'])
def test_a_fault_of_the_hook_decides_nothing(flag, given):
    done = koperta("hook", "claude-code", flag, "--timeout", PATIENCE, input=given)
    assert done.returncode == 0
    assert done.stdout == ""
    assert "no decision" in done.stderr


def test_a_run_that_cannot_be_made_decides_nothing(claude, home):
    (home / "state").write_bytes(b"")
    given = json.dumps(claude.event("PermissionRequest", **bash("make")))
    done = koperta("hook", "claude-code", "--connected", "--timeout", PATIENCE, input=given)
    assert done.returncode == 0
    assert done.stdout == ""


def test_a_hook_in_one_group_with_an_older_entry_keeps_its_bytes(init, settings):
    theirs = '{"command":"lint \\u017b","timeout":1.50}'
    settings.write_text(f'{{"hooks":{{"Stop":[{{"hooks":[{json.dumps(OLD_HOOK)},{theirs}]}}]}}}}')
    init("claude-code", "--write")
    init("claude-code", "--remove")
    assert settings.read_text() == f'{{"hooks":{{"Stop":[{{"hooks":[{theirs}]}}]}}}}'


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_a_setting_that_turns_all_hooks_off_is_pointed_out(init, settings, capfd, flags):
    settings.write_text('{"disableAllHooks": true}')
    assert init("claude-code", "--write", *flags) == 0
    assert "no hook runs" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("agent", "in_project", "for_user", "is_off"),
    [
        ("claude-code", '{"disableAllHooks": true}', "{}", True),
        ("claude-code", '{"disableAllHooks": false}', '{"disableAllHooks": true}', False),
        ("codex", "", "\ufeff[features]\r\nhooks = false\r\n", True),
        ("codex", "features.hooks = false", "features.hooks = true", True),
        ("codex", "features.hooks = true", "features.hooks = false", False),
        ("codex", "features = 1", "[", False),
    ],
)
def test_the_nearest_switch_for_hooks_counts(
    init, project, user_folder, capfd, agent, in_project, for_user, is_off
):
    names = {
        "claude-code": (".claude/settings.local.json", ".claude/settings.json"),
        "codex": (".codex/config.toml", ".codex/config.toml"),
    }[agent]
    for path, text in ((project / names[0], in_project), (user_folder / names[1], for_user)):
        path.parent.mkdir()
        path.write_bytes(text.encode())
    assert init(agent, "--write") == 0
    assert ("no hook runs" in capfd.readouterr().err) == is_off


@pytest.mark.parametrize(("agent", "is_twice"), [("claude-code", False), ("codex", True)])
def test_the_same_hooks_in_both_files_run_twice_only_in_codex(init, capfd, agent, is_twice):
    init(agent, "--write")
    assert "twice" not in capfd.readouterr().err
    init(agent, "--user", "--write")
    assert ("twice" in capfd.readouterr().err) == is_twice


def test_other_hooks_in_the_local_settings_are_pointed_out(init, settings, capfd):
    local = settings.with_name("settings.local.json")
    local.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [OLD_HOOK]}]}}), "utf-8")
    init("claude-code", "--write")
    assert "settings.local.json has hooks of koperta's too" in capfd.readouterr().err


def test_a_koperta_that_the_agent_could_rewrite_is_pointed_out(init, project, capfd, monkeypatch):
    for name in ("koperta", "koperta.exe"):
        (project / name).touch(0o755)
    monkeypatch.setenv("PATH", str(project))
    init("claude-code", "--write")
    assert "lies in the project" not in capfd.readouterr().err
    init("codex", "--write")
    assert "lies in the project" in capfd.readouterr().err
