"""Reads what the hooks have noted of a series' tool calls."""

import json
import math
from contextlib import suppress
from typing import NamedTuple

from koperta.checkpoints.series import Series

_HOOK_DELAY_S = 2  # A call's end is noted by a hook, which takes a moment to start.
_LONGEST_FORMATTER_S = 60


class Call(NamedTuple):
    began: float
    names: list[str] | None  # It is None for a call that may write anywhere, such as a command.
    found: dict[str, tuple[int, float] | None]  # Each file had this mode and change time before.
    ended: float = math.inf
    is_certain: bool = False  # It is known to have run until `ended`.
    has_succeeded: bool = False


def calls_of(series: Series) -> list[Call]:
    """List them in the order in which they began."""
    calls: list[Call] = []
    running: dict[str, int] = {}
    edits: list[int] = []  # These calls of editing tools have ended, but their batch has not.
    try:
        lines = series.calls_file.read_bytes().splitlines()
    except OSError:
        return []
    for line in lines:
        with suppress(ValueError, KeyError, TypeError):  # A full disk may have cut a line short.
            note = json.loads(line)
            if "began" in note:
                calls.append(Call(note["began"], note["names"], note["found"]))
                running[note["call"]] = len(calls) - 1
                continue
            if "batch" in note:
                for index in edits:
                    ended = min(note["batch"], calls[index].ended + _LONGEST_FORMATTER_S)
                    calls[index] = calls[index]._replace(ended=ended)
                edits.clear()
                continue
            if "leave" in note:  # The user allowed it at this time.
                index = running[note["call"]]
                calls[index] = calls[index]._replace(began=note["leave"])
                continue
            index, ended = running.pop(note["call"]), note["ended"]
            # One that was allowed in the client's own window tells only how long it ran.
            began = max(calls[index].began, ended - (note["took"] or math.inf) - _HOOK_DELAY_S)
            calls[index] = calls[index]._replace(
                began=began,
                ended=ended,
                is_certain=note["how"] != "lost",
                has_succeeded=note["how"] == "done",
            )
            if calls[index].names:
                edits.append(index)
    return calls
