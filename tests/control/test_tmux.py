"""The tmux module, on a real server."""

import os
import signal
import sys

import pytest
from support.commands import eventually
from support.terminal import Terminal

from koperta.system import terminals, tmux

VISIT = """
import sys
from koperta.system import tmux
(pane,) = (pane for pane in tmux.panes(sys.argv[1]) if pane.id == sys.argv[2])
visit = tmux.visit(pane)
if visit.command:
    visit.stay()
print("visited:", visit.way_back, flush=True)
input()
"""


def visiting(pane):
    return sys.executable, "-c", VISIT, pane.socket, pane.id


def test_pasted_text_stays_text(tmux_server):
    typed, text = tmux_server.folder / "typed", "#(touch ran) #{pane_id} $(touch ran) żółw C-c ;"
    pane = tmux_server.start("tee", typed)
    pane.paste(text)
    pane.press("Enter")
    eventually(lambda: typed.exists() and typed.read_text("utf-8") == f"{text}\n")
    assert tmux_server.run("list-buffers") == ""
    assert not (tmux_server.folder / "ran").exists()


def test_two_sessions_may_have_one_name(tmux_server):
    first, second = (tmux_server.start("cat", name="fix.vat:#(x);") for _ in range(2))
    first.close()
    assert [pane.id for pane in tmux.panes(second.socket)] == [second.id]


@pytest.mark.parametrize("command", ["copy-mode", "set-option -w synchronize-panes on"])
def test_a_pane_whose_keys_go_elsewhere_says_so(tmux_server, command):
    pane = tmux_server.start("cat")
    assert pane.screen().takes_keys
    tmux_server.run(*command.split())
    assert not pane.screen().takes_keys


def test_only_the_job_in_the_foreground_has_the_keys(tmux_server):
    pane, other = tmux_server.start("sh", "-i"), tmux_server.start("cat")
    noted = tmux_server.folder / "pid"
    pane.paste("sh -c 'echo $$ > pid; exec cat'\n")
    job = int(eventually(lambda: noted.exists() and noted.read_text()))
    assert terminals.gets_keys(job, pane.terminal)
    assert not terminals.gets_keys(job, other.terminal)
    os.kill(job, signal.SIGSTOP)
    eventually(lambda: terminals.gets_keys(pane.pid, pane.terminal))
    assert not terminals.gets_keys(job, pane.terminal)


def test_a_visit_from_outside_shows_the_way_back_and_leaves_nothing(tmux_server):
    pane = tmux_server.start("sh", "-c", "echo the agent; exec cat")
    tmux_server.run("new-window", "cat")
    tmux_server.run("set-option", "-g", "prefix", "C-a")
    program, *arguments = visiting(pane)
    with Terminal(*arguments, program=program) as terminal:
        terminal.sees("the agent", "Ctrl+a d  Back to koperta")
        terminal.send("\x01d")
        terminal.sees("visited")
    eventually(lambda: tmux_server.run("list-sessions", "-F", "#S") == "agent")


@pytest.mark.parametrize("ending", ["keys", "the agent quits"])
def test_a_visit_from_inside_comes_back(tmux_server, ending):
    pane = tmux_server.start("sh", "-c", "echo the agent; exec cat")
    tmux_server.start("cat", name="other")
    with Terminal("-u", "new-session", *visiting(pane), program="tmux") as terminal:
        terminal.sees("the agent", "Ctrl+b L  Back to koperta")
        if ending == "the agent quits":
            terminal.send("\x04")
            terminal.sees("The agent has closed.", "Back to koperta")
        terminal.send("\x02L")
        terminal.sees("visited")
        eventually(lambda: "view" not in tmux_server.run("list-sessions", "-F", "#S"))


def test_a_visit_to_a_pane_beside_this_one_only_moves_the_focus(tmux_server):
    pane = tmux_server.start("cat")
    tmux_server.run("split-window", *visiting(pane))
    (own,) = (other for other in tmux.panes("") if other.id != pane.id)
    tmux_server.sees(own, "visited: Ctrl+b ;")
    assert tmux_server.run("display-message", "-p", "#{pane_id}") == pane.id
