"""Asks for checkpoints at the messages that an orchestrator writes by hand."""

import time
from contextlib import suppress
from itertools import takewhile

from koperta.checkpoints.triggers import request_for
from koperta.protocol.message import Message
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.local_run import LocalRun

_FRESH_S = 5  # Long after a message, the files no longer tell how they stood at it.
_MOST_AT_ONCE = 20


class MessageCheckpoints:
    """Only the follower's thread uses it. A checkpoint that `send` has taken is not taken again."""

    def __init__(self) -> None:
        self._last_seen: dict[FollowedRun, Message] = {}
        self._began = time.time()

    def consider(self, run: FollowedRun) -> None:
        messages, seen = run.state.messages, self._last_seen.get(run)
        if not (isinstance(run, LocalRun) and run.is_loaded and messages):
            return
        if not run.kind.checkpoints_by_stage:
            return
        self._last_seen[run], location = messages[-1], run.location
        new = list(takewhile(lambda m: m is not seen, messages[: -_MOST_AT_ONCE - 1 : -1]))
        # A line has no time of its own, so only the file's last one is known to be fresh.
        for message in reversed(new[:1] if location.is_lines and not seen else new):
            with suppress(OSError):
                path = location.path if location.is_lines else location.path / message.where
                saved, now = path.stat().st_mtime, time.time()
                if max(self._began, now - _FRESH_S) < saved <= now:
                    request_for(message, run.state, location, saved)
