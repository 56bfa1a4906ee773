"""Careful file access: nothing here blocks on a pipe or reads without a bound."""

import errno
import os
import stat
from pathlib import Path

from koperta.system.files import BINARY, NO_WAIT

_READ_FLAGS = os.O_RDONLY | BINARY | NO_WAIT


class TooLarge(Exception):
    pass


def signature(status: os.stat_result) -> int:
    """A number that changes whenever the file may have."""
    return hash((status.st_mtime_ns, status.st_size, status.st_ino))


def signature_of(path: str | Path) -> int | None:
    try:
        return signature(os.stat(path))
    except OSError:
        return None


def names_in(folder: Path) -> list[str]:
    """A folder that is missing or cannot be listed has none."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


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
