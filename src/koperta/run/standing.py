"""A run as it stands: the fold, seen together with who is no longer there.

Absence is laid over the fold and never changes it. So a live view agrees with a fresh one.
"""

from collections import Counter
from typing import NamedTuple

from koperta.protocol.message import Message
from koperta.protocol.vocabulary import Action
from koperta.run.prompts import PromptRecord
from koperta.run.state import RunState
from koperta.run.units import ACTIVE, State, Unit, shown_state

ABANDONED = "it is abandoned: the process that asked is gone"
_MOST_PRESSING_FIRST = (State.NEEDS_USER, State.FAILED, State.RUNNING, State.BLOCKED, State.ABORTED)
_RESTS = {State.ABORTED: "its agent was stopped", State.FAILED: "its agent's turn has failed"}
_LAST_WORDS = (Action.STAGE_DONE, Action.STAGE_ABORT, Action.STAGE_ABORTED)


class Absence(NamedTuple):
    """The processes that are known to be gone."""

    askers: frozenset[Message] = frozenset()  # Nobody waits for these requests any more.
    agent: bool = False
    resting_host: State | None = None  # The run's host is done with its turn, or was stopped.


NOBODY_GONE = Absence()


def open_prompts(state: RunState, absence: Absence) -> list[PromptRecord]:
    """The prompts that can be answered, oldest first."""
    return [p for p in state.prompts.open.values() if p.request not in absence.askers]


def abandoned(state: RunState, absence: Absence) -> list[PromptRecord]:
    if not absence.askers:
        return []
    return [p for p in state.prompts.open.values() if p.request in absence.askers]


def why_closed(prompt: PromptRecord, absence: Absence) -> str:
    """Why a prompt cannot be answered, as the end of a sentence. Empty if it can."""
    if prompt.closure:
        return prompt.why_closed
    return ABANDONED if prompt.request in absence.askers else ""


def state_of(unit: Unit, absence: Absence) -> State:
    if absence == NOBODY_GONE:
        return unit.state
    steps = Counter(state_of(step, absence) for step in unit.steps.values())
    state = shown_state(unit.reported_state, bool(unit.asking - absence.askers), steps)
    return _with_nobody_at_work(state, absence)


def _with_nobody_at_work(state: State, absence: Absence) -> State:
    if state not in (State.RUNNING, State.BLOCKED):
        return state
    if absence.agent or absence.resting_host is State.ABORTED:
        return State.ABORTED
    return State.BLOCKED if absence.resting_host else state


def remark_of(unit: Unit, absence: Absence) -> str:
    """What a unit waits for, or why it has stopped without a word."""
    if absence.agent and unit.state in ACTIVE:
        return "its process is gone"
    if absence.resting_host and unit.state in ACTIVE:
        return _RESTS.get(absence.resting_host, "its agent has ended its turn")
    if unit.asking and unit.asking <= absence.askers:
        return "its question is abandoned"
    return unit.remark if unit.state in (State.BLOCKED, State.RUNNING) else ""


def overall(state: RunState, absence: Absence) -> State:
    """The most pressing state in the run."""
    if any(p.request not in absence.askers for p in state.prompts.open.values()):
        return State.NEEDS_USER
    states = {state_of(stage, absence) for stage in state.stages.values()}
    for pressing in _MOST_PRESSING_FIRST:
        if pressing in states:
            return pressing
    if State.DONE not in states:
        return State.PENDING
    return _with_nobody_at_work(State.RUNNING, absence) if State.PENDING in states else State.DONE


def awaited_since(state: RunState, absence: Absence) -> Message | None:
    """The end of the turn at which an agent waits for the user, until they have written."""
    has_written = any(not reply.prompt for reply in state.prompts.undelivered.values())
    return None if absence.agent or has_written else state.turn_end


def is_cut_short(state: RunState, absence: Absence) -> bool:
    """Whether the agent's process has gone while it had work in hand."""
    was_at_work = absence.agent and any(stage.state in ACTIVE for stage in state.stages.values())
    return was_at_work and overall(state, absence) is State.ABORTED


def ending(state: RunState, absence: Absence) -> Message | None:
    """The message that ended the run, while no stage has work left."""
    if overall(state, absence) in (State.DONE, State.ABORTED) and not is_cut_short(state, absence):
        return next((m for m in state.messages[:-4:-1] if m.action in _LAST_WORDS), None)
    return None
