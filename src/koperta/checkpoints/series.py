"""Where a run's checkpoints are kept, and how one is asked for.

Activity hooks import this before every call, so it starts no git and imports little.
"""

import atexit
import json
import os
import sys
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from koperta import home
from koperta.store.checkout import head_of
from koperta.system import files

if TYPE_CHECKING:
    from subprocess import Popen

Kind = Literal["start", "end", "result", "undo", "other"]
Ending = Literal["done", "stopped", "lost"]  # A lost call ended at some unknown time before.

FORMAT = 1
TURN = "turn"  # It labels the checkpoints of a conversation. Those of a stage have its name.
LARGEST_FILE = 20 * 2**20
_LONGEST_WAIT_S = 2  # A model takes longer than this to make its first call.

_workers: "set[Popen[bytes]]" = set()


def shelf() -> Path:
    return home.state_folder() / "checkpoints"


def store_of(project: Path) -> Path:
    return shelf() / _key(project)


class Series:
    """The checkpoints of one run in one checkout. Making one touches no disk."""

    def __init__(self, project: Path, run: Path, root: Path | None = None) -> None:
        """`run` is the run's folder or file, and `root` its checkout if that is a worktree."""
        self.project, self.run, self.root = project, run, root or project
        self.store = store_of(project)
        self.folder = self.store / "series" / _key(run, self.root)
        self.calls_file = self.folder / "calls.jsonl"
        self._worker: Popen[bytes] | None = None

    @classmethod
    def at(cls, folder: Path) -> Self | None:
        about = home.read_record(folder / "about.json", FORMAT) or {}
        try:
            return cls(Path(about["project"]), Path(about["run"]), Path(about["root"]))
        except (KeyError, TypeError):
            return None

    @classmethod
    def all_in(cls, store: Path) -> list[Self]:
        return [series for folder in store.glob("series/*") if (series := cls.at(folder))]

    @property
    def exists(self) -> bool:
        return (self.folder / "about.json").exists()

    def create(self) -> None:
        """Raises OSError."""
        if not self.exists:
            home.make_private_folder(shelf())
            for name in ("requests", "copies"):
                (self.folder / name).mkdir(parents=True, exist_ok=True)
            about = {"project": str(self.project), "run": str(self.run), "root": str(self.root)}
            home.save_record(self.folder / "about.json", FORMAT, about)

    def request(self, kind: Kind, label: str, message: str = "", at: float | None = None) -> None:
        """Have the files recorded as they are now, or were `at` a moment ago. It never fails.

        `message` is the key of the message that calls for it, if one does.
        """
        with suppress(OSError):
            self.create()
            moment = at or self.now()
            name = f"{time.time_ns()}-{os.urandom(2).hex()}.json"
            request = {"kind": kind, "label": label, "message": message, "time": moment}
            request["head"] = head_of(self.root).commit
            home.save_record(self.folder / "requests" / name, FORMAT, request)
            self._worker = _start_worker(self.folder)

    def requests(self) -> list[Path]:
        """List those that have not been served, oldest first."""
        names = sorted(files.names_in(self.folder / "requests"))
        return [self.folder / "requests" / name for name in names if name.endswith(".json")]

    def wait(self) -> None:
        """Let a checkpoint finish that was asked for just now. A slow one is not waited for."""
        requests = self.requests()
        with suppress(OSError, ValueError):
            # An older request that is still there shows that they are slow.
            asked = [int(path.name.partition("-")[0]) / 1e9 for path in requests]
            deadline = min([*asked, time.time()]) + _LONGEST_WAIT_S
            while requests and time.time() < deadline and requests[-1].exists():
                if self._worker and self._worker.poll() is not None:
                    return
                time.sleep(0.01)

    def now(self) -> float:
        """Read the clock that stamps files, which runs a little behind `time.time`."""
        clock = self.folder / "about.json"
        os.utime(clock)
        return clock.stat().st_mtime

    def note_call(self, call: str, paths: Sequence[Path] | None) -> None:
        """Note that a tool call begins. With no `paths` it may write anywhere. It never fails."""
        with suppress(OSError, ValueError):
            self.create()
            names = None
            if paths is not None:
                real = (Path(os.path.realpath(path)) for path in paths)
                inside = (path for path in real if path.is_relative_to(self.root))
                names = [path.relative_to(self.root).as_posix() for path in inside]
            found = {name: self._keep_copy(name) for name in names or ()}
            self._note("began", call=call, names=names, found=found)

    def note_call_allowed(self, call: str) -> None:
        """Note that a call which had to ask can have run only from now on. It never fails."""
        self._note("leave", call=call)

    def note_call_end(self, call: str, ending: Ending = "done", took: float | None = None) -> None:
        """Note that a call has ended, and how many seconds it `took` if known. It never fails."""
        self._note("ended", call=call, how=ending, took=took)

    def note_batch_end(self) -> None:
        """Note that the user's own hooks, such as a formatter, have run too. It never fails."""
        self._note("batch")

    def copy_of(self, name: str) -> Path:
        return self.folder / "copies" / _key(name)

    def _keep_copy(self, name: str) -> tuple[int, float] | None:
        """Keep a file that is about to be written, since no checkpoint may have it yet.

        Give its mode and the time of its last change, or None if there is no such file.
        """
        try:
            status = os.stat(self.root / name)
        except OSError:
            return None
        with suppress(OSError, files.TooLarge), open(self.copy_of(name), "xb") as copy:
            try:
                copy.write(files.read_regular(self.root / name, LARGEST_FILE)[0])
                copy.flush()
            except BaseException:
                os.unlink(copy.name)  # A part of the file would later pass for all of it.
                raise
        return status.st_mode, files.changed_at(status)

    def _note(self, event: str, **facts: object) -> None:
        """Append a line for `calls.py` to read, with the time of the event under its name."""
        with suppress(OSError):
            line = json.dumps({event: self.now(), **facts})
            descriptor = files.open_for_append(self.calls_file)
            try:
                os.write(descriptor, f"{line}\n".encode())
            finally:
                os.close(descriptor)


def _key(*parts: object) -> str:
    """Make a file's name from paths. hashlib would take longer to import than a hook can spare."""
    data = os.fsencode("\0".join(map(str, parts)))
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


def _start_worker(folder: Path) -> "Popen[bytes]":
    """It has no pipe, folder or process group in common with the caller, which may end at once."""
    import subprocess

    # One that has ended stays a zombie until it is asked for its exit code.
    _workers.difference_update([done for done in _workers.copy() if done.poll() is not None])
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", "koperta.checkpoints.worker", str(folder.absolute())],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        env=os.environ | _absolute_home(),
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    _workers.add(worker)
    return worker


@atexit.register
def _let_workers_go() -> None:
    """They are meant to outlive this process. Python warns of any that has no exit code."""
    for worker in _workers.copy():
        worker.returncode = 0


def _absolute_home() -> dict[str, str]:
    is_set = os.environ.get("KOPERTA_HOME")
    return {"KOPERTA_HOME": str(home.config_folder().absolute())} if is_set else {}
