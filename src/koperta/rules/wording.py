"""A rule in plain words, with its whole scope. What it leaves open is said too."""

import os
from collections.abc import Iterator, Mapping

from koperta.rules.matching import READERS
from koperta.rules.rule import Rule
from koperta.system.paths import user_path


def rule_in_words(rule: Rule, titles: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Labels and their texts, which are not masked. `titles` has conversations by their names."""
    conversation = rule.conversation and (titles.get(rule.conversation) or rule.conversation)
    parts = {
        "command": rule.command,
        "prefix": rule.prefix and f"{rule.prefix} …",
        "edits": rule.edits and "inside the project; no deletions, hidden files, links or settings",
        "also": rule.readers and f"in the same line: {', '.join(READERS)}",
        "sandbox": rule.outside_sandbox and "it may run outside the sandbox",
        "tool": rule.tool,
        "with": rule.arguments,
        "when": rule.when,
        "agent": rule.agent or "any",
        "project": f"{rule.project}, and its worktrees" if rule.project else "any",
        "only in": conversation and f"the conversation {conversation}",
        "folder": _folder(rule) if rule.is_about_calls else None,
        "says": rule.text,
    }
    return ((label, text) for label, text in parts.items() if text)


def _folder(rule: Rule) -> str:
    if not rule.folder:
        is_bounded = rule.decide == "approve" and (rule.prefix or rule.edits)
        return "any inside the project" if is_bounded else "any"
    if os.path.isabs(user_path(rule.folder)):
        return f"only {rule.folder}"
    return "the project's top" if rule.folder == "." else f"{rule.folder} in the project"
