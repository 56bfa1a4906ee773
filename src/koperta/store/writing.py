"""The one way by which any message, and so any reply, is added to a run."""

import getpass
import time
from collections.abc import Callable

from koperta.errors import Changed, Closed, KopertaError, WriteFailed
from koperta.protocol import naming
from koperta.protocol.address import ORCHESTRATORS, USER
from koperta.protocol.answer import Answer, check_answer, reply_payload
from koperta.protocol.decoding import NotAnEnvelope, decode
from koperta.protocol.message import Message, digest_of
from koperta.protocol.payload import Json
from koperta.protocol.times import is_iso, write_time
from koperta.protocol.vocabulary import REPLY_ACTION, YES, Action, Decision, MessageType, Status
from koperta.store import receipts
from koperta.store.followed import FollowedRun
from koperta.store.lines import HalfLine
from koperta.text import to_json

_PATIENCE = 1.5  # seconds for another program to finish its line, or let go of a file


class _Locked(WriteFailed):
    """A file that may be an earlier reply cannot be read just now."""


def write(run: FollowedRun, compose: Callable[[int], Json]) -> Message:
    """Add the message that `compose` makes from the next free number.

    `compose` runs under the run's lock with the state up to date, so what it checks still holds
    when the message lands. It may raise to write nothing.
    """
    from koperta.protocol.envelope import Envelope

    deadline = time.monotonic() + _PATIENCE
    with run.store.writing():
        while True:
            run.refresh()
            try:
                given = compose(run.store.next_number())
                envelope = Envelope.model_validate(_defaults(run) | given).to_dict()
                decode(to_json(envelope, indent=2).encode())
                where = run.store.append(envelope)
                break
            except NotAnEnvelope as error:
                raise WriteFailed(f"The message would be unreadable: {error}.") from None
            except (HalfLine, _Locked):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
    return _read_back(run, envelope, where)


def _read_back(run: FollowedRun, envelope: Json, where: str) -> Message:
    deadline = time.monotonic() + _PATIENCE
    while True:
        run.catch_up()
        for message in reversed(run.store.messages):
            if message.id == envelope["msg_id"] and message.sender.name == envelope["from"]:
                return message
        if run.location.is_lines or time.monotonic() > deadline:
            cause = receipts.OVERWRITE_CAUSE if run.location.is_lines else ""
            raise WriteFailed(f"{where} was written, but cannot be read back. {cause}".strip())
        time.sleep(0.05)
        run.look()


def orchestrator_of(run: FollowedRun) -> str:
    polish, english = ORCHESTRATORS
    return run.state.orchestrator or (
        polish if run.location.path.name == "komunikacja" else english
    )


def _defaults(run: FollowedRun) -> Json:
    latest = run.state.messages[-1:]
    stamp = run.fields(latest[0]).get("timestamp") if latest else None
    iso = is_iso(stamp) if latest else not run.location.is_harness
    return {"to": orchestrator_of(run), "timestamp": write_time(time.time(), iso=iso)}


def send_reply(
    run: FollowedRun, request: Message, answer: Answer, verify: Callable[[], object] = bool
) -> Message:
    """Answer exactly this version of `request`. `verify` may raise Changed at the last moment."""
    check_answer(answer, request)
    body = reply_payload(answer, request, _login_name())

    def compose(number: int) -> Json:
        _check_still_open(run, request)
        verify()
        assert request.asks is not None
        return {
            "msg_id": f"usr-{number:03}",
            "corr_id": request.id,
            "type": MessageType.RESPONSE,
            "from": USER,
            "action": REPLY_ACTION[request.asks],
            "status": Status.DONE if answer.decision in YES else Status.FAILED,
            "payload": body,
            "timestamp": write_time(time.time(), iso=is_iso(request.fields.get("timestamp"))),
        }

    reply = write(run, compose)
    if run.location.is_lines:
        receipts.keep(
            run.location.path, request, receipts.Receipt(body["user_answer"], answer.text)
        )
    return reply


def send_abort(run: FollowedRun, stage: str, reason: str) -> Message:
    """Ask for a stage to stop while none of its prompts is being answered."""
    body = reply_payload(Answer(Decision.ABORTED, reason), None, _login_name())

    def compose(number: int) -> Json:
        if stage not in run.state.stages.stages:
            raise KopertaError(f"This run has no stage {stage}.")
        if any(reply.stage == stage for reply in run.state.prompts.aborts.values()):
            raise Closed(f"An abort of {stage} has been requested already.")
        return {
            "msg_id": f"usr-{number:03}",
            "type": MessageType.EVENT,
            "from": USER,
            "action": Action.STAGE_ABORTED,
            "status": Status.FAILED,
            "payload": {"stage": stage, **body},
        }

    return write(run, compose)


def _check_still_open(run: FollowedRun, request: Message) -> None:
    for entry in run.store.unreadable.values():
        sender, _ = naming.sender_and_action(entry.where) or ("", "")
        if entry.is_locked and (sender == USER or run.location.is_lines):
            raise _Locked(f"{entry.where} {entry.why}. It may hold an earlier reply.")
    prompts = run.state.prompts
    current = prompts.open.get((request.sender.name, request.id))
    if current is None:
        if known := prompts.version_of(request.id, request.digest):
            raise Closed(f"{request.id} is closed: {known.why_closed}.")
    elif (current.request.where, current.request.digest) == (request.where, request.digest):
        if _digest_on_disk(run, request) == request.digest:
            return
        run.store.hint([request.where])
    raise Changed(f"{request.id} has changed since it was read, so nothing was sent.")


def _digest_on_disk(run: FollowedRun, request: Message) -> str | None:
    """Sizes and times can miss a rewrite. The bytes cannot."""
    raw = run.store.raw(request.where)
    if not raw:
        raise _Locked(f"{request.where} cannot be read just now.")
    try:
        return digest_of(decode(raw))
    except NotAnEnvelope:
        return None


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):  # a container's user may have no name
        return USER
