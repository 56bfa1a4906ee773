"""Builds the approvals that `ask` and the API put to the user."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from koperta.errors import KopertaError
from koperta.protocol.file_changes import FileChange
from koperta.protocol.payload import Json, Option
from koperta.protocol.prompts import Approval, ToolCall


def approval_of(text: str, payload: Json, editable: bool, modes: Sequence[str] = ()) -> Approval:
    """An approval. What can be edited in one is the plan that its payload carries as text."""
    if editable and not isinstance(payload.get("plan"), str):
        raise KopertaError('There is nothing to edit: the payload has no text under "plan".')
    offered = tuple(map(Option, [modes] if isinstance(modes, str) else modes))
    return Approval(text=text, edits="plan" if editable else None, modes=offered)


def tool_call_of(
    asker: str,
    tool: str,
    arguments: Mapping[str, Any],
    purpose: str = "",
    folder: str | os.PathLike[str] = ".",
    writes: Mapping[str, str] | None = None,
    editable: bool = False,
    notes: bool = True,
) -> ToolCall:
    """A tool call. An argument named `command` is shown as a command, and only it can be edited."""
    if not tool.strip():
        raise KopertaError("The tool has no name.")
    others, command = dict(arguments), None
    if isinstance(others.get("command"), str) and others["command"]:
        command = others.pop("command")
    wish = f"run this in {tool}:\n\n{command}" if command else f"use {tool}."
    files = dict(writes or {})
    # Only a file's text is left to the diff. What a call does with a path lies in the argument.
    shown = [text for text in files.values() if text]
    return ToolCall(
        text="\n\n".join(filter(None, [purpose, f"{asker} wants to {wish}"])),
        tool=tool,
        arguments=others,
        command=command,
        folder=os.path.abspath(folder),
        purpose=purpose,
        file_changes=tuple(FileChange(path=path, content=text) for path, text in files.items()),
        covered=tuple(name for name, value in others.items() if value in shown),
        edits="command" if editable and command else None,
        takes_notes=notes,
        text_names_documents=False,
    )
