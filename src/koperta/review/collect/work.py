"""What a run says about the work that a review is of: when and where it began."""

from dataclasses import dataclass

from koperta.protocol import payload
from koperta.protocol.message import Message, WholeMessage
from koperta.review.git.bases import Start
from koperta.run.state import RunState
from koperta.store.location import Location

_MOST_PROMPTS = 200  # Their payloads are read again, so only the latest are taken.


@dataclass(frozen=True)
class Work:
    location: Location
    start: Start
    folder: str  # The agent says that it works here.
    declared_before: tuple[str, ...]  # Its earlier prompts have named these files as changed.


def work_behind(
    request: WholeMessage | None, state: RunState, location: Location, is_conversation: bool
) -> Work:
    """Describe the work of the request's stage, or with no request, of the whole run."""
    stage = request.sender.stage if request and not request.sender.is_orchestrator else None
    noun = "conversation" if is_conversation else "run" if stage is None else "stage"
    if is_conversation:
        stage = None
    first = _first_message(state, stage)
    unit = state.stages.get(stage or (first and _stage_of(first)) or "")
    commit = (unit.base_commit if unit else None) or ""
    start = Start(noun, commit)
    if first and not first.asks:  # A stage that is first heard of as it asks began earlier.
        start = Start(noun, commit, first.time, _saved_at(location, first))
    return Work(location, start, state.folder, _declared_before(state, request, stage))


def _saved_at(location: Location, message: Message) -> float | None:
    """A line of a JSON Lines file has no time of its own."""
    try:
        return None if location.is_lines else (location.path / message.where).stat().st_mtime
    except OSError:
        return None


def _stage_of(message: Message) -> str:
    return (message.recipient if message.sender.is_orchestrator else message.sender).stage


def _first_message(state: RunState, stage: str | None) -> Message | None:
    if stage is None:
        return next(iter(state.messages), None)
    return state.stages[stage].first_message if stage in state.stages else None


def _declared_before(
    state: RunState, request: WholeMessage | None, stage: str | None
) -> tuple[str, ...]:
    """A stage that delivers in iterations names each file once, not in every result."""
    if request is None:
        return ()
    names: list[str] = []
    prompts = list(state.prompts.all.values())
    backwards = reversed(range(len(prompts)))  # It is nearly always among the last.
    end = next((i for i in backwards if prompts[i].request.where == request.where), len(prompts))
    for earlier in (prompt.request for prompt in prompts[:end][-_MOST_PROMPTS:]):
        if stage is None or earlier.sender.stage == stage:
            names += payload.changed_files(earlier.payload)
    return tuple(dict.fromkeys(names))
