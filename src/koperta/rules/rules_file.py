"""Parses a file of rules, whole or not at all, and adds and removes one rule at a time."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from koperta import home
from koperta.errors import KopertaError, explaining
from koperta.masking import masked
from koperta.rules.file_text import MAX_CHARACTERS, FaultyRules, read_text
from koperta.rules.rule import MAX_SECONDS, Rule
from koperta.settings_file import parse_toml
from koperta.system import locks
from koperta.text import to_json

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

_LOCK_SECONDS = 5
_HEADING = r"""^[ \t]*\[\[[ \t]*["']?rule["']?[ \t]*\]\]"""
_SECTION = re.compile(rf"{_HEADING}.*?(?={_HEADING}|\Z)", re.MULTILINE | re.DOTALL)
# Comments that end a section are about the rule below them.
_CLOSING_COMMENTS = re.compile(r"(?:^[ \t]*+(?:#.*+)?\r?(?:\n|\Z))++\Z", re.MULTILINE)
_WANTED = {
    "decide": '"approve", "reject", "answer" or "ack"',
    "after": f"a number of seconds from 0 to {MAX_SECONDS}, with no quotes",
    **dict.fromkeys(("edits", "readers", "outside_sandbox"), "true or false, with no quotes"),
    "name": "text in quotes, of at most 100 characters",
}


def parse_rules(text: str, path: Path) -> tuple[Rule, ...]:
    """The rules in a file's text, in order. Raises FaultyRules, naming the rule and the key."""
    try:
        return _rules_in(parse_toml(text))
    except ValueError as error:
        raise FaultyRules(f"{path}: {masked(str(error))}.") from None


def _rules_in(document: dict[str, Any]) -> tuple[Rule, ...]:
    tables = document.pop("rule", [])
    if document:
        raise ValueError(f"`{next(iter(document))}` is unknown; each rule starts with [[rule]]")
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError("`rule` must be written [[rule]], with two brackets, above each rule")
    rules: dict[str, Rule] = {}
    for number, table in enumerate(tables, 1):
        which = f"rule {number}" + (f" ({table['name']})" if table.get("name") else "")
        try:
            rule = Rule.model_validate(table)
        except ValidationError as error:
            raise ValueError(f"{which}: {'; '.join(map(_in_words, error.errors()))}") from None
        if rules.setdefault(rule.name, rule) is not rule:
            raise ValueError(f"{which}: `name` is also that of an earlier rule")
    return tuple(rules.values())


def _in_words(fault: "ErrorDetails") -> str:
    key = "".join(map(str, fault["loc"][:1]))
    match fault["type"]:
        case "value_error":
            reason = str(fault["ctx"]["error"])
            return f"`{key}` {reason}" if key else reason
        case "missing":
            return f"`{key}` is missing"
        case "extra_forbidden":
            near = get_close_matches(key.lower(), Rule.model_fields, n=1)
            return f"`{key}` is unknown" + (f" (is it `{near[0]}`?)" if near else "")
    return f"`{key}` must be {_WANTED.get(key, 'text in quotes')}"


def add_rules(path: Path, new_rules: Sequence[Rule]) -> list[Rule]:
    """Append each rule under a name that is free, unless the file has one that says the same."""
    added: list[Rule] = []

    def append(text: str, rules: Sequence[Rule]) -> str:
        line_end = "\r\n" if "\r\n" in text else "\n"
        taken = {existing.name for existing in rules}
        for rule in new_rules:
            same = (old for old in rules if old == rule.model_copy(update={"name": old.name}))
            if existing := next(same, None):
                added.append(existing)
                continue
            names = (f"{rule.name}-{number}" if number > 1 else rule.name for number in count(1))
            added.append(rule.model_copy(update={"name": next(n for n in names if n not in taken)}))
            taken.add(added[-1].name)
            gap = line_end * (1 if text.endswith("\n") else 2) if text else ""
            text += gap + as_toml(added[-1]).replace("\n", line_end)
        return text

    _rewrite(path, append)
    return added


def remove_rule(path: Path, rule: Rule) -> None:
    """Take a rule out, and keep the rest of the file as it is written, comments included."""

    def without_it(text: str, rules: Sequence[Rule]) -> str:
        if rule not in rules:
            raise KopertaError(f"The rule {rule.shown_name} has been changed or removed meanwhile.")
        others = tuple(other for other in rules if other != rule)
        # What looks like a heading may lie inside a string, so each cut is checked by its result.
        for section in list(_SECTION.finditer(text))[rules.index(rule) :]:
            comments_below = _CLOSING_COMMENTS.search(section[0])
            kept = comments_below[0].lstrip() if comments_below else ""
            shorter = text[: section.start()] + kept + text[section.end() :]
            with suppress(FaultyRules):
                if parse_rules(shorter, path) == others:
                    return shorter
        raise KopertaError(f"The rule {rule.shown_name} has an odd layout: remove it in an editor.")

    _rewrite(path, without_it)


def remove_rules_of(path: Path, conversation: str) -> None:
    """Take out the rules that hold for one conversation alone. Raises KopertaError."""
    if conversation in (text := read_text(path)):
        for rule in parse_rules(text, path):
            if rule.conversation == conversation:
                remove_rule(path, rule)


def as_toml(rule: Rule) -> str:
    """A rule as it is written in the file."""
    fields = rule.model_dump(exclude_defaults=True)
    return "[[rule]]\n" + "".join(
        f"{key} = {_toml_value(value)}\n" for key, value in fields.items()
    )


def _toml_value(value: str | float) -> str:
    """A string in JSON is also one in TOML 1.0, which tomlkit's escapes need not be."""
    if isinstance(value, bool):
        return to_json(value)
    if not isinstance(value, str):
        return f"{value:.10g}"
    is_plainer_as_literal = value.isprintable() and "'" not in value and re.search(r'["\\]', value)
    return f"'{value}'" if is_plainer_as_literal else to_json(value)


def _rewrite(path: Path, change: Callable[[str, Sequence[Rule]], str]) -> None:
    """Change the file under a lock, so that two programs do not lose each other's rule."""
    with explaining(f"{path} cannot be written"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with locks.holding(path.with_name(f".{path.name}.lock"), _LOCK_SECONDS):
            text = read_text(path)
            changed = change(text, parse_rules(text, path))
            if len(changed) > MAX_CHARACTERS:
                raise KopertaError(f"{path} would be longer than {MAX_CHARACTERS:,} characters.")
            parse_rules(changed, path)  # A fault of ours must not put all rules out of use.
            home.replace_file(path, changed, mode=0o600)
