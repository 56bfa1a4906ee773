"""The rules of one file, kept up to date with it."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from koperta.home import rules_path
from koperta.rules.file_text import FaultyRules, read_text

if TYPE_CHECKING:
    from koperta.rules.candidates import Candidate
    from koperta.rules.matching import Fit, RuleIndex
    from koperta.rules.rule import Rule


@dataclass(frozen=True)
class Edition:
    """The rules as one reading found them. It never changes, so any thread may hold it."""

    rules: "tuple[Rule, ...]" = ()
    """Empty if the file is faulty."""
    fault: str = ""

    @cached_property
    def doubts(self) -> list[str]:
        return [rule.doubt for rule in self.rules if rule.doubt]

    def first_fit(
        self, candidate: "Candidate", counts: "Callable[[Rule], bool] | None" = None
    ) -> "Fit":
        """The first rule that fits a prompt, of those that count, and its answer. Blocks."""
        return self._index.first_fit(candidate, counts)

    @cached_property
    def _index(self) -> "RuleIndex":
        from koperta.rules.matching import RuleIndex

        return RuleIndex(self.rules)


class RuleBook:
    """Safe to use from any thread. The rules' model is imported on first use, as it is slow."""

    def __init__(self, path: Path, projects: Iterable[Path] = ()) -> None:
        """Agents can write in `projects`, so a change to a file that is in one is a fault."""
        self.path = path
        self.edition = Edition()
        """The latest reading. It is replaced whole, and only when it differs."""
        is_in_project = any(path.resolve().is_relative_to(project) for project in projects)
        self._may_change = not is_in_project or path.resolve() == rules_path().resolve()
        self._text: str | None = None
        self._reading = threading.Lock()

    def refresh(self) -> Edition:
        """Read the file again. Its text is compared, since times can miss a rewrite. Blocks."""
        with self._reading:
            try:
                edition = self._read()
            except FaultyRules as error:
                edition = Edition(fault=str(error))
            if edition != self.edition:
                self.edition = edition
            return self.edition

    def _read(self) -> Edition:
        try:
            text = read_text(self.path)
        except FaultyRules:
            self._text = None if self._may_change else self._text
            raise
        if text == self._text:
            return self.edition
        if self._text is not None and not self._may_change:
            raise FaultyRules(
                f"{self.path} has changed, and is in a project where agents can write."
            )
        self._text = text
        if not text:
            return Edition()
        from koperta.rules.rules_file import parse_rules

        return Edition(parse_rules(text, self.path))
