"""Which messages of a run of stages call for a checkpoint."""

from koperta.checkpoints.series import Kind, Series
from koperta.protocol import payload
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.vocabulary import STAGE_ENDINGS, Action, PromptKind
from koperta.run.state import RunState
from koperta.store.location import Location


def key_of(message: Message) -> str:
    """Ids repeat, in a retried stage and in a new run, so the time is part of the key."""
    return f"{message.where} {message.id} {message.time}"


def trigger_of(message: Message, state: RunState) -> Kind | None:
    """Only the orchestrator can mark a start. A stage that speaks first has already begun."""
    if message.sender.is_user:
        return None
    if message.action in STAGE_ENDINGS:
        return "end"
    if message.asks is PromptKind.APPROVAL and isinstance(message, WholeMessage):
        body = {} if message.is_tool_call else message.payload
        is_result = payload.subject(body) == "result" or payload.changed_files(body)
        return "result" if is_result else None
    if message.sender.is_orchestrator and not message.asks:
        unit = state.stages.get(message.stage)
        first = unit.first_message if unit else state.messages[0]
        is_started = unit and message.action == Action.STAGE_START
        if first is message or is_started or message in state.restarts:
            return "start"
    return None


def request_for(
    message: Message, state: RunState, location: Location, at: float | None = None
) -> Series | None:
    """Ask for the checkpoint that a message calls for. Give its series if work may follow."""
    kind = trigger_of(message, state)
    # A conversation's hooks see to its own, and a bare folder of messages has no project.
    if kind is None or location.is_in_state_folder or location.project == location.path:
        return None
    series = Series(location.project, location.path)
    series.request(kind, message.stage, key_of(message), at)
    return None if kind == "result" else series
