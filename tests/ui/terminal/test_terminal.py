import json
import signal
import sys
from pathlib import Path

import pytest
from support.commands import KOPERTA, eventually
from support.runs import approval, dispatch, notice, question, report
from support.terminal import SEND, Terminal

from koperta.protocol.payload import plan_fields
from koperta.protocol.prompts import Approval
from koperta.review.saved.drafts import all_drafts

FOCUS, BLUR = "\x1b[I", "\x1b[O"
NOTIFICATION = b"\x1b]9;koperta"
LEAVE_ALTERNATE_SCREEN = b"\x1b[?1049l"


def test_a_draft_survives_a_kill(run):
    run.add(question())
    with Terminal(run.path) as terminal:
        terminal.sees_prompt("Which name?")
        terminal.send("Half a thought")
        terminal.until(lambda: [draft.note for draft in all_drafts()] == ["Half a thought"])
        terminal.child.kill(signal.SIGKILL)
    with Terminal(run.path) as terminal:
        terminal.sees("Half a thought")


def test_history_does_not_ring_and_a_burst_rings_once(run):
    run.add(approval(), report("etap0", "error.critical", "failed"))
    with Terminal(run.path) as terminal:
        terminal.sees("Approve")
        assert (terminal.screen.title, NOTIFICATION in terminal.output) == (
            "(1) koperta · shop › refactor-result1",
            False,
        )
        run.add(*(notice(f"n{n}", "Look\x1b]0;x\a") for n in range(5)))
        terminal.sees("1 of 6")
        terminal.until(lambda: terminal.screen.title.startswith("(6)"))
    assert terminal.output.count(b"\a" + NOTIFICATION) == 1
    assert b"\x1b]0;x" not in terminal.output


def test_it_rings_only_without_focus_also_in_tmux_and_the_prompt_then_takes_keys(run):
    run.add(dispatch("etap2"))
    with Terminal(run.path, TMUX="yes") as terminal:
        terminal.sees("running")
        terminal.send(FOCUS + "?")
        terminal.sees("Main screen")
        run.add(notice())
        terminal.sees_prompt("Tests pass.")
        assert NOTIFICATION not in terminal.output
        terminal.send("\r")
        terminal.sees("Sent:")
        terminal.send(BLUR)
        terminal.until(lambda: terminal.screen.buffer[0][0].fg == "394260")
        run.add(question())
        terminal.sees_prompt("Which name?")
        assert b"\x1bPtmux;\x1b" + NOTIFICATION in terminal.output
        terminal.send(FOCUS + "Vat" + SEND)
        terminal.sees("Sent: answered")
    assert run.replies()[-1]["payload"]["user_answer"] == "Vat"


def test_the_end_of_a_run_goes_to_the_users_command_as_json(lines, home, tmp_path):
    code = "import os, sys; open(sys.argv[1], 'w').write(os.environ['KOPERTA_EVENT'] + input())"
    received = tmp_path / "a b; c"
    (home / "settings.toml").write_text(
        f"[notifications]\ncommand = {json.dumps([sys.executable, '-c', code, str(received)])}"
    )
    lines.add(dispatch("build"))
    last = report("build", "stage.done", "done", text="$(touch x)")
    with Terminal(lines.path) as terminal:
        terminal.sees("running")
        lines.add(last)
        text = terminal.until(lambda: received.exists() and received.read_text())
    assert (text[:3], json.loads(text[3:])) == ("end", last)


def test_a_note_from_the_editor_and_what_arrived_meanwhile(run, tmp_path):
    editor = tmp_path / "my editor.py"
    editor.write_text("import sys\nopen(sys.argv[1], 'a').write(input('editing: ') + '\\n')")
    run.add(approval())
    with Terminal(run.path, VISUAL=f"{sys.executable} '{editor}'") as terminal:
        terminal.sees_prompt("May I start?")
        terminal.send("rshort \x07")
        terminal.sees("editing:")
        run.add(notice())
        terminal.send("and long\r")
        terminal.sees("short and long", "1 of 2")
        terminal.send(SEND)
        terminal.sees("Tests pass.")
    assert run.replies()[0]["payload"]["user_answer"] == "Rejected. short and long"


def test_quitting_prints_the_words_that_could_not_be_saved(run, home):
    run.add(approval())
    (home / "state").mkdir(exist_ok=True)
    (home / "state" / "drafts").write_bytes(b"")
    with Terminal(run.path) as terminal:
        terminal.sees_prompt("May I start?")
        terminal.send("rmy only copy")
        terminal.sees("my only copy", "Your draft cannot be saved")
        terminal.send("\x11")
        assert terminal.exit_code() == 0
    last_words = terminal.output.rpartition(b"\x1b[?1049l")[2]
    assert b"cannot be saved" in last_words and b"my only copy" in last_words


def test_lines_are_selected_by_dragging(run):
    run.document("plan.md", "one\ntwo\nthree\nfour\n")
    run.add(approval(text="See plan.md"))
    with Terminal(run.path) as terminal:
        terminal.sees_prompt("three")
        y = next(n for n, line in enumerate(terminal.screen.display, 1) if "two" in line)
        terminal.send(f"\x1b[<0;9;{y}M\x1b[<32;9;{y + 1}M\x1b[<0;9;{y + 1}m")
        terminal.until(lambda: "▌3" in terminal.text)
        terminal.send("c")
        terminal.sees("plan.md, lines 2-3")


def test_no_color(run):
    run.add(approval())
    with Terminal(run.path, NO_COLOR="1") as terminal:
        terminal.sees("May I start?", "Approve")
        cells = [cell for row in terminal.screen.buffer.values() for cell in row.values()]
    colours = {colour for cell in cells for colour in (cell.fg, cell.bg)} - {"default"}
    assert [c for c in colours if not c[:2] == c[2:4] == c[4:]] == []


def test_after_a_crash_the_terminal_is_restored_and_no_payload_is_printed(run):
    run.add(report("etap1", payload={"token": "SECRET"}))
    sabotage = (
        "import koperta.ui.run.messages as m, koperta.cli.main as c\n"
        "m.data_rows = lambda payload, width: int(str(payload))\n"
        "raise SystemExit(c.main())"
    )
    with Terminal("-c", sabotage, run.path, program=sys.executable) as terminal:
        assert terminal.exit_code() == 70
        assert terminal.child.getecho()
    after = terminal.output.rpartition(LEAVE_ALTERNATE_SCREEN)[2]
    assert (b"ValueError" in after, b"SECRET" in terminal.output) == (True, False)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_being_told_to_stop_restores_the_terminal(run, name):
    with Terminal(run.path) as terminal:
        terminal.sees("Watching")
        terminal.child.kill(getattr(signal, name))
        terminal.exit_code()
    assert LEAVE_ALTERNATE_SCREEN in terminal.output
    assert b"\x1b[>" not in terminal.output, "the kitty keyboard protocol was turned on"


def test_a_signal_to_go_on_that_comes_after_the_app_does_no_harm(run):
    script = (
        "import signal; from koperta.cli.main import main; "
        "code = main(); signal.raise_signal(signal.SIGCONT); raise SystemExit(code)"
    )
    with Terminal("-c", script, run.path, program=sys.executable) as terminal:
        terminal.sees("Watching")
        terminal.child.kill(signal.SIGHUP)
        assert terminal.exit_code() == 0


def test_the_app_ends_when_its_terminal_has_gone_and_no_signal_says_so(run):
    script = 'trap "" HUP; exec "$0" "$1"'
    with Terminal("-c", script, KOPERTA, run.path, program="/bin/sh") as terminal:
        terminal.sees("Watching")
        terminal.child.ptyproc.fileobj.close()
        assert eventually(lambda: not terminal.child.isalive())


def test_a_plan_saved_by_an_editor_that_returned_at_once_is_what_the_yes_sends(run, tmp_path):
    asked = Approval(text="Go?", edits="plan").envelope_fields(plan_fields("# Plan\ndrop it\n"))
    run.add(approval(payload=asked["payload"]))
    name, editor = tmp_path / "name", tmp_path / "editor.py"
    editor.write_text(f"import sys\nopen({str(name)!r}, 'w').write(sys.argv[1])", "utf-8")
    with Terminal(run.path, VISUAL=f"{sys.executable} {editor}") as terminal:
        terminal.sees_prompt("e Edit the plan")
        terminal.send("e")
        terminal.sees("came back unchanged")
        Path(name.read_text("utf-8")).write_text("# Plan\nkeep it\n", "utf-8")
        terminal.sees_prompt("Your edit", "- drop it", "+ keep it")
        terminal.send("a")
        terminal.sees("Send approval + edit")
        assert "not opened" not in terminal.text
        terminal.send(SEND)
        terminal.until(run.replies)
    assert run.replies()[0]["payload"]["result"]["edited"] == "# Plan\nkeep it\n"


def test_an_edited_plan_keeps_its_hidden_characters_and_line_ends(run, tmp_path):
    plan = "# Plan\r\nprint \x1b[1m\0 as ␛\r\ndrop it\r\n"
    asked = Approval(text="Go?", edits="plan").envelope_fields(plan_fields(plan))
    run.add(approval(payload=asked["payload"]))
    editor = tmp_path / "editor.py"
    editor.write_text(
        "import pathlib, sys\n"
        "file = pathlib.Path(sys.argv[1])\n"
        "file.write_bytes(file.read_bytes().replace(b'drop', b'keep'))",
        "utf-8",
    )
    with Terminal(run.path, VISUAL=f"{sys.executable} {editor}") as terminal:
        terminal.sees_prompt("e Edit the plan")
        terminal.send("e")
        terminal.sees_prompt("Your edit", "+ keep it")
        terminal.send("a")
        terminal.sees("Send approval + edit")
        terminal.send(SEND)
        terminal.until(run.replies)
    assert run.replies()[0]["payload"]["result"]["edited"] == plan.replace("drop", "keep")


def test_no_secret_reaches_the_screen_or_the_users_command_without_a_prompt(lines, home, tmp_path):
    received = tmp_path / "received"
    command = [
        sys.executable,
        "-c",
        "import sys; open(sys.argv[1], 'wb').write(sys.stdin.buffer.read())",
        received,
    ]
    (home / "settings.toml").write_text(
        f"[notifications]\ncommand = {json.dumps(list(map(str, command)))}"
    )
    lines.add(dispatch("build"))
    with Terminal(lines.path) as terminal:
        terminal.sees("running")
        terminal.send(BLUR)
        lines.add(report("build", "stage.done", "failed", text="No login with TOKEN=hunter2"))
        text = terminal.until(lambda: received.exists() and received.read_bytes())
        terminal.sees("TOKEN=•••")
        assert b"hunter2" not in text + terminal.output
