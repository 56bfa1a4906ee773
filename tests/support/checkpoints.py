"""Plays a conversation against a series, with no hook and no worker between."""

import os
import stat
import subprocess
from contextlib import contextmanager

from koperta.checkpoints import undo
from koperta.checkpoints.changes import History
from koperta.checkpoints.recorder import recording
from koperta.checkpoints.series import Series
from support.clocks import let_file_clock_move


class Worker:
    def __init__(self, project, name="one", root=None):
        self.series = Series(project, project.parent / f"conversation-{name}", root)
        self.root = self.series.root
        self.series.create()

    def tick(self):
        let_file_clock_move(self.series.folder / "about.json")

    def checkpoint(self, kind, label="turn"):
        self.tick()
        with recording(self.series) as recorder:
            taken = recorder.keep(recorder.look(), kind, label)
        self.tick()
        return taken

    @contextmanager
    def turn(self):
        yield self.checkpoint("start")
        self.checkpoint("end")

    @contextmanager
    def call(self, *names):
        self.tick()
        self.series.note_call("call", [self.root / name for name in names] or None)
        self.tick()
        yield
        self.tick()
        self.series.note_call_end("call")
        self.tick()

    def shell(self, command):
        who = 'git() { command git -c user.name=t -c user.email=t@example.invalid "$@"; }'
        with self.call():
            subprocess.run(["sh", "-ec", f"{who}; {command}"], cwd=self.root, check=True)

    def write(self, name, text):
        with self.call(name):
            put(self.root, name, text)

    @contextmanager
    def history(self):
        with recording(self.series) as recorder:
            yield History(recorder, None)

    def changes(self):
        with self.history() as history:
            return history.changes(history.start)

    def authors(self):
        return {name: change.author for name, change in self.changes().files.items()}

    def undo(self, turn=-1):
        with self.history() as history:
            period = history.periods[turn]
            undo.carry_out(history, plan := undo.plan_undo(history, period.start, period.name))
        return plan

    def redo(self):
        with self.history() as history:
            undo.carry_out(history, undo.plan_redo(history))


def put(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def contents(root):
    """Every file and link with its mode and its bytes, and the mode of each folder above one."""
    found = {}
    for place, folders, names in os.walk(root):
        for path in (root / place / name for name in (*folders, *names)):
            mode = path.lstat().st_mode
            if not stat.S_ISDIR(mode):
                data = os.readlink(path) if path.is_symlink() else path.read_bytes()
                found[path.relative_to(root).as_posix()] = mode, data, path.parent.stat().st_mode
    return found
