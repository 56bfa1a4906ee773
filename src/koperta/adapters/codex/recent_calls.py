"""Reads from the end of Codex's transcript what its events leave out."""

import json
from contextlib import suppress

from koperta.adapters.coding.events import Json
from koperta.adapters.coding.transcript_tail import records_with, tail_of


def calls_of(command: str, transcript: str) -> list[Json]:
    """The arguments of the unfinished calls that run `command`. The format is not documented."""
    running, ended = [], set()
    for record in records_with("call_id", tail_of(transcript)):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            item = record["payload"]
            if item["type"] == "function_call_output":
                ended.add(item["call_id"])
            elif item["call_id"] not in ended:
                arguments = json.loads(item["arguments"])
                running += [arguments] if arguments["cmd"] == command else []
    return running


def has_failed(call_id: str, transcript: str) -> bool:
    """Whether the transcript says so of a call that has just ended."""
    for record in records_with(call_id, tail_of(transcript)):
        match record:
            case {"payload": {"item": {"id": found, "status": status}}} if found == call_id:
                return bool(status == "failed")
    return False
