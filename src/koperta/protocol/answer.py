"""What the user has decided (`Answer`), and the record of it in a reply (`Result`)."""

from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from koperta.protocol.comments import Comment
from koperta.protocol.message import WholeMessage
from koperta.protocol.payload import Json, object_at, text_of
from koperta.protocol.vocabulary import Decision


class Answer(BaseModel):
    """All that the user has chosen and typed for a prompt, a message or a stop, before sending."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    decision: Decision
    text: str = ""
    """The note, the reason or the free answer."""
    comments: tuple[Comment, ...] = ()
    values: dict[str, str] = {}
    """A form's answers, by question."""
    documents: dict[str, str] = {}
    """The SHA-256 of each file that was shown, by its path in the project."""
    edited: str | None = None
    """The command or plan that is approved in place of the one asked for."""
    mode: str | None = None
    """The label of one of the approval's modes."""
    unread: dict[str, int] = {}
    """By part of the prompt, how many lines the user passed over on purpose."""

    @classmethod
    def message(cls, text: str) -> Self:
        return cls(decision=Decision.MESSAGE, text=text)

    @classmethod
    def stop(cls, reason: str) -> Self:
        return cls(decision=Decision.ABORTED, text=reason)

    @property
    def has_words(self) -> bool:
        return bool(self.text.strip() or self.comments)


class StoredComment(BaseModel):
    """A comment as a reply holds it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    file: str
    lines: tuple[int, int]
    quote: str
    text: str


class Result(BaseModel):
    """`payload.result` of a message from the user. Fields at their default are not written."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    decision: Decision
    by: str
    request_sha256: str = ""
    comments: tuple[StoredComment, ...] = ()
    values: dict[str, str] = {}
    documents: dict[str, str] = {}
    note: str = ""
    edited: str | None = None
    mode: str | None = None
    unread: dict[str, int] = {}

    @classmethod
    def of(cls, answer: Answer, by: str, request_sha256: str = "") -> Self:
        # With no form, the text of an answer is the answer itself rather than a note on it.
        is_the_answer = answer.decision in (Decision.ANSWERED, Decision.MESSAGE)
        return cls(
            decision=answer.decision,
            by=by,
            request_sha256=request_sha256,
            comments=tuple(
                StoredComment(file=c.file, lines=(c.first, c.last), quote=c.quote, text=c.text)
                for c in answer.comments
            ),
            values=answer.values,
            documents=answer.documents,
            note="" if is_the_answer and not answer.values else answer.text.strip(),
            edited=answer.edited,
            mode=answer.mode,
            unread=answer.unread,
        )

    def to_dict(self) -> Json:
        return self.model_dump(exclude_defaults=True)


def read_result(reply: WholeMessage) -> Result:
    """The result in a message that has a verdict.

    Other programs write replies too, so a field of the wrong shape costs only that field.
    """
    assert reply.verdict is not None
    written = object_at(reply.payload, "result")
    values = {asked: text_of(value) for asked, value in object_at(written, "values").items()}
    fields = written | {
        "decision": reply.verdict.decision,
        "by": reply.verdict.by,
        "values": values,
    }
    try:
        return Result.model_validate(fields)
    except ValidationError as error:
        faulty = {fault["loc"][0] for fault in error.errors()}
        return Result.model_validate({k: v for k, v in fields.items() if k not in faulty})


def user_answer(answer: Answer, form: str = "") -> str:
    """The whole answer as one text, since that is all that a stage is told.

    `form` is the filled-in form, as text.
    """
    if answer.decision in (Decision.ANSWERED, Decision.MESSAGE):
        parts = [form, answer.text]
    else:
        decided = answer.decision.title() + ("" if answer.edited is None else " with an edit")
        parts = [f"{decided}. {answer.text.strip()}".rstrip(), form]
    if answer.mode is not None:
        parts.append(f"Mode: {answer.mode}")
    if answer.edited is not None:
        parts.append(f"Use this version instead:\n{answer.edited}")
    parts += map(str, answer.comments)
    return "\n\n".join(part for part in parts if part.strip())
