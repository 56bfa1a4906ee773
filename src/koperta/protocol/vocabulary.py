"""The words of protocol 0.2.2."""

from enum import StrEnum

MAX_BYTES = 16 * 1024 * 1024  # No message is larger.
FIELDS = (
    "msg_id",
    "corr_id",
    "type",
    "from",
    "to",
    "action",
    "status",
    "requires_user_ack",
    "user_message",
    "payload",
    "timestamp",
)


class MessageType(StrEnum):
    REQUEST = "request"
    EVENT = "event"
    DISPATCH = "dispatch"
    RESPONSE = "response"


class Status(StrEnum):
    BLOCKED = "blocked"
    IN_PROGRESS = "in_progress"
    DONE = "done"
    FAILED = "failed"
    NEEDS_USER = "needs_user"


class Action(StrEnum):
    """The known actions. The list is open: a message may carry any other."""

    USER_INPUT = "user.input"
    USER_APPROVAL = "user.approval"
    USER_NOTICE = "user.notice"
    USER_ACK = "user.ack"
    USER_MESSAGE = "user.message"
    USER_RENAMED = "user.renamed"
    USER_RECEIVED = "user.received"
    USER_WITHDRAWN = "user.withdrawn"
    STAGE_DONE = "stage.done"
    STEP_DONE = "step.done"
    STEP_PROGRESS = "step.progress"
    STAGE_ABORTED = "stage.aborted"
    ERROR_CRITICAL = "error.critical"
    TEST_UPDATE = "test.update"
    TEST_ADD = "test.add"
    TEST_REMOVE = "test.remove"
    TEST_MOCK_ENABLE = "test.mock.enable"
    TEST_MOCK_ADD = "test.mock.add"
    STAGE_START = "stage.start"
    STEP_START = "step.start"
    STEP_STOP = "step.stop"
    IMPL_START = "impl.start"
    TASK_EXECUTE = "task.execute"
    STAGE_RESUME = "stage.resume"
    STAGE_ABORT = "stage.abort"


class AgentAction(StrEnum):
    """The actions that only a conversation's messages have."""

    CALL_BEGAN = "tool.start"
    CALL_ENDED = "tool.end"
    SAID = "agent.said"  # It has said its last words, but its work goes on in the background.
    RESUMED = "agent.resumed"
    WAITING = "agent.waiting"  # It waits in the client's own window.
    IDLE = "agent.idle"  # It is still idle, with news of when a message would be delivered.


class PromptKind(StrEnum):
    APPROVAL = "approval"
    INPUT = "input"
    ACK = "ack"


class Decision(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"
    ANSWERED = "answered"
    ACKNOWLEDGED = "acknowledged"
    ABORTED = "aborted"
    MESSAGE = "message"  # The user's own words to a stage answer no prompt.


STARTS = frozenset({Action.STAGE_START, Action.STEP_START, Action.IMPL_START})
STAGE_BEGINNINGS = frozenset({Action.STAGE_START, Action.STAGE_RESUME})
COMMANDS = STARTS | {Action.STEP_STOP, Action.TASK_EXECUTE, Action.STAGE_RESUME, Action.STAGE_ABORT}
QUESTIONS = frozenset({Action.USER_INPUT, Action.USER_APPROVAL})
COMPLETIONS = frozenset({Action.STAGE_DONE, Action.STEP_DONE})
STAGE_ENDINGS = frozenset({Action.STAGE_DONE, Action.STAGE_ABORTED, Action.ERROR_CRITICAL})
RECEIPTS = frozenset({Action.USER_RECEIVED, Action.USER_WITHDRAWN})

UNDO_LEAD = "[koperta undo]"  # It opens the user's message that tells of an undo or a redo.
RULE_PREFIX = "rule:"  # A reply's `by` begins with this if a rule decided it.
YES = frozenset({Decision.APPROVED, Decision.ANSWERED, Decision.ACKNOWLEDGED})
DECISIONS_FOR = {
    PromptKind.APPROVAL: (Decision.APPROVED, Decision.REJECTED, Decision.ABORTED),
    PromptKind.INPUT: (Decision.ANSWERED, Decision.ABORTED),
    PromptKind.ACK: (Decision.ACKNOWLEDGED, Decision.ABORTED),
}
PROMPT_TITLES = {
    PromptKind.APPROVAL: "Approval",
    PromptKind.INPUT: "Question",
    PromptKind.ACK: "Notice",
}
REPLY_ACTION = {
    PromptKind.APPROVAL: Action.USER_APPROVAL,
    PromptKind.INPUT: Action.USER_INPUT,
    PromptKind.ACK: Action.USER_ACK,
}


def word_for(outcome: str) -> str:
    """Name a decision or a state for the person, to whom the protocol's abort is a stop."""
    return {"aborted": "stopped", "needs_user": "needs you"}.get(outcome, str(outcome))


def is_test_request(action: str) -> bool:
    return action.startswith("test.")
