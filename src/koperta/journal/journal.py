"""A store together with the fold of its messages, kept in step as the store changes."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from koperta.adapters.base import Adapter, RunManifest
from koperta.adapters.registry import adapter_named
from koperta.journal.vouching import Vouching
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.message import Message, WholeMessage, fields_of, read_message
from koperta.protocol.payload import Json
from koperta.protocol.times import clock_time
from koperta.run.state import RunState
from koperta.store import conversations
from koperta.store.base import Position, Scan, Store, Unreadable
from koperta.store.folder import FolderStore
from koperta.store.lines import LinesStore
from koperta.store.local import LocalStore
from koperta.store.location import Location

StateUpdate = Callable[[], None]
POLL_S = 0.15  # A few `stat` calls this many seconds apart cost less than file events.
_WATCHED = 50  # A routine scan checks the files of this many open prompts.
_FIRST_MESSAGES = 20  # A manifest may go by this many messages.


def at_once(change: StateUpdate) -> None:
    change()


class Journal:
    """Reads in whichever thread calls it, and changes its public attributes only in `publish`.

    A supervisor sets `publish` to run each change on the screen's loop. So screens can read
    `state` with no lock, and never wait for the store.
    """

    def __init__(self, store: Store, adapter: Adapter, manifest: RunManifest | None = None) -> None:
        self.store = store
        self.adapter = adapter
        self.manifest = manifest or RunManifest()
        self.publish: Callable[[StateUpdate], None] = at_once
        self.lock = threading.RLock()
        """Held by the one thread that is reading or writing."""
        self.stop_at: int | None = None
        """Replay folds no further than this many messages."""
        self.state = RunState(adapter.quirks)
        self.is_loaded = False
        """Whether `state` is that of every message known to be in the store."""
        self.unreadable: list[Unreadable] = []
        self.losses: list[str] = []
        """Prompts and replies that vanished from the store."""
        self.position = Position()
        self.vouching: Vouching | None = None
        """None where no agent can write, or another machine has already vetted the messages."""
        self._fresh_state: RunState | None = None  # It is not shown until it has caught up.

    @property
    def is_behind(self) -> bool:
        """Whether `read_batch` has work to do."""
        has_news = self.store.progress is not None or self.position.length != self._wanted()
        return has_news or not self.is_loaded

    @property
    def progress(self) -> float:
        """The share of the backlog that has been read."""
        loaded = self.store.progress
        return min(1.0, self.position.length / max(1, self._wanted())) if loaded is None else loaded

    def refresh(self, depth: Scan = Scan.THOROUGH) -> None:
        """Scan, and read all that there is."""
        with self.lock:
            self.scan(depth)
            self.catch_up()

    def scan(self, depth: Scan = Scan.ROUTINE) -> None:
        with self.lock:
            most = None if depth is Scan.THOROUGH else _WATCHED
            watched = islice(self.state.prompts.open.values(), most)
            self.store.scan([prompt.request for prompt in watched], depth)
            self.manifest.scan()

    @property
    def is_shown(self) -> bool:
        """Whether a loop owns the state, so that reading may have to wait for that loop."""
        return self.publish is not at_once

    def finds_news(self, depth: Scan) -> bool:
        """Scan, and tell whether the state lacks anything. It leaves the state as it is."""
        with self.lock:
            self.scan(depth)
            batch = self.store.read(self.position, sys.maxsize)
            return batch.starts_over or self.is_behind

    def catch_up(self) -> None:
        with self.lock:
            self.read_batch(sys.maxsize)
            while self.is_behind:
                self.read_batch(sys.maxsize)

    def read_batch(self, limit: int) -> None:
        """Read and fold up to `limit` messages."""
        with self.lock:
            store = self.store
            batch = store.read(self.position, limit, self.stop_at)
            listed = self.manifest.stages(store.messages[:_FIRST_MESSAGES])
            is_relisted = listed != (self._fresh_state or self.state).listed
            if is_relisted and self.position.length and not batch.starts_over:
                batch = store.read(Position(), limit, self.stop_at)
            if is_relisted or batch.starts_over or not self.position.length:
                is_still_empty = not (batch.messages or is_relisted or self.state.messages)
                if not is_still_empty:
                    self._fresh_state = RunState(self.adapter.quirks, listed)
            self.position = batch.position
            self._fold(batch.messages)

    def _fold(self, messages: list[Message]) -> None:
        store, fresh = self.store, self._fresh_state
        is_loaded = store.progress is None and self.position.length == self._wanted()
        unreadable = sorted(store.unreadable.values(), key=lambda entry: store.order(entry.where))
        losses: list[str] = []
        if fresh:
            # Nobody else can see it yet, so this thread folds it, and hands it over whole.
            for message in messages:
                fresh.apply(message)
            messages = []
            if is_loaded:
                self._fresh_state = None
                losses = list(self._losses(self.state, fresh)) if self.stop_at is None else []
        state = fresh if fresh and is_loaded else self.state

        def change() -> None:
            for message in messages:
                state.apply(message)
            self.state, self.is_loaded, self.unreadable = state, is_loaded, unreadable
            self.losses += losses

        shown = (self.state, self.is_loaded, self.unreadable)
        if messages or (state, is_loaded, unreadable) != shown:
            self.publish(change)
            if is_loaded and self.stop_at is None and self.vouching:
                self.vouching.note_reading(state)

    def _wanted(self) -> int:
        available = len(self.store.messages)
        return available if self.stop_at is None else min(self.stop_at, available)

    def fields(self, message: Message) -> Json:
        """The whole envelope, which may take a read. Empty if it is no longer there."""
        if isinstance(message, WholeMessage):
            return message.fields
        try:
            return fields_of(self.store.raw(message.where))
        except NotAnEnvelope:
            return {}

    def is_proven(self, message: WholeMessage) -> bool:
        """Whether the user is known to have sent this message, which history is not. Blocks."""
        with self.lock:
            return self.vouching is None or self.vouching.is_proven(message)

    def unvouched_after(self, request: Message) -> list[Unreadable]:
        """What has been written in the user's name since a request, and does not count."""
        order = self.store.order
        unvouched = (entry for entry in self.unreadable if entry.is_unvouched)
        return [entry for entry in unvouched if order(entry.where)[0] >= order(request.where)[0]]

    def with_unvouched(self) -> list[Message]:
        """All messages, also those in the user's name that the fold leaves out. Blocks."""
        store, messages = self.store, list(self.state.messages)
        for entry in self.unreadable:
            if entry.is_unvouched:
                with suppress(NotAnEnvelope):
                    messages.append(read_message(store.raw(entry.where), entry.where, ""))
        return sorted(messages, key=lambda message: store.order(message.where))

    def _losses(self, before: RunState, after: RunState) -> Iterator[str]:
        # Where each message has a file of its own, its place tells a rewrite from a loss.
        has_own_place = not self.store.can_be_overwritten

        def is_gone(message: Message) -> bool:
            is_being_rewritten = has_own_place and message.where in self.store.unreadable
            return not (is_being_rewritten or after.ids.sent_by(message.sender.name, message.id))

        cause = self.store.loss_cause
        for message, reply in before.prompts.undelivered.items():
            if is_gone(message):
                what = f"Your reply of {clock_time(message.time)}"
                yield f"{what} was never delivered. {cause} It said: {reply.verdict.answer}"
        rewritten = {prompt.request.where for prompt in after.prompts.open.values()}
        for request in (prompt.request for prompt in before.prompts.open.values()):
            if is_gone(request) and not (has_own_place and request.where in rewritten):
                what = f"{request.sender.name}'s prompt of {clock_time(request.time)}"
                yield f"{what} is gone. {cause} It asked: {request.text}"


class LocalJournal(Journal):
    """The journal of a run on this machine."""

    store: LocalStore

    def __init__(self, location: Location, *, skip_history: bool = False) -> None:
        """With `skip_history`, it serves a new asker only: its state lacks old messages."""
        self.location = location
        store = (
            LinesStore(location.path)
            if location.is_lines
            else FolderStore(location.path, skip_history=skip_history)
        )
        adapter = adapter_named(location.adapter)
        super().__init__(store, adapter, adapter.manifest(location))
        if not location.is_in_state_folder:
            self.vouching = Vouching(store)
            store.vet = self.vouching.objection

    def _losses(self, before: RunState, after: RunState) -> Iterator[str]:
        losses = list(super()._losses(before, after))
        if losses and not conversations.has_moved_from(self.store.path):
            yield from losses
