"""The one reply path: all that the user sends is checked here, against the run as it then is."""

import getpass
import time
from collections.abc import Callable

from koperta.errors import Changed, Closed, KopertaError
from koperta.journal.journal import Journal
from koperta.journal.writing import write
from koperta.protocol import replies
from koperta.protocol.address import USER
from koperta.protocol.answer import Answer
from koperta.protocol.decoding import NotAnEnvelope, decode
from koperta.protocol.message import Message, WholeMessage, digest_of
from koperta.protocol.payload import Json
from koperta.protocol.times import is_iso, write_time
from koperta.run.standing import ABANDONED
from koperta.store import presence, receipts
from koperta.store.base import Busy, Scan
from koperta.store.local import LocalStore

LastWord = Callable[[Json], Json | None]
"""Sees the fields just before they are written. It may raise, or return fields to write instead."""
Sign = Callable[[Json], Json]
"""Adds a signature. It runs before the run's lock is taken, as it may wait for a passphrase."""


def send_reply(
    journal: Journal,
    request: WholeMessage,
    answer: Answer,
    *,
    by: str = "",
    before_write: LastWord | None = None,
    sign: Sign | None = None,
) -> Message:
    """Answer exactly this version of `request`. Raises Closed, Changed or KopertaError."""
    fields = replies.reply_fields(request, answer, by or login_name())
    iso = is_iso(request.fields.get("timestamp"))

    def check() -> Json:
        _check_still_open(journal, request)
        return {"timestamp": write_time(time.time(), iso=iso)}

    reply = _send(journal, sign(fields) if sign else fields, check, before_write)
    if journal.store.can_be_overwritten:
        receipt = receipts.Receipt(fields["payload"]["user_answer"], answer.text)
        receipts.keep(journal.store.identity, request, receipt)
    return reply


def send_abort(
    journal: Journal,
    stage: str,
    reason: str,
    *,
    by: str = "",
    before_write: LastWord | None = None,
    sign: Sign | None = None,
) -> Message:
    """Ask for a stage to stop while none of its prompts is being answered."""

    def check() -> Json:
        _check_stage(journal, stage)
        if any(reply.stage == stage for reply in journal.state.prompts.aborts.values()):
            raise Closed(f"An abort of {stage} has been requested already.")
        return {}

    fields = replies.abort_fields(stage, reason, by or login_name())
    return _send(journal, sign(fields) if sign else fields, check, before_write)


def send_message(
    journal: Journal,
    stage: str,
    text: str,
    *,
    by: str = "",
    before_write: LastWord | None = None,
    sign: Sign | None = None,
) -> Message:
    """Tell a stage or a step something. With no `stage`, it is for whoever leads the run."""

    def check() -> Json:
        if stage and not any(unit.name == stage for unit in journal.state.stages.units()):
            _check_stage(journal, stage)
        return {}

    fields = replies.message_fields(stage, text, by or login_name())
    return _send(journal, sign(fields) if sign else fields, check, before_write)


def login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):  # a container's user may have no name
        return USER


def _send(
    journal: Journal, fields: Json, check: Callable[[], Json], before_write: LastWord | None
) -> Message:
    def compose(number: int) -> Json:
        whole = {"msg_id": f"usr-{number:03}"} | fields | check()
        return (before_write and before_write(whole)) or whole

    return write(journal, compose, Scan.THOROUGH)


def _check_stage(journal: Journal, stage: str) -> None:
    if stage not in journal.state.stages:
        raise KopertaError(f"This run has no stage {stage}.")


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
