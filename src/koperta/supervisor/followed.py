"""One run as the screens and commands see it, wherever its messages are."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from koperta.errors import KopertaError
from koperta.journal.journal import Journal
from koperta.masking import masked
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import Json
from koperta.run import standing
from koperta.run.findings import Finding, find_faults
from koperta.run.kinds import RunKind
from koperta.run.prompts import PromptRecord
from koperta.run.query import searchable
from koperta.run.standing import NOBODY_GONE, Absence
from koperta.run.state import RunState
from koperta.run.units import State, Unit
from koperta.store.base import Scan, Unreadable
from koperta.store.location import Location
from koperta.store.receipts import Receipt
from koperta.text import one_line

if TYPE_CHECKING:
    from koperta.adapters.transcripts.reader import TranscriptReader
    from koperta.journal.replying import BeforeWrite
    from koperta.protocol.answer import Answer
    from koperta.protocol.replies import Target
    from koperta.review.model import Material
    from koperta.signing.openssh import SigningKey

FindKey = Callable[[], "SigningKey | None"]
CUT_SHORT = "Its process is gone, in the middle of a turn."
_PREVIEW = 100  # This many messages are shown while a long run is read.


class FollowedRun(ABC):
    """A journal, and who is still there.

    Attributes and properties never block. Methods that do say so, and belong off a screen's loop.
    """

    location: Location | None = None
    """Where it is, if on this machine."""
    machine = ""
    """The machine that the run is on; empty for this one."""
    host_path = ""
    """The path of its host on that machine, as its relay tells it."""
    out_of_reach_since: float | None = None
    """When that machine was last heard from, while it cannot be reached."""

    def __init__(self, journal: Journal, name: str, path_text: str, project_text: str) -> None:
        self.journal = journal
        self.name = name
        self.path_text, self.project_text = path_text, project_text
        """Where its messages and its project are on its own machine, with forward slashes."""
        self.project_name = project_text.rpartition("/")[2]
        self.project_key = f"{self.machine}:{project_text}" if self.machine else project_text
        """The same for all runs of one project on one machine."""
        self.title = self.title_with(1)
        """The project and the name. The supervisor lengthens it if another run has the same."""
        self.absence = NOBODY_GONE
        """Who is not there, its host included."""
        self.hosted_by: FollowedRun | None = None
        """The conversation that wrote to this run last, which may have gone on to other work."""
        self.host: FollowedRun | None = None
        """That conversation, for as long as the two are one job."""
        self.job: FollowedRun = self
        """The run that stands for this one before the user: the run that it hosts, or itself."""
        self.written_at = 0.0
        """When the last message that is not the user's was saved, if the run can have a host."""
        self.is_superseded = False
        """A later run has begun in the same project, so its prompts do not open by themselves."""
        self.is_dormant = False
        """An old conversation that is left unread, until it changes or someone asks for it."""
        self.last_change = 0.0
        """When its messages last changed, by the store's clock. Known even if it is dormant."""
        self.preview: list[Message] = []
        """Its newest messages, while the history behind them is read."""
        self.lost_replies: dict[Message, Receipt] = {}
        """By open request, a reply to it that has vanished from the store."""
        self.find_key: FindKey = lambda: None
        """Gives the key that signs whatever the user sends to this run, if there is one."""
        self._checked_state: RunState | None = None
        self._own_absence = NOBODY_GONE

    @property
    def key(self) -> str:
        """Tells this run from every other, also after a restart."""
        return self.journal.store.identity

    @property
    def argument(self) -> str:
        """What names this run alone on a command line. `URL` stands for its server's."""
        remote = f"URL#{self.machine}/{self.path_text.lstrip('/')}"
        return remote if self.machine else self.path_text

    @property
    def state(self) -> RunState:
        return self.journal.state

    @property
    def is_loaded(self) -> bool:
        """Whether every message is read and presence is checked. Until then it offers no prompt."""
        return self.journal.is_loaded and self._checked_state is self.journal.state

    @property
    def kind(self) -> RunKind:
        return self.journal.adapter.kind

    @property
    def agent_name(self) -> str:
        """The one agent that it is with. A run of stages has none."""
        return self.kind.agent_name(self.state, self.name)

    @property
    def topic(self) -> str:
        """What it is about, such as a conversation's requests. Empty if its name says so."""
        return self.kind.topic(self.state, self.name)

    @property
    def heading(self) -> str:
        """The name that the user gave it, or else its title. Not yet safe to show."""
        return self.state.own_name or self.state.title or self.title

    @property
    def label(self) -> str:
        """Its project, and its topic or else its name. Safe to show."""
        project, topic = self.title.removesuffix(f" › {self.name}"), self.topic
        return one_line(f"{project} › {topic}" if topic else self.title, 100)

    @property
    def unreadable(self) -> list[Unreadable]:
        return self.journal.unreadable

    @property
    def losses(self) -> list[str]:
        return self.journal.losses

    @property
    def open_prompts(self) -> list[PromptRecord]:
        return standing.open_prompts(self.state, self.absence)

    @property
    def abandoned(self) -> list[PromptRecord]:
        return standing.abandoned(self.state, self.absence)

    @property
    def overall(self) -> State:
        return standing.overall(self.state, self.absence)

    @property
    def ending(self) -> Message | None:
        return standing.ending(self.state, self.absence)

    @property
    def is_cut_short(self) -> bool:
        return self.kind.is_cut_short(self.state, self.absence)

    @property
    def turn_end(self) -> Message | None:
        """The message that has made it the user's turn, while the agent waits for their word."""
        return standing.awaited_since(self.state, self.absence)

    @property
    def activity(self) -> str:
        """The call that runs now. One that waits for permission does not run yet."""
        if self.host:
            return self.host.activity
        return masked(self.state.activity) if self.overall is State.RUNNING else ""

    def owner_of(self, message: Message) -> "FollowedRun":
        """The run that holds a message of this one's story, in which its host has a part."""
        host = self.hosted_by
        return host if host and host.state.ids.latest.get(message.id) is message else self

    def set_host(self, host: "FollowedRun | None") -> None:
        """Lay a host's presence over this run's own. Call it again whenever either changes."""
        self.host, self.absence = host, self._own_absence
        if host and host.is_loaded:
            resting = host.overall if host.overall in host.kind.resting_states else None
            if resting and host.state.prompts.aborts:
                resting = State.ABORTED  # No hook may run to pick the stop up until it goes on.
            is_gone = self.absence.agent or host.absence.agent
            self.absence = self.absence._replace(agent=is_gone, resting_host=resting)

    @property
    def own_window_question(self) -> Message | None:
        """What says that an agent waits for the user in its own client, with no prompt here."""
        run = self.host or self
        return run.kind.window_question(run.state, run.absence)

    def state_of(self, unit: Unit) -> State:
        return standing.state_of(unit, self.absence)

    def remark_of(self, unit: Unit) -> str:
        return standing.remark_of(unit, self.absence)

    def why_closed(self, prompt: PromptRecord) -> str:
        """Why the prompt cannot be answered, as the end of a sentence. Empty if it can."""
        return standing.why_closed(prompt, self.absence)

    def time_of(self, message: Message) -> float:
        return message.time or message.saved_at or self.last_change or time.time()

    def warnings(self) -> list[Finding]:
        """What is amiss with the run, apart from its messages."""
        lost = self.lost_replies.items()
        return [
            *self.journal.manifest.faults(),
            *(Finding(request.where, "lost-reply", str(receipt)) for request, receipt in lost),
        ]

    def findings(self) -> list[Finding]:
        """All that `koperta check` reports. It takes long on a long run."""
        broken = (Finding(entry.where, "unreadable", entry.why) for entry in self.unreadable)
        faults = find_faults(list(self.state.messages), self.journal.adapter.quirks)
        found = [*broken, *self.warnings(), *faults]
        return sorted(found, key=lambda finding: self.journal.store.order(finding.where))

    def transcript_reader(self) -> "TranscriptReader | None":
        """Give a new reader of the client's own transcript, if there is one to read here."""
        return None

    def rename(self, name: str) -> None:
        """Give a conversation a name, or with none take its name away. Blocks."""
        raise KopertaError(f"It can be renamed only on its own machine, {self.machine}.")

    def fields(self, message: Message) -> Json:
        """The whole envelope; empty if it is no longer there. Blocks."""
        return self.journal.fields(message)

    def words_of(self, message: Message) -> str:
        """The text that the filter searches. Blocks."""
        return searchable(message, self.fields(message))

    def refresh(self, depth: Scan = Scan.THOROUGH) -> None:
        """Read all that there is, and check who is still there. Blocks."""
        with self.journal.lock:
            self.journal.refresh(depth)
            self.check_presence()

    def read_batch(self, limit: int) -> None:
        """Read some of the backlog, and check presence if that was the last of it. Blocks."""
        journal = self.journal
        with journal.lock:
            journal.read_batch(limit)
            if journal.is_loaded:
                self.check_presence()
            elif not (self.preview or self.state.messages or journal.stop_at is not None):
                newest = journal.store.tail(_PREVIEW)
                journal.publish(lambda: setattr(self, "preview", newest))

    def check_presence(self) -> None:
        """Find out who has gone, and which replies have. Blocks."""
        journal = self.journal
        with journal.lock:
            is_in_the_past = journal.position.length < len(journal.store.messages)
            absence = NOBODY_GONE if is_in_the_past else self._find_absence()
            state, lost = journal.state, self._find_lost_replies()
            last_change, written_at = self._find_last_change(), self._find_written_at()

            def change() -> None:
                self._own_absence, self.lost_replies = absence, lost
                self.last_change, self.written_at = last_change, written_at
                self.set_host(self.host)
                self._checked_state, self.preview, self.is_dormant = state, [], False

            shown = (self._checked_state, self._own_absence, self.lost_replies, self.written_at)
            if (state, absence, lost, written_at) != shown:
                journal.publish(change)
            else:
                self.last_change = last_change  # This alone is not worth a repaint.

    @property
    def may_lose_someone(self) -> bool:
        """Whether presence can change with no new message, and so must be checked on a timer."""
        return False  # On another machine, its relay watches for that and says so.

    def has_woken(self) -> bool:
        """Whether a dormant run has changed. Blocks."""
        return False

    def can_write_at_once(self) -> bool:
        """Whether a message could be added now, with no wait for a lock or a network. Blocks."""
        return False

    def _find_lost_replies(self) -> dict[Message, Receipt]:
        return {}

    @abstractmethod
    def _find_written_at(self) -> float: ...

    @abstractmethod
    def _find_last_change(self) -> float: ...

    @abstractmethod
    def _find_absence(self) -> Absence: ...

    def title_with(self, folders: int) -> str:
        """The run's name after the last `folders` parts of its project's path."""
        project = "/".join(self.project_text.split("/")[-folders:]) or self.project_text
        title = project if self.project_text == self.path_text else f"{project} › {self.name}"
        return f"{self.machine}:{title}" if self.machine else title

    @abstractmethod
    def review_material(self, request: WholeMessage | None) -> "Material":
        """What a prompt shows from the disk and git; with no request, the run's changes. Blocks.

        Raises KopertaError if the run cannot give it.
        """

    def changed_names(self, request: WholeMessage | None, shown: "Material") -> list[str]:
        """The files that a reply is about and that are no longer as shown. Blocks."""
        return shown.names_changed_in(self.review_material(request))

    @abstractmethod
    def send(
        self,
        to: "Target",
        answer: "Answer",
        *,
        by: str = "",
        device: str = "",
        shown: "Material | None" = None,
        before_write: "BeforeWrite | None" = None,
    ) -> Message:
        """Send all that the user says: a reply, a message or a stop. Blocks.

        It raises Changed if the files behind `shown` are no longer so, and Closed or KopertaError.
        `by` and `before_write`, which runs under the run's lock, are for this machine's runs only.
        There `by` also names the user's paired `device`. A relay names the signer alone.
        """
