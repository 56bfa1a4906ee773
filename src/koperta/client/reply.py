"""The user's decision, as an orchestrator written in Python receives it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from koperta.errors import Aborted
from koperta.protocol.answer import read_result
from koperta.protocol.message import WholeMessage
from koperta.protocol.vocabulary import YES, Decision


@dataclass(frozen=True, kw_only=True)
class Reply:
    """True if the user approved, answered or acknowledged; false if they did not."""

    decision: Decision
    text: str
    """The answer, or the decision with its note and comments: all that a stage needs."""
    values: Mapping[str, str]
    """A form's answers, by question."""
    note: str = ""
    """Only the note or the reason that the user typed with the decision."""
    edited: str | None = None
    """The command or plan that is approved instead, if the asker allowed an edit and got one."""
    mode: str | None = None
    """The mode that the user picked, of those that the asker offered."""
    envelope: dict[str, Any] = field(repr=False)
    """The reply as it stands in the run."""

    def __bool__(self) -> bool:
        return self.decision in YES


def reply_in(message: WholeMessage) -> Reply:
    """An abort is no answer, so it raises Aborted."""
    assert message.verdict is not None
    result = read_result(message)
    if result.decision is Decision.ABORTED:
        raise Aborted(message.verdict.answer)
    return Reply(
        decision=result.decision,
        text=message.verdict.answer,
        values=result.values,
        note=result.note,
        edited=result.edited,
        mode=result.mode,
        envelope=message.fields,
    )
