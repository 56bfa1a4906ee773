"""Adds one message to a folder of messages, at a cost that does not grow with the folder.

Every message of every folder is written here, be it for `FolderStore` or for an activity hook.
Each write leaves a hidden note of the highest number and of the folder's signature. While that
signature holds, the next writer need not list the folder.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from koperta.protocol.file_names import file_name
from koperta.system import files
from koperta.system.locks import LockTimeout, holding
from koperta.text import to_json

WRITE_LOCK = ".koperta-write.lock"
_HEAD = ".koperta-head"
# One fixed name is enough under the lock, and a killed writer leaves no more than it.
_UNFINISHED = ".koperta-write.tmp"
_LOCK_TIMEOUT_S = 10.0  # A lock may be held for this long while nothing is written.


@contextmanager
def taking_turn(lock: Path, log: Path) -> Iterator[None]:
    """Hold a log's write lock. Raises LockTimeout, or another OSError.

    It waits for as long as other writers make headway, since a crowd is not a fault.
    """
    with ExitStack() as stack:
        while True:
            before = files.signature_of(log)
            try:
                stack.enter_context(holding(lock, _LOCK_TIMEOUT_S))
                break
            except LockTimeout:
                if files.signature_of(log) == before:
                    raise
        yield


def file_number(name: str) -> int:
    """The number that a name starts with, or -1, so that a reply follows an unnumbered request."""
    digits = name.removesuffix(name.lstrip("0123456789"))
    return int(digits) if digits else -1


def noted_head(folder: Path) -> int | None:
    """The number of the last file that koperta wrote, unless the folder has changed since."""
    try:
        number, signature = map(int, files.read_regular(folder / _HEAD, 100)[0].split())
    except (OSError, ValueError, files.TooLarge):
        return None
    return number if signature == files.signature_of(folder) else None


def head_number(folder: Path) -> int:
    """The highest number of a message in the folder, or 0. Raises OSError."""
    noted = noted_head(folder)
    if noted is not None:
        return noted
    return max([0, *(file_number(n) for n in os.listdir(folder) if n[-5:].lower() == ".json")])


def add_message(
    folder: Path, number: int, envelope: dict[str, Any], *, durable: bool = True
) -> str:
    """Make a message appear whole, and return its file's name. Raises OSError.

    The caller holds the write lock. A `durable` file survives a power cut.
    """
    name = file_name(number, envelope["from"], envelope["action"])
    data = f"{to_json(envelope, indent=2)}\n".encode()
    unfinished, target = folder / _UNFINISHED, folder / name
    files.remove(unfinished)
    try:
        mode = mode_for(envelope, folder)
        with open(unfinished, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if os.path.lexists(target):
            # A program that takes no lock has been quicker.
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        files.retry_if_locked(lambda: unfinished.rename(target))
    except OSError:
        files.remove(unfinished)
        raise
    note_head(folder, number)
    if durable:
        files.sync_folder(folder)
    return name


def mode_for(envelope: dict[str, Any], folder: Path) -> int:
    """The widest permissions for a file with this message. A tool call may hold a secret.

    Only a folder with the set-group-id bit, which is shared on purpose, shows it to its group.
    """
    payload = envelope["payload"]
    result = payload.get("result")
    if "tool_input" not in payload and not (isinstance(result, dict) and result.get("edited")):
        return 0o666
    return 0o660 if folder.stat().st_mode & stat.S_ISGID else 0o600


def note_head(folder: Path, number: int) -> None:
    """The caller holds the write lock, and knows that no message has a higher number."""
    flags = os.O_WRONLY | os.O_CREAT | files.NO_LINK | files.NO_WAIT
    with suppress(OSError):  # Without the note, the next writer lists the folder.
        descriptor = os.open(folder / _HEAD, flags, 0o666)
        try:
            # Taken after opening, as making the note changes the folder. The width is fixed, so
            # that the note is never empty or half old.
            os.write(descriptor, f"{number} {files.signature_of(folder)}".ljust(64).encode())
        finally:
            os.close(descriptor)
