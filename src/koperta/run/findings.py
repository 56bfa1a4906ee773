"""The protocol's linter: faults in single messages, and in the order of things."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from koperta.protocol import naming
from koperta.protocol.dialects import ABSENT_IN_0_1, ABSENT_IN_0_3
from koperta.protocol.file_names import name_part
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import (
    COMMANDS,
    COMPLETIONS,
    QUESTIONS,
    Action,
    Decision,
    MessageType,
    PromptKind,
    Status,
    is_test_request,
)
from koperta.run.quirks import AgentQuirks, Fault
from koperta.run.state import RunState

_KNOWN_ACTIONS = frozenset(Action)
_REPORTS = QUESTIONS | {Action.STEP_DONE, Action.STAGE_ABORTED, Action.ERROR_CRITICAL}
_COUNTERPARTS: dict[str, Action] = {
    Action.STAGE_ABORTED: Action.STAGE_ABORT,
    Action.STAGE_ABORT: Action.STAGE_ABORTED,
    Action.STEP_DONE: Action.STEP_STOP,
    Action.STEP_STOP: Action.STEP_DONE,
}


class Finding(NamedTuple):
    where: str
    code: str
    why: str


def find_faults(messages: Sequence[Message], quirks: type[AgentQuirks]) -> Iterator[Finding]:
    ids = {message.id for message in messages}
    history = _History(quirks)
    for message in messages:
        faults = [
            *(("loose-spelling", warning) for warning in message.warnings),
            *_missing_fields(message),
            *_odd_time(message),
            *_misfits(message),
            *_file_name(message),
            *history.check(message),
        ]
        if message.corr_id and (message.corr_id not in ids or history.names_only_itself(message)):
            faults.append(("unknown-corr-id", f"corr_id {message.corr_id} names no other message"))
        history.apply(message)
        for code, why in faults:
            yield Finding(message.where, code, why)


def _missing(message: Message) -> tuple[str, ...]:
    return message.flaws.missing if message.flaws else ()


def _missing_fields(message: Message) -> Iterator[Fault]:
    missing = _missing(message)
    excused = ABSENT_IN_0_3 if ABSENT_IN_0_3.issubset(missing) else ABSENT_IN_0_1
    for field in missing:
        if field not in excused:
            yield "missing-field", f"the field {field} is missing"


def _odd_time(message: Message) -> Iterator[Fault]:
    if message.flaws and (written := message.flaws.odd_time):
        why = f"the timestamp {written} is not a time like 2026-10-05; 09-12-11, or in ISO 8601"
        yield "unreadable-time", why


def _misfits(message: Message) -> Iterator[Fault]:
    kind, action, status = message.type, message.action, message.status
    sender, recipient = message.sender, message.recipient
    is_response = kind is MessageType.RESPONSE
    if is_response and status in (Status.BLOCKED, Status.IN_PROGRESS):
        yield "status-mismatch", f"a response is done, failed or needs_user, not {status}"
    elif kind is MessageType.REQUEST and status is Status.DONE and not sender.is_user:
        yield "status-mismatch", "a request waits for something, so its status cannot be done"
    elif action in COMPLETIONS and sender.stage and status in (Status.BLOCKED, Status.IN_PROGRESS):
        yield "status-mismatch", f"{action} reports an end, so its status cannot be {status}"

    is_asking = action in QUESTIONS or is_test_request(action)
    if sender.is_orchestrator and recipient.stage:
        if kind is not MessageType.DISPATCH:
            yield "type-mismatch", f"the orchestrator sends a stage dispatches, not a {kind}"
        if is_asking or (action in _REPORTS and action != Action.ERROR_CRITICAL):
            yield (
                "action-mismatch",
                f"{action} goes to the orchestrator, not from it{_instead(action)}",
            )
    elif sender.stage:
        if kind is MessageType.DISPATCH:
            yield "type-mismatch", f"only the orchestrator dispatches, not {sender.name}"
        if action in COMMANDS and not is_response and "type" not in _missing(message):
            yield (
                "action-mismatch",
                f"{action} comes from the orchestrator, not from a stage{_instead(action)}",
            )
        elif is_asking and kind is MessageType.EVENT:
            yield "action-mismatch", f"{action} needs an answer, so it is a request, not an event"
    if recipient.name and not (sender.is_orchestrator or recipient.is_orchestrator):
        yield "bypass", f"{sender.name} writes to {recipient.name}, past the orchestrator"


def _instead(action: str) -> str:
    """The action to use in place of one that was sent the wrong way, as the end of a sentence."""
    if is_test_request(action):
        return f"; route a test request to stage 1 as {Action.TASK_EXECUTE}"
    if action in QUESTIONS:
        return f"; pass the user's answer on in {Action.STAGE_RESUME}"
    return f"; use {_COUNTERPARTS[action]}" if action in _COUNTERPARTS else ""


def _file_name(message: Message) -> Iterator[Fault]:
    named = naming.sender_and_action(message.where)
    if named is None:
        return
    sender, action = named
    said = f"{name_part(message.sender.name)}-{name_part(message.action)}".lower()
    same_sender = said.startswith(f"{sender}-")
    # A folder may name its files in a way of its own, which then claims nothing.
    if f"{sender}-{action}".lower() != said and (action in _KNOWN_ACTIONS or same_sender):
        yield (
            "file-name",
            f"the name says {action} from {sender}, "
            f"the content {message.action} from {message.sender.name}",
        )


class _History:
    """The faults that only show against earlier messages."""

    def __init__(self, quirks: type[AgentQuirks]) -> None:
        self._state = RunState(quirks)
        self._rejected: dict[str, Message] = {}  # A stage stays here until it asks again.

    def names_only_itself(self, message: Message) -> bool:
        return message.corr_id == message.id and message.id not in self._state.ids.latest

    def apply(self, message: Message) -> None:
        self._state.apply(message)
        reply = self._state.prompts.replies.get(message)
        if reply and reply.prompt and reply.verdict.decision is Decision.REJECTED:
            self._rejected[reply.stage] = reply.prompt.request
        elif message.asks is PromptKind.APPROVAL or message.action == Action.STAGE_ABORTED:
            self._rejected.pop(message.sender.stage, None)
        elif message.action in (Action.STAGE_ABORT, Action.STAGE_START):
            self._rejected.pop(message.recipient.stage, None)

    def check(self, message: Message) -> Iterator[Fault]:
        twin = self._state.ids.latest.get(message.id)
        if twin and twin.sender.name != message.sender.name:
            yield "shared-id", f"{twin.sender.name} has used the id {message.id} in {twin.where}"
        correlated = self._state.ids.correlated(message)
        yield from self._state.quirks.faults(message, correlated)
        if not self._state.quirks.waits_for_approvals:
            return
        if message.action == Action.STAGE_DONE:
            yield from self._left_open(message.stage)
        if message.status is not Status.FAILED and message.asks is not PromptKind.APPROVAL:
            yield from self._unapproved_work(message, correlated)

    def _left_open(self, stage: str) -> Iterator[Fault]:
        for request in self._state.open_requests.values():
            if request.type is not MessageType.REQUEST or request.sender.stage != stage:
                continue
            prompt = self._state.prompts.all.get(request)
            if prompt is None or prompt.closure is None or is_test_request(request.action):
                yield "open-request", f"{stage} is done while its request {request.id} is open"

    def _unapproved_work(self, message: Message, correlated: Message | None) -> Iterator[Fault]:
        for stage, request in list(self._rejected.items()):
            if self._goes_past(message, request):
                del self._rejected[stage]
                yield (
                    "after-rejection",
                    f"{message.action} follows the rejection of {request.id} with no new approval",
                )
        if message.is_dispatch and correlated and correlated.asks:
            return  # It passes on an answer from the orchestrator's own chat.
        for prompt in self._state.prompts.open.values():
            request = prompt.request
            if prompt.kind is PromptKind.APPROVAL and (
                self._goes_past(message, request) or self._works_beside(message, request)
            ):
                yield "before-approval", f"{message.action} comes before {request.id} is approved"

    def _goes_past(self, message: Message, request: Message) -> bool:
        """Whether `message` finishes, or builds on, the work that `request` put up for approval."""
        asker = request.sender
        if message.action == Action.STAGE_DONE:
            ends = (message.sender.stage, message.recipient.stage)
            return bool(asker.stage) and asker.stage in ends
        if message.action == Action.STEP_DONE:
            return message.sender.name == asker.name
        return self._state.quirks.builds_on(message, request)

    def _works_beside(self, message: Message, request: Message) -> bool:
        if message.is_dispatch:
            return self._state.quirks.works_beside(message, request)
        return message.sender.name == request.sender.name and message.status is Status.IN_PROGRESS
