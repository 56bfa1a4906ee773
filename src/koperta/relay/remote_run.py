"""A run on another machine, as its relay has published it."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from koperta.adapters.base import RunManifest
from koperta.adapters.registry import adapter_named
from koperta.errors import KopertaError, TimedOut
from koperta.journal.journal import Journal
from koperta.journal.replying import BeforeWrite
from koperta.protocol.answer import Answer
from koperta.protocol.message import Message, WholeMessage, read_message
from koperta.protocol.replies import Target, user_fields
from koperta.relay.keys import RelayKeys
from koperta.relay.sending import deliver
from koperta.relay.server import OPTIONAL_BYTES, Server, ServerFault
from koperta.relay.store import RelayedStore
from koperta.relay.wire import OUT_OF_REACH_S, RelayCard, RunCard, material_digest
from koperta.review.model import Document, Material, read_material
from koperta.run.findings import Finding
from koperta.run.standing import Absence
from koperta.run.units import State
from koperta.signing.seal import Seal, content_of, message_with_nonce
from koperta.store import receipts
from koperta.supervisor.followed import FollowedRun
from koperta.text import to_json

_GATHERING_S = 5.0  # After this many seconds, a prompt opens without its documents.
_ECHO_S = 2.0  # What the relay wrote should be back in the run within this many seconds.
_DOCUMENTS = "The documents"


@dataclass(eq=False)
class Link:
    """One relay, as a remote supervisor knows it."""

    keys: RelayKeys
    heard_at: float = 0.0
    """Its last sign of life, by this machine's clock."""
    is_in_reach: bool = False
    session: str = ""
    version: int = -1
    """Of the last piece of its news up to which none was missed."""
    paths: dict[str, str] = field(default_factory=dict)
    """The runs that it lists, by id."""
    faults: dict[str, str] = field(default_factory=dict)
    """What of it cannot be shown, and why. A screen reads a copy, as another thread changes it."""

    def note_card(self, card: RelayCard | None, server_time: float) -> None:
        """With no card the server has lost it, which a live relay mends within a beat."""
        if card:
            self.heard_at = time.time() - max(0.0, server_time - card.beat_at)
            self.is_in_reach = not card.is_stopped
        self.is_in_reach = self.is_in_reach and time.time() - self.heard_at < OUT_OF_REACH_S

    def is_behind(self, card: RelayCard) -> bool:
        return card.session != self.session or card.version > self.version


_FetchRun = Callable[[Link, str], object]  # It has the run with this id take its newest card.


class _RemoteManifest(RunManifest):
    def __init__(self, card: RunCard) -> None:
        self.card = card

    def stages(self, first_messages: Sequence[Message]) -> Mapping[str, State]:
        return self.card.stages

    def faults(self) -> list[Finding]:
        return [Finding(*warning) for warning in self.card.warnings]


class RemoteRun(FollowedRun):
    """Nothing here opens a file: its paths are those of another machine."""

    def __init__(
        self, server: Server, link: Link, card: RunCard, timeout_s: float, fetch: _FetchRun
    ) -> None:
        self.link = link
        self.machine = link.keys.machine
        self._server = server
        self._timeout_s = timeout_s
        self._id = ""
        self._fetch = fetch
        self._manifest = _RemoteManifest(card)
        self._card_changed = threading.Condition()
        self._last_shown: tuple[Material, str] | None = None  # The string is its digest.
        self._lost_since: float | None = None
        identity = f"{server.url}#{self.machine}/{card.path.lstrip('/')}"
        self._store = RelayedStore(server, "", identity)
        if card.is_lines:
            self._store.can_be_overwritten, self._store.loss_cause = True, receipts.OVERWRITE_CAUSE
        journal = Journal(self._store, adapter_named(card.adapter), self._manifest)
        super().__init__(journal, card.name, card.path, card.project)

    @property
    def card(self) -> RunCard:
        return self._manifest.card

    @property
    def is_served(self) -> bool:
        """Whether a relay that is in reach lists it."""
        return self.link.is_in_reach and self._id in self.link.paths

    def take(self, link: Link, run_id: str, card: RunCard) -> bool:
        """Fetch what a new card promises. False if the server does not have it all. Blocks."""
        self._store.stream = link.keys.log(run_id)
        if not self._store.fetch(card.head):
            return False
        self._store.broken_at_home = card.unreadable
        with self._card_changed:
            self.link, self._id = link, run_id
            self._manifest.card, self.host_path = card, card.hosted_by
            self._card_changed.notify_all()
        return True

    def note_reach(self) -> bool:
        """Note whether its relay is in reach. True if that has changed."""
        if self.is_served == (self._lost_since is None):
            return False
        self._lost_since = None if self.is_served else self.link.heard_at
        return True

    def check_presence(self) -> None:
        since, is_superseded = self._lost_since, self.card.is_superseded

        def change() -> None:
            self.out_of_reach_since, self.is_superseded = since, is_superseded

        with self.journal.lock:
            if (since, is_superseded) != (self.out_of_reach_since, self.is_superseded):
                self.journal.publish(change)
            super().check_presence()

    def _find_absence(self) -> Absence:
        requests = (prompt.request for prompt in self.state.prompts.open.values())
        askers = frozenset(request for request in requests if request.where in self.card.abandoned)
        return Absence(askers, self.card.is_agent_gone)

    def _find_last_change(self) -> float:
        return self.card.last_change

    def _find_written_at(self) -> float:
        return self.card.written_at

    def review_material(self, request: WholeMessage | None) -> Material:
        if request is None:
            raise KopertaError(
                f"The relay on {self.machine} serves only what a prompt shows. "
                "Review the changes when the agent asks, or on that machine."
            )
        with self._card_changed:
            self._card_changed.wait_for(
                lambda: request.digest in self.card.reviews or not self.is_served, _GATHERING_S
            )
        try:
            return self._fetch_material(request)
        except KopertaError as error:
            # No relay knows this material, so a yes that was given on it is refused.
            return Material((Document(_DOCUMENTS, problem=f"are not here. {error}"),))

    def changed_names(self, request: WholeMessage | None, shown: Material) -> list[str]:
        published = self.card.reviews.get(request.digest) if request else None
        if request is None or published in (None, self._digest_of(shown)):
            return []
        try:
            current = self._fetch_material(request)
        except KopertaError:
            return []  # The relay checks again before it writes a reply.
        return [] if current == shown else shown.names_changed_in(current) or [_DOCUMENTS]

    def _digest_of(self, shown: Material) -> str:
        """It is kept, as an open prompt asks every second whether its documents have changed."""
        last = self._last_shown
        if last is None or last[0] is not shown:
            last = self._last_shown = shown, material_digest(shown)
        return last[1]

    def _fetch_material(self, request: WholeMessage) -> Material:
        digest = self.card.reviews.get(request.digest)
        key = self.link.keys.review(self._id, request.digest, digest or "")
        data = self._server.ask(OPTIONAL_BYTES, "GET", key) if digest else None
        if data is None:
            raise KopertaError(f"The relay on {self.machine} has not published them yet.")
        return read_material(data)

    def send(
        self,
        to: Target,
        answer: Answer,
        *,
        by: str = "",
        device: str = "",
        shown: Material | None = None,
        before_write: BeforeWrite | None = None,
    ) -> Message:
        if by or before_write:
            raise KopertaError(f"Rules do not reach the runs on {self.machine}. Keep them there.")
        fields, digest = user_fields(to, answer, ""), self._digest_of(shown) if shown else ""
        key = self.find_key()
        if key is None:
            raise KopertaError(
                f"The relay on {self.machine} refuses what has no signature. "
                "Give --sign KEY, or set key under [signing] in the settings."
            )
        seal, content = Seal.blank(self.path_text, digest), content_of(fields, is_relayed=True)
        url, keys = self._server.url, self.link.keys
        try:
            outcome = deliver(url, keys, seal, content, answer, key, self._timeout_s)
        except TimedOut:
            # The relay may have published it, and then failed to say so.
            if written := self._await_echo(seal.nonce, 0.0):
                return written
            raise
        return self._await_echo(seal.nonce, _ECHO_S) or read_message(
            to_json(content).encode(), outcome.where, outcome.msg_id
        )

    def _await_echo(self, nonce: str, seconds: float) -> Message | None:
        """The message that was sent, once the run holds it and so no longer offers its prompt."""
        give_up_at = time.monotonic() + seconds
        with suppress(ServerFault):
            while True:
                self._fetch(self.link, self._id)
                self.refresh()
                written = message_with_nonce(self.state.messages, nonce)
                if written or time.monotonic() >= give_up_at:
                    return written
                time.sleep(0.02)
        return None
