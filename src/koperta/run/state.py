"""Everything that is known of a run, folded from its messages one at a time."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from koperta.masking import masked
from koperta.protocol.heading import Heading
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import About
from koperta.protocol.vocabulary import COMPLETIONS, STAGE_ENDINGS, STARTS, Action, Decision
from koperta.run.ids import IdIndex
from koperta.run.prompts import Prompts
from koperta.run.quirks import AgentQuirks
from koperta.run.stages import Stages
from koperta.run.transitions import Transition, row_for
from koperta.run.units import State, Unit

_SETS_TO_WORK = STARTS | {Action.STAGE_RESUME}


class _Route(NamedTuple):
    """What all messages with one heading do. The benchmark's rows for `status` need it kept."""

    row: Transition | None
    subject: Unit | None  # The row is about this unit.
    party: Unit | None  # The sender, if that is a stage or a step, and otherwise the recipient.


class RunState:
    """The fold. The same messages give the same state, wherever and whenever they are read."""

    def __init__(
        self, quirks: type[AgentQuirks] = AgentQuirks, listed: Mapping[str, State] | None = None
    ) -> None:
        self.listed = dict(listed or {})
        self.messages: list[Message] = []
        self.ids = IdIndex()
        self.stages = Stages(self.listed)
        self.prompts = Prompts(self.stages)
        self.quirks = quirks(self.stages)
        self.open_requests: dict[tuple[str, str], Message] = {}  # The keys are sender and id.
        self.critical_errors: list[Message] = []
        self.restarts: set[Message] = set()  # Each sets a stage to work again after its end.
        self.doubtful: list[Message] = []  # These have warnings.
        self.stand_ins: dict[Message, Message] = {}  # Each value tells better what its key told.
        self.orchestrator: str | None = None  # Runs differ in how they spell this.
        self.title = ""
        self.own_name = ""  # The user has called it this.
        self.request = ""  # The agent was last asked to do this.
        self.turn_end: Message | None = None  # Since this one, the agent waits for the user.
        self.transcript = ""  # This is the path of the client's own file.
        self.context_size: int | None = None
        self.branch = ""
        self.activity = ""  # This names the call that runs now.
        self.hears = ""  # This says when a message would be delivered.
        self.folder = ""  # The agent works in this checkout.
        self.process: tuple[str, int] | None = None  # These are the agent's host and pid.
        self._ended_stages: set[Unit] = set()
        self._routes: dict[Heading, _Route] = {}

    def apply(self, message: Message) -> None:
        heading, sender = message.heading, message.heading.sender
        correlated = self.ids.correlated(message)
        if correlated:
            message.corr_id = correlated.id  # Equal strings need not be kept twice.
        self.messages.append(message)
        self.ids.add(message)
        if message.time is not None:
            self.stages.clock = message.time
        if message.flaws and message.flaws.warnings:
            self.doubtful.append(message)
        if sender.is_user:
            self._apply_users(message, correlated)
        else:
            self._apply_others(message, correlated)
        if sender.is_orchestrator:
            self.orchestrator = sender.name
        elif heading.type in self.quirks.owed_types and heading.action not in COMPLETIONS:
            self.open_requests[sender.name, message.id] = message
        if self.orchestrator is None and heading.recipient.is_orchestrator:
            self.orchestrator = heading.recipient.name

    def _apply_users(self, message: Message, correlated: Message | None) -> None:
        if message.action == Action.USER_RENAMED:
            self.own_name = masked(message.text)
        elif message.verdict and isinstance(message, WholeMessage):
            reply = self.prompts.add_reply(message, message.verdict, correlated)
            if reply.prompt:
                self.stand_ins[message] = reply.prompt.request  # The two are told as one.
            if reply.prompt and reply.verdict.decision is not Decision.ACKNOWLEDGED:
                self._settle_request(reply.prompt.request)

    def _apply_others(self, message: Message, correlated: Message | None) -> None:
        heading = message.heading
        if self.prompts.open or self.prompts.undelivered or heading.asks:
            self.prompts.apply(message, correlated)
        if correlated:
            self._settle_request(correlated)
            if self.quirks.stands_in_for(message, correlated):
                self.stand_ins.setdefault(correlated, message)
            reply = self.prompts.replies.get(correlated)
            if reply and reply.prompt:
                correlated = reply.prompt.request
                is_notice = correlated.action == Action.USER_NOTICE
                if is_notice and message.action == Action.USER_RECEIVED:
                    self._settle_request(correlated)
        row, subject, unit = self._routes.get(heading) or self._add_route(heading)
        if row and subject:
            self.quirks.apply(row, subject, message, correlated)
        if unit:
            stage = unit.stage
            unit.last_heard = stage.last_heard = self.stages.clock
            if stage.first_message is None:
                stage.first_message = message
            if message.progress:
                self.stages.note_progress(unit, message.progress)
            if heading.action in STAGE_ENDINGS:
                self._ended_stages.add(stage)
            elif stage in self._ended_stages and heading.action in _SETS_TO_WORK:
                self._ended_stages.remove(stage)
                self.restarts.add(message)
        if message.about:
            self._note_about(message.about, unit)
            if message.about.awaits_user is False:
                self.turn_end = None
            elif message.about.awaits_user:
                self.turn_end = self.turn_end or message
        if heading.action == Action.ERROR_CRITICAL:
            self.critical_errors.append(message)

    def _add_route(self, heading: Heading) -> _Route:
        source, target = self.stages.unit(heading.sender), self.stages.unit(heading.recipient)
        row = row_for(heading, self.quirks.transitions)
        subject = self.stages.unit(row.subject(heading)) if row else None
        route = self._routes[heading] = _Route(row, subject, source or target)
        return route

    def _settle_request(self, request: Message) -> None:
        self.open_requests.pop((request.heading.sender.name, request.id), None)

    def _note_about(self, about: About, unit: Unit | None) -> None:
        if about.title and not self.title:  # The first title names the run for good.
            self.title = masked(about.title)
        self.request = about.request or self.request
        self.transcript = about.transcript or self.transcript
        self.context_size = about.context_size or self.context_size
        if about.branch is not None:
            self.branch = about.branch
        if about.activity is not None:
            self.activity = about.activity
        if about.hears is not None:
            self.hears = about.hears
        if about.folder is not None:
            self.folder = about.folder
        if about.pid:
            self.process = about.host, about.pid
        if unit and about.commit:
            unit.stage.base_commit = unit.stage.base_commit or about.commit

    def unusual_silence(self, unit: Unit, now: float, at_least: float) -> float | None:
        """Seconds since a running unit was heard of, if that is long for this run."""
        if unit.state is not State.RUNNING or unit.last_heard is None:
            return None
        silence = now - unit.last_heard
        if silence < at_least:
            return None
        times = [message.time for message in self.messages[-50:] if message.time is not None]
        gaps = sorted(later - earlier for earlier, later in pairwise(times))
        usual = gaps[len(gaps) * 3 // 4] if gaps else 0.0
        return silence if silence > 3 * usual else None
