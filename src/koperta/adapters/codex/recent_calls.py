"""Reads from the end of Codex's transcript what its events leave out. It is not documented."""

import json
from contextlib import suppress

from koperta.adapters.coding.transcript_tail import records_with, tail_of


def permissions_for(command: str, transcript: str) -> set[str]:
    """The `sandbox_permissions` of the unfinished calls that run `command`."""
    asked, ended = set(), set()
    for record in records_with("call_id", tail_of(transcript)):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            item = record["payload"]
            if item["type"] == "function_call_output":
                ended.add(item["call_id"])
            elif item["call_id"] not in ended:
                arguments = json.loads(item["arguments"])
                if arguments["cmd"] == command:
                    asked.add(str(arguments.get("sandbox_permissions") or "use_default"))
    return asked


def sandbox_type(transcript: str) -> str:
    """That of the present turn, such as `workspace-write`."""
    for record in records_with("turn_context", tail_of(transcript, whole_turn=True)):
        match record:
            case {"type": "turn_context", "payload": {"sandbox_policy": {"type": str(found)}}}:
                return found
            case {"type": "turn_context"}:
                break
    return ""


def has_failed(call_id: str, transcript: str) -> bool:
    """Whether the transcript says so of a call that has just ended."""
    for record in records_with(call_id, tail_of(transcript)):
        match record:
            case {"payload": {"item": {"id": found, "status": status}}} if found == call_id:
                return bool(status == "failed")
    return False
