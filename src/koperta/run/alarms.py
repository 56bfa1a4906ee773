"""What has gone wrong in a run and must not be missed."""

from typing import NamedTuple

from koperta.masking import masked_start
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import Action
from koperta.run.state import RunState
from koperta.run.units import State

_LONGEST_DETAIL = 20_000


class Alarm(NamedTuple):
    message: Message
    title: str

    @property
    def detail(self) -> str:
        verdict = self.message.verdict
        return masked_start(verdict.answer if verdict else self.message.text, _LONGEST_DETAIL)


def alarms_of(state: RunState) -> list[Alarm]:
    """List failures and aborts while they last, and critical errors for good: a retry is quick."""
    found = {
        message: Alarm(message, f"Critical error in {message.sender.name}")
        for message in state.critical_errors[-20:]
    }
    for unit in state.stages.units():
        has_failed = unit.reported_state is State.FAILED and unit.stage.state is not State.DONE
        was_aborted = unit.reported_state is State.ABORTED and unit.parent is None
        if unit.ended_by and (has_failed or was_aborted):
            title = f"{unit.name} {'failed' if has_failed else 'was stopped'}"
            found.setdefault(unit.ended_by, Alarm(unit.ended_by, title))
    for message, reply in state.prompts.aborts.items():
        title = f"Stop of {reply.stage or 'the run'} requested, not delivered yet"
        found[message] = Alarm(message, title)
    return [alarm for alarm in found.values() if not _is_put_to_user(state, alarm.message)]


def _is_put_to_user(state: RunState, message: Message) -> bool:
    """A critical error that asks what to do calls the user by itself, and its answer settles it."""
    prompt = state.prompts.all.get(message)
    if prompt is None or message.action != Action.ERROR_CRITICAL:
        return False
    return prompt.closure is None or prompt.reply is not None
