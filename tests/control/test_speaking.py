"""Messages, interrupts and stops for an agent in a real tmux pane."""

import os
import signal
from pathlib import Path

import pytest
from support.commands import KOPERTA, eventually, status

from koperta.control import interrupting, keyboard, steering
from koperta.control.client import Client
from koperta.errors import KopertaError
from koperta.supervisor.supervisor import Supervisor
from koperta.system import processes, terminals, tmux


def test_a_message_is_typed_and_counts_once_the_client_has_reported_it(agents):
    path = agents.start()
    assert "as your own input. Delivered" in agents.koperta("tell", path, "!rm -r .\nPlease")
    eventually(lambda: agents.noted("request")[1:] == ["Message: !rm -r .\nPlease "])
    assert agents.noted("added") == ["", ""]
    assert status(path)["undelivered"] == []
    assert agents.koperta("log", path).count("rm -r") == 1


def test_nothing_is_typed_where_that_is_not_safe(agents):
    (run,) = Supervisor.read(Path(agents.start())).runs
    (pane,) = tmux.panes("")
    agents.server.sees(pane, "❯")
    assert "control characters" in steering.tell(run, "", "Go on\x1b[201~\r")
    for command, shown, why in (
        ("send-keys half", "half", "half typed"),
        ("send-keys ?", "1. Yes", "a dialog"),
        ("copy-mode", "", "being scrolled"),
    ):
        agents.server.run(*command.split())
        agents.server.sees(pane, shown)
        for said in (steering.outlook(run), steering.tell(run, "", "Go on")):
            assert "not as your own input" in said and why in said
        assert "Go on" not in agents.server.run("capture-pane", "-p")
    assert len(agents.noted("request")) == 1 and not agents.noted("answer")
    assert len(status(run.path_text)["undelivered"]) == 4


def test_a_pane_that_has_gone_back_to_its_shell_gets_no_key(agents, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(KOPERTA), prepend=os.pathsep)
    pane = agents.server.start("sh", "-i")
    pane.paste(f"cd {agents.project}; claude -- Fix\n")
    agents.until(path := agents.project, "done")
    assert "Delivered" in agents.koperta("tell", path, "Whoever started it")
    agents.until(path, "done")
    (client,) = terminals.children(pane.pid)
    os.kill(client, signal.SIGSTOP)
    agents.server.sees(pane, "Stopped")
    assert "own input" not in agents.koperta("tell", path, "touch ran")
    assert "not in the foreground" in agents.koperta("interrupt", path, code=2)
    assert "touch ran" not in agents.server.run("capture-pane", "-p")
    os.kill(client, signal.SIGKILL)


def test_the_program_that_follows_a_client_in_its_pane_gets_no_key(agents, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", os.path.dirname(KOPERTA), prepend=os.pathsep)
    got = tmp_path / "got"
    # It prints nothing, so the client's input box stays on the screen.
    script = f"cd {agents.project}; claude -- Sleep; cat > {got}"
    agents.server.start("sh", "-c", f"exec 2>&-; {script}")
    (command,) = eventually(lambda: agents.noted("command"))
    client = Client.of(Supervisor.read(agents.project).runs[0])
    pane = client.require_pane()
    terminals.end_group(command)
    eventually(lambda: not keyboard.obstacle(client, pane))
    os.kill(client.memory().process_id, signal.SIGKILL)
    eventually(got.exists)
    with pytest.raises(KopertaError, match="has left its pane"):
        keyboard.submit(client, pane, "Go on\ntouch ran")
    with pytest.raises(KopertaError, match="has left its pane"):
        interrupting.end_work(client, pane)
    pane.press(".")
    eventually(lambda: b"." in got.read_bytes())
    assert got.read_bytes() == b"."


@pytest.mark.parametrize(("command", "state"), [("interrupt", "done"), ("abort", "aborted")])
def test_the_running_command_ends_at_once(agents, command, state):
    path = agents.start("Sleep long", state="running")
    (pid,) = eventually(lambda: agents.noted("command"))
    agents.koperta(command, path)
    eventually(lambda: not processes.is_alive(pid))
    agents.until(path, state)
    assert "running nothing" in agents.koperta("interrupt", path, code=5)
