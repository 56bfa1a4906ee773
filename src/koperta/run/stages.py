"""The stages of a run by name, with their steps, and the means to change their states."""

from collections.abc import Iterator, Mapping

from koperta.protocol.address import Address
from koperta.protocol.message import Message
from koperta.protocol.progress import Progress
from koperta.protocol.vocabulary import Action
from koperta.run.transitions import Effect, Transition
from koperta.run.units import ACTIVE, UNSTARTED, State, Unit


class Stages(Mapping[str, Unit]):
    def __init__(self, listed: Mapping[str, State]) -> None:
        """`listed` are the stages that are known before any message names them."""
        self.clock: float | None = None  # This is the time of the latest message that had one.
        self._stages = {name: Unit(name, None, state) for name, state in listed.items()}
        self._units = dict(self._stages)

    def __getitem__(self, name: str) -> Unit:
        return self._stages[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stages)

    def __len__(self) -> int:
        return len(self._stages)

    def units(self) -> Iterator[Unit]:
        """Each stage, followed by its steps."""
        for stage in self._stages.values():
            yield stage
            yield from stage.steps.values()

    def unit(self, address: Address) -> Unit | None:
        """The stage or step at this address, added if it is new. None for anyone else."""
        unit = self._units.get(address.name)
        if unit is None and address.stage:
            stage = self._stages.get(address.stage)
            if stage is None:
                stage = Unit(address.stage, None)
                self._stages[stage.name] = self._units[stage.name] = stage
            unit = Unit(address.name, stage) if address.is_step else stage
            self._units[address.name] = unit
        return unit

    def apply(self, row: Transition, unit: Unit, message: Message) -> None:
        """Carry out the row of the table that fits this message, on the unit that it is about."""
        remark = row.remark and row.remark.format(action=message.action)
        match row.effect:
            case Effect.NONE:
                self.move(unit, row.becomes, remark)
            case Effect.ABORT_STAGE:
                self.abort(unit.stage, message)
            case Effect.END_STAGE:
                self.move(unit.stage, row.becomes)
                self.move(unit, row.becomes)
            case Effect.FAIL:
                unit.asking.clear()
                unit.ended_by = message
                self.move(unit, row.becomes)
            case Effect.PAUSE | Effect.ASK:
                if not unit.asking and unit.reported_state is not State.BLOCKED:
                    unit.state_before_asking = unit.reported_state
                if row.effect is Effect.ASK:
                    unit.asking.add(message)
                self.move(unit, row.becomes, remark)
            case Effect.RESUME:
                if unit.reported_state is State.BLOCKED:
                    only_asked = unit.state_before_asking in (None, State.DONE)
                    self.move(unit, State.DONE if only_asked else row.becomes)

    def move(self, unit: Unit, state: State, remark: str = "") -> None:
        """Set a unit's state. A step at work also sets its stage going."""
        if stage := unit.parent:
            has_not_begun = stage.reported_state is None or stage.reported_state in UNSTARTED
            if state in ACTIVE or has_not_begun:
                stage.reported_state = State.RUNNING
        unit.reported_state, unit.remark = state, remark
        unit.settle(self.clock)

    def abort(self, stage: Unit, cause: Message) -> None:
        """Abort a stage and its unfinished steps. The first cause that has a text is kept."""
        for unit in (stage, *stage.steps.values()):
            if unit is stage or unit.state is not State.DONE:
                has_cause = unit.ended_by is not None and bool(unit.ended_by.text)
                if unit.reported_state is not State.ABORTED or not has_cause:
                    unit.ended_by = cause
                unit.asking.clear()
                unit.reported_state, unit.remark = State.ABORTED, ""
                unit.settle(self.clock)

    def question_closed(self, request: Message, remark: str) -> None:
        unit = self.unit(request.sender)
        if unit and request in unit.asking:
            unit.asking.remove(request)
            unit.remark = remark
            unit.settle(self.clock)

    def reply_taken(self, request: Message, taken_by: Message) -> None:
        """Let an asker run on, now that the orchestrator has reacted to the reply."""
        unit = self.unit(request.sender)
        is_still_owed_work = taken_by.action == Action.TASK_EXECUTE
        if unit and unit.reported_state is State.BLOCKED and not is_still_owed_work:
            self.move(unit, State.RUNNING)

    def note_progress(self, unit: Unit, progress: Progress) -> None:
        stage = unit.stage
        if progress.iteration is not None:
            stage.iteration = progress.iteration
        if progress.iterations is not None:
            stage.iterations = progress.iterations
        if progress.gate:
            unit.gate = progress.gate
        if progress.first_step_gate:
            next(iter(stage.steps.values()), stage).gate = progress.first_step_gate
