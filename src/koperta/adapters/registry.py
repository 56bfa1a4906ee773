"""All adapters, found by their folders, and the one that serves every coding agent."""

from functools import cache

from msgspec.structs import replace

from koperta.adapters import load_part, names_with
from koperta.adapters.base import Adapter
from koperta.adapters.coding.agent import CodingAgent, all_agents
from koperta.adapters.transcripts.format import TranscriptFormat
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import RECEIPTS, AgentAction, MessageType
from koperta.run.kinds import CONVERSATION
from koperta.run.quirks import AgentQuirks
from koperta.run.transitions import End, Transition
from koperta.run.units import State, Unit
from koperta.store.location import Location

# Any program may speak the protocol, and it is the harness's, so its quirks are the default.
_DEFAULT = "harness"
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
    """Each conversation of a coding agent's is a run called `<stage>-<session>`."""

    quirks = ConversationQuirks
    kind = CONVERSATION

    def __init__(self, agent: CodingAgent) -> None:
        self.name, self._agent = agent.name, agent

    def claim(self, location: Location) -> Location | None:
        is_own = location.is_kept_by_koperta and location.name.startswith(f"{self._agent.stage}-")
        return replace(location, adapter=self.name) if is_own else None

    def transcript_format(self) -> TranscriptFormat | None:
        if self.name not in names_with("transcript"):
            return None
        format: TranscriptFormat = load_part(self.name, "transcript").FORMAT
        return format


@cache
def adapters() -> dict[str, Adapter]:
    """By name."""
    found: list[Adapter] = [ConversationAdapter(agent) for agent in all_agents()]
    found += [load_part(name, "adapter").ADAPTER for name in names_with("adapter")]
    return {adapter.name: adapter for adapter in found}


def adapter_named(name: str) -> Adapter:
    """The adapter of that name, or the one for runs that none has claimed."""
    return adapters().get(name) or adapters()[_DEFAULT]
