"""The view of the user's rules, each with what it has decided. One can be removed there."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from koperta.home import rules_path
from koperta.inbox.troubles import RunMessage
from koperta.masking import masked_line
from koperta.protocol.brief import in_brief
from koperta.protocol.times import date_and_time
from koperta.rules.book import RuleBook
from koperta.rules.rule import AUTHOR_PREFIX, Rule
from koperta.rules.rules_file import as_toml, remove_rule
from koperta.rules.wording import rule_in_words
from koperta.run.prompts import Response
from koperta.supervisor.followed import FollowedRun
from koperta.text import counted, duration, one_line
from koperta.ui.dialogs.removal import Removal, RemovalView
from koperta.ui.dialogs.views import Views
from koperta.ui.render.rows import BLANK, Row, Subject, prose, row

_MOST_DECISIONS = 5
_VERBS = {
    "approve": ("Approves", "ok"),
    "reject": ("Rejects", "bad"),
    "answer": ("Answers", "info"),
    "ack": ("Acknowledges", "info"),
}
_NO_RULES = (
    "You have no rules. Choose Always in the prompt of a tool call to add one, or write them in:"
)

Decisions = list[tuple[FollowedRun, Response]]


class RulesView(RemovalView):
    def __init__(self, views: Views) -> None:
        super().__init__(
            views.inbox,
            "Rules",
            [self._rows],
            on_choose=lambda subject: views.open(self._in_full(subject)),
            on_copy=lambda subject: views.copy(self._in_full(subject)),
        )
        # A book of its own, since a read-only app applies no rules and still shows them.
        self._book = RuleBook(rules_path())

    def _rows(self, width: int) -> Iterator[Row]:
        runs = self._inbox.supervisor.runs
        titles = {run.name: run.state.title for run in runs}
        return _rule_rows(self._book, _decisions_by_author(runs), titles)

    def _rule_of(self, subject: Subject) -> Rule | None:
        return next((rule for rule in self._book.edition.rules if rule.name == subject), None)

    def _in_full(self, subject: Subject) -> Subject:
        """A row of a rule holds only the rule's name."""
        return as_toml(rule) if (rule := self._rule_of(subject)) else subject

    def removal_of(self, subject: Subject) -> Removal | None:
        if rule := self._rule_of(subject):
            return Removal(f"the rule {rule.name}", partial(remove_rule, self._book.path, rule))
        return None


def _rule_rows(
    book: RuleBook, decided: defaultdict[str, Decisions], titles: Mapping[str, str]
) -> Iterator[Row]:
    """Read the rules and list them. A row's value is its rule's name, or a decision's reply."""
    edition = book.refresh()
    if edition.fault:
        yield row(("No rule decides anything until this is mended:", "bad.strong"))
        yield from prose(edition.fault)
        return
    if not edition.rules:
        yield from prose(_NO_RULES, "muted")
        yield from prose(str(book.path), "info", indent=2)
        return
    for rule in edition.rules:
        yield from _rule(rule, decided[rule.author], titles)
        yield BLANK
    yield from prose(f"The first rule that fits decides. They are in {book.path}", "muted")


def _decisions_by_author(runs: Sequence[FollowedRun]) -> defaultdict[str, Decisions]:
    decided: defaultdict[str, Decisions] = defaultdict(list)
    for run in runs:
        for reply in run.state.prompts.replies.values():
            if reply.prompt and reply.verdict.by.startswith(AUTHOR_PREFIX):
                decided[reply.verdict.by].append((run, reply))
    return decided


def _rule(rule: Rule, decisions: Decisions, titles: Mapping[str, str]) -> Iterator[Row]:
    verb, style = _VERBS[rule.decide]
    delay = f" after {duration(rule.after)}" if rule.after else ""
    count = counted(len(decisions), "decision") if decisions else "no decision yet"
    yield row(
        (one_line(rule.shown_name), "bold"),
        "  ",
        (verb + delay, style),
        right=(count, "muted"),
        value=rule.name,
    )
    for label, text in rule_in_words(rule, titles):
        yield row((f"  {label:<8} ", "muted"), masked_line(text, 1000), hang=11, value=rule.name)
    if rule.doubt:
        yield row(("  ! " + rule.doubt.rpartition(": ")[2], "warn"), hang=4, value=rule.name)
    newest = sorted(decisions, key=lambda found: -found[0].time_of(found[1].message))
    for run, reply in newest[:_MOST_DECISIONS]:
        assert reply.prompt is not None
        asked = "" if rule.command else f"  {masked_line(in_brief(reply.prompt.request), 200)}"
        when = date_and_time(run.time_of(reply.message))[:-3]
        yield row(
            (f"  ↳ {when}  ", "muted"),
            (one_line(run.label, 40), "info"),
            asked,
            value=RunMessage(run, reply.message),
        )
    if len(newest) > _MOST_DECISIONS:
        yield row((f"  ↳ and {len(newest) - _MOST_DECISIONS:,} earlier", "muted"), value=rule.name)
