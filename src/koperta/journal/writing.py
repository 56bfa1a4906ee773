"""The one way by which any message is added to a run."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from koperta.errors import WriteFailed
from koperta.journal.journal import Journal
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.envelope import Envelope
from koperta.protocol.message import Message, read_message
from koperta.protocol.payload import Json
from koperta.protocol.times import is_iso, write_time
from koperta.store.base import Busy, HeadMoved, Scan
from koperta.text import to_json

_BUSY_TIMEOUT_S = 1.5  # Another program may have to finish its line, or let go of a file.
_MOST_RACES = 100  # A producer that takes no lock may win this many in a row.
_MOST_RACES_WHEN_SHOWN = 20  # Such a journal races against producers that take the lock too.


class FellBehind(WriteFailed):
    """Others added to the run each time before this journal could."""


def write(journal: Journal, compose: Callable[[int], Json], depth: Scan = Scan.HEAD) -> Message:
    """Add the message that `compose` makes from the next free number.

    `compose` sees the state of the whole log, and runs again if that moves on before the message
    lands. So what it checks still holds. It may raise to write nothing.
    """
    deadline, races = None, 0
    while True:
        try:
            with _turn_at_the_end(journal, depth):
                fields = _defaults(journal) | compose(journal.store.next_number())
                envelope, message = _checked(fields)
                if journal.vouching:
                    journal.vouching.note_writing(message, journal.state)
                earlier = journal.state.ids.sent_by(envelope["from"], envelope["msg_id"])
                where = journal.store.append(envelope, journal.position)
            return _read_back(journal, envelope, where, earlier)
        except HeadMoved:
            races += 1
            if races > (_MOST_RACES_WHEN_SHOWN if journal.is_shown else _MOST_RACES):
                raise FellBehind("The run keeps growing too fast to add to it.") from None
            journal.refresh(depth)
        except Busy:
            deadline = deadline or time.monotonic() + _BUSY_TIMEOUT_S
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


@contextmanager
def _turn_at_the_end(journal: Journal, depth: Scan) -> Iterator[None]:
    """Hold the run's file lock, with a state that is the whole log's. May raise HeadMoved.

    The state of a journal that is shown changes only on its loop, which an open editor or a stalled
    terminal can stop for any time. So such a journal gives up the lock to catch up.
    """
    # The file lock comes first, so that a wait for another process does not stop this one's reader.
    with journal.store.turn():
        if not journal.lock.acquire(blocking=not journal.is_shown):
            raise HeadMoved
        try:
            if not journal.is_shown:
                journal.refresh(depth)
            elif journal.finds_news(depth):
                raise HeadMoved
            yield
        finally:
            journal.lock.release()


def orchestrator_of(journal: Journal) -> str:
    return journal.state.orchestrator or journal.manifest.orchestrator


def _defaults(journal: Journal) -> Json:
    """The recipient and the time, spelt as the run spells them."""
    iso = journal.manifest.writes_iso_times
    if messages := journal.state.messages:
        iso = is_iso(journal.fields(messages[-1]).get("timestamp"))
    return {"to": orchestrator_of(journal), "timestamp": write_time(time.time(), iso=iso)}


def _checked(fields: Json) -> tuple[Json, Message]:
    """The whole envelope, and what every reader will make of it."""
    try:
        json.dumps(fields, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise TypeError(f"The payload is not JSON: {error}") from None
    envelope = Envelope.model_validate(fields).to_dict()
    try:
        return envelope, read_message(to_json(envelope, indent=2).encode(), "", "")
    except NotAnEnvelope as error:
        raise WriteFailed(f"The message would be unreadable: {error}.") from None


def _read_back(journal: Journal, envelope: Json, where: str, earlier: Message | None) -> Message:
    store, deadline = journal.store, time.monotonic() + _BUSY_TIMEOUT_S
    while True:
        journal.catch_up()
        written = journal.state.ids.sent_by(envelope["from"], envelope["msg_id"])
        if written and written is not earlier:
            return written
        if time.monotonic() > deadline:
            cause = store.loss_cause if store.can_be_overwritten else ""
            raise WriteFailed(f"{where} was written, but cannot be read back. {cause}".strip())
        time.sleep(0.05)
        journal.scan()
