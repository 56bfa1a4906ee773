"""Each kind of prompt as a model: what it holds, how it is written, and which answers fit it.

An asker builds one and writes its `envelope_fields`. Whoever answers gets one from `read_prompt`.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from koperta.errors import KopertaError
from koperta.protocol import payload
from koperta.protocol.answer import Answer
from koperta.protocol.file_changes import FileChange, drawn_arguments
from koperta.protocol.message import WholeMessage
from koperta.protocol.payload import OWN_KEY, Json, Option, Question, object_at
from koperta.protocol.vocabulary import (
    DECISIONS_FOR,
    PROMPT_TITLES,
    YES,
    Action,
    Decision,
    MessageType,
    PromptKind,
    Status,
)
from koperta.text import one_line

Editable = Literal["command", "plan"]


class PromptModel(BaseModel):
    """What all kinds of prompt have."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    kind: ClassVar[PromptKind]
    noun: ClassVar[str]  # It stands in a sentence.
    heading: ClassVar[tuple[MessageType, Action, Status]]

    text: str
    questions: tuple[Question, ...] = ()
    takes_notes: bool = True
    """False where the asker cannot pass on a note that comes with a yes."""
    text_names_documents: bool = True
    """False where file names in the text are part of a command rather than documents."""

    @property
    def title(self) -> str:
        """The heading of the open prompt. It is safe to show."""
        return PROMPT_TITLES[self.kind]

    def envelope_fields(self, more_payload: Json | None = None) -> Json:
        """The fields of the envelope that asks this. Raises KopertaError if there is no text."""
        if not self.text.strip():
            raise KopertaError("The text for the user is empty.")
        body = (more_payload or {}) | self._payload()
        if own := object_at(body, OWN_KEY) | self._own_payload():
            body[OWN_KEY] = own
        message_type, action, status = self.heading
        return {
            "type": message_type,
            "action": action,
            "status": status,
            "requires_user_ack": True,
            "user_message": self.text,
            "payload": body,
        }

    def _payload(self) -> Json:
        return payload.question_fields(self.questions)

    def _own_payload(self) -> Json:
        flags = {"notes": self.takes_notes, "mentions": self.text_names_documents}
        return {name: False for name, is_on in flags.items() if not is_on}

    def check(self, answer: Answer) -> None:
        """Raise KopertaError if the answer does not fit, or would not reach the asker whole."""
        if answer.decision not in DECISIONS_FOR[self.kind]:
            raise KopertaError(f"This is {self.noun}, which cannot be {answer.decision}.")
        if answer.decision in YES and answer.has_words and not self.takes_notes:
            raise KopertaError(
                "The asker cannot receive a note or comments with this decision. "
                "Remove them, or send them with a refusal."
            )
        is_more_than_a_yes = answer.edited is not None or answer.mode is not None
        if is_more_than_a_yes and answer.decision is not Decision.APPROVED:
            raise KopertaError("An edit or a mode goes only with an approval.")

    def form_values(self, parts: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """An answer's `values`, from the picks and free text given for each question."""
        values: dict[str, str] = {}
        for question in self.questions:
            given = [part for part in parts.get(question.text, ()) if part.strip()]
            picks = {question.answer_for(option) for option in question.options} & set(given)
            if len(picks) > 1 and not question.multiple:
                raise KopertaError(f"Only one option can be picked for: {question.text}")
            if given:
                values[question.text] = ", ".join(given)
        return values

    def form_text(self, values: Mapping[str, str]) -> str:
        """A filled-in form as the asker reads it, with the skipped questions too."""
        asked = [question.text for question in self.questions]
        if not values:
            return ""
        if asked == [self.text] == list(values):
            return values[self.text]
        return "\n".join(
            f"{text}{'' if text.endswith(('?', ':')) else ':'} {values.get(text, '(no answer)')}"
            for text in dict.fromkeys([*asked, *values])
        )


class Notice(PromptModel):
    """Something that the user must see before work goes on."""

    kind = PromptKind.ACK
    noun = "a notice"
    heading = (MessageType.EVENT, Action.USER_NOTICE, Status.BLOCKED)


class Form(PromptModel):
    """A request for input: free text, or the answers to `questions`."""

    kind = PromptKind.INPUT
    noun = "a question"
    heading = (MessageType.REQUEST, Action.USER_INPUT, Status.NEEDS_USER)

    def check(self, answer: Answer) -> None:
        super().check(answer)
        if answer.decision is Decision.ANSWERED and not (answer.has_words or answer.values):
            raise KopertaError("The answer is empty.")


class CriticalError(Form):
    """A stage cannot go on. The user says what to do, stops it, or only takes note."""

    noun = "a critical error"

    @property
    def title(self) -> str:
        return "Critical error"

    def check(self, answer: Answer) -> None:
        if answer.decision is not Decision.ACKNOWLEDGED:
            super().check(answer)


class Approval(PromptModel):
    """A request for a yes or a no."""

    kind = PromptKind.APPROVAL
    noun = "an approval"
    heading = (MessageType.REQUEST, Action.USER_APPROVAL, Status.NEEDS_USER)
    rejection_needs_reason: ClassVar[bool] = True

    edits: Editable | None = None
    """What the asker lets the user edit. Any other asker would read an edited yes as a yes."""
    modes: tuple[Option, ...] = ()
    """Ways to go on, of which the user may pick one with a yes."""

    def _own_payload(self) -> Json:
        offers = {"edits": self.edits, "modes": list(map(payload.option_fields, self.modes))}
        return super()._own_payload() | {name: offer for name, offer in offers.items() if offer}

    def check(self, answer: Answer) -> None:
        super().check(answer)
        is_rejection = answer.decision is Decision.REJECTED
        if is_rejection and self.rejection_needs_reason and not answer.has_words:
            raise KopertaError("A rejection needs a reason.")
        if answer.edited is not None and self.edits is None:
            raise KopertaError("The asker takes no edits, and would read this as a plain yes.")
        if answer.edited is not None and not answer.edited.strip():
            raise KopertaError(f"The edited {self.edits} is empty.")
        labels = [mode.label for mode in self.modes]
        if answer.mode is not None and answer.mode not in labels:
            offered = ", ".join(labels) or "none"
            raise KopertaError(f"There is no mode {answer.mode}. The asker offers: {offered}.")


class ToolCall(Approval):
    """An approval of one call that an agent is about to make."""

    rejection_needs_reason = False

    tool: str
    arguments: Json = {}
    """All of the tool's input but the command."""
    command: str | None = None
    folder: str = ""
    purpose: str = ""
    file_changes: tuple[FileChange, ...] = ()
    leaves_sandbox: bool = False
    covered: tuple[str, ...] = ()
    """The arguments that need no row. A name counts only if its value is drawn elsewhere."""

    @field_validator("covered")
    @classmethod
    def _only_if_drawn(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        call = info.data
        texts = call.get("command"), call.get("purpose")
        drawn = drawn_arguments(call.get("arguments", {}), texts, call.get("file_changes", ()))
        return tuple(name for name in names if name in drawn)

    @field_validator("command")
    @classmethod
    def _none_if_empty(cls, command: str | None) -> str | None:
        return command or None

    @property
    def title(self) -> str:
        return f"Tool call: {one_line(self.tool, 60)}"

    @property
    def runs_unsandboxed(self) -> bool:
        """Whether the asker or one of the arguments says that it leaves the sandbox."""
        is_escalated = self.arguments.get("sandbox_permissions") == "require_escalated"
        is_disabled = bool(self.arguments.get("dangerouslyDisableSandbox"))
        return self.leaves_sandbox or is_escalated or is_disabled

    def _payload(self) -> Json:
        return super()._payload() | {"tool": self.tool, "tool_input": dict(self.arguments)}

    def _own_payload(self) -> Json:
        call = self.model_dump(include=_CALL_FIELDS, exclude_defaults=True)
        return super()._own_payload() | {"call": call}


_CALL_FIELDS = {"command", "folder", "purpose", "file_changes", "leaves_sandbox", "covered"}


def read_prompt(request: WholeMessage) -> PromptModel:
    """The prompt that a request puts to the user, whatever its payload holds."""
    body = request.payload
    own = object_at(body, OWN_KEY)
    fields: Json = {
        "text": request.text,
        "questions": payload.questions(body, request.text),
        "takes_notes": own.get("notes") is not False,
        "text_names_documents": payload.text_names_documents(body),
    }
    if request.asks is PromptKind.ACK:
        return Notice(**fields)
    if request.asks is PromptKind.INPUT:
        return (CriticalError if request.action == Action.ERROR_CRITICAL else Form)(**fields)
    fields["edits"] = own["edits"] if own.get("edits") in ("command", "plan") else None
    fields["modes"] = payload.options_at(own, "modes")
    if payload.holds_tool_call(body):
        return _read_tool_call(fields | {"tool": body["tool"]}, body)
    return Approval(**fields)


def _read_tool_call(fields: Json, body: Json) -> ToolCall:
    arguments, call = dict(body["tool_input"]), object_at(object_at(body, OWN_KEY), "call")
    described = {name: value for name, value in call.items() if name in _CALL_FIELDS}
    if "command" not in described and isinstance(arguments.get("command"), str):
        described["command"] = arguments.pop("command")
    try:
        return ToolCall(**fields, **described, arguments=arguments)
    except ValidationError:
        # What cannot be understood is shown as one more argument, so that nothing is hidden.
        return ToolCall(**fields, arguments=body["tool_input"] | {f"{OWN_KEY}.call": call})
