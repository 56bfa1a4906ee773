"""Reads from the end of Codex's transcript what its events leave out, quickly enough for a hook."""

import json
import os
from contextlib import suppress

from koperta.adapters.coding.events import Json

_TAIL = 2**20  # The call that an event is about lies within so many bytes of the end.
_SHAPE_ERRORS = (ValueError, KeyError, TypeError, RecursionError)


def calls_of(command: str, transcript: str) -> list[Json]:
    """The arguments of the unfinished calls that run `command`. The format is not documented."""
    running: dict[str, Json] = {}
    for line in _tail(transcript).split(b"\n"):
        with suppress(*_SHAPE_ERRORS):
            item = json.loads(line)["payload"]
            if item["type"] == "function_call_output":
                running.pop(item["call_id"], None)
            elif (arguments := json.loads(item["arguments"]))["cmd"] == command:
                running[item["call_id"]] = arguments
    return list(running.values())


def has_failed(call_id: str, transcript: str) -> bool:
    """Whether the transcript says so of a call that has just ended."""
    tail = _tail(transcript)
    position = len(tail)
    while (position := tail.rfind(json.dumps(call_id).encode(), 0, position)) >= 0:
        line = tail[tail.rfind(b"\n", 0, position) + 1 :].partition(b"\n")[0]
        with suppress(*_SHAPE_ERRORS):
            item = json.loads(line)["payload"]["item"]
            if item["id"] == call_id:
                return bool(item["status"] == "failed")
    return False


def _tail(transcript: str) -> bytes:
    if os.path.isfile(transcript):
        with suppress(OSError), open(transcript, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL))
            return file.read(_TAIL)
    return b""
