"""An event that a coding agent hands to its hooks, read into what koperta needs of it.

Activity hooks import this before every call, so it keeps clear of pydantic and dataclasses.
"""

import re
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from koperta.errors import KopertaError

Json = dict[str, Any]
MAIN_AGENT = ""  # The agent that the user talks to has this `agent_id`.
SHELL_TOOLS = ("Bash", "PowerShell")
# Only what a POSIX shell and PowerShell both take as plain words, so nothing else can run with it.
# Neither pattern is compiled here, which would slow every hook.
_BARE_KOPERTA = r"""(?x)
    koperta(?:\.exe)? [ ]+ (send|wait|status)
    (?: [ ] (?: [\w ./:=@,+~-] | \\[\w.] | '[^']*' | "(?: [^"$`\\] | \\[^"$`] )*" )*+ )?
"""
_CURLED_QUOTES = "[\u2018-\u201e]"  # PowerShell ends a string at one of these.


class HookEventType(StrEnum):
    """The events that koperta acts on, by the names that the clients give them."""

    SESSION_START = "SessionStart"
    REQUEST = "UserPromptSubmit"
    BEFORE_CALL = "PreToolUse"
    PERMISSION = "PermissionRequest"
    AFTER_CALL = "PostToolUse"
    CALL_FAILED = "PostToolUseFailure"
    AFTER_CALLS = "PostToolBatch"
    SUBAGENT_START = "SubagentStart"
    SUBAGENT_END = "SubagentStop"
    NOTIFICATION = "Notification"
    TURN_END = "Stop"
    TURN_FAILED = "StopFailure"
    INTERRUPT = "Interrupt"
    SESSION_END = "SessionEnd"


class HookEvent(NamedTuple):
    type: HookEventType
    session: str
    folder: Path  # This follows the agent's `cd`.
    agent_id: str
    agent_type: str
    tool: str
    tool_input: Json
    call_id: str  # A permission request has none.
    fields: Json  # This is the whole event.

    def text(self, name: str) -> str:
        """One of the event's fields, or nothing if that is no text."""
        return text_at(self.fields, name)

    @property
    def command(self) -> str:
        return text_at(self.tool_input, "command")

    @property
    def plumbing(self) -> str:
        return plumbing_in(self.tool, self.tool_input)


def text_at(fields: Json, name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


def plumbing_in(tool: str, arguments: Json) -> str:
    """`send`, `wait` or `status` if a call is that koperta command alone, and else nothing.

    By these an orchestrator talks to koperta, so they are not its work.
    """
    command = text_at(arguments, "command").strip()
    if tool not in SHELL_TOOLS or not command.startswith("koperta"):
        return ""
    if tool == "PowerShell" and re.search(_CURLED_QUOTES, command):
        return ""
    bare = re.fullmatch(_BARE_KOPERTA, command)
    return bare[1] if bare else ""


def read_event(fields: object) -> HookEvent | None:
    """Returns None for a kind of event that koperta has no use for. Raises on a faulty one."""
    if not isinstance(fields, dict):
        raise KopertaError("The event is not a JSON object.")
    try:
        event_type = HookEventType(text_at(fields, "hook_event_name"))
    except ValueError:
        return None
    session, folder = text_at(fields, "session_id"), text_at(fields, "cwd")
    if not (session and folder):
        raise KopertaError("The event lacks session_id or cwd.")
    tool, tool_input = text_at(fields, "tool_name"), fields.get("tool_input")
    is_whole_call = bool(tool) and isinstance(tool_input, dict)
    if event_type in (HookEventType.BEFORE_CALL, HookEventType.PERMISSION) and not is_whole_call:
        raise KopertaError("The event lacks tool_name or tool_input.")
    return HookEvent(
        type=event_type,
        session=session,
        folder=Path(folder),
        agent_id=text_at(fields, "agent_id"),
        agent_type=text_at(fields, "agent_type"),
        tool=tool,
        tool_input=tool_input if isinstance(tool_input, dict) else {},
        call_id=text_at(fields, "tool_use_id"),
        fields=fields,
    )
