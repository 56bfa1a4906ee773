"""Keeps the user's words that a hook has printed, until that hook has ended well.

A client drops the output of a hook that is killed, even at its last step. So a hook leaves such
words in a file named after its process, and removes that as the very last thing that it does. If a
later hook finds the file of a process that is gone, the agent is told the words again.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from koperta.hooks.memory import HOOKS_FOLDER, Memory, Note, PendingUserMessage
from koperta.system.processes import is_alive

_PREFIX = "in-flight-"
_own_files: list[Path] = []


def keep(folder: Path, messages: list[PendingUserMessage], notes: list[Note]) -> None:
    if messages or notes:
        path = folder / HOOKS_FOLDER / f"{_PREFIX}{os.getpid()}"
        path.write_bytes(json.dumps([messages, notes]).encode())
        _own_files.append(path)


def release() -> None:
    """Say that this process's output has been handed over. It must exit at once."""
    for path in _own_files:
        with suppress(OSError):
            os.unlink(path)


def recover(folder: Path, memory: Memory) -> list[Path]:
    """Put back what killed hooks had printed. Returns the files to remove once that is saved."""
    found = []
    for name in os.listdir(folder / HOOKS_FOLDER):
        pid = name.removeprefix(_PREFIX)
        if not pid.isdecimal() or is_alive(int(pid)):
            continue
        found.append(folder / HOOKS_FOLDER / name)
        # If it is half written, the memory was never saved, and still has the words.
        with suppress(FileNotFoundError, ValueError):
            messages, notes = json.loads(found[-1].read_bytes())
            _put_back(memory, [PendingUserMessage(*fields) for fields in messages])
            memory.notes += [Note(*fields) for fields in notes if Note(*fields) not in memory.notes]
    return found


def _put_back(memory: Memory, messages: list[PendingUserMessage]) -> None:
    ids = {message.message_id for message in messages}
    later = [message for message in memory.unheard if message.message_id not in ids]
    if memory.stopped or any(message.is_stop for message in later):
        messages = [message._replace(may_start_turn=False) for message in messages]
    memory.unheard = messages + later
