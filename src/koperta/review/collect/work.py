"""What a run says about the work that a review is of: when and where it began."""

from dataclasses import dataclass

from koperta.checkpoints.changes import History
from koperta.checkpoints.model import Checkpoint
from koperta.checkpoints.triggers import key_of, trigger_of
from koperta.protocol import payload
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.vocabulary import Action, AgentAction
from koperta.review.collect.bases import Start
from koperta.review.model import MOST_CHANGES
from koperta.run.kinds import RunKind
from koperta.run.state import RunState
from koperta.run.units import ACTIVE
from koperta.store.location import Location

_MOST_PROMPTS = 200  # Their payloads are read again, so only the latest are taken.


@dataclass(frozen=True)
class Work:
    """Work whose checkpoints are taken at the messages of its run."""

    location: Location
    start: Start
    state: RunState
    stage: str = ""  # It is empty for the work of the whole run.

    def declared_before(self, request: WholeMessage) -> list[str]:
        """A stage that delivers in iterations names each file once, not in every result."""
        prompts = list(self.state.prompts.all.values())
        backwards = reversed(range(len(prompts)))  # It is nearly always among the last.
        end = next((i for i in backwards if prompts[i].request.where == request.where), None)
        earlier = (prompt.request for prompt in prompts[:end][-_MOST_PROMPTS:])
        own = (other for other in earlier if self.stage in ("", other.sender.stage))
        names = dict.fromkeys(n for other in own for n in payload.changed_files(other.payload))
        return list(names)[:MOST_CHANGES]

    def message_keys(self) -> set[str] | None:
        """Give the keys that this run's checkpoints may have, or None if any will do."""
        state = self.state
        return {key_of(message) for message in state.messages if trigger_of(message, state)}

    def base_in(self, history: History) -> Checkpoint | None:
        """Find the checkpoint of the work's very start. A later one would hide some of it."""
        messages = self.state.messages
        first = _first_message(self.state, self.stage)
        starts = (m for m in messages if m.action == Action.STAGE_START)
        began = next((m for m in starts if self.stage and m.recipient.stage == self.stage), first)
        keys = [key_of(message) for message in (first, began) if message]
        return next(
            (c for c in history.checkpoints if c.kind == "start" and c.message in keys), None
        )


class _HookedWork(Work):
    """Work whose checkpoints are taken by an agent's hooks. It is reviewed as a whole."""

    def message_keys(self) -> None:
        return None

    def base_in(self, history: History) -> Checkpoint | None:
        messages, start = self.state.messages, history.start
        call = next((m.time for m in messages if m.action == AgentAction.CALL_BEGAN), None)
        is_moved = history.series.root != self.location.project
        return start if start and (is_moved or not call or call > start.time - 2) else None


def work_behind(
    request: WholeMessage | None, state: RunState, location: Location, kind: RunKind
) -> Work:
    """Describe the work of the request's stage, or with no request, of the one that is at work."""
    stage = request.sender.stage if request else _stage_at_work(state)
    work_type, stage = (Work, stage) if kind.checkpoints_by_stage else (_HookedWork, "")
    noun = "stage" if stage else kind.noun
    first = _first_message(state, stage)
    unit = state.stages.get(stage or (first and _stage_of(first)) or "")
    commit = (unit.base_commit if unit else None) or ""
    start = Start(noun, commit)
    if first and not first.asks:  # A stage that is first heard of as it asks began earlier.
        start = Start(noun, commit, first.time, _saved_at(location, first))
    return work_type(location, start, state, stage)


def _stage_at_work(state: RunState) -> str:
    """Once every stage has ended, and while there is only one, the work is the whole run's."""
    begun = [stage for stage in state.stages.values() if stage.first_message]
    active = [stage for stage in begun if stage.state in ACTIVE and len(begun) > 1]
    latest = max(reversed(active), key=lambda stage: stage.last_heard or 0, default=None)
    return latest.name if latest else ""


def _saved_at(location: Location, message: Message) -> float | None:
    """A line of a JSON Lines file has no time of its own."""
    try:
        return None if location.is_lines else (location.path / message.where).stat().st_mtime
    except OSError:
        return None


def _stage_of(message: Message) -> str:
    return (message.recipient if message.sender.is_orchestrator else message.sender).stage


def _first_message(state: RunState, stage: str) -> Message | None:
    if not stage:
        return next(iter(state.messages), None)
    return state.stages[stage].first_message if stage in state.stages else None
