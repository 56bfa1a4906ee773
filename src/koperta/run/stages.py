"""The table of stage and step states. In `apply`, the first rule that fits wins."""

from collections.abc import Iterator, Mapping

from koperta.protocol.address import Address
from koperta.protocol.message import Message
from koperta.protocol.payload import Progress
from koperta.protocol.vocabulary import (
    RECEIPTS,
    STARTS,
    Action,
    PromptKind,
    Status,
    is_test_request,
)
from koperta.run.units import ACTIVE, ENDED, UNSTARTED, State, Unit

_BY_STATUS = {Status.BLOCKED: State.BLOCKED, Status.DONE: State.DONE}
_ENDINGS = {Action.STAGE_ABORT, Action.STAGE_ABORTED, Action.ERROR_CRITICAL, Action.STAGE_DONE}
_BLOCKING = (PromptKind.APPROVAL, PromptKind.INPUT)


class Stages:
    def __init__(self, listed: Mapping[str, State]) -> None:
        self.stages = {name: Unit(name, None, state) for name, state in listed.items()}
        self.clock: float | None = None  # the time of the latest message that had one
        self._units = dict(self.stages)
        self._in_steps: set[Unit] = set()  # stages that may end without saying so
        self._errands: dict[Message, Unit] = {}  # a routed test request's task, and who asked

    def __iter__(self) -> Iterator[Unit]:
        """Each stage, followed by its steps."""
        for stage in self.stages.values():
            yield stage
            yield from stage.steps.values()

    def unit(self, address: Address) -> Unit | None:
        unit = self._units.get(address.name)
        if unit is None and address.stage:
            stage = self.stages.get(address.stage)
            if stage is None:
                stage = Unit(address.stage, None)
                self.stages[stage.name] = self._units[stage.name] = stage
            unit = self._units[address.name] = (
                Unit(address.name, stage) if address.is_step else stage
            )
        return unit

    def apply(self, message: Message, named: Message | None) -> None:
        """`named` is what `corr_id` leads to: for a reply of the user's, the request behind it."""
        source = self.unit(message.sender)
        target = self.unit(message.recipient)
        action = message.action
        may_end = action in _ENDINGS or message.status is Status.FAILED
        if may_end and self._ended(source, target, message, named):
            pass
        elif source and message.asks in _BLOCKING:
            self._ask(source, message)
        elif target and message.is_dispatch:
            self._dispatch(target, message, named)
        elif source and action in RECEIPTS:
            self._carry_on(source)
        elif source:
            self._report(source, message, named)
        if unit := source or target:
            unit.last_heard = unit.stage.last_heard = self.clock
            if message.progress:
                _note_progress(unit, message.progress)

    def _ended(
        self, source: Unit | None, target: Unit | None, message: Message, named: Message | None
    ) -> bool:
        action = message.action
        if target and action == Action.STAGE_ABORT:
            self.abort(target.stage, message)
        elif source and action == Action.STAGE_ABORTED:
            self.abort(source.stage, message)
        elif source and (action == Action.ERROR_CRITICAL or message.status is Status.FAILED):
            self._fail(source, message, named)
        elif action == Action.STAGE_DONE and (finished := source or target):
            self._finish(finished)
        else:
            return False
        return True

    def question_closed(self, request: Message, remark: str = "") -> None:
        unit = self.unit(request.sender)
        if unit and request in unit.asking:
            unit.asking.remove(request)
            unit.remark = remark
            unit.settle(self.clock)

    def reply_taken(self, request: Message, taken_by: Message) -> None:
        """The orchestrator has reacted, so the asker no longer waits for it."""
        unit = self.unit(request.sender)
        if unit and unit.own is State.BLOCKED and taken_by.action != Action.TASK_EXECUTE:
            self._move(unit, State.RUNNING)

    def abort(self, stage: Unit, cause: Message) -> None:
        for unit in (stage, *stage.steps.values()):
            if unit is stage or unit.state is not State.DONE:
                unit.asking.clear()
                if unit.own is not State.ABORTED or not (unit.ended_by and unit.ended_by.text):
                    unit.ended_by = cause
                unit.own, unit.remark = State.ABORTED, ""
                unit.settle(self.clock)

    def _move(self, unit: Unit, state: State, remark: str = "") -> None:
        stage = unit.stage
        if unit is not stage:
            self._in_steps.add(stage)
            if state in ACTIVE or stage.own is None or stage.own in UNSTARTED:
                stage.own = State.RUNNING
        unit.own, unit.remark = state, remark
        unit.settle(self.clock)

    def _stage_started(self, started: Unit) -> None:
        for stage in [stage for stage in self._in_steps if stage is not started]:
            if stage.own in ENDED:
                self._in_steps.remove(stage)
            elif stage.state is State.RUNNING and stage.step_states[State.DONE] == len(stage.steps):
                self._move(stage, State.DONE)

    def _fail(self, unit: Unit, message: Message, named: Message | None) -> None:
        unit.asking.clear()
        unit.ended_by = message
        self._move(unit, State.FAILED)
        self._errand_ended(named, f"{unit.name} failed to change the tests")

    def _finish(self, unit: Unit) -> None:
        self._move(unit.stage, State.DONE)
        self._move(unit, State.DONE)

    def _ask(self, unit: Unit, message: Message) -> None:
        if not unit.asking and unit.own is not State.BLOCKED:
            unit.before_asking = unit.own
        unit.asking.add(message)
        self._move(unit, State.BLOCKED)

    def _carry_on(self, unit: Unit) -> None:
        """A receipt's status is that of the question, so it says nothing of the stage."""
        if unit.own is State.BLOCKED:
            only_asked = unit.before_asking in (None, State.DONE)
            self._move(unit, State.DONE if only_asked else State.RUNNING)

    def _dispatch(self, unit: Unit, message: Message, named: Message | None) -> None:
        asker = self.unit(named.sender) if named else None
        remark = ""
        if message.action == Action.TASK_EXECUTE:
            for affected in {unit, unit.stage}:
                affected.before_task = affected.before_task or affected.own or State.DONE
            if named and asker and is_test_request(named.action):
                self._errands[message] = asker
                asker.remark = f"waits for {unit.name}: {named.action}"
                remark = f"{named.action} for {asker.name}"
        elif message.action in STARTS:
            unit.before_task = unit.stage.before_task = None
            self._stage_started(unit.stage)
        self._move(unit, State.RUNNING, remark)
        if named and named.asks and asker and asker is not unit and asker.parent is unit.stage:
            self._move(asker, State.DONE)

    def _report(self, unit: Unit, message: Message, named: Message | None) -> None:
        state = _BY_STATUS.get(message.status, State.RUNNING) if message.status else State.RUNNING
        if unit.stage.state is State.PENDING and not message.asks:
            self._stage_started(unit.stage)
        if state is State.DONE and unit.before_task and _answers_task(message, named):
            self._errand_ended(named, f"tests changed by {unit.name}; waits to resume")
            for affected in (unit, unit.stage):
                affected.own = affected.before_task or affected.own
                affected.before_task, affected.remark = None, ""
            unit.settle(self.clock)
        elif state is not State.BLOCKED:
            self._move(unit, state)
        elif is_test_request(message.action):
            self._move(unit, state, f"{message.action} waits to be routed")
        else:
            if message.action == Action.USER_NOTICE and unit.own is not State.BLOCKED:
                unit.before_asking = unit.own
            self._move(unit, state, f"waits after {message.action}")

    def _errand_ended(self, task: Message | None, remark: str) -> None:
        asker = self._errands.pop(task, None) if task else None
        if asker and asker.own is State.BLOCKED:
            asker.remark = remark


def _answers_task(message: Message, named: Message | None) -> bool:
    return Action.TASK_EXECUTE in (message.action, named and named.action)


def _note_progress(unit: Unit, progress: Progress) -> None:
    stage = unit.stage
    if progress.iteration is not None:
        stage.iteration = progress.iteration
    if progress.iterations is not None:
        stage.iterations = progress.iterations
    if progress.gate:
        unit.gate = progress.gate
    if progress.first_step_gate:
        next(iter(stage.steps.values()), stage).gate = progress.first_step_gate
