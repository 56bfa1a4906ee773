"""Finding and running other programs, and reading a command line that names one."""

import errno
import os
import re
import shlex
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from koperta.system.paths import user_path

if TYPE_CHECKING:
    from subprocess import CompletedProcess

SHELL_IS_POSIX = sys.platform != "win32"
DEFAULT_EDITOR = "notepad" if sys.platform == "win32" else ""
NO_WINDOW = 0x0800_0000 if sys.platform == "win32" else 0  # It is Windows' CREATE_NO_WINDOW.

_STARTABLE = (".com", ".exe", ".bat", ".cmd")  # The rest of PATHEXT needs a shell to open it.
# In single quotes, as git's editor setting has it; or else with any parts in double quotes.
_WINDOWS_WORD = re.compile(r"""'([^']*)'(?!\S)|((?:"[^"]*"|[^\s"])+)|(")""")


def find_program(name: str) -> str | None:
    """The full path of a program on PATH, or of the one at `name` if that is a path.

    A bare name is never looked for in the current folder, as Windows and `shutil.which` would:
    that folder is often a project, where an agent may have put a `git.exe` of its own.
    """
    if os.path.dirname(name):
        places = [os.path.abspath(user_path(name))]
    else:
        folders = (folder.strip('"') for folder in os.get_exec_path())
        places = [os.path.join(folder, name) for folder in folders if os.path.isabs(folder)]
    files = (place + ending for place in places for ending in _endings(name))
    return next((file for file in files if os.path.isfile(file) and os.access(file, os.X_OK)), None)


def _endings(name: str) -> list[str]:
    if sys.platform != "win32" or name.lower().endswith(_STARTABLE):
        return [""]
    listed = os.environ.get("PATHEXT", "").lower().split(";")
    return [ending for ending in listed if ending in _STARTABLE] or list(_STARTABLE)


def runnable(command: Sequence[str]) -> list[str]:
    """The command with its program's full path, for `subprocess`. Raises FileNotFoundError."""
    program = find_program(command[0])
    if program is None:
        raise FileNotFoundError(errno.ENOENT, f"{command[0]} was not found")
    return [program, *command[1:]]


def run_program(
    command: Sequence[str], given: bytes = b"", timeout: float | None = None, **options: Any
) -> "CompletedProcess[bytes]":
    """Wait for its end, and capture its output. The options are those of `subprocess.run`.

    Raises OSError, which is FileNotFoundError if the program is not installed.
    """
    import subprocess  # The benchmark's "An activity hook" has no time for it.

    options = {"capture_output": True, **options}
    try:
        return subprocess.run(runnable(command), input=given, timeout=timeout, **options)
    except subprocess.TimeoutExpired:
        raise TimeoutError(errno.ETIMEDOUT, f"it gave no answer in {timeout:g} seconds") from None


def split_command(line: str) -> list[str]:
    """The words of a command such as EDITOR holds, less their quotes. Raises ValueError."""
    if find_program(line):
        return [line]  # This may be a path with spaces in it, and no quotes.
    if sys.platform != "win32":
        return shlex.split(line)
    words = _WINDOWS_WORD.findall(line)  # A path's backslashes would be escapes to shlex.
    if any(stray_quote for _, _, stray_quote in words):
        raise ValueError("No closing quotation")
    return [single or other.replace('"', "") for single, other, _ in words]
