"""Exit codes, and output that is UTF-8 whatever the platform's code page."""

import json
import os
import re
import sys
import time
from _thread import allocate_lock
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum

from koperta.errors import KopertaError, cause_of
from koperta.masking import masked, masked_line
from koperta.system.streams import may_garble, write_bytes
from koperta.text import to_json, visible

# This is `threading.Lock`, whose module would slow the benchmark's "An activity hook".
_printing = allocate_lock()


class Exit(IntEnum):
    OK = 0
    NO = 1  # It means a rejection, or that `check` or `doctor` found something.
    BAD_CALL = 2
    ABORTED = 3
    TIMED_OUT = 4
    CLOSED = 5
    CRASHED = 70
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class CannotPrint(KopertaError):
    """Standard output is full or closed."""


def say(text: str) -> None:
    """Print a line. Raises BrokenPipeError if its reader has left, and else CannotPrint."""
    if sys.stdout is None:
        raise CannotPrint("Cannot print: standard output is closed.")
    try:
        write_bytes(sys.stdout, f"{text}\n".encode("utf-8", "backslashreplace"))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CannotPrint(f"Cannot print: {cause_of(error)}.") from None


@contextmanager
def if_printable() -> Iterator[None]:
    """For a command whose exit code is its answer, which must stand even if printing fails."""
    try:
        yield
    except BrokenPipeError:
        pass
    except CannotPrint as error:
        complain(str(error))


def say_outcome(text: str) -> None:
    """Print what a command has done, which stays done even if that cannot be printed."""
    with if_printable():
        say(text)


def say_event(event: str) -> None:
    """Print a line with the time, for a command that keeps running. Any thread may call it."""
    with _printing:
        say_outcome(f"{time.strftime('%H:%M:%S')} {masked_line(event, 2000)}")


def say_json(value: object, indent: int | None = None) -> None:
    """Print JSON. Where a code page could garble its letters, they are escaped as `\\u017c`."""
    needs_escapes = sys.stdout is not None and may_garble(sys.stdout)
    say(json.dumps(value, indent=indent) if needs_escapes else to_json(value, indent))


def complain(text: str) -> None:
    """Say something on standard error, if that can be done."""
    line = f"koperta: {visible(masked(without_passwords(text)))}\n"
    if sys.stderr is not None:
        with suppress(OSError):
            write_bytes(sys.stderr, line.encode())


def has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def is_confirmed(question: str) -> bool:
    """Ask, but only where a person is there to answer."""
    if not has_terminal():
        return False
    say(f"{question} [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def without_passwords(text: str) -> str:
    """Cut each URL that may hold a login, since an error may quote a misplaced argument."""
    return re.sub(r"(://|(?i:rediss?|unix):[/\\])(?:\S*@|\S*password=)\S*", r"\1…", text)


def drop_unprintable() -> None:
    """Discard what could not be printed. Python would try again at exit, and change the code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
