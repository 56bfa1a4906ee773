"""Private copies of replies to JSON Lines runs, whose producer can overwrite them."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from koperta import home
from koperta.protocol.message import Message
from koperta.text import to_json

SHELF = "receipts"
OVERWRITE_CAUSE = (
    "The file was truncated or replaced, or its producer writes with > and must append with >>."
)


class Receipt(NamedTuple):
    user_answer: str
    typed: str

    def __str__(self) -> str:
        return f"Your reply is gone from the file. {OVERWRITE_CAUSE} It said: {self.user_answer}"


def _path(run: Path, request: Message) -> Path:
    return home.state_file(SHELF, run, request.where, request.digest)


def keep(run: Path, request: Message, receipt: Receipt) -> None:
    # The reply itself is written; failing now would only make its sender try again.
    with suppress(OSError):
        home.save_private(_path(run, request), to_json({"format": 1, **receipt._asdict()}))


def find(run: Path, request: Message) -> Receipt | None:
    try:
        stored = json.loads(_path(run, request).read_bytes())
        return Receipt(str(stored["user_answer"]), str(stored["typed"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None
