"""What a message of the user's decides."""

from typing import NamedTuple

from koperta.protocol.address import address
from koperta.protocol.payload import Json, object_at, text_of
from koperta.protocol.vocabulary import RULE_PREFIX, YES, Action, Decision, Status

_DECISIONS = {decision.value: decision for decision in Decision}
_YES_BY_ACTION: dict[str, Decision] = {
    Action.USER_APPROVAL: Decision.APPROVED,
    Action.USER_INPUT: Decision.ANSWERED,
    Action.USER_ACK: Decision.ACKNOWLEDGED,
}


class Verdict(NamedTuple):
    decision: Decision
    answer: str
    by: str
    request_digest: str
    stage: str  # An abort or a message names a stage, as it answers no prompt.

    @property
    def is_by_rule(self) -> bool:
        return self.by.startswith(RULE_PREFIX)


def read_verdict(action: str, status: Status | None, payload: Json) -> Verdict | None:
    """Read what the user decided, or None if that is unclear.

    A yes needs status `done` and no word against it.
    """
    result = object_at(payload, "result")
    stated = text_of(result.get("decision")).strip().lower()
    decision = _DECISIONS.get(stated) if stated else _YES_BY_ACTION.get(action)
    if action == Action.STAGE_ABORTED:
        decision = Decision.ABORTED
    elif action == Action.USER_MESSAGE:
        decision = Decision.MESSAGE
    elif decision in YES and status is Status.FAILED:
        decision = Decision.REJECTED if decision is Decision.APPROVED else Decision.ABORTED
    if decision is None or (decision in YES and status is not Status.DONE):
        return None
    return Verdict(
        decision,
        text_of(payload.get("user_answer")),
        text_of(result.get("by")),
        text_of(result.get("request_sha256")),
        address(text_of(payload.get("stage"))).stage,
    )
