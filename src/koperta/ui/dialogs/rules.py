"""The view of the user's rules, in which one can be removed."""

from collections.abc import Iterator
from typing import ClassVar

from textual.binding import Binding, BindingType

from koperta.errors import KopertaError
from koperta.home import rules_path
from koperta.rules.book import RuleBook
from koperta.rules.rule import Rule
from koperta.rules.rules_file import as_toml, remove_rule
from koperta.threads import off_loop
from koperta.ui import keys
from koperta.ui.dialogs.rule_rows import decisions_by_author, rule_rows
from koperta.ui.dialogs.views import Views
from koperta.ui.render.rows import Row, Subject, row
from koperta.ui.session import Session
from koperta.ui.status_line import Remark
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.widgets.bar import BarItem, hint, plain_hint
from koperta.ui.widgets.pane import Choices
from koperta.ui.widgets.view import View


class RulesView(View):
    """Removing takes two different keys, so that one that is held down removes nothing."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("delete,backspace", "remove", show=False),
        *keys.bindings("send"),
    ]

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
        self._to_remove: Rule | None = None

    def _rows(self, width: int) -> Iterator[Row]:
        return rule_rows(self._book, decisions_by_author(self.session.supervisor.runs))

    def _rule_of(self, subject: Subject) -> Rule | None:
        return next((rule for rule in self._book.rules if rule.name == subject), None)

    def _in_full(self, subject: Subject) -> Subject:
        """A row of a rule holds only the rule's name."""
        return as_toml(rule) if (rule := self._rule_of(subject)) else subject

    def own_hints(self) -> list[BarItem]:
        if self._to_remove:
            return [hint(self.session.keymap, "send", "Remove it")]
        can_remove = self._book.rules and not self.session.read_only
        return [plain_hint("Del", "Remove", "screen.remove")] if can_remove else []

    def notice_rows(
        self, stale: Remark | None = None, earlier: Remark | None = None
    ) -> Iterator[Row]:
        if self._to_remove is None:
            yield from super().notice_rows(stale, earlier)
            return
        keys_text = f"{self.session.keymap.key('send')} removes it, and Esc keeps it."
        yield row((f"Remove the rule {self._to_remove.name}? {keys_text}", "warn"), hang=0)

    def action_remove(self) -> None:
        assert isinstance(self._pane, Choices)
        if self.session.read_only:
            self.session.say("This app is read-only.")
        elif rule := self._rule_of(self._pane.value):
            self._to_remove = rule
        else:
            self.session.say("Move to the rule that you want to remove.")

    def action_close(self) -> None:
        if self._to_remove:
            self._to_remove = None
        else:
            super().action_close()

    def action_send(self) -> None:
        rule, self._to_remove = self._to_remove, None
        if rule:
            before_next_key(self.app, self._remove(rule))

    async def _remove(self, rule: Rule) -> None:
        try:
            await off_loop(remove_rule, self._book.path, rule)
        except KopertaError as error:
            self.session.say(str(error), "bad")
        else:
            self.session.say(f"Removed the rule {rule.name}.", "ok")
        self._loader.show(self._rows)
