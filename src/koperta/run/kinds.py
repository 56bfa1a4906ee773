"""The kinds of run, and all in which they differ for the person who supervises them."""

from collections.abc import Iterator

from koperta.masking import masked_line
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import COMPLETIONS, RECEIPTS, Action, Status
from koperta.run import standing
from koperta.run.prompts import Response
from koperta.run.state import RunState
from koperta.run.units import ACTIVE, ENDED, State, Unit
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
    undo_delivery = ""  # This says when the news of an undo arrives, if not as any message does.
    checkpoints_by_stage = True  # If false, hooks take them, and its work is reviewed as a whole.
    goes_dormant = False  # If true, an old one is left unread, and `prune` removes it in the end.
    can_host = False  # If true, other runs are written from inside it, and scripts never join it.
    is_transcript = False  # This chooses its view: the talk with an agent, or stages and messages.

    def agent_name(self, state: RunState, name: str) -> str:
        """Name the one agent that the run is with, if there is one."""
        return ""

    def addressee(self, state: RunState, name: str) -> str:
        """Name whoever gets a message that is for no stage or step in particular."""
        return "the whole run"

    def parts(self, state: RunState) -> Iterator[Unit]:
        """Give the stages and steps, less any that only stands for the whole run."""
        return iter(state.stages.units())

    def lists_recipients(self, count: int) -> bool:
        """Tell whether so many possible recipients of a message or a stop are worth a list."""
        return True

    def place(self, state: RunState, name: str) -> str:
        """Say where in its project the run is, unless its stages tell that."""
        return ""

    def agent_and_branch(self, state: RunState, name: str) -> str:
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

    def own_text(self, message: Message) -> str:
        """Give a message's text, unless that is only koperta's lead-in to its payload."""
        return message.text

    def title(self, message: Message, actor: str, deed: str) -> str:
        """Head a message that is shown in full."""
        return f"{actor} {deed}".capitalize() if message.sender.is_user else f"{actor} {deed}"

    def is_passing(self, message: Message) -> bool:
        """Tell whether a message's words hold only for as long as the run waits."""
        return False

    def shows_payload_of(self, reply: Response) -> bool:
        """Tell whether the digests in a reply are worth showing under its words."""
        return reply.prompt is not None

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

    def idle_outlook(self, state: RunState, absence: standing.Absence) -> str:
        """Say what would become of a message now, if the run rests and could still get one."""
        return ""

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
    undo_delivery = "when the agent next works"  # It wakes nobody.
    checkpoints_by_stage = False
    goes_dormant = True
    can_host = True
    is_transcript = True

    def agent_name(self, state: RunState, name: str) -> str:
        return one_line(next(iter(state.stages), name.partition("-")[0]), 40)

    def addressee(self, state: RunState, name: str) -> str:
        return self.agent_name(state, name)

    def parts(self, state: RunState) -> Iterator[Unit]:
        return (unit for unit in state.stages.units() if unit.parent)

    def lists_recipients(self, count: int) -> bool:
        return count > 1

    def place(self, state: RunState, name: str) -> str:
        return masked_line(state.branch, 60) or self.agent_name(state, name)

    def agent_and_branch(self, state: RunState, name: str) -> str:
        branch = f" on {one_line(state.branch, 60)}" if state.branch else ""
        return self.agent_name(state, name) + branch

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

    def own_text(self, message: Message) -> str:
        return "" if message.asks else message.text

    def title(self, message: Message, actor: str, deed: str) -> str:
        if message.sender.is_user or message.asks:
            return super().title(message, actor, deed)
        return "Your request" if message.is_dispatch and not message.recipient.is_step else actor

    def is_passing(self, message: Message) -> bool:
        return bool(message.asks) or message.status is Status.BLOCKED

    def shows_payload_of(self, reply: Response) -> bool:
        return False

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

    def idle_outlook(self, state: RunState, absence: standing.Absence) -> str:
        if standing.overall(state, absence) in ACTIVE:
            return ""
        return f"a message would be delivered {self.when_delivered(state, absence, '')}"

    def abort_confirmation(self, stage: str) -> str:
        return f"Asked {one_line(stage, 60)} to stop before its next call."


STAGED, CONVERSATION = RunKind(), Conversation()
