"""Something that a coding agent asks about: the prompt, and the reply as the hook's output.

An agent's `permissions.py` makes one of an event, in `permission_for`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from koperta.adapters.coding import outputs, wording
from koperta.adapters.coding.events import HookEvent, Json, text_at
from koperta.protocol.answer import Result
from koperta.protocol.comments import Comment
from koperta.protocol.prompts import PromptModel, ToolCall


class Permission(ABC):
    refusal = wording.REFUSAL

    def __init__(self, event: HookEvent) -> None:
        self.event = event
        # The hook sets this to the folder in which the call began, if it knows that.
        self.began_in: Path | None = None

    @abstractmethod
    def prompt(self) -> PromptModel:
        """What the user is asked. It offers only what will reach the agent."""

    def _tool_call(self, client: str, purpose_tools: Collection[str]) -> ToolCall:
        """The event as a call of any tool, for an adapter to add what it knows of that tool.

        Only in `purpose_tools` is `description` the reason. In another it may be what is published.
        """
        tool, arguments = self.event.tool, dict(self.event.tool_input)
        purpose = text_at(arguments, "description") if tool in purpose_tools else ""
        text = f"{client} wants to use {tool}."
        if command := text_at(arguments, "command"):
            del arguments["command"]
            text = f"{client} wants to run this in {tool}:\n\n{command}"
        return ToolCall(
            text=text,
            tool=tool,
            arguments=arguments,
            command=command,
            folder=str(self.event.folder),
            purpose=purpose,
            covered=("description",) if purpose else (),
            text_names_documents=False,
        )

    def more_payload(self) -> Json:
        return {}

    def allowing(self, result: Result, text: str) -> "Allowed":
        """Pass on a yes or an answer. `text` is the reply's standalone text."""
        return Allowed(outputs.allowed(), note_in(result))

    def refusing(self, reason: str) -> Json:
        return outputs.denied(f"{self.refusal}\n\n{reason}".rstrip())


class Allowed(NamedTuple):
    output: Json
    note: str = ""  # The user's words go here if the output has no place for them.
    edit: tuple[str, str] | None = None  # The first command was asked for, and the second runs.


def note_in(result: Result) -> str:
    """The note and the comments of a reply, as one text."""
    comments = (str(Comment(c.file, *c.lines, c.quote, c.text)) for c in result.comments)
    return "\n\n".join(part for part in (result.note, *comments) if part)
