"""The kinds of run, and all in which they differ for the person who supervises them."""

from koperta.masking import masked_line
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import COMPLETIONS, RECEIPTS, Action, Status
from koperta.run import standing
from koperta.run.state import RunState
from koperta.run.units import ACTIVE, ENDED, State
from koperta.text import one_line

_FIRST_REQUEST = 20  # characters of it that stand before a later one


class RunKind:
    """A run of stages, such as a harness or a script makes. Its words are safe to show."""

    noun = "run"
    units_title = "Stages"
    worker = "{stage}"  # This names whoever does a stage's work.
    plan_lead = ""
    own_actions: tuple[str, ...] = ()  # The user cannot do these with every kind of run.
    abort_question = "Stop a stage?"
    abort_effect = "koperta cannot stop a stage itself. It asks the orchestrator to stop:"
    abort_pending = ""  # This is said in place of "not delivered" while an abort waits.
    resting_states = ENDED
    stoppable_states = frozenset({*ACTIVE, State.FAILED})
    writing_states = frozenset({State.RUNNING})  # A stage that waits for the user writes nothing.
    checkpoints_by_stage = True  # If false, hooks take them, and its work is reviewed as a whole.
    goes_dormant = False  # If true, an old one is left unread, and is no longer current.
    has_one_agent = False  # If true, it is that agent's own, and scripts never join it.
    is_transcript = False  # If true, its messages read as talk, with no senders or ids.

    def agent_name(self, state: RunState, name: str) -> str:
        """Name the one agent that the run is with, if there is one."""
        return ""

    def topic(self, state: RunState, name: str) -> str:
        """Say what the run is about, if its name does not."""
        return ""

    def is_bookkeeping(self, message: Message) -> bool:
        """Tell whether a message says nothing to a person, as a receipt does."""
        if message.asks or message.sender.is_user or message.status is Status.FAILED:
            return False
        return message.action == Action.USER_RECEIVED or self._is_silent(message)

    def _is_silent(self, message: Message) -> bool:
        return False

    def protocol_detail(self, text: str) -> str:
        """Give a message's sender, id or file back, unless the run reads as talk without them."""
        return text

    def is_cut_short(self, state: RunState, absence: standing.Absence) -> bool:
        """Tell whether the run's own client has died in the middle of a turn."""
        return False

    def window_question(self, state: RunState, absence: standing.Absence) -> Message | None:
        """Find what says that its agent waits for the user in its own client."""
        return None

    def is_routine(self, alarm: Message) -> bool:
        """Tell whether a message that raises an alarm is too ordinary for a banner."""
        return False

    def ending_text(self, ending: Message) -> str:
        return "The run has ended."

    def when_delivered(self, state: RunState, absence: standing.Absence, stage: str) -> str:
        """Say when a message will be delivered, as the end of "It will be delivered …"."""
        unit = state.stages.get(stage)
        if standing.ending(state, absence) or absence.agent or (unit and unit.state is State.DONE):
            return "only if the run is started again"
        return "when the run next checks for messages"

    def abort_confirmation(self, stage: str) -> str:
        return f"Asked the orchestrator to stop {one_line(stage, 60)}."


class Conversation(RunKind):
    """A coding agent's own run. Its one stage is the agent, and its steps are subagents."""

    noun = "conversation"
    units_title = "Agent"
    worker = "The agent"
    plan_lead = "Plan: "
    own_actions = ("rename", "window")
    abort_question = "Stop this agent?"
    abort_effect = (
        "It makes no further call, and is told your reason. "
        "A command under way is ended only if the agent runs in tmux."
    )
    abort_pending = "It will stop before its next call."
    resting_states = ENDED | {State.PENDING}
    stoppable_states = frozenset(State)
    writing_states = frozenset(ACTIVE)  # While one call waits for the user, its others may write.
    checkpoints_by_stage = False
    goes_dormant = True
    has_one_agent = True
    is_transcript = True

    def agent_name(self, state: RunState, name: str) -> str:
        return one_line(next(iter(state.stages), name.partition("-")[0]), 40)

    def topic(self, state: RunState, name: str) -> str:
        """Give its name or its first request, and after that the present one."""
        heading = state.own_name or state.title
        if state.request in ("", state.title):
            return one_line(heading, 200) or f"A conversation with {self.agent_name(state, name)}"
        room = 200 if state.own_name else _FIRST_REQUEST
        return f"{one_line(heading, room)} › {masked_line(state.request, 200)}"

    def _is_silent(self, message: Message) -> bool:
        return not message.text and message.action not in COMPLETIONS | RECEIPTS

    def protocol_detail(self, text: str) -> str:
        return ""

    def is_cut_short(self, state: RunState, absence: standing.Absence) -> bool:
        return standing.is_cut_short(state, absence)

    def window_question(self, state: RunState, absence: standing.Absence) -> Message | None:
        if standing.overall(state, absence) is not State.BLOCKED:
            return None
        last = next((m for m in state.messages[:-20:-1] if not m.sender.is_user), None)
        return last if last and last.status is Status.BLOCKED and not last.asks else None

    def is_routine(self, alarm: Message) -> bool:
        """Stopping a turn is an everyday thing, which the conversation's own row tells."""
        return alarm.sender.is_user or alarm.action in (Action.STAGE_ABORT, Action.STAGE_ABORTED)

    def ending_text(self, ending: Message) -> str:
        return f"{ending.sender.name} has finished its turn. {ending.text}".strip()

    def when_delivered(self, state: RunState, absence: standing.Absence, stage: str) -> str:
        if absence.agent:
            return "when the conversation is resumed"
        return one_line(state.hears, 100) or "when the agent next runs a hook"

    def abort_confirmation(self, stage: str) -> str:
        return f"Asked {one_line(stage, 60)} to stop before its next call."


STAGED, CONVERSATION = RunKind(), Conversation()
