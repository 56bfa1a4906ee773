"""Reads what the hooks have noted of a series' tool calls."""

import json
import math
from contextlib import suppress
from typing import Any

from koperta.checkpoints.series import Series

_HOOK_DELAY_S = 2  # A call's end is noted by a hook, which takes a moment to start.
_LONGEST_FORMATTER_S = 60


class Call:
    def __init__(self, note: dict[str, Any]) -> None:
        self.began: float = note["began"]
        # It is None for a call that may write anywhere, such as a command.
        self.names: list[str] | None = note["names"]
        # Each file had this mode and change time before.
        self.found: dict[str, tuple[int, float] | None] = note["found"]
        self.ended = math.inf
        self.is_certain = False  # It is known to have run until `ended`.
        self.has_succeeded = False


def calls_of(series: Series) -> list[Call]:
    """List them in the order in which they began."""
    calls: list[Call] = []
    running: dict[str, Call] = {}
    edits: list[Call] = []  # These calls of editing tools have ended, but their batch has not.
    try:
        lines = series.calls_file.read_bytes().splitlines()
    except OSError:
        return []
    for line in lines:
        with suppress(ValueError, KeyError, TypeError):  # A full disk may have cut a line short.
            note = json.loads(line)
            if "began" in note:
                calls.append(Call(note))
                running[note["call"]] = calls[-1]
            elif "leave" in note:  # The user allowed it at this time.
                running[note["call"]].began = note["leave"]
            elif "batch" in note:
                for call in edits:
                    call.ended = min(note["batch"], call.ended + _LONGEST_FORMATTER_S)
                edits.clear()
            else:
                call, ended, how = running.pop(note["call"]), note["ended"], note["how"]
                # One that was allowed in the client's own window tells only how long it ran.
                call.began = max(call.began, ended - (note["took"] or math.inf) - _HOOK_DELAY_S)
                call.ended = ended
                call.is_certain, call.has_succeeded = how != "lost", how == "done"
                if call.names:
                    edits.append(call)
    return calls
