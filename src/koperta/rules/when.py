"""A rule's `when`: the filter language, read so that a command's flags mean themselves."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from koperta.text import search_form

if TYPE_CHECKING:
    from koperta.rules.candidates import Candidate
    from koperta.run.query import Query

_TERM = re.compile(r'[-!]?(?:\w+:)?"[^"]*"?|\S+')
_ON_FIELD = re.compile(r"[-!]?\w+:")
_DASHED = re.compile(r'-[^"]')


class When:
    """To a filter `rm -rf` is "rm but not rf", the opposite of what a rule's author means.

    So a word with a dash is a flag to look for. Only straight after a field, where no command
    could stand, does one dash still negate.
    """

    def __init__(self, text: str) -> None:
        self._flags: list[re.Pattern[str]] = []
        self._wanted: list[str] = []
        others, follows_field = [], False
        for term in _TERM.findall(text):
            if _ON_FIELD.match(term):
                follows_field = True
            elif term.startswith("--") or (_DASHED.match(term) and not follows_field):
                # It must start a word, or `-f` would be found in `my-feature`.
                self._flags.append(re.compile(rf"(?<![\w-]){re.escape(search_form(term))}"))
                follows_field = False
                continue
            elif not term.startswith(("-", "!")):
                self._wanted.append(search_form(term[1:-1] if term.startswith('"') else term))
                follows_field = False
            others.append(term)
        self._filter = " ".join(others)

    @cached_property
    def _query(self) -> "Query":
        # It is imported late, since a hook only asks `finds_its_words` before most calls.
        from koperta.run.query import Query

        return Query(self._filter)

    @property
    def fault(self) -> str:
        from koperta.run.query import fault_in_query

        return fault_in_query(self._filter)

    @property
    def wants_words(self) -> bool:
        return bool(self._flags or self._wanted)

    @property
    def longest_word(self) -> str:
        """Something that the words of every matching message hold. It may be empty."""
        return max(self._wanted, key=len, default="")

    def finds_its_words(self, words: str) -> bool:
        """Whether all that it looks for is in `words`, which are in search form."""
        has_flags = all(flag.search(words) for flag in self._flags)
        return has_flags and all(wanted in words for wanted in self._wanted)

    def matches(self, candidate: "Candidate") -> bool:
        if not self._query.matches(candidate.request, lambda _: candidate.words):
            return False
        return not self._flags or self.finds_its_words(candidate.words)
