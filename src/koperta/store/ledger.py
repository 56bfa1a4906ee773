"""What this machine knows of the user's part in a run, kept where no agent can write.

A run lies in the project, so an agent can put any file there. Its ledger lies in the state folder,
and holds only digests. It is a text file to which lines are added, each a kind and a digest.
"""

import hashlib
import os
from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from koperta import home
from koperta.system import files

SHELF = "ledgers"
_FORMAT_LINE = "format 1"


class Fact(StrEnum):
    SENT = "sent"  # The user sent the message with this digest.
    HISTORY = "history"  # The message with this digest was there before anything vouched for it.
    OPEN = "open"  # The request with this id was seen open.
    OPEN_AT = "open-at"  # A request at this place in the run was seen open.
    READ = "read"  # The whole run has been read. This takes no subject.


class Ledger:
    def __init__(self, run: str) -> None:
        self._run = run
        self._lines: set[str] = set()
        self._bytes_read = 0

    @cached_property
    def path(self) -> Path:
        return home.state_file(SHELF, self._run).with_suffix(".txt")

    def has(self, fact: Fact, subject: str = "") -> bool:
        """Look a fact up, as of the last `refresh`."""
        return bool(self._lines) and _line(fact, subject) in self._lines

    def refresh(self) -> None:
        """Read what other processes have added. A ledger that cannot be read knows nothing."""
        try:
            if os.stat(self.path).st_size <= self._bytes_read:
                return
            with os.fdopen(files.open_regular(self.path)[0], "rb") as file:
                file.seek(self._bytes_read)
                whole_lines, line_end, _ = file.read().rpartition(b"\n")
        except OSError:
            return
        self._bytes_read += len(whole_lines) + len(line_end)
        self._lines.update(whole_lines.decode("ascii", "replace").split("\n"))

    def add(self, facts: Iterable[tuple[Fact, str]], *, durable: bool = False) -> None:
        """Store the facts in one write. If that raises OSError, this process still knows them."""
        lines = [_FORMAT_LINE, *(_line(*fact) for fact in facts)]
        new = [line for line in dict.fromkeys(lines) if line not in self._lines]
        self._lines.update(new)
        if not (new or durable):
            return
        home.make_private_folder(self.path.parent)
        with os.fdopen(files.open_for_append(self.path, 0o600), "wb") as file:
            # The first line end closes any line that a full disk has left half written.
            file.write("\n".join(["", *(lines if durable else new), ""]).encode())
            if durable:
                file.flush()
                os.fsync(file.fileno())


def _line(fact: Fact, subject: str) -> str:
    digest = hashlib.sha256(subject.encode("utf-8", "backslashreplace")).hexdigest()[:32]
    return f"{fact} {digest}"
