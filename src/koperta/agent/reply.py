"""The user's decision, as an orchestrator written in Python receives it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from koperta.protocol.message import Message
from koperta.protocol.payload import object_at, text_of
from koperta.protocol.vocabulary import YES, Decision


@dataclass(frozen=True, kw_only=True)
class Reply:
    """True if the user approved, answered or acknowledged; false if they did not."""

    decision: Decision
    text: str
    """The answer, or the decision with its note and comments: all that a stage needs."""
    values: Mapping[str, str]
    """A form's answers, by question."""
    envelope: dict[str, Any] = field(repr=False)
    """The reply as it stands in the run."""

    def __bool__(self) -> bool:
        return self.decision in YES

    @classmethod
    def _of(cls, message: Message) -> Self:
        assert message.verdict is not None
        values = object_at(object_at(message.payload, "result"), "values")
        return cls(
            decision=message.verdict.decision,
            text=message.verdict.answer,
            values={question: text_of(answer) for question, answer in values.items()},
            envelope=message.fields,
        )
