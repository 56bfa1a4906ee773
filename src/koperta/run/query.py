"""The filter language: words and `field:pattern`, each of which `-` negates."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from koperta.protocol.message import Message
from koperta.protocol.payload import OWN_KEY, About, object_at
from koperta.text import search_form, words_in

_FIELDS: dict[str, Callable[[Message], tuple[str | None, ...]]] = {
    "from": lambda m: (m.sender.name, m.sender.stage),
    "to": lambda m: (m.recipient.name, m.recipient.stage),
    "stage": lambda m: (m.sender.name, m.sender.stage, m.recipient.name, m.recipient.stage),
    "action": lambda m: (m.action,),
    "status": lambda m: (m.status,),
    "type": lambda m: (m.type,),
    "id": lambda m: (m.id,),
    "corr": lambda m: (m.corr_id,),
}
# A quote that is still open counts as closed, since the filter applies while it is typed.
# Field names are matched as ASCII, or else a Turkish dotted I would pass for an i.
_TERM = re.compile(rf'([-!]?)(?:((?a:{"|".join(_FIELDS)})):)?(?:"([^"]*)"?|(\S*))', re.IGNORECASE)


class _Term(NamedTuple):
    negated: bool
    field: str
    pattern: str


class Query:
    def __init__(self, text: str) -> None:
        terms = [
            _Term(bool(sign), field.lower(), search_form(quoted or bare))
            for sign, field, quoted, bare in _TERM.findall(text)
            if quoted or bare
        ]
        self._on_fields = [term for term in terms if term.field]
        self._on_words = [term for term in terms if not term.field]

    def __bool__(self) -> bool:
        return bool(self._on_fields or self._on_words)

    @property
    def names_fields(self) -> bool:
        return bool(self._on_fields)

    @property
    def words(self) -> list[str]:
        """The words that must be found, in their search form."""
        return [term.pattern for term in self._on_words if not term.negated]

    def finds_words_in(self, text: str) -> bool:
        return self._fits_words(search_form(text))

    def _fits_words(self, words: str) -> bool:
        return all((term.pattern in words) != term.negated for term in self._on_words)

    def matches(self, message: Message, words_of: Callable[[Message], str]) -> bool:
        """`words_of` gives a message's `searchable` text, and is only called when needed."""
        for negated, field, pattern in self._on_fields:
            values = [search_form(value) for value in _FIELDS[field](message) if value]
            found = any(fnmatchcase(v, choice) for v in values for choice in pattern.split(","))
            if found == negated:
                return False
        return self._fits_words(words_of(message) if self._on_words else "")


def fault_in_query(text: str) -> str:
    """What a stored filter must not have, though one that is being typed may. Empty if nothing."""
    if text.count('"') % 2:
        return "has a quote that is not closed"
    for term in _TERM.finditer(text):
        _, field, quoted, bare = term.groups()
        if term[0] and not (quoted or bare):
            return f"has nothing after {term[0]}"
        if not field and (unknown := re.match(r"(\w+):", bare or "")):
            return f"has no field {unknown[1]}; there are {', '.join(_FIELDS)}. Quote mere words"
    return ""


def searchable(message: Message, fields: dict[str, object]) -> str:
    """The values of an envelope, and the keys inside them, without JSON's escapes.

    The facts that every message of a run repeats are left out, or its title would match them all.
    """
    body = fields.get("payload")
    if message.about and isinstance(body, dict):
        own = {k: v for k, v in object_at(body, OWN_KEY).items() if k not in About._fields}
        fields = fields | {"payload": body | {OWN_KEY: own}}
    return words_in(message.action, *fields.values())
