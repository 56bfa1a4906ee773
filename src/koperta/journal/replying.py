"""The one sender: all that the user sends is checked here, against the run as it then is."""

import getpass
import time
from collections.abc import Callable

from koperta.errors import Changed, Closed, KopertaError
from koperta.journal.journal import Journal
from koperta.journal.writing import write
from koperta.protocol.address import USER
from koperta.protocol.answer import Answer
from koperta.protocol.decoding import NotAnEnvelope, decode
from koperta.protocol.message import Message, WholeMessage, digest_of
from koperta.protocol.payload import Json
from koperta.protocol.replies import Target, user_fields
from koperta.protocol.times import is_iso, write_time
from koperta.protocol.vocabulary import Action, Decision, MessageType, Status
from koperta.run.standing import ABANDONED
from koperta.store import agents, presence, receipts
from koperta.store.base import Busy, Scan
from koperta.store.local import LocalStore

BeforeWrite = Callable[[Json], Json | None]
"""Sees the fields just before they are written. It may raise, or return fields to write instead."""
Sign = Callable[[Json], Json]
"""Adds a signature. It runs before the run's lock is taken, as it may wait for a passphrase."""


def send(
    journal: Journal,
    to: Target,
    answer: Answer,
    *,
    by: str = "",
    before_write: BeforeWrite | None = None,
    sign: Sign | None = None,
) -> Message:
    """Write a reply to exactly this version of a request, or a message or a stop for a stage.

    Raises Closed, Changed or KopertaError.
    """
    if isinstance(journal.store, LocalStore):
        agents.require_person_for(journal.store.path)
    fields = user_fields(to, answer, by or login_name())
    fields = sign(fields) if sign else fields

    def compose(number: int) -> Json:
        whole = {"msg_id": f"usr-{number:03}"} | fields
        if isinstance(to, str):
            _check_stage(journal, to, answer.decision)
        else:
            _check_still_open(journal, to)
            whole["timestamp"] = write_time(time.time(), iso=is_iso(to.fields.get("timestamp")))
        return (before_write and before_write(whole)) or whole

    written = write(journal, compose, Scan.THOROUGH)
    if journal.store.can_be_overwritten and not isinstance(to, str):
        receipt = receipts.Receipt(fields["payload"]["user_answer"], answer.text)
        receipts.keep(journal.store.identity, to, receipt)
    return written


def rename(journal: Journal, name: str) -> None:
    """Record what the user calls a run. No agent is told of it."""
    fields = {
        "type": MessageType.EVENT,
        "from": USER,
        "action": Action.USER_RENAMED,
        "status": Status.DONE,
        "user_message": " ".join(name.split()),
    }
    write(journal, lambda number: {"msg_id": f"usr-{number:03}"} | fields)


def login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):  # A container's user may have no name.
        return USER


def _check_stage(journal: Journal, stage: str, decision: Decision) -> None:
    """A message may be for a step or for the whole run, but only a stage can be stopped."""
    state = journal.state
    if decision is Decision.MESSAGE and stage in ("", *(u.name for u in state.stages.units())):
        return
    if stage not in state.stages:
        raise KopertaError(f"This run has no stage {stage}.")
    if state.prompts.pending_abort(stage):
        raise Closed(f"A stop of {stage} has been requested already.")


def _check_still_open(journal: Journal, request: WholeMessage) -> None:
    store, prompts = journal.store, journal.state.prompts
    for entry in store.unreadable.values():
        if entry.may_hide_reply:
            raise Busy(f"{entry.where} {entry.why}. It may hold an earlier reply.")
    current = prompts.open.get((request.sender.name, request.id))
    if current is None:
        if known := prompts.version_of(request.id, request.digest):
            raise Closed(f"{request.id} is closed: {known.why_closed}.")
    elif (current.request.where, current.request.digest) == (request.where, request.digest):
        if isinstance(store, LocalStore) and presence.asker_is_gone(store, request):
            raise Closed(f"{request.id} is closed: {ABANDONED}.")
        if _stored_digest(journal, request) == request.digest:
            return
        store.mark_dirty([request.where])
    raise Changed(f"{request.id} has changed since it was read, so nothing was sent.")


def _stored_digest(journal: Journal, request: WholeMessage) -> str | None:
    """The digest of the request's bytes as they are now. Sizes and times can miss a rewrite."""
    raw = journal.store.raw(request.where)
    if not raw:
        raise Busy(f"{request.where} cannot be read just now.")
    try:
        return digest_of(decode(raw))
    except NotAnEnvelope:
        return None
