"""Decides whether a parcel may be written, and writes it through the one sender."""

import threading
import time
from collections.abc import Callable

from koperta import log
from koperta.errors import Changed, Closed, KopertaError, TimedOut
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import Json, object_at, text_of
from koperta.protocol.vocabulary import Action
from koperta.relay.lease import Lease
from koperta.relay.reviews import Reviews
from koperta.relay.wire import Outcome, OutcomeKind, Parcel, remark
from koperta.signing.openssh import BadSignature, Signers
from koperta.signing.seal import content_of, message_with_nonce, with_seal
from koperta.supervisor.local_run import LocalRun

_KINDS: dict[type, OutcomeKind] = {Closed: "closed", Changed: "changed", TimedOut: "expired"}


class Clock:
    """Never runs slow, so that a deadline has passed here once its sender has given up.

    The monotonic clock stands still while a machine sleeps, and the wall clock can be set back.
    This one moves on by whichever of the two has moved more.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = (time.monotonic(), time.time())
        self._elapsed = 0.0

    def milliseconds(self) -> int:
        with self._lock:
            now = (time.monotonic(), time.time())
            self._elapsed += max(now[0] - self._last[0], now[1] - self._last[1])
            self._last = now
            return int(self._elapsed * 1000)


class Receiver:
    def __init__(
        self,
        lease: Lease,
        signers: Signers | None,
        find_run: Callable[[str], LocalRun | None],
        reviews: Reviews,
        report: Callable[[str], None],
    ) -> None:
        """`find_run` looks a path up among the runs that are followed. It opens nothing."""
        self.clock = Clock()
        self._machine, self._session = lease.keys.machine, lease.session
        self._signers = signers
        self._find_run = find_run
        self._reviews = reviews
        self._report = report

    def greet(self) -> Outcome:
        """Give a sender what it needs to sign a deadline."""
        return Outcome(kind="ready", session=self._session, clock=self.clock.milliseconds())

    def receive(self, parcel: Parcel) -> Outcome:
        """Blocks. Unless the outcome is `written`, nothing was."""
        about = f"{parcel.answer.decision} {text_of(parcel.content.get('corr_id'))}".strip()
        try:
            signer = self._signer_of(parcel)
            run = self._run_of(parcel)
            # The files are asked, not memory, as a relay may have died just after writing it.
            message = message_with_nonce(run.state.messages, parcel.seal.nonce)
            message = message or self._write(run, parcel, signer)
        except KopertaError as error:
            log.fault("the relay wrote no reply", error)
            self._report(f"Not written ({about}, for {parcel.seal.run}): {error}")
            if isinstance(error, Changed):
                self._reviews.check_now()
            return Outcome(kind=_KINDS.get(type(error), "refused"), why=remark(str(error)))
        self._report(f"{run.title}: {about} by {signer}, in {message.where}")
        return Outcome(kind="written", where=remark(message.where), msg_id=message.id)

    def _signer_of(self, parcel: Parcel) -> str:
        seal = parcel.seal
        if self._signers is None:
            raise KopertaError("It only shows its runs, as it was started without --signers.")
        if not seal.sshsig:
            raise KopertaError("It has no signature.")
        try:
            return self._signers.names_behind(seal.statement(parcel.content), seal.sshsig)[0]
        except BadSignature as fault:
            raise KopertaError(f"{str(fault)[0].upper()}{str(fault)[1:]}.") from None

    def _run_of(self, parcel: Parcel) -> LocalRun:
        seal = parcel.seal
        run = self._find_run(seal.run) if seal.machine == self._machine else None
        if run is None:
            raise KopertaError("It was signed for a run that this relay does not publish.")
        run.refresh()
        return run

    def _write(self, run: LocalRun, parcel: Parcel, signer: str) -> Message:
        self._check_deadline(parcel)
        content = parcel.content
        is_for_stage = content.get("action") in (Action.STAGE_ABORTED, Action.USER_MESSAGE)
        stage = text_of(object_at(content, "payload").get("stage"))
        request = None if is_for_stage else _request_of(run, content)

        def check_and_seal(fields: Json) -> Json:
            if content_of(fields, is_relayed=True) != content:
                raise KopertaError(
                    "The answer is not the one that was signed. "
                    "It was altered, or the two machines need the same version of koperta."
                )
            if request and parcel.seal.shown:
                self._check_shown(run, request, parcel.seal.shown)
            self._check_deadline(parcel)  # This comes last, as any other check may be slow.
            return with_seal(fields, parcel.seal)

        return run.send(request or stage, parcel.answer, by=signer, before_write=check_and_seal)

    def _check_shown(self, run: LocalRun, request: WholeMessage, digest: str) -> None:
        material = self._reviews.published(run, request, digest)
        if material is None:
            raise Changed("The documents that were shown are not those on the run's machine.")
        run.require_unchanged(request, material)

    def _check_deadline(self, parcel: Parcel) -> None:
        if parcel.seal.session != self._session:
            raise TimedOut("The relay has been restarted since it was signed.")
        if self.clock.milliseconds() >= parcel.seal.deadline:
            raise TimedOut("Its time ran out before it could be written.")


def _request_of(run: LocalRun, content: Json) -> WholeMessage:
    result = object_at(object_at(content, "payload"), "result")
    message_id, digest = text_of(content.get("corr_id")), text_of(result.get("request_sha256"))
    with run.journal.lock:
        prompt = run.state.prompts.version_of(message_id, digest)
    if prompt is None:
        raise Changed(f"{message_id} is not as it was shown, so nothing was written.")
    return prompt.request
