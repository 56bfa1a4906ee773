"""Turns one approved tool call into a rule for exactly that call."""

import re
from itertools import takewhile
from typing import Protocol

from koperta.errors import KopertaError
from koperta.home import rules_path
from koperta.masking import masked
from koperta.protocol.message import WholeMessage
from koperta.protocol.prompts import ToolCall, read_prompt
from koperta.rules.calls import telling_arguments
from koperta.rules.candidates import candidate_of
from koperta.rules.rule import Rule
from koperta.rules.rules_file import add_rule
from koperta.store.location import Location
from koperta.text import search_form, to_json

MAX_CALL_LENGTH = 20_000
_NAME_LENGTH = 40
_ASSIGNMENTS = re.compile(r"""^\s*(?:\w+=(?:"[^"]*"|'[^']*'|\S)*+\s+)+""")
_PLAIN_WORD = re.compile(r"(?:[^\W\d]|[./\\-]){1,40}\d?")
_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")


class PlacedRun(Protocol):
    @property
    def location(self) -> Location | None:
        """None for a run on another machine."""


def why_not_always(run: PlacedRun, request: WholeMessage) -> str:
    """Why this request cannot be allowed for good. Empty if it can. It does not block."""
    call = read_prompt(request)
    if not isinstance(call, ToolCall):
        return "Only a tool call can be allowed always. For other prompts, write a rule."
    if call.file_changes:
        return "A change to a file cannot be allowed always: the file may hold anything by then."
    if not (call.tool.strip() and (call.command or "no command").strip()):
        return "This call has a blank tool or command, so no rule can name it."
    if run.location is None:
        return "Rules apply on their own machine, and this call is on another."
    written = f"{call.tool}{call.command}{call.folder}{to_json(call.arguments)}"
    if len(written) > MAX_CALL_LENGTH:
        return f"A call of over {MAX_CALL_LENGTH:,} characters cannot be allowed always."
    if _HALF_CHARACTER.search(written):
        return "This call holds a broken character, which rules.toml cannot store."
    return ""


def save_always(run: PlacedRun, request: WholeMessage) -> Rule:
    """Add the rule to the user's file, unless it is there. Blocks. Raises KopertaError."""
    if reason := why_not_always(run, request):
        raise KopertaError(reason)
    assert run.location is not None
    candidate = candidate_of(run.location, request)
    call = candidate.prompt
    assert isinstance(call, ToolCall)
    arguments = telling_arguments(call.tool, call.command, call.arguments)
    conditions = {
        "agent": candidate.agent,
        "tool": call.tool,
        "command": call.command,
        "arguments": to_json(arguments) if arguments or call.command is None else None,
        "project": candidate.project,
        "folder": candidate.folder,
    }
    given = {key: value for key, value in conditions.items() if value is not None}
    try:
        rule = Rule.model_validate({"name": _name_for(call), **given, "decide": "approve"})
    except ValueError:
        raise KopertaError("This call's folder has a name that no rule can hold.") from None
    return add_rule(rules_path(), rule)


def _name_for(call: ToolCall) -> str:
    """A name from the first two words, and only plain ones, as any other may be a secret."""
    command = _ASSIGNMENTS.sub("", masked(call.command or call.tool))
    start = " ".join(takewhile(_PLAIN_WORD.fullmatch, command.split()[:2]))
    words = re.findall(r"[a-z0-9]+", search_form(start))
    return "-".join(["always", *words])[:_NAME_LENGTH].rstrip("-")
