"""Other processes: whether one is alive, which one started this, and its requests to stop."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import NamedTuple

# Programs that only run a command line for another program, and wait for its end.
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "fish", "cmd", "powershell", "pwsh"})
_MOST_GO_BETWEENS = 8
_LARGEST_ID = 2**31 - 1


class Process(NamedTuple):
    pid: int
    parent_pid: int
    name: str  # This is the name of its program's file.
    started: str = ""  # This is empty where the system does not say when.

    @property
    def identity(self) -> str:
        """What tells it from a later process that is given the same id."""
        return self.started or self.name


if sys.platform == "win32":
    from koperta.system.win32 import is_running, process_table

    def describe(pid: int) -> Process | None:
        return next((Process(*row) for row in process_table() if row[0] == pid), None)

else:

    def is_running(pid: int) -> bool:
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        except PermissionError:
            pass  # The process is another user's.
        # One that has ended keeps its id until its parent asks how it went.
        return linux_status(pid)[1:2] != ["Z"]

    def describe(pid: int) -> Process | None:
        if sys.platform == "linux":
            status = linux_status(pid)
            return Process(pid, int(status[2]), status[0], status[20]) if status else None
        parent, _, name = ask_ps(pid, "ppid", "comm").partition(" ")
        return Process(pid, int(parent), name.strip()) if name else None


def linux_status(pid: int) -> list[str]:
    """The program's name, and the fields after it in `stat`. Empty where there is no /proc."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            name, _, rest = os.fsdecode(file.read()).partition("(")[2].rpartition(")")
    except OSError:
        return []
    return [name, *rest.split()] if rest else []


def ask_ps(pid: int | None, *columns: str) -> str:
    """A line with these columns for one process, or for each. Empty if there is none."""
    from koperta.system.programs import run_program  # A hook on Linux is spared this import.

    wanted = [word for column in columns for word in ("-o", f"{column}=")]
    chosen = ["-A"] if pid is None else ["-p", str(pid)]
    try:
        done = run_program(["/bin/ps", "-ww", *wanted, *chosen], timeout=5)
    except OSError:
        return ""
    return os.fsdecode(done.stdout).strip()


def is_alive(pid: int) -> bool:
    """Whether a process with this id runs on this machine. Any number is safe to ask about."""
    return 0 < pid <= _LARGEST_ID and is_running(pid)


def ancestors() -> Iterator[Process]:
    """The parent, its parent and so on."""
    pid, seen = os.getppid(), set()
    # On Windows the id of a parent that has ended may be used again, which can make a circle.
    while pid not in seen and (process := describe(pid)):
        yield process
        seen.add(pid)
        pid = process.parent_pid


def caller_pid() -> int:
    """The id of the program that ran this one, looking past shells and launchers."""
    return list(_callers())[-1]


def watch_caller() -> Callable[[], bool]:
    """Returns a function that says whether the program that ran this one has ended since.

    The parent's id alone cannot tell: a shell between the two outlives the caller, and on
    Windows the id never changes.
    """
    parent = os.getppid()
    callers = [pid for pid in _callers() if is_alive(pid)]
    return lambda: os.getppid() != parent or not all(map(is_alive, callers))


def _callers() -> Iterator[int]:
    """The parent, its parent and so on, up to the first that is no mere go-between."""
    launchers: list[str] = []
    if sys.platform == "win32":
        # Windows cannot replace a process, so koperta.exe and a venv's python.exe stay on.
        in_venv = sys.prefix != sys.base_prefix
        launchers = [_program(sys.executable)] * in_venv + ["koperta"]
    pid = os.getppid()
    for _ in range(_MOST_GO_BETWEENS):
        yield pid
        process = describe(pid)
        if process is None or process.parent_pid <= 1:
            return
        program = _program(process.name)
        if program in launchers:
            del launchers[: launchers.index(program) + 1]
        elif program in _SHELLS:
            launchers.clear()
        else:
            return
        pid = process.parent_pid


def _program(path: str) -> str:
    return PurePath(path).name.lower().removesuffix(".exe")


def note_stop_signals() -> list[int]:
    """Returns a list to which each signal that asks this process to stop is added.

    A signal is only noted, so that it cannot strike in the middle of a write.
    """
    received: list[int] = []
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        # One that is ignored, as under nohup, stays so.
        if number and (name == "SIGINT" or signal.getsignal(number) is not signal.SIG_IGN):
            signal.signal(number, lambda number, _: received.append(number))
    return received
