"""The one way by which any message is added to a run."""

import json
import time
from collections.abc import Callable

from koperta.errors import WriteFailed
from koperta.journal.journal import Journal
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.envelope import Envelope
from koperta.protocol.message import Message, read_message
from koperta.protocol.payload import Json
from koperta.protocol.times import is_iso, write_time
from koperta.store.base import Busy, HeadMoved, Scan
from koperta.text import to_json

_BUSY_TIMEOUT_S = 1.5  # seconds for another program to finish its line, or let go of a file
_MOST_RACES = 100  # lost in a row to a producer that takes no lock


def write(journal: Journal, compose: Callable[[int], Json], depth: Scan = Scan.HEAD) -> Message:
    """Add the message that `compose` makes from the next free number.

    `compose` sees the state of the whole log, and runs again if that moves on before the message
    lands. So what it checks still holds. It may raise to write nothing.
    """
    # In this order, so that waiting for another process does not stop this one from reading.
    with journal.store.turn(), journal.lock:
        deadline, races = None, 0
        while True:
            journal.refresh(depth)
            try:
                fields = _defaults(journal) | compose(journal.store.next_number())
                envelope, message = _checked(fields)
                if journal.vouching:
                    journal.vouching.note_writing(message, journal.state)
                return _read_back(
                    journal, envelope, journal.store.append(envelope, journal.position)
                )
            except HeadMoved:
                races += 1
                if races > _MOST_RACES:
                    raise WriteFailed("The run keeps growing too fast to add to it.") from None
            except Busy:
                deadline = deadline or time.monotonic() + _BUSY_TIMEOUT_S
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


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


def _read_back(journal: Journal, envelope: Json, where: str) -> Message:
    store, deadline = journal.store, time.monotonic() + _BUSY_TIMEOUT_S
    earlier = journal.state.ids.sent_by(envelope["from"], envelope["msg_id"])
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
