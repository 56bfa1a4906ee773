"""A stage or a step: its state, and how long it has spent in each."""

from collections.abc import Mapping
from enum import StrEnum

from koperta.protocol.message import Message
from koperta.protocol.progress import Gate


class State(StrEnum):
    PENDING = "pending"
    SKIPPED = "skipped"
    RUNNING = "running"
    BLOCKED = "blocked"
    NEEDS_USER = "needs_user"
    DONE = "done"
    FAILED = "failed"
    ABORTED = "aborted"


ACTIVE = (State.RUNNING, State.BLOCKED, State.NEEDS_USER)
ENDED = frozenset({State.DONE, State.FAILED, State.ABORTED})
UNSTARTED = frozenset({State.PENDING, State.SKIPPED})
_STEP_STATES_THAT_SHOW = (State.NEEDS_USER, State.FAILED, State.BLOCKED)


def shown_state(reported: State | None, is_asking: bool, step_states: Mapping[State, int]) -> State:
    """The state to show for a unit: what it reported, overlaid by its questions and steps."""
    if is_asking:
        return State.NEEDS_USER
    if reported not in ENDED:
        for state in _STEP_STATES_THAT_SHOW:
            if step_states[state]:
                return state
    return reported or State.PENDING


class Unit:
    """A stage, or with a `parent` one of its steps."""

    def __init__(self, name: str, parent: "Unit | None", listed_as: State | None = None) -> None:
        self.name = name
        self.parent = parent
        self.stage: Unit = parent or self
        self.steps: dict[str, Unit] = {}
        # What the messages to and from this unit say; None before the first.
        self.reported_state = listed_as
        # What is shown: `reported_state`, overlaid by open questions and by the steps.
        self.state = listed_as or State.PENDING
        self.asking: set[Message] = set()
        self.state_before_asking: State | None = None  # An answer takes it back to this.
        self.first_message: Message | None = None  # A message to or from a step counts too.
        self.base_commit: str | None = None  # This was checked out when it began.
        self.remark = ""  # This says what it waits for, or whom it works for.
        self.ended_by: Message | None = None  # This is a failure or an abort.
        self.iteration: int | None = None
        self.iterations: int | None = None
        self.gate: Gate | None = None
        self.last_heard: float | None = None
        # Its history. Two lists take a fifth of the memory of one list of pairs.
        self.change_times: list[float] = []
        self.changed_to: list[State] = []
        self.step_states = dict.fromkeys(State, 0)  # This counts its steps in each state.
        self._totals = dict.fromkeys(ACTIVE, 0.0)
        if parent:
            parent.steps[name] = self
            parent.step_states[self.state] += 1

    def settle(self, time: float | None) -> None:
        """Bring `state` up to date, here and in the stage above."""
        state = self.reported_state
        if self.asking or self.steps or state is None:
            state = shown_state(state, bool(self.asking), self.step_states)
        if state is not self.state:
            if self.parent:
                self.parent.step_states[self.state] -= 1
                self.parent.step_states[state] += 1
            self.state = state
            if time is not None:
                self._record(time, state)
        if self.parent:
            self.parent.settle(time)

    def totals(self, now: float) -> dict[State, float]:
        """Seconds spent working, blocked and waiting for the user."""
        totals = dict(self._totals)
        if self.changed_to and self.changed_to[-1] in totals:
            since, state = self.change_times[-1], self.changed_to[-1]
            totals[state] += max(0.0, self.counted_until(now) - since)
        return totals

    def counted_until(self, now: float) -> float:
        """When its clock stops: now, or at the end of its stage if it never reported its own."""
        if self.parent and self.parent.reported_state in ENDED and self.parent.change_times:
            return self.parent.change_times[-1]
        return now

    def _record(self, time: float, state: State) -> None:
        if self.changed_to:
            since, previous = self.change_times[-1], self.changed_to[-1]
            if previous in self._totals and time > since:
                self._totals[previous] += time - since
        self.change_times.append(time)
        self.changed_to.append(state)
