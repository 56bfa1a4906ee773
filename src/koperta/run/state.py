"""Everything that is known of a run, folded from its messages one at a time."""

from collections.abc import Mapping
from itertools import pairwise

from koperta.protocol.message import Message
from koperta.protocol.vocabulary import COMPLETIONS, Action, Decision, MessageType
from koperta.run.prompts import Prompts
from koperta.run.stages import Stages
from koperta.run.units import State, Unit

_OWED = (MessageType.REQUEST, MessageType.EVENT)
_MOST_PRESSING_FIRST = (State.NEEDS_USER, State.FAILED, State.RUNNING, State.BLOCKED, State.ABORTED)
_LAST_WORDS = (Action.STAGE_DONE, Action.STAGE_ABORT, Action.STAGE_ABORTED)


class RunState:
    def __init__(self, listed: Mapping[str, State] | None = None) -> None:
        self.listed = dict(listed or {})
        self.messages: list[Message] = []
        self.by_id: dict[str, Message] = {}  # the latest message with each id
        self.stages = Stages(self.listed)
        self.prompts = Prompts(self.stages)
        self.open_requests: dict[str, Message] = {}
        self.critical_errors: list[Message] = []
        self.doubtful: list[Message] = []  # those with warnings
        self.orchestrator: str | None = None  # as this run spells it

    def apply(self, message: Message) -> None:
        named = self.by_id.get(message.corr_id) if message.corr_id else None
        self.messages.append(message)
        self.by_id[message.id] = message
        if message.time is not None:
            self.stages.clock = message.time
        if message.warnings:
            self.doubtful.append(message)
        if message.sender.is_user:
            self._apply_users(message, named)
        else:
            self._apply_others(message, named)
        if message.sender.is_orchestrator:
            self.orchestrator = message.sender.name
        elif message.type in _OWED and message.action not in COMPLETIONS:
            self.open_requests[message.id] = message
        if self.orchestrator is None and message.recipient.is_orchestrator:
            self.orchestrator = message.recipient.name

    def _apply_users(self, message: Message, named: Message | None) -> None:
        if message.verdict:
            reply = self.prompts.add_reply(message, message.verdict, named)
            if reply.prompt and reply.verdict.decision is not Decision.ACKNOWLEDGED:
                self._settle_request(reply.prompt.request)

    def _apply_others(self, message: Message, named: Message | None) -> None:
        if self.prompts.open or self.prompts.undelivered or message.asks:
            self.prompts.apply(message, named)
        if named:
            self._settle_request(named)
            reply = self.prompts.replies.get(named)
            if reply and reply.prompt:
                named = reply.prompt.request
                if message.action == Action.USER_RECEIVED and named.action == Action.USER_NOTICE:
                    self._settle_request(named)
        self.stages.apply(message, named)
        if message.action == Action.ERROR_CRITICAL:
            self.critical_errors.append(message)

    def _settle_request(self, request: Message) -> None:
        self.open_requests.pop(request.id, None)

    @property
    def overall(self) -> State:
        states = {stage.state for stage in self.stages.stages.values()}
        if self.prompts.open:
            return State.NEEDS_USER
        for state in _MOST_PRESSING_FIRST:
            if state in states:
                return state
        if State.DONE not in states:
            return State.PENDING
        return State.RUNNING if State.PENDING in states else State.DONE

    @property
    def ending(self) -> Message | None:
        """The message that ended the run, while no stage has work left."""
        if self.overall in (State.DONE, State.ABORTED):
            return next((m for m in self.messages[:-4:-1] if m.action in _LAST_WORDS), None)
        return None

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
