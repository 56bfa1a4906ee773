"""The processes in a terminal: which has its keys, which were started there, and ending them."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from koperta.system.processes import ask_ps, describe, linux_status


def gets_keys(pid: int, terminal: str) -> bool:
    """Whether what is typed at this terminal device reaches that process now."""
    if sys.platform != "linux":
        name, _, state = ask_ps(pid, "tty", "stat").partition(" ")
        return terminal == f"/dev/{name}" and "+" in state and "T" not in state
    try:
        _, state, _, group, _, device, foreground_group = linux_status(pid)[:7]
        is_its_terminal = int(device) == os.stat(terminal).st_rdev
    except (OSError, ValueError):
        return False
    is_stopped_or_ended = state in ("T", "Z")
    return is_its_terminal and group == foreground_group and not is_stopped_or_ended


def command_line(pid: int) -> list[str]:
    """Empty if it cannot be read. Outside Linux, an argument with spaces comes in pieces."""
    if sys.platform != "linux":
        return ask_ps(pid, "args").split()
    try:
        return os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")[:-1]
    except OSError:
        return []


def children(pid: int) -> list[int]:
    if sys.platform != "linux":
        rows = map(str.split, ask_ps(None, "pid", "ppid").splitlines())
        return [int(child) for child, parent in rows if int(parent) == pid]
    described = (describe(int(name)) for name in os.listdir("/proc") if name.isdecimal())
    return [process.pid for process in described if process and process.parent_pid == pid]


def end_group(leader: int) -> None:
    """Ask a process, and all that it has started in its group, to end."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGTERM)
