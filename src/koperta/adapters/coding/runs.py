"""How the run of a conversation is recognised and folded."""

from dataclasses import replace

from koperta.adapters.base import Adapter
from koperta.adapters.coding.actions import AgentAction
from koperta.adapters.coding.agent import CodingAgent
from koperta.adapters.transcripts.format import TranscriptFormat
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import RECEIPTS, MessageType
from koperta.run.kinds import CONVERSATION
from koperta.run.quirks import AgentQuirks
from koperta.run.transitions import End, Transition
from koperta.run.units import State, Unit
from koperta.store.location import Location

# Unlike a script, an agent that has had its answer has more to do than ask.
_GOES_ON = Transition(End.SENDER, State.RUNNING, actions=RECEIPTS)
_WAITS_ELSEWHERE = Transition(
    End.SENDER, State.BLOCKED, actions={AgentAction.WAITING}, remark="asks in its own window"
)


class ConversationQuirks(AgentQuirks):
    transitions = (_GOES_ON, _WAITS_ELSEWHERE)
    owed_types = (MessageType.REQUEST,)
    waits_for_approvals = False  # Each is for one call, and other calls go on beside it.

    def apply(
        self, row: Transition, unit: Unit, message: Message, correlated: Message | None
    ) -> None:
        has_not_asked = unit.reported_state is not State.BLOCKED
        if message.action == AgentAction.IDLE or (row is _GOES_ON and has_not_asked):
            return  # The state stays as it is, so that a stopped agent stays stopped.
        super().apply(row, unit, message, correlated)

    def stands_in_for(self, message: Message, correlated: Message) -> bool:
        """A call is recorded as running before the client says that it must be asked about."""
        is_question = bool(message.asks) or message.action == AgentAction.WAITING
        return is_question and correlated.action == AgentAction.CALL_BEGAN


class ConversationAdapter(Adapter):
    """Each conversation is a run called `<stage>-<session>`."""

    quirks = ConversationQuirks
    kind = CONVERSATION

    def __init__(
        self, agent: CodingAgent, transcript_format: TranscriptFormat | None = None
    ) -> None:
        self.name = agent.name
        self.transcript_format = transcript_format
        self._prefix = f"{agent.stage}-"

    def claim(self, location: Location) -> Location | None:
        is_own = location.is_kept_by_koperta and location.name.startswith(self._prefix)
        return replace(location, adapter=self.name) if is_own else None
