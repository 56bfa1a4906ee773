"""Files that other programs use at the same time.

Nothing here blocks on a pipe, or reads without a bound.
"""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")
AnyPath = str | os.PathLike[str]

BINARY: int = getattr(os, "O_BINARY", 0)  # Without it, Windows translates line ends.
NO_WAIT: int = getattr(os, "O_NONBLOCK", 0)  # Without it, opening a named pipe blocks.
NO_LINK: int = getattr(os, "O_NOFOLLOW", 0)  # Without it, a planted link is written through.
HAS_MODES = sys.platform != "win32"  # Windows knows only whether a file is read-only.
_LONGEST_HOLD_S = 1.5  # A virus scanner or an editor may hold a file for this many seconds.


class TooLarge(Exception):
    pass


def signature(status: os.stat_result) -> int:
    """A number that changes whenever the file may have."""
    return hash((status.st_mtime_ns, status.st_size, status.st_ino))


def signature_of(path: AnyPath) -> int | None:
    try:
        return signature(os.stat(path))
    except OSError:
        return None


def names_in(folder: AnyPath) -> list[str]:
    """A folder that is missing or cannot be listed has none."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def open_regular(path: AnyPath) -> tuple[int, os.stat_result]:
    descriptor = os.open(path, os.O_RDONLY | BINARY | NO_WAIT)
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise OSError(errno.EINVAL, f"{kind}, not a regular file")
    return descriptor, status


def read_regular(path: AnyPath, limit: int) -> tuple[bytes, os.stat_result]:
    descriptor, status = open_regular(path)
    try:
        size = status.st_size
        if size > limit:
            raise TooLarge
        data = os.read(descriptor, size)
        while len(data) < size and (more := os.read(descriptor, size - len(data))):
            data += more
    finally:
        os.close(descriptor)
    return data, status


def retry_if_locked(operation: Callable[[], Result]) -> Result:
    """Run `operation`, and again for a short while if another program holds its file.

    Windows reports a held file as a denied permission, and so do its drives mounted elsewhere.
    """
    deadline = time.monotonic() + _LONGEST_HOLD_S
    while True:
        try:
            return operation()
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def replace(source: AnyPath, target: AnyPath) -> None:
    """As `os.replace`, waiting for whoever holds either file."""
    retry_if_locked(lambda: os.replace(source, target))


def remove(path: AnyPath) -> None:
    """Delete a file if it is there, waiting for whoever holds it."""
    with suppress(FileNotFoundError):
        retry_if_locked(lambda: os.unlink(path))


def open_for_append(path: AnyPath, mode: int = 0o666) -> int:
    """A descriptor whose every write lands at the end of the file, which is made if need be.

    On Windows O_APPEND is a seek and then a write, which overwrites whatever another program
    adds between the two. The descriptor cannot shorten the file there: use `os.truncate(path)`.
    """
    if sys.platform == "win32":
        from koperta.system import win32

        return retry_if_locked(lambda: win32.open_for_append(os.fspath(path)))
    return retry_if_locked(lambda: os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, mode))


def sync_folder(folder: AnyPath) -> None:
    """Make a rename durable. NTFS journals it by itself, and some mounts cannot be asked."""
    if sys.platform != "win32":
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def status_of(path: AnyPath) -> os.stat_result | None:
    """As `os.lstat`, but None where that fails."""
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None


def changed_at(status: os.stat_result) -> float:
    """No program can set a ctime back. On Windows it is the time of creation, so mtime counts."""
    return max(status.st_mtime, status.st_ctime) if sys.platform == "win32" else status.st_ctime
