"""The calls to Windows that Python's own library does not offer. Import it only there."""

import ctypes
import msvcrt
import os
import sys
from ctypes import wintypes

assert sys.platform == "win32"  # This makes type checks for other platforms pass over the rest.

_SYNCHRONIZE = 0x00100000
_FILE_APPEND_DATA = 0x0004
_FILE_READ_ATTRIBUTES = 0x0080
_SHARE_WITH_ALL = 0x0007
_OPEN_ALWAYS = 4
_FILE_ATTRIBUTE_NORMAL = 0x0080
_INVALID_HANDLE = wintypes.HANDLE(-1).value
_ERROR_ACCESS_DENIED = 5
_ERROR_LOCK_VIOLATION = 33
_LOCK_WITHOUT_WAITING = 0x0001
_LOCK_EXCLUSIVELY = 0x0002
_WAIT_TIMEOUT = 0x0102
_SNAPSHOT_OF_PROCESSES = 0x0002

# An instance of our own, so that the result types set here reach no other library.
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE
_kernel.OpenProcess.restype = wintypes.HANDLE
_kernel.CreateToolhelp32Snapshot.restype = wintypes.HANDLE


class _ProcessEntry(ctypes.Structure):
    """PROCESSENTRY32W."""

    _fields_ = (
        ("size", wintypes.DWORD),
        ("usage", wintypes.DWORD),
        ("pid", wintypes.DWORD),
        ("heap", ctypes.c_size_t),
        ("module", wintypes.DWORD),
        ("threads", wintypes.DWORD),
        ("parent_pid", wintypes.DWORD),
        ("priority", wintypes.LONG),
        ("flags", wintypes.DWORD),
        ("name", wintypes.WCHAR * wintypes.MAX_PATH),
    )


def open_for_append(path: str) -> int:
    """A descriptor with the right to append and no other, so that Windows picks the position."""
    rights = _FILE_APPEND_DATA | _FILE_READ_ATTRIBUTES | _SYNCHRONIZE
    handle = _kernel.CreateFileW(
        path, rights, _SHARE_WITH_ALL, None, _OPEN_ALWAYS, _FILE_ATTRIBUTE_NORMAL, None
    )
    if handle == _INVALID_HANDLE:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT)


def try_to_lock(descriptor: int, *, is_shared: bool) -> bool:
    """Lock a file's first byte. False if another holds it. Raises OSError.

    `msvcrt.locking` takes the same lock, but cannot share it, and under Wine gives no cause.
    """
    flags = _LOCK_WITHOUT_WAITING | (0 if is_shared else _LOCK_EXCLUSIVELY)
    from_the_start = (ctypes.c_uint64 * 4)()  # This is an OVERLAPPED of zeros.
    if _kernel.LockFileEx(_handle_of(descriptor), flags, 0, 1, 0, from_the_start):
        return True
    if (error := ctypes.get_last_error()) != _ERROR_LOCK_VIOLATION:
        raise ctypes.WinError(error)
    return False


def unlock(descriptor: int) -> None:
    """Closing the file frees the lock too, but only when Windows comes round to it."""
    _kernel.UnlockFile(_handle_of(descriptor), 0, 0, 1, 0)


def _handle_of(descriptor: int) -> wintypes.HANDLE:
    return wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))


def is_running(pid: int) -> bool:
    """Whether the process has not ended. `os.kill(pid, 0)` would send it ctrl+c instead."""
    handle = wintypes.HANDLE(_kernel.OpenProcess(_SYNCHRONIZE, False, pid))
    if not handle:
        return ctypes.get_last_error() == _ERROR_ACCESS_DENIED
    try:
        return bool(_kernel.WaitForSingleObject(handle, 0) == _WAIT_TIMEOUT)
    finally:
        _kernel.CloseHandle(handle)


def process_table() -> list[tuple[int, int, str]]:
    """The id, the parent's id and the program's file name of every process."""
    snapshot = wintypes.HANDLE(_kernel.CreateToolhelp32Snapshot(_SNAPSHOT_OF_PROCESSES, 0))
    entry = _ProcessEntry(size=ctypes.sizeof(_ProcessEntry))
    rows = []
    try:
        is_filled = _kernel.Process32FirstW(snapshot, ctypes.byref(entry))
        while is_filled:
            rows.append((entry.pid, entry.parent_pid, entry.name))
            is_filled = _kernel.Process32NextW(snapshot, ctypes.byref(entry))
    finally:
        _kernel.CloseHandle(snapshot)
    return rows


def console_code_page() -> int:
    """The code page in which PowerShell reads a program's output. 0 with no console."""
    return int(_kernel.GetConsoleOutputCP())
