"""Exit codes, and output that is UTF-8 whatever the platform's code page."""

import sys
from enum import IntEnum

from koperta.text import visible


class Exit(IntEnum):
    OK = 0
    NO = 1  # rejected, or `check` has findings
    BAD_CALL = 2
    ABORTED = 3
    TIMED_OUT = 4
    CLOSED = 5
    CRASHED = 70
    INTERRUPTED = 130
    BROKEN_PIPE = 141


def say(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode("utf-8", "backslashreplace"))
    sys.stdout.buffer.flush()


def complain(text: str) -> None:
    sys.stderr.buffer.write(f"koperta: {visible(text)}\n".encode())
    sys.stderr.buffer.flush()
