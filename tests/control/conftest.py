import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import eventually, koperta
from support.git import commit, git
from support.tmux import tmux_server  # noqa: F401

from koperta.inbox.status import status_of
from koperta.supervisor.supervisor import Supervisor


@pytest.fixture
def shop(tmp_path):
    """A repository with one commit, whose owner git knows."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    folder = tmp_path.resolve() / "shop"
    folder.mkdir()
    (folder / "vat.py").write_bytes(b"RATE = 22\n")
    (folder / "notes.md").write_bytes(b"Notes\n")
    (folder / ".gitignore").write_bytes(b".env\n")
    commit(folder)
    git(folder, "config", "user.name", "test")
    git(folder, "config", "user.email", "test@example.invalid")
    git(folder, "config", "commit.gpgSign", "false")
    return folder


class Agents:
    """Starts stand-ins for Claude Code through the installed program."""

    def __init__(self, project, log, server):
        self.project, self.server, self._log = project, server, log

    def koperta(self, *arguments, code=0):
        done = koperta(*arguments, cwd=self.project, stdin=subprocess.DEVNULL)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    def start(self, task="Fix the VAT", *arguments, state="done"):
        """Returns the path of its run, once that is in this state."""
        path = self.koperta("start", "claude-code", task, *arguments).splitlines()[-1]
        self.until(path, state)
        return path

    def until(self, path, state):
        """It reads in this process, since asking the program again and again is costly."""

        def report():
            runs = Supervisor.read(Path(path)).runs
            return runs and runs[0].overall == state and status_of(runs[0])

        return eventually(report)

    def noted(self, field):
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        return [note[field] for note in map(json.loads, lines) if field in note]

    def worktree(self, name="fix-the-vat"):
        return self.project.with_name("shop-worktrees") / name


@pytest.fixture
def agents(shop, tmux_server, tmp_path, monkeypatch):  # noqa: F811
    program = tmp_path / "bin" / "claude"
    program.parent.mkdir()
    program.write_text(f"#!{sys.executable}\n{Path(__file__).with_name('stand_in.py').read_text()}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    monkeypatch.setenv("STAND_IN_LOG", str(tmp_path / "log"))
    return Agents(shop, tmp_path / "log", tmux_server)
