"""A question that this process has put to the user, from writing it to its last word."""

import secrets
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress

from koperta.checkpoints.triggers import request_for
from koperta.client.reply import Reply, reply_in
from koperta.errors import Closed, KopertaError, TimedOut, WriteFailed
from koperta.journal.journal import POLL_S, LocalJournal
from koperta.journal.vouching import advice_on
from koperta.journal.writing import write
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import OWN_KEY, Json, object_at
from koperta.protocol.vocabulary import Action, Decision, MessageType, Status
from koperta.run.prompts import Response
from koperta.store import agents, hosting, presence
from koperta.store.base import Scan


class Channel:
    """A run that several threads or tasks of one process write to."""

    def __init__(self, journal: LocalJournal) -> None:
        self.journal = journal
        self.lock = threading.RLock()
        self.warn: Callable[[str], None] = warnings.warn
        self._has_history = False
        self._may_have_host = journal.adapter.can_be_hosted(journal.location)
        self._takers: set[str] = set()
        self._in_hand: dict[str, ExitStack] = {}
        """By taker, the marks on the messages that it has been given since its last call."""
        weakref.finalize(self, _release_all, self._in_hand)

    def send(
        self,
        sender: str,
        fields: Json,
        check: Callable[[], Json] | None = None,
        depth: Scan = Scan.HEAD,
    ) -> Message:
        """Write a message. `check` runs under the run's lock, and may add fields or raise."""

        def compose(number: int) -> Json:
            heading = {"msg_id": f"{sender}-{number:03}", "from": sender}
            composed = heading | fields | (check() if check else {})
            self._note_host()
            return composed

        with self.lock:
            if marks := self._in_hand.pop(sender, None):
                marks.close()
            message, journal = write(self.journal, compose, depth), self.journal
            series = request_for(message, journal.state, journal.location)
        if series:
            series.wait()  # The sender's next step may be to edit a file.
        return message

    def _note_host(self) -> None:
        """Record the conversation that has started this process, if one has, as the run's host."""
        if self._may_have_host and (agent := agents.calling_agent()):
            with suppress(OSError):  # In a sandbox, the agent's hooks see to it.
                hosting.record(self.journal.location.path, agent.conversation)
        self._may_have_host = False

    def read_history(self) -> None:
        """Read the old messages too, which a channel for new questions leaves out."""
        with self.lock:
            if not self._has_history:
                journal = LocalJournal(self.journal.location)
                journal.refresh()
                self.journal, self._has_history = journal, True

    def confirm(self, sender: str, reply: Message) -> None:
        self.send(sender, _receipt(Action.USER_RECEIVED, reply))

    def take_messages(self, taker: str, addresses: Collection[str]) -> list[str]:
        """Confirm the user's undelivered messages to these addresses, and return their texts.

        They stay marked until the taker's next call or its process's exit. So if it is killed
        with them in hand, the next taker gets them again.
        """
        with self.lock:
            if marks := self._in_hand.pop(taker, None):
                marks.close()
            self.journal.refresh(Scan.HEAD)
            is_new_taker = taker not in self._takers
            self._takers.add(taker)
            if not self._messages_for(addresses, is_new_taker):
                return []
            texts: list[str] = []
            marks = ExitStack()
            # The run's lock keeps two processes from both taking one message.
            with self.journal.store.turn():
                self.journal.refresh(Scan.HEAD)
                for response in self._messages_for(addresses, is_new_taker):
                    message = response.message
                    marks.enter_context(presence.handing_over(self.journal.store, message.id))
                    try:
                        if response.taken_by is None:
                            self.confirm(taker, message)
                    except WriteFailed:
                        # Those before it are confirmed, and would be lost with the error.
                        if texts:
                            break
                        marks.close()
                        raise
                    texts.append(response.verdict.answer)
            self._in_hand[taker] = marks
            return texts

    def _messages_for(self, addresses: Collection[str], with_dropped: bool) -> list[Response]:
        """Those that wait, and `with_dropped` also those that a killed taker had in hand."""
        journal, prompts = self.journal, self.journal.state.prompts
        return [
            response
            for response in (prompts.replies if with_dropped else prompts.undelivered).values()
            if response.verdict.decision is Decision.MESSAGE
            and response.stage in addresses
            and (
                response.taken_by is None
                or presence.taker_was_killed(journal.store, response.message.id)
            )
            and journal.is_proven(response.message)
        ]


def _release_all(in_hand: dict[str, ExitStack]) -> None:
    for marks in in_hand.values():
        marks.close()


def _receipt(action: Action, named: Message) -> Json:
    return {
        "corr_id": named.id,
        "type": MessageType.RESPONSE,
        "action": action,
        "status": Status.DONE,
    }


class Asking:
    """Writes a question and waits on it. It ends with one `user.received` or `user.withdrawn`."""

    def __init__(self, channel: Channel, sender: str, fields: Json) -> None:
        self._channel = channel
        self._sender = sender
        self._held = ExitStack()
        self._outcome: WholeMessage | KopertaError | None = None
        self._warned_of: set[str] = set()
        request = self._put(fields)
        assert isinstance(request, WholeMessage), "the fields are those of a prompt"
        self.request = request

    def _put(self, fields: Json) -> Message:
        # The lock is named after the id and must be held first, so the id is not the file's number.
        message_id = self._new_id()
        own = object_at(fields["payload"], OWN_KEY) | {"host": presence.this_host()}
        fields = fields | {"msg_id": message_id, "payload": fields["payload"] | {OWN_KEY: own}}

        def attend() -> Json:
            self._held.close()
            store = self._channel.journal.store
            with store.own_change():
                self._held.enter_context(presence.attending(store, message_id))
            return {}

        try:
            return self._channel.send(self._sender, fields, attend)
        except BaseException:
            self._held.close()
            raise

    def _new_id(self) -> str:
        return f"{self._sender}-q{secrets.token_hex(4)}"

    def poll(self) -> WholeMessage | None:
        """The reply, once there is one. Raises Closed if someone else has closed the prompt."""
        with self._channel.lock:
            if self._outcome is None:
                self._channel.journal.refresh(Scan.ROUTINE)
                if self._settled() is not None:
                    self._finish(Closed("The question was withdrawn."))
                else:
                    self._warn_of_unvouched()
            if isinstance(self._outcome, KopertaError):
                raise self._outcome
            return self._outcome

    def wait(
        self, timeout: float | None, give_up: Callable[[], bool] | None = None
    ) -> WholeMessage:
        """Block until there is a reply. The question is withdrawn once `give_up` says so."""
        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            while (reply := self.poll()) is None:
                if give_up and give_up():
                    self.stop_waiting()
                elif deadline is not None and time.monotonic() >= deadline:
                    self.stop_waiting(timed_out=True)
                else:
                    time.sleep(POLL_S)
        except BaseException:
            self.stop_waiting()
            raise
        return reply

    def stop_waiting(self, timed_out: bool = False) -> None:
        """End the wait with no reply. As nobody would get one later, the question is withdrawn."""
        self.withdraw(timed_out)

    def withdraw(self, timed_out: bool = False) -> None:
        """Take the question back. A reply that gets in first is received, and `poll` returns it."""
        with self._channel.lock:
            if self._outcome is None:
                late = TimedOut("No reply came in time, so the question was withdrawn.")
                self._finish(late if timed_out else Closed("The question was withdrawn."))

    def _warn_of_unvouched(self) -> None:
        for entry in self._channel.journal.unvouched_after(self.request):
            if entry.where not in self._warned_of:
                self._warned_of.add(entry.where)
                self._channel.warn(advice_on(entry))

    def _settled(self) -> Response | Closed | None:
        state = self._channel.journal.state
        prompt = state.prompts.version_of(self.request.id, self.request.digest)
        if prompt is None:
            unreadable = self._channel.journal.store.unreadable.get(self.request.where)
            if unreadable and not unreadable.is_settled:
                return None
            return Closed(f"{self.request.id} is no longer in the run.")
        if reply := prompt.reply or state.prompts.pending_abort(prompt.stage):
            return reply
        if prompt.closure is None:
            return None
        return state.prompts.abort_behind(prompt) or Closed(
            f"{self.request.id} is closed: {prompt.why_closed}."
        )

    def _finish(self, otherwise: KopertaError) -> None:
        self._outcome = otherwise

        def before_write() -> Json:
            settled = self._settled()
            if isinstance(settled, Response):
                self._outcome = settled.message
                return _receipt(Action.USER_RECEIVED, settled.message)
            self._outcome = settled or otherwise
            return _receipt(Action.USER_WITHDRAWN, self.request)

        store = self._channel.journal.store
        with self._held:
            try:
                with store.turn():
                    self._channel.send(self._sender, {}, before_write)
                    with store.own_change():
                        self._held.close()
            except KopertaError:
                # The user's decision stands even if the receipt cannot be written.
                before_write()


class Prompt:
    """A question that is now in front of the user. Wait for it, or withdraw it."""

    def __init__(self, asking: Asking) -> None:
        self._asking = asking

    @property
    def msg_id(self) -> str:
        return self._asking.request.id

    def wait(self, timeout: float | None = None) -> Reply:
        """Block until the user replies.

        Raises Aborted, TimedOut or Closed. Any way out but a reply withdraws the question, unless
        it has a key.
        """
        return reply_in(self._asking.wait(timeout))

    async def wait_async(self, timeout: float | None = None) -> Reply:
        """As `wait`. Cancelling the task withdraws the question."""
        import asyncio

        from koperta.threads import off_loop

        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            while (reply := await off_loop(self._asking.poll)) is None:
                if deadline is not None and time.monotonic() >= deadline:
                    await off_loop(self._asking.stop_waiting, timed_out=True)
                else:
                    await asyncio.sleep(POLL_S)
        except BaseException:
            self._asking.stop_waiting()
            raise
        return reply_in(reply)

    def withdraw(self) -> None:
        """Take the question back, from any thread. A `wait` in progress raises Closed."""
        self._asking.withdraw()

    def __bool__(self) -> bool:
        raise TypeError("A Prompt is not an answer. Call wait() on it.")
