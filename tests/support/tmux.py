"""A real tmux server of the test's own."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from koperta.system import tmux
from support.commands import eventually
from support.redis_server import require


class TmuxServer:
    """It is the usual server for all that the test starts, so none can reach the person's own."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *words):
        done = subprocess.run(["tmux", "-u", *words], capture_output=True, encoding="utf-8")
        return done.stdout.rstrip("\n")

    def start(self, *command, name="agent"):
        return tmux.new_session(name, ["sh", "-c", 'cd && exec "$@"', "-", *map(str, command)])

    def sees(self, pane, text):
        eventually(lambda: text in self.run("capture-pane", "-p", "-t", pane.id))


@pytest.fixture
def tmux_server(monkeypatch):
    require("tmux")
    # pytest's own folders have paths that are too long for a socket.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name in ("TMUX_TMPDIR", "HOME", "XDG_CONFIG_HOME"):
            monkeypatch.setenv(name, folder)
        for name in ("TMUX", "TMUX_PANE"):
            monkeypatch.delenv(name, raising=False)
        server = TmuxServer(Path(folder))
        yield server
        server.run("kill-server")
