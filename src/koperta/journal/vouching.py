"""Decides whether a message that says `from: user` really is the user's.

It is if the run's ledger says that koperta wrote it, or if an allowed key has signed it. Any other
counts only as history: a reply to a request that this machine never saw open, or anything else
that was there when this machine first read the run. The store lists the rest as unreadable,
so no fold, screen or relay ever takes them for the user's word.
"""

from collections.abc import Iterable
from contextlib import suppress

from koperta import home
from koperta.errors import KopertaError, WriteFailed, explaining
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.message import Message, WholeMessage, read_message
from koperta.protocol.payload import object_at, text_of
from koperta.protocol.vocabulary import Action
from koperta.run.state import RunState
from koperta.store.base import Unreadable
from koperta.store.ledger import Fact, Ledger
from koperta.store.local import LocalStore

_UNPROMPTED = (Action.USER_MESSAGE, Action.STAGE_ABORTED)
_NO_RECORD = "koperta has no record that you sent it, so it does not count"


class Vouching:
    """The caller holds the journal's lock."""

    def __init__(self, store: LocalStore) -> None:
        self._store = store
        self._ledger = Ledger(store.identity)
        self._first_places: dict[str, str] = {}
        self._noted_requests: set[Message] = set()

    def objection(self, message: WholeMessage) -> str:
        """Say why a message from `user` does not count. It is empty if the message does."""
        ledger = self._ledger
        ledger.refresh()
        was_open = ledger.has(Fact.OPEN, message.corr_id or "")
        if not (was_open or (ledger.has(Fact.READ) and self._is_unprompted(message))):
            return ""
        is_history = ledger.has(Fact.HISTORY, message.digest)
        if not is_history and (why := self._why_unproven(message)):
            return why
        first = self._first_place_of(message)
        return "" if first == message.where else f"it is a copy of {first}, so it does not count"

    def is_proven(self, message: WholeMessage) -> bool:
        """Tell whether the user is known to have sent it, which history is not."""
        self._ledger.refresh()
        return not self._why_unproven(message)

    def was_seen_open(self, request: Message) -> bool:
        self._ledger.refresh()
        return self._ledger.has(Fact.OPEN_AT, request.where)

    def note_reading(self, state: RunState) -> None:
        """Record that the whole run has been read, and which of its requests are open."""
        ledger = self._ledger
        requests: set[Message] = {prompt.request for prompt in state.prompts.open.values()}
        new_requests, self._noted_requests = requests - self._noted_requests, requests
        if not state.messages or (ledger.has(Fact.READ) and not new_requests):
            return
        ledger.refresh()
        facts = self._facts_on_opening({request.id for request in new_requests}, state)
        facts += [(Fact.OPEN_AT, request.where) for request in new_requests]
        if not ledger.has(Fact.READ):
            facts += _history(
                m for m in state.messages if m.sender.is_user and not _is_reply(m, state)
            )
            facts.append((Fact.READ, ""))
        # A reader in a sandbox cannot write to the state folder, and must work all the same.
        with suppress(OSError):
            ledger.add(facts)

    def note_writing(self, message: Message, state: RunState) -> None:
        """Record a message before it is written, so that no reader finds it without its record."""
        if not isinstance(message, WholeMessage):
            return
        if not message.sender.is_user:
            with suppress(OSError):
                self._ledger.add(self._facts_on_opening({message.id}, state))
            return
        with explaining(f"Cannot write to {self._ledger.path.parent}", WriteFailed):
            self._ledger.add([(Fact.SENT, message.digest)], durable=True)

    def _facts_on_opening(self, ids: set[str], state: RunState) -> list[tuple[Fact, str]]:
        """A retry may use an id again, and then the earlier replies to it remain history."""
        new_ids = {id_ for id_ in ids if not self._ledger.has(Fact.OPEN, id_)}
        replies = (reply.message for reply in state.prompts.replies.values())
        earlier = _history(m for m in replies if m.corr_id in new_ids) if new_ids else []
        return earlier + [(Fact.OPEN, id_) for id_ in new_ids]

    def _is_unprompted(self, message: WholeMessage) -> bool:
        if message.action in _UNPROMPTED or message.corr_id is None:
            return True
        return not any(m.asks and m.id == message.corr_id for m in reversed(self._store.messages))

    def _why_unproven(self, message: WholeMessage) -> str:
        if self._ledger.has(Fact.SENT, message.digest):
            return ""
        if not (_nonce_of(message) and home.signers_path().exists()):
            return _NO_RECORD
        # These bring in pydantic, which most readers never need.
        from koperta.journal.signatures import checked_seal
        from koperta.signing.openssh import Signers

        try:
            checked_seal(message, [self._store.path.as_posix()], Signers(home.signers_path()))
        except KopertaError as fault:
            return f"it does not count: {str(fault).rstrip('.')}"
        # Checking starts a program, which a long run cannot afford at every reading.
        with suppress(OSError):
            self._ledger.add([(Fact.SENT, message.digest)])
        return ""

    def _first_place_of(self, message: WholeMessage) -> str:
        """Each message counts once, or a copy of an old yes would answer a request made again."""
        identity = _identity_of(message)
        first = self._first_places.setdefault(identity, message.where)
        if first != message.where and self._identity_at(first) != identity:
            first = self._first_places[identity] = message.where
        return first

    def _identity_at(self, where: str) -> str:
        try:
            return _identity_of(read_message(self._store.raw(where), where, "", keep_whole=True))
        except NotAnEnvelope:
            return ""


def advice_on(entry: Unreadable) -> str:
    """Explain to an asker why it goes on waiting although a reply seems to be there."""
    return (
        f"{entry.where}: {entry.why}. Still waiting. If the user runs koperta under another "
        "account, or outside this container, they must sign their replies (`key` under [signing] "
        f"in their settings), and their public key must be in {home.signers_path()} here."
    )


def _history(messages: Iterable[Message]) -> list[tuple[Fact, str]]:
    return [(Fact.HISTORY, m.digest) for m in messages if isinstance(m, WholeMessage)]


def _is_reply(message: Message, state: RunState) -> bool:
    reply = state.prompts.replies.get(message)
    return message.action not in _UNPROMPTED and reply is not None and reply.prompt is not None


def _identity_of(message: Message) -> str:
    """A signature covers neither the id nor the time, so a signed message goes by its nonce."""
    assert isinstance(message, WholeMessage)
    return _nonce_of(message) or message.digest


def _nonce_of(message: WholeMessage) -> str:
    return text_of(object_at(object_at(message.payload, "result"), "signature").get("nonce"))
