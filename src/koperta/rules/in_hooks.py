"""The rules as a hook applies them, so that they hold with no app running.

`refusal` runs before every call, whether or not the client would ask about it. So it writes
nothing, and loads the rules' model only when one may fit.
"""

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from koperta.adapters.coding.agent import CodingAgent
from koperta.adapters.coding.events import HookEvent, Json
from koperta.home import rules_path
from koperta.store.conversations import Place
from koperta.text import words_in

if TYPE_CHECKING:
    from koperta.protocol.answer import Answer
    from koperta.store.location import Location

# These only speak to the user, so a command that is mentioned in them is not run by them.
_TALKING_TOOLS = frozenset(
    {"AskUserQuestion", "ExitPlanMode", "TodoWrite", "TaskCreate", "TaskUpdate", "update_plan"}
)


class Refusal(NamedTuple):
    rule: str
    """The rule's name."""
    reason: str
    """For the agent to read."""


def refusal(agent: CodingAgent, event: HookEvent, place: Place) -> Refusal | None:
    """The user's rule that rejects this call at once, if the first that fits is such a one."""
    if not any(_may_refuse(table, event) for table in _rejecting_tables()):
        return None
    from koperta.rules.book import RuleBook
    from koperta.rules.candidates import candidate_for_call

    candidate = candidate_for_call(agent, event, place)
    # A rule such as `action:*` is about prompts. Here it would refuse even to read a file.
    rules = RuleBook(rules_path()).refresh()
    rule, answer = rules.first_fit(candidate, lambda r: r.is_about_calls or r.filter.wants_words)
    if rule and answer and rule.decide == "reject" and not rule.after:
        return Refusal(rule.shown_name, answer.text)
    return None


def decide_call(location: "Location", fields: Json) -> "tuple[str, Answer] | None":
    """The author and answer of the rule that decides a tool call at once, if one does.

    `fields` are those of the request, which is not yet written. A countdown is left to the app,
    where the user can see it and stop it.
    """
    from koperta.rules.book import RuleBook
    from koperta.rules.candidates import candidate_of, unwritten_request

    candidate = candidate_of(location, unwritten_request(fields))
    rule, answer = RuleBook(rules_path()).refresh().first_fit(candidate)
    return (rule.author, answer) if rule and answer and not rule.after and candidate.call else None


def _rejecting_tables() -> list[dict[str, Any]]:
    """The `reject` rules as they are written, unchecked. A faulty file has none."""
    path = rules_path()
    if not os.path.exists(path):
        return []
    from koperta.rules.file_text import FaultyRules, read_text

    try:
        text = read_text(path)
        if not any(sign in text.lower() for sign in ("reject", "\\u00")):  # It may be escaped.
            return []
        from koperta.settings_file import parse_toml

        tables = parse_toml(text).get("rule")
    except (FaultyRules, ValueError):
        return []
    return [
        table
        for table in (tables if isinstance(tables, list) else [])
        if isinstance(table, dict) and str(table.get("decide")).lower() == "reject"
    ]


def _may_refuse(table: dict[str, Any], event: HookEvent) -> bool:
    """A quick test that every fitting rule passes, and that most calls fail."""
    tool, command = event.tool, event.tool_input.get("command")
    if table.get("tool", tool) != tool or (tool in _TALKING_TOOLS and "tool" not in table):
        return False
    if table.get("after") or table.get("command") not in (None, command):
        return False
    if "prefix" in table and not _may_run(str(table["prefix"]), command):
        return False
    if "when" not in table:
        return True
    from koperta.rules.when import When

    when = When(str(table["when"]))
    is_about_calls = {"tool", "command", "prefix", "arguments", "folder"} & table.keys()
    if not (when.wants_words or is_about_calls):
        return False
    return when.finds_its_words(words_in(tool, str(event.folder), event.tool_input))


def _may_run(prefix: str, command: object) -> bool:
    """Whether a command holds each word of a prefix, however that is quoted."""
    if not isinstance(command, str):
        return False
    unquoted = "".join(c for c in command.replace("\\\n", "").lower() if c not in "'\"\\/")
    words = prefix.lower().replace("\\", "").replace("/", "").split()
    return "$'" in command or all(word in unquoted for word in words)
