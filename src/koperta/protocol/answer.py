"""What the user has decided and typed, and the reply payload that it becomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from koperta.errors import KopertaError
from koperta.protocol import payload
from koperta.protocol.message import Message
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import DECISIONS_FOR, YES, Decision, PromptKind

_KIND_NAMES = {
    PromptKind.APPROVAL: "an approval",
    PromptKind.INPUT: "a question",
    PromptKind.ACK: "a notice",
}


@dataclass(frozen=True)
class Comment:
    file: str
    first: int
    last: int
    quote: str
    text: str

    @property
    def place(self) -> str:
        lines = (
            f"line {self.first}" if self.first == self.last else f"lines {self.first}-{self.last}"
        )
        return f"{self.file}, {lines}"

    def __str__(self) -> str:
        quoted = "\n".join(f"> {line}".rstrip() for line in self.quote.split("\n"))
        return f"{self.place}:\n{quoted}\n{self.text}"


@dataclass(frozen=True)
class Answer:
    decision: Decision
    text: str = ""  # the note, the reason or the free answer
    comments: tuple[Comment, ...] = ()
    values: Mapping[str, str] = field(default_factory=dict)
    documents: Mapping[str, str] = field(default_factory=dict)


def check_answer(answer: Answer, request: Message) -> None:
    """Raise KopertaError if the answer does not fit the request or would not arrive whole."""
    assert request.asks is not None
    if answer.decision not in DECISIONS_FOR[request.asks]:
        raise KopertaError(
            f"{request.id} is {_KIND_NAMES[request.asks]}, which cannot be {answer.decision}."
        )
    has_words = bool(answer.text.strip() or answer.comments)
    if answer.decision is Decision.REJECTED and not has_words:
        raise KopertaError("A rejection needs a reason.")
    if answer.decision is Decision.ANSWERED and not (has_words or answer.values):
        raise KopertaError("The answer is empty.")
    if answer.decision in YES and has_words and not payload.takes_notes(request.payload):
        raise KopertaError(
            f"{request.sender.name} cannot receive a note or comments with this decision. "
            "Remove them, or send them with a refusal."
        )


def reply_payload(answer: Answer, request: Message | None, by: str) -> Json:
    comments = [
        {"file": c.file, "lines": [c.first, c.last], "quote": c.quote, "text": c.text}
        for c in answer.comments
    ]
    optional = {
        "request_sha256": request.digest if request else None,
        "comments": comments,
        "values": dict(answer.values),
        "documents": dict(answer.documents),
    }
    result = {"decision": answer.decision.value, "by": by}
    return {
        "user_answer": _standalone_text(answer, request),
        "result": result | {key: value for key, value in optional.items() if value},
    }


def _standalone_text(answer: Answer, request: Message | None) -> str:
    """The stage sees only this text, so it holds everything."""
    form = _form_text(answer.values, request) if request and answer.values else ""
    if answer.decision is Decision.ANSWERED:
        parts = [form, answer.text]
    else:
        parts = [f"{answer.decision.title()}. {answer.text.strip()}".rstrip(), form]
    parts += map(str, answer.comments)
    return "\n\n".join(part for part in parts if part.strip())


def _form_text(values: Mapping[str, str], request: Message) -> str:
    asked = [question.text for question in payload.questions(request.payload, request.text)]
    if asked == [request.text] == list(values):
        return values[request.text]
    return "\n".join(
        f"{text}{'' if text.endswith(('?', ':')) else ':'} {values.get(text, '(no answer)')}"
        for text in dict.fromkeys([*asked, *values])
    )
