"""When a file was made. A move keeps that time, while a copy or an unpacked file gets a new one."""

import ctypes
import os
import struct
import sys
from pathlib import Path

from koperta.system.files import status_of

# These are from Linux's statx(2), which Python does not offer.
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX = struct.Struct("=I76xqI164x")  # It picks out the mask and the time of birth.


def born_at(path: Path) -> float | None:
    """Give None if the system does not tell."""
    return _ask_linux(path) if sys.platform == "linux" else _ask_python(path)


def _ask_linux(path: Path) -> float | None:
    found = ctypes.create_string_buffer(_STATX.size)
    if statx := getattr(ctypes.CDLL(None), "statx", None):
        statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found)
    mask, seconds, nanoseconds = _STATX.unpack(found.raw)
    return float(seconds + nanoseconds / 1e9) if mask & _STATX_BTIME else None


def _ask_python(path: Path) -> float | None:
    if (status := status_of(path)) is None:
        return None
    return getattr(status, "st_birthtime", status.st_ctime if sys.platform == "win32" else None)
