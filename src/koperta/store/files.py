"""Careful file access: nothing here blocks on a pipe or reads without a bound."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

BINARY: int = getattr(os, "O_BINARY", 0)
_READ_FLAGS: int = os.O_RDONLY | BINARY | getattr(os, "O_NONBLOCK", 0)
_BRIEFLY = 1.5  # seconds for which a scanner or an editor may hold a file on Windows


class TooLarge(Exception):
    pass


def signature(status: os.stat_result) -> int:
    """Changes whenever the file may have."""
    return hash((status.st_mtime_ns, status.st_size, status.st_ino))


def signature_of(path: str | Path) -> int | None:
    try:
        return signature(os.stat(path))
    except OSError:
        return None


def open_regular(path: str | Path) -> tuple[int, os.stat_result]:
    descriptor = os.open(path, _READ_FLAGS)
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
        raise OSError(errno.EINVAL, f"{kind}, not a regular file")
    return descriptor, status


def read_regular(path: str | Path, limit: int) -> tuple[bytes, os.stat_result]:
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


def patiently(operation: Callable[[], Result]) -> Result:
    """Windows reports a file that another program holds open as a denied permission."""
    deadline = time.monotonic() + _BRIEFLY
    while True:
        try:
            return operation()
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def sync_folder(folder: Path) -> None:
    """Make a rename durable. NTFS journals it by itself, and some mounts cannot be asked."""
    if sys.platform != "win32":
        try:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        except OSError:
            pass
