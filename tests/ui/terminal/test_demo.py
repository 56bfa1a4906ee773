"""`koperta demo` on a real terminal: its first scene, and the way from there to the second."""

import shutil
import signal
import subprocess
import sys

from support.commands import ROOT, koperta, status
from support.rules import rule
from support.terminal import SEND, Terminal

F2 = "\x1bOQ"


def test_the_demo_to_its_end(tmp_path):
    with Terminal("demo", "--dir", tmp_path, "--speed", 20) as terminal:
        for shown, keys in (
            ("May I start?", "cWhy?" + SEND + "r" + SEND),
            ("Your last review", "a" + SEND),
            ("Before I rename", " " + SEND),
            ("Do you accept it?", "rMore" + SEND),
            ("Accept it now?", "a" + SEND),
            ("Notice", "\r"),
        ):
            terminal.sees_prompt(shown, "simulated")
            terminal.send(keys)
        terminal.sees("The demo is over", "Press F2 for scene two")
        terminal.settle()  # A prompt that was slow to send seems to close by itself.
        terminal.send("q")
        assert terminal.exit_code() == 0
    assert ".koperta-demo" not in koperta("log", tmp_path, "--json").stdout
    assert [stage["state"] for stage in status(tmp_path)["stages"]] == ["done"] * 4
    assert koperta("check", tmp_path).returncode == 0
    assert (
        len(
            koperta(
                "log", tmp_path, "--filter", "action:test.update,task.execute"
            ).stdout.splitlines()
        )
        == 3
    )


def test_the_demo_obeys_an_abort(tmp_path):
    with Terminal("demo", "--dir", tmp_path, "--speed", 20) as terminal:
        terminal.sees_prompt("May I start?")
        terminal.send("x" + SEND)
        terminal.sees("etap0 was stopped", "Press F2 for scene two")


def test_the_demo_will_not_write_into_a_real_project(tmp_path):
    (tmp_path / "mine.txt").touch()
    with Terminal("demo", "--dir", tmp_path) as terminal:
        assert terminal.exit_code() == 2
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_a_wheel_holds_the_demo_and_the_themes(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    arguments = (
        "-m",
        "koperta",
        "demo",
        "--theme",
        "light",
        "--speed",
        20,
        "--dir",
        tmp_path / "shop",
    )
    with Terminal(*arguments, program=sys.executable, cwd=tmp_path / "site") as terminal:
        terminal.sees("May I start?")
        terminal.until(lambda: terminal.screen.buffer[23][40].bg == "f0ebdf")


def test_both_scenes_use_the_users_keys_and_leave_the_rest_alone(tmp_path, home):
    own = {
        "settings.toml": '[keys]\nreject = "k"\n',
        "rules.toml": rule(when="action:*", decide="reject", text="The user's own rule."),
    }
    for name, text in own.items():
        (home / name).write_text(text)
    with Terminal("demo", "--speed", 20, TMPDIR=str(tmp_path)) as terminal:
        terminal.sees_prompt("May I start?", "a or k chooses", "F2 Agents")
        terminal.send(F2)
        terminal.sees("simulated agents", "! force push", "1/6")
        terminal.settle()
        terminal.send("p")
        terminal.sees_prompt("Refuse it with k")
        terminal.send("A" + SEND)
        terminal.sees("2/6")  # on the board, or above the next prompt if that has opened
        terminal.child.kill(signal.SIGTERM)
        assert terminal.exit_code() == 0
    assert {path.name: path.read_text() for path in home.iterdir()} == own
    assert list(tmp_path.iterdir()) == []
