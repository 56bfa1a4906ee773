"""What the harness leaves unsaid, and its own rules.

Its stages run one after another and may end without a word. A step hands over to the next by
asking for approval. Only stage 1 touches tests, so a test request goes there as a task.
"""

from collections.abc import Iterator

from koperta.protocol.message import Message
from koperta.protocol.vocabulary import STARTS, Action, Status, is_test_request
from koperta.run.quirks import AgentQuirks, Fault
from koperta.run.stages import Stages
from koperta.run.transitions import Effect, End, Transition
from koperta.run.units import ENDED, State, Unit


class HarnessQuirks(AgentQuirks):
    transitions = (
        Transition(
            End.SENDER,
            State.BLOCKED,
            action_prefix="test.",
            status=Status.BLOCKED,
            remark="needs the tests changed; waits to be routed",
        ),
    )

    def __init__(self, stages: Stages) -> None:
        super().__init__(stages)
        self._may_end_silently: set[Unit] = set()  # These stages work in steps.
        self._ends_aloud: set[Unit] = set()  # Other orchestrators started these by name.
        self._state_before_task: dict[Unit, State] = {}
        self._asker_of_task: dict[Message, Unit] = {}

    def apply(
        self, row: Transition, unit: Unit, message: Message, correlated: Message | None
    ) -> None:
        if unit.parent and unit.parent not in self._ends_aloud:
            self._may_end_silently.add(unit.parent)
        if row.is_dispatch:
            self._dispatch(unit, row, message, correlated)
            return
        is_report = row.effect is Effect.NONE
        if is_report and unit.stage.state is State.PENDING and not message.asks:
            self._end_silent_stages(unit.stage)
        is_done = is_report and row.becomes is State.DONE
        if is_done and unit in self._state_before_task and _answers_task(message, correlated):
            self._go_back_after_task(unit)
            self._tell_asker(correlated, f"tests changed by {unit.name}; waits to resume")
            return
        self.stages.apply(row, unit, message)
        if row.effect is Effect.FAIL:
            self._tell_asker(correlated, f"{unit.name} failed to change the tests")

    def _dispatch(
        self, unit: Unit, row: Transition, message: Message, correlated: Message | None
    ) -> None:
        if message.action == Action.TASK_EXECUTE:
            for busy in (unit, unit.stage):
                self._state_before_task.setdefault(busy, busy.reported_state or State.DONE)
        elif message.action in STARTS:
            self._state_before_task.pop(unit, None)
            self._state_before_task.pop(unit.stage, None)
            self._end_silent_stages(unit.stage)
            if message.action == Action.STAGE_START and not message.recipient.series:
                self._ends_aloud.add(unit.stage)
                self._may_end_silently.discard(unit.stage)
        self.stages.apply(row, unit, message)
        if correlated is None or (asker := self.stages.unit(correlated.sender)) is None:
            return
        if message.action == Action.TASK_EXECUTE and is_test_request(correlated.action):
            self._asker_of_task[message] = asker
            asker.remark = f"waits for {unit.name} to change the tests"
            unit.remark = f"changes the tests for {asker.name}"
        if correlated.asks and asker is not unit and asker.parent is unit.stage:
            self.stages.move(asker, State.DONE)

    def _end_silent_stages(self, starting: Unit) -> None:
        """Take a stage whose steps are all done to be done, now that another one starts."""
        for stage in [stage for stage in self._may_end_silently if stage is not starting]:
            if stage.reported_state in ENDED:
                self._may_end_silently.remove(stage)
            elif stage.state is State.RUNNING and stage.step_states[State.DONE] == len(stage.steps):
                self.stages.move(stage, State.DONE)

    def _go_back_after_task(self, unit: Unit) -> None:
        for busy in (unit, unit.stage):
            busy.reported_state = self._state_before_task.pop(busy, busy.reported_state)
            busy.remark = ""
        unit.settle(self.stages.clock)

    def _tell_asker(self, task: Message | None, remark: str) -> None:
        asker = self._asker_of_task.pop(task, None) if task else None
        if asker and asker.reported_state is State.BLOCKED:
            asker.remark = remark

    def faults(self, message: Message, correlated: Message | None) -> Iterator[Fault]:
        is_task = message.is_dispatch and message.action == Action.TASK_EXECUTE
        if is_task and correlated and is_test_request(correlated.action):
            recipient = message.recipient
            if recipient.stage != f"{recipient.series}1":
                yield (
                    "test-routing",
                    f"the test request {correlated.id} goes to {recipient.name}, "
                    "but only stage 1 may touch tests",
                )

    def builds_on(self, message: Message, request: Message) -> bool:
        asker, recipient = request.sender, message.recipient
        if message.action == Action.IMPL_START:
            return _is_for_a_sibling(message, request)
        are_numbered = bool(asker.series and recipient.series)
        is_later = are_numbered and recipient.stage > asker.stage
        return message.action == Action.STAGE_START and is_later

    def works_beside(self, message: Message, request: Message) -> bool:
        is_numbered = bool(request.sender.series)
        return is_numbered and message.action in STARTS and _is_for_a_sibling(message, request)


def _answers_task(message: Message, correlated: Message | None) -> bool:
    return Action.TASK_EXECUTE in (message.action, correlated and correlated.action)


def _is_for_a_sibling(message: Message, request: Message) -> bool:
    asker, recipient = request.sender, message.recipient
    return recipient.stage == asker.stage and recipient.name != asker.name
