"""The view of the user's rules, in which one can be removed."""

from collections.abc import Iterator
from functools import partial

from koperta.home import rules_path
from koperta.rules.book import RuleBook
from koperta.rules.rule import Rule
from koperta.rules.rules_file import as_toml, remove_rule
from koperta.ui.dialogs.removal import Removal, RemovalView
from koperta.ui.dialogs.rule_rows import decisions_by_author, rule_rows
from koperta.ui.dialogs.views import Views
from koperta.ui.render.rows import Row, Subject
from koperta.ui.session import Session


class RulesView(RemovalView):
    def __init__(self, session: Session, views: Views) -> None:
        super().__init__(
            session,
            "Rules",
            [self._rows],
            on_choose=lambda subject: views.open(self._in_full(subject)),
            on_copy=lambda subject: views.copy(self._in_full(subject)),
        )
        # A book of its own, since a read-only app applies no rules and still shows them.
        self._book = RuleBook(rules_path())

    def _rows(self, width: int) -> Iterator[Row]:
        runs = self.session.supervisor.runs
        titles = {run.name: run.state.title for run in runs}
        return rule_rows(self._book, decisions_by_author(runs), titles)

    def _rule_of(self, subject: Subject) -> Rule | None:
        return next((rule for rule in self._book.rules if rule.name == subject), None)

    def _in_full(self, subject: Subject) -> Subject:
        """A row of a rule holds only the rule's name."""
        return as_toml(rule) if (rule := self._rule_of(subject)) else subject

    def removal_of(self, subject: Subject) -> Removal | None:
        if rule := self._rule_of(subject):
            return Removal(f"the rule {rule.name}", partial(remove_rule, self._book.path, rule))
        return None
