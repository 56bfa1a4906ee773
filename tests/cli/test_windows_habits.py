"""Commands as Windows and its shells call them: code pages, `~`, pipes, letter case, held files."""

import json
import os
import subprocess
import threading

import pytest
from support.commands import KOPERTA, finished, koperta, status
from support.platforms import windows_only
from support.runs import approval, dispatch, encoded, report, user_reply

from koperta import Run, home
from koperta.settings_file import settings_path
from koperta.ui.settings import load_settings

POLISH = "Zażółć gęślą jaźń 🙂"


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    """A home folder of its own, and an empty current one."""
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    return tmp_path


def test_a_tilde_that_the_shell_left_is_the_home_folder(users_folder):
    koperta("ask", "~/shop", "--notice", "Look.", "--timeout", 0)
    assert (users_folder / "shop" / ".koperta" / "run").is_dir()
    assert os.listdir() == []


def test_a_tilde_in_the_python_api(users_folder):
    assert Run("~/shop").path == users_folder.resolve() / "shop" / ".koperta" / "run"


@pytest.mark.parametrize("call", ["status --json", "log --json --filter from:user", "wait"])
def test_json_means_the_same_under_any_code_page(run, call):
    run.add(approval(), user_reply("q1", "approved") | {"user_message": POLISH})
    run.add(approval("q2", POLISH, sender="etap3"))
    command, *flags = call.split()
    flags = flags or ["q1"]
    legacy = os.environ | {"PYTHONIOENCODING": "cp852"}
    printed = koperta(command, run.path, *flags, env=legacy).stdout
    assert POLISH in str(json.loads(printed.encode().decode("cp852")))


@windows_only
def test_captured_instructions_come_with_a_warning_under_a_legacy_code_page():
    line = f'chcp 852 >nul && "{KOPERTA}" init harness --lang pl'
    own_console = subprocess.CREATE_NO_WINDOW
    done = subprocess.run(line, shell=True, capture_output=True, creationflags=own_console)
    assert done.stdout.decode().startswith("Użytkownik")
    assert b"code page 852" in done.stderr


def test_a_closed_pipe_is_a_quiet_end(lines, spawn):
    lines.add(*[report("etap2", text="Long. " * 100)] * 1000)
    child = spawn("log", lines.path)
    child.stdout.readline()
    child.stdout.close()
    assert child.stderr.read() == ""
    assert child.wait(30) == 141


@windows_only
def test_a_message_file_is_found_in_any_letter_case(run, spawn):
    shouted = str(run.add(approval())).upper()
    waiting = spawn("wait", shouted)
    assert koperta("reply", shouted, "q1", "--approve").returncode == 0
    assert finished(waiting)[0] == 0


@windows_only
def test_a_private_file_is_saved_once_another_program_lets_go():
    path = home.state_file("drafts", "one")
    home.save_private(path, "old")
    threading.Timer(0.2, path.open().close).start()
    home.save_private(path, "new")
    assert path.read_text() == "new"


@windows_only
def test_a_sockets_url_is_refused_in_words():
    done = koperta("status", "unix:///run/redis.sock")
    assert done.returncode == 2
    assert "no unix:// sockets" in done.stderr


def as_line(envelope, encoding):
    return f"{encoded(envelope).decode()}\r\n".encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_utf16_appended_to_a_utf8_run_is_named_and_never_misread(lines, encoding):
    lines.add(dispatch("etap2"))
    lines.append(as_line(approval(), encoding) + as_line(approval("q2", "żółć"), "utf-16-le"))
    found = status(lines.path)
    assert found["messages"] == 1
    assert ["UTF-16 was appended" in entry["why"] for entry in found["unreadable"]] == [True] * 2


def test_utf8_appended_to_a_utf16_run_is_named(lines):
    lines.append(as_line(dispatch("etap2"), "utf-16") + as_line(approval(), "utf-8"))
    assert "UTF-8 was appended" in status(lines.path)["unreadable"][0]["why"]


@pytest.mark.parametrize(("start", "encoding"), [(b"", "utf-16"), (b"# Mine\n", "utf-16-le")])
def test_settings_in_utf16_are_named(start, encoding):
    settings_path().write_bytes(start + 'theme = "light"\r\n'.encode(encoding))
    assert "UTF-16" in load_settings().faults[0]
