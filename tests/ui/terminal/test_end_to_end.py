import os
import sys
from pathlib import Path

from support.commands import KOPERTA, example, finished, koperta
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
        terminal.settle()  # A prompt that was slow to send seems to close by itself.
        terminal.send("q")
        assert terminal.exit_code() == 0
    assert [(r["corr_id"], r["status"], r["payload"]["user_answer"]) for r in either.replies()] == [
        ("q1", "done", "Approved. Fine"),
        ("q2", "failed", "Rejected. Nie ruszaj zaokrąglania."),
        ("q3", "done", "Żółw\none\ntwo"),
        ("n1", "done", "Acknowledged."),
    ]


def test_the_manuals_python_script_through_reject_revise_and_approve(tmp_path, spawn):
    script = spawn("-c", example("scripts.md", "python"), program=sys.executable, cwd=tmp_path)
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
        example("scripts.md", "sh", "until"),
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
