import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.commands import KOPERTA, ROOT, example, finished, koperta, status
from support.runs import approval, notice, question
from support.terminal import SEND, Terminal


def test_approve_reject_answer_and_acknowledge(either):
    either.add(approval("q1", "First?"), approval("q2", "Second?"), question("q3"), notice())
    with Terminal(either.path) as terminal:
        terminal.sees_prompt("First?", "1 of 4")
        terminal.send("aFine" + SEND)
        terminal.sees_prompt("Second?")
        terminal.send("rNie ruszaj zaokrąglania." + SEND)
        terminal.sees_prompt("Which name?")
        terminal.send("Żółw\r\x1b[200~one\rtwo\x1b[201~" + SEND)
        terminal.sees_prompt("Tests pass.")
        terminal.send("\r")
        terminal.sees("Sent: acknowledged")
        terminal.send("q")
        assert terminal.exit_code() == 0
    assert [(r["corr_id"], r["status"], r["payload"]["user_answer"]) for r in either.replies()] == [
        ("q1", "done", "Approved. Fine"),
        ("q2", "failed", "Rejected. Nie ruszaj zaokrąglania."),
        ("q3", "done", "Żółw\none\ntwo"),
        ("n1", "done", "Acknowledged."),
    ]


def test_the_manuals_python_script_through_reject_revise_and_approve(tmp_path, spawn):
    script = spawn("-c", example("python.md", "python"), program=sys.executable, cwd=tmp_path)
    with Terminal(cwd=tmp_path) as terminal:
        terminal.sees_prompt("Tag 2.0")
        terminal.send("rAdd notes" + SEND)
        terminal.sees_prompt("Revised after: Rejected. Add notes")
        terminal.send("a" + SEND)
        terminal.sees_prompt("Which channel?")
        terminal.send("\x1b[B " + SEND)
        terminal.sees_prompt("Published.")
        terminal.send("\r")
        terminal.sees("release done")
    assert finished(script) == (0, "released on beta\n", "")
    assert koperta("check", tmp_path).returncode == 0


def test_the_manuals_shell_script_through_reject_revise_and_approve(tmp_path, spawn):
    path = {"PATH": f"{Path(KOPERTA).parent}{os.pathsep}{os.environ['PATH']}"}
    script = spawn(
        "-c",
        example("connect.md", "sh", "until"),
        program="sh",
        cwd=tmp_path,
        env=os.environ | path,
    )
    with Terminal(tmp_path) as terminal:
        terminal.sees_prompt("Drop the old table.")
        terminal.send("rBack it up" + SEND)
        terminal.sees_prompt("+ Revised after")
        terminal.send("a" + SEND)
        terminal.sees("Sent: approved")
    assert finished(script)[:2] == (0, "approved\n")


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
        terminal.sees("The demo is over")
        terminal.send("q")
        assert terminal.exit_code() == 0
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
        terminal.sees("etap0 was aborted")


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
