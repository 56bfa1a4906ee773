"""Reads from Codex's transcript what its permission requests leave out."""

import json
import os
from contextlib import suppress

from koperta.adapters.coding.events import Json

_TAIL = 2**20  # The call that is being asked about lies within so many bytes of the end.


def calls_of(command: str, transcript: str) -> list[Json]:
    """The arguments of the unfinished calls that run `command`. The format is not documented."""
    if not os.path.isfile(transcript):
        return []
    try:
        with open(transcript, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL))
            lines = file.read(_TAIL).split(b"\n")
    except OSError:
        return []
    running: dict[str, Json] = {}
    for line in lines:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            item = json.loads(line)["payload"]
            if item["type"] == "function_call_output":
                running.pop(item["call_id"], None)
            elif (arguments := json.loads(item["arguments"]))["cmd"] == command:
                running[item["call_id"]] = arguments
    return list(running.values())
