"""The colours of source code, found within a bound.

Some of Pygments' patterns take minutes on a line made for them, and a pattern holds the
interpreter until it ends. So Pygments runs in a process of its own, `lexing.py`.
"""

import atexit
import json
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["comment", "keyword", "string", "number", "name"]

SECONDS_FOR_A_TEXT = 1.5  # After this much processor time, the rest of a text stays plain.
_DEADLINE_S = 5.0  # After this long the process gives up a text, and ends.
_MOST_CHARACTERS = 300_000
_LONGEST_LINE = 400  # A longer line is data rather than code.


class Colour(NamedTuple):
    start: int
    end: int
    kind: Kind


Colours = tuple[Colour, ...]


def colours_of(lines: Iterable[str], language: str) -> list[Colours]:
    """Find each line's colours, as far as the bound allows, so the list may be short. Blocks.

    Only positions are taken from the lexer, so it cannot change what the reviewer reads.
    """
    lexed: list[str] = []
    room = _MOST_CHARACTERS
    for line in lines:
        lexed.append(line if len(line) <= _LONGEST_LINE else "")
        room -= len(lexed[-1]) + 1
        if room < 0:
            break
    answer = _LEXING.ask(json.dumps([language, lexed, SECONDS_FOR_A_TEXT, _DEADLINE_S]))
    spans = json.loads(answer) if answer.endswith("\n") else []
    return [tuple(Colour(*span) for span in line) for line in spans]


class _LexingProcess:
    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()

    def ask(self, request: str) -> str:
        """Give a line of JSON, or less if the process cannot be started or has given up."""
        with self._lock:
            try:
                process = self._running()
                assert process.stdin and process.stdout
                print(request, file=process.stdin, flush=True)
                answer: str = process.stdout.readline()
            except (OSError, ValueError):
                answer = ""
            if not answer.endswith("\n"):
                self.end()
            return answer

    def _running(self) -> "subprocess.Popen[str]":
        if self._process is None or self._process.poll() is not None:
            self.end()
            self._process = subprocess.Popen(
                # With -P, no module comes from the program's folder or the current one.
                [sys.executable, "-P", str(Path(__file__).with_name("lexing.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                encoding="ascii",
                errors="replace",
            )
        return self._process

    def end(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


_LEXING = _LexingProcess()
atexit.register(_LEXING.end)
