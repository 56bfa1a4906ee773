"""A run on disk together with its state, kept in step as the files change."""

import json
import sys
from collections.abc import Iterable, Iterator

from koperta.protocol import payload
from koperta.protocol.address import harness_stages
from koperta.protocol.decoding import MAX_BYTES, NotAnEnvelope
from koperta.protocol.message import Message, fields_of
from koperta.protocol.payload import Json
from koperta.run.findings import Finding, find_faults
from koperta.run.prompts import Prompt
from koperta.run.query import searchable
from koperta.run.state import RunState
from koperta.run.units import State
from koperta.store import files, presence, receipts
from koperta.store.base import Store, Unreadable
from koperta.store.discovery import Location
from koperta.store.folder import FolderStore
from koperta.store.lines import LinesStore

_CONFIG = "refactor-config.json"
_WATCHED = 50
_FOLDS_PER_READ = 4  # folding a message costs about a quarter of reading one


class FollowedRun:
    def __init__(self, location: Location) -> None:
        self.location = location
        self.title = location.title()  # an inbox lengthens it if another run has the same
        self.store: Store = (LinesStore if location.is_lines else FolderStore)(location.path)
        self.state = RunState()
        self.stop_at: int | None = None  # replay folds no further than this many messages
        self.losses: list[str] = []  # prompts and replies that vanished from the disk
        self._outdated: RunState | None = None
        self._config_signature: int | None = None
        self._config_fault = ""
        self._skipped: frozenset[str] = frozenset()

    @classmethod
    def read(cls, location: Location) -> "FollowedRun":
        run = cls(location)
        run.refresh()
        return run

    @property
    def progress(self) -> float | None:
        """None once the state is that of everything known to be on disk."""
        wanted = self._wanted()
        if self.store.progress is not None:
            return self.store.progress
        folded = len(self.state.messages)
        return None if folded == wanted else folded / max(folded, wanted)

    def refresh(self, thorough: bool = True) -> None:
        self.look(thorough)
        self.catch_up()
        if thorough:
            self.check_askers(self.state.prompts.open.values())

    def look(self, thorough: bool = False) -> None:
        open_now = list(self.state.prompts.open.values())
        watched = open_now if thorough else open_now[:_WATCHED]
        self.store.look([prompt.request for prompt in watched], thorough)
        if self.location.is_harness:
            self._read_config()

    def catch_up(self) -> None:
        self.advance(sys.maxsize)

    def advance(self, limit: int) -> None:
        """Read and fold about `limit` messages. `progress` says whether more remain."""
        store = self.store
        store.read(limit)
        folded, listed = len(self.state.messages), self._listed_stages()
        if store.changed_from < folded or self._wanted() < folded or listed != self.state.listed:
            self._outdated = self._outdated or self.state
            self.state, folded = RunState(listed), 0
        store.changed_from = sys.maxsize
        for message in store.messages[
            folded : min(self._wanted(), folded + limit * _FOLDS_PER_READ)
        ]:
            self.state.apply(message)
        if self._outdated and self.progress is None:
            if self.stop_at is None:
                self.losses += self._losses_since(self._outdated)
            self._outdated = None

    def check_askers(self, prompts: Iterable[Prompt]) -> None:
        """Close those of these open prompts whose asking process is gone."""
        gone = [p.request for p in prompts if presence.asker_is_gone(self.store, p.request)]
        if gone:
            # An asker lets go only after its last message, which may not have been read yet.
            self.look(thorough=True)
            self.catch_up()
        for request in gone:
            if prompt := self.state.prompts.all.get(request):
                self.state.prompts.abandon(prompt)

    def fields(self, message: Message) -> Json:
        """The whole envelope, read again from disk. Empty if it is no longer there."""
        try:
            return message.fields or fields_of(self.store.raw(message.where))
        except NotAnEnvelope:
            return {}

    def words_of(self, message: Message) -> str:
        return searchable(message, self.fields(message))

    def time_of(self, message: Message) -> float:
        return message.time or self.store.saved_at(message.where)

    def unreadable(self) -> list[Unreadable]:
        entries = self.store.unreadable.values()
        return sorted(entries, key=lambda entry: self.store.position(entry.where))

    def lost_reply(self, prompt: Prompt) -> receipts.Receipt | None:
        is_due = self.location.is_lines and prompt.closure is None and self.stop_at is None
        return receipts.find(self.location.path, prompt.request) if is_due else None

    def warnings(self) -> Iterator[Finding]:
        """What is amiss with the run's files, apart from the messages themselves."""
        if self._config_fault:
            yield Finding(_CONFIG, "unreadable-config", self._config_fault)
        for prompt in self.state.prompts.open.values():
            if receipt := self.lost_reply(prompt):
                yield Finding(prompt.request.where, "lost-reply", str(receipt))

    def findings(self) -> list[Finding]:
        broken = (Finding(entry.where, "unreadable", entry.why) for entry in self.unreadable())
        found = [*broken, *self.warnings(), *find_faults(self.state.messages)]
        return sorted(found, key=lambda finding: self.store.position(finding.where))

    def _wanted(self) -> int:
        available = len(self.store.messages)
        return available if self.stop_at is None else min(self.stop_at, available)

    def _listed_stages(self) -> dict[str, State]:
        if not self.location.is_harness:
            return {}
        early = self.store.messages[:20]
        words = (m.sender.harness_word or m.recipient.harness_word for m in early)
        usual = "etap" if self.location.path.name == "komunikacja" else "stage"
        return {
            name: State.SKIPPED if name[-1] in self._skipped else State.PENDING
            for name in harness_stages(next(filter(None, words), usual))
        }

    def _read_config(self) -> None:
        path = self.location.home / _CONFIG
        signature = files.signature_of(path)
        if signature == self._config_signature:
            return
        self._config_signature, self._config_fault = signature, ""
        try:
            config = json.loads(files.read_regular(path, MAX_BYTES)[0]) if signature else None
            self._skipped = payload.skipped_stage_numbers(config)
        except (OSError, ValueError, RecursionError, files.TooLarge) as error:
            self._config_fault = f"skipped stages are not known, as this is unreadable: {error}"

    def _losses_since(self, before: RunState) -> Iterator[str]:
        def is_gone(message: Message) -> bool:
            known = self.state.by_id.get(message.id)
            being_rewritten = message.where in self.store.unreadable and not self.location.is_lines
            return not being_rewritten and (known is None or known.sender != message.sender)

        cause = receipts.OVERWRITE_CAUSE if self.location.is_lines else "Its file was removed."
        for message, reply in before.prompts.undelivered.items():
            if is_gone(message):
                said = reply.verdict.answer
                yield f"Your reply {message.id} was never picked up. {cause} It said: {said}"
        rewritten = {prompt.request.where for prompt in self.state.prompts.open.values()}
        for request in (prompt.request for prompt in before.prompts.open.values()):
            if is_gone(request) and (self.location.is_lines or request.where not in rewritten):
                yield f"The open prompt {request.id} is gone. {cause} It asked: {request.text}"
