"""The rules of one file, kept up to date with it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from koperta.rules.file_text import FaultyRules, read_text

if TYPE_CHECKING:
    from koperta.rules.matching import Fit, RuleIndex
    from koperta.rules.rule import Candidate, Rule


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

    def __init__(self, path: Path, *, may_change: bool = True) -> None:
        """Without `may_change`, a change after the first reading is a fault."""
        self.path = path
        self.edition = Edition()
        """The latest reading. It is replaced whole, and only when it differs."""
        self._may_change = may_change
        self._text: str | None = None
        self._reading = threading.Lock()

    @property
    def rules(self) -> "tuple[Rule, ...]":
        return self.edition.rules

    @property
    def fault(self) -> str:
        return self.edition.fault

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
