"""The ways in which one approved tool call can be allowed from now on, and their rules."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, NamedTuple

from koperta.errors import KopertaError
from koperta.home import rules_path
from koperta.masking import masked
from koperta.protocol.message import WholeMessage
from koperta.protocol.prompts import ToolCall, read_prompt
from koperta.rules.calls import changes_files, telling_arguments
from koperta.rules.candidates import Candidate, candidate_of
from koperta.rules.matching import RuleIndex, only_reads
from koperta.rules.prefixes import prefix_for
from koperta.rules.rule import Rule
from koperta.rules.rules_file import add_rules
from koperta.store.location import Location
from koperta.text import one_line, search_form, to_json

What = Literal["call", "prefix", "edits"]
Scope = Literal["project", "conversation"]

MAX_CALL_LENGTH = 20_000
_MOST_PREFIXES = 4
_NAME_LENGTH = 40
_ASSIGNMENTS = re.compile(r"""^\s*(?:\w+=(?:"[^"]*"|'[^']*'|\S)*+\s+)+""")
_PLAIN_WORD = re.compile(r"(?:[^\W\d]|[./\\-]){1,40}\d?")
_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
_REMARKS = {
    "call": "the same words, in the same folder",
    "prefix": "also piped into tail or the like; a call with a ! still asks",
    "edits": "no deletions, hidden files, links or settings",
}
_NOT_OFFERED = {
    "call": "A change to a file cannot be allowed as an exact call: the file may hold anything "
    "by then. Only edits inside the project can be allowed.",
    "prefix": "No prefix is offered for this call: it is marked, or holds more than plain "
    "commands, or any prefix of it could run anything.",
    "edits": "This is no plain edit of ordinary files inside the project.",
}


class AlwaysChoice(NamedTuple):
    what: What
    scope: Scope
    label: str
    """All that it allows, in plain words."""
    short_label: str
    """The same for where room is short: `pytest …, in shop`."""
    rules: tuple[Rule, ...]

    @property
    def key(self) -> str:
        return f"{self.what}/{self.scope}"

    @property
    def remark(self) -> str:
        """What else it lets through, or what it never does."""
        return _REMARKS[self.what]


def always_choices(location: Location | None, request: WholeMessage) -> tuple[AlwaysChoice, ...]:
    """All that can be offered for a request, with the suggested choice first. Blocks."""
    if location is None or _why_no_rule(location, request):
        return ()
    candidate = candidate_of(location, request)
    choices = (
        _choice(candidate, what, scope, tables)
        for what, tables in _conditions(candidate)
        for scope in _scopes(candidate, what)
    )
    # No choice is offered whose rules would not approve the very call that it is offered for.
    return tuple(c for c in choices if c and RuleIndex(c.rules).first_fit(candidate)[0])


def find_choice(
    location: Location | None, request: WholeMessage, what: What, scope: Scope
) -> AlwaysChoice:
    """Blocks. Raises KopertaError, with the reason, if there is no such choice."""
    if reason := _why_no_rule(location, request):
        raise KopertaError(reason)
    choices = [choice for choice in always_choices(location, request) if choice.what == what]
    for choice in choices:
        if choice.scope == scope:
            return choice
    if choices:
        raise KopertaError("This call is not part of a coding agent's conversation.")
    call = read_prompt(request)
    if what == "call" and not (isinstance(call, ToolCall) and _is_edit(call)):
        raise KopertaError("This call's folder has a name that no rule can hold.")
    raise KopertaError(_NOT_OFFERED[what])


def save_always(choice: AlwaysChoice) -> list[Rule]:
    """Add the choice's rules to the user's file, unless they are there. Raises KopertaError."""
    return add_rules(rules_path(), choice.rules)


def _why_no_rule(location: Location | None, request: WholeMessage) -> str:
    call = read_prompt(request)
    if not isinstance(call, ToolCall):
        return "Only a tool call can be allowed always. For other prompts, write a rule."
    if not (call.tool.strip() and (call.command or "no command").strip()):
        return "This call has a blank tool or command, so no rule can name it."
    if location is None:
        return "Rules apply on their own machine, and this call is on another."
    arguments = "" if _is_edit(call) else to_json(call.arguments)
    written = f"{call.tool}{call.command}{call.folder}{arguments}"
    if len(written) > MAX_CALL_LENGTH:
        return f"A call of over {MAX_CALL_LENGTH:,} characters cannot be allowed always."
    if _HALF_CHARACTER.search(written):
        return "This call holds a broken character, which rules.toml cannot store."
    return ""


def _is_edit(call: ToolCall) -> bool:
    return bool(call.file_changes) or changes_files(call.tool, call.command)


def _conditions(candidate: Candidate) -> Iterator[tuple[What, list[dict[str, Any]]]]:
    """For each way to allow the call, what its rules say about the call itself."""
    call, site = candidate.call, candidate.site
    assert call
    if _is_edit(call):
        yield "edits", [{"edits": True}]
        return
    arguments = telling_arguments(call.tool, call.command, call.arguments)
    same = {
        "tool": call.tool,
        "arguments": to_json(arguments) if arguments or call.command is None else None,
    }
    commands = [c for c in candidate.commands if not only_reads(c)] or candidate.commands
    prefixes = list(dict.fromkeys(map(prefix_for, commands)))
    if 0 < len(prefixes) <= _MOST_PREFIXES and all(prefixes):
        broad = same | {"readers": True, "outside_sandbox": call.runs_unsandboxed}
        yield "prefix", [broad | {"prefix": prefix} for prefix in prefixes]
    # A folder that is given from the project stands for the same one in every worktree.
    folder = Path(site.folder)
    inside = folder.relative_to(site.root).as_posix() if folder.is_relative_to(site.root) else ""
    written = f"./{inside}" if inside.startswith("~") else inside or site.folder
    yield "call", [same | {"command": call.command, "folder": written}]


def _scopes(candidate: Candidate, what: What) -> list[Scope]:
    if not candidate.conversation:
        return ["project"]
    # Edits are the broadest of all, so for them the shorter reach is suggested.
    return ["conversation", "project"] if what == "edits" else ["project", "conversation"]


def _choice(
    candidate: Candidate, what: What, scope: Scope, tables: Sequence[dict[str, Any]]
) -> AlwaysChoice | None:
    project = candidate.site.main_project
    where = {
        "agent": candidate.agent,
        "project": project,
        "conversation": candidate.conversation if scope == "conversation" else None,
    }
    try:
        rules = tuple(_rule(table | where) for table in tables)
    except ValueError:
        return None
    if what == "prefix":
        prefixes = [rule.prefix or "" for rule in rules]
        allows = "Commands that start with " + " or ".join(f'"{prefix}"' for prefix in prefixes)
        in_short = ", ".join(f"{prefix} …" for prefix in prefixes)
    else:
        allows = "This exact call" if what == "call" else "Edits inside the project"
        in_short = allows.lower()
    sandbox = ", outside the sandbox" if any(rule.outside_sandbox for rule in rules) else ""
    name = one_line(Path(project.removesuffix(".bare")).name or project, 30)
    place = name if scope == "project" else "this conversation"
    reach = f"the project {name}" if scope == "project" else place
    label = f"{allows}{sandbox}, for {reach}"
    return AlwaysChoice(what, scope, label, f"{in_short}{sandbox}, in {place}", rules)


def _rule(table: dict[str, Any]) -> Rule:
    given = {key: value for key, value in table.items() if value is not None}
    if any(_HALF_CHARACTER.search(str(value)) for value in given.values()):
        raise ValueError("rules.toml cannot store a folder's name that is not UTF-8")
    named = given.get("prefix") or given.get("command") or given.get("tool") or "edits"
    name = _name_for(named, whole="prefix" in given)
    return Rule.model_validate({"name": name, **given, "decide": "approve"})


def _name_for(text: str, whole: bool) -> str:
    """A name from a prefix, or from the first two words if they are plain and so no secret."""
    command = _ASSIGNMENTS.sub("", masked(text))
    start = text if whole else " ".join(takewhile(_PLAIN_WORD.fullmatch, command.split()[:2]))
    words = re.findall(r"[a-z0-9]+", search_form(start))
    return "-".join(["always", *words])[:_NAME_LENGTH].rstrip("-")
