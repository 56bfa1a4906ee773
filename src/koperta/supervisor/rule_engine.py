"""Applies a file of rules to the open prompts, in a thread of its own."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from koperta import home, log
from koperta.errors import Changed, Closed, KopertaError
from koperta.protocol.message import WholeMessage
from koperta.rules.book import Edition, RuleBook
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import PromptKey, QueuedPrompt, key_of
from koperta.threads import Worker, start_thread

if TYPE_CHECKING:
    from koperta.protocol.answer import Answer
    from koperta.rules.rule import Rule

_LOOK_PAUSE_S = 0.5  # The file and the deadlines are looked at this many seconds apart.
_IDLE_PAUSE_S = 2.0  # With no prompt open, the file matters only to the banner of its faults.
_LONGEST_HIDING_S = 3.0  # If a rule's reply takes more seconds, the user gets the prompt too.
_RETRY_PAUSE_S = 5.0


class Countdown(NamedTuple):
    rule: "Rule"
    due: float
    """By `time.monotonic`."""

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.due - time.monotonic())


class Ruling(NamedTuple):
    """What became of a prompt: decided by `rule`, left open if that is None, or failed."""

    queued: QueuedPrompt
    rule: "Rule | None"
    failure: str = ""


class _Plan(Struct, eq=False):
    """What is to happen to one open prompt."""

    rule: "Rule | None"
    answer: "Answer | None"
    edition: Edition
    """The rules that it was made from."""
    due: float
    is_hidden: bool
    failure: str = ""


def first_fit(edition: Edition, queued: QueuedPrompt) -> "tuple[Rule, Answer] | tuple[None, None]":
    """The first rule that fits an open prompt, and its answer. Blocks."""
    # A reply to another machine is signed as the user's own, so no rule sends one.
    if not (edition.rules and queued.run.location):
        return None, None
    from koperta.rules.candidates import candidate_of

    return edition.first_fit(candidate_of(queued.run.location, queued.prompt.request))


def _record_of(key: PromptKey) -> Path:
    return home.state_file("countdowns", *key)


def is_countdown_stopped(key: PromptKey) -> bool:
    """Blocks."""
    return os.path.exists(_record_of(key))


def _record_stopped_countdown(key: PromptKey) -> None:
    """The app, `serve` and `auto` may all be counting down to the same decision. Blocks."""
    try:
        home.save_record(_record_of(key), 1, {})
    except OSError as error:
        log.fault("a stopped countdown was not recorded", error)


class RuleEngine(Worker):
    """Any thread may hand it the open prompts, and read its plans. Neither blocks.

    With no `book`, as in a read-only app, it decides nothing.
    """

    def __init__(
        self, book: RuleBook | None = None, on_ruling: Callable[[Ruling], None] = lambda _: None
    ) -> None:
        """`on_ruling` is called from any thread."""
        super().__init__()
        self.book = book
        self._on_ruling = on_ruling
        self._open: Sequence[QueuedPrompt] = ()
        self._plans: dict[PromptKey, _Plan] = {}
        self._left_to_user: dict[PromptKey, bool] = {}
        """The prompts that the user has touched, and for each whether that stopped a countdown."""
        self._additions = self._additions_taken_in = 0
        self._unplanned_since: dict[PromptKey, float] = {}
        self._sending: dict[FollowedRun, Future[None]] = {}
        self._lock = threading.Lock()
        """Guards the plans. It is never held while a file is read or written."""
        self.may_hide_some = False

    @property
    def faults(self) -> list[str]:
        """What keeps the rules from working, for a banner."""
        with self._lock:
            failures = dict.fromkeys(plan.failure for plan in self._plans.values())
        return [*self._faults_of_book(), *filter(None, failures)]

    def _faults_of_book(self) -> list[str]:
        """Leave out the file's folder, so that the cause fits in a banner of one row."""
        if not self.book:
            return []
        edition, path = self.book.edition, self.book.path
        if not edition.fault:
            return [f"{path.name}: {doubt}" for doubt in edition.doubts[:1]]
        cause = edition.fault.replace(str(path), path.name, 1)
        return [f"{cause} No rule decides anything until this is mended."]

    def consider(self, open_prompts: Sequence[QueuedPrompt]) -> None:
        """Take note of all the prompts that are open now."""
        if self.book and open_prompts != self._open:
            self._open = open_prompts
            self._wake.set()

    def look_for_file(self) -> None:
        """Call it before new prompts are shown: an "always" may just have made the file. Blocks."""
        self.may_hide_some = bool(self.book and os.path.exists(self.book.path))

    def is_deciding(self, run: FollowedRun, request: WholeMessage) -> bool:
        """Whether a rule decides this prompt at once, or may yet. It must not pop up or ring."""
        if not self.may_hide_some:
            return False
        key = key_of(run, request)
        with self._lock:
            if plan := self._plans.get(key):
                return plan.is_hidden
            now = time.monotonic()
            return now < self._unplanned_since.setdefault(key, now) + _LONGEST_HIDING_S

    def countdown(self, run: FollowedRun, request: WholeMessage) -> Countdown | None:
        """The rule that will decide this prompt unless the user steps in, and when."""
        key = key_of(run, request)
        with self._lock:
            plan = self._plans.get(key)
            if plan and plan.rule and not plan.failure and key not in self._left_to_user:
                return Countdown(plan.rule, plan.due)
        return None

    def stop_countdown(self, run: FollowedRun, request: WholeMessage) -> None:
        """Leave this prompt to the user, whatever the rules say."""
        key, was_counting = key_of(run, request), self.countdown(run, request) is not None
        with self._lock:
            self._left_to_user.setdefault(key, was_counting)
        if was_counting:
            start_thread(partial(_record_stopped_countdown, key))

    def take_in_new_rules(self) -> None:
        """The user has just added rules. They also settle what was only looked at and put off."""
        with self._lock:
            self._left_to_user = {key: True for key, stop in self._left_to_user.items() if stop}
            self._additions += 1
        self._wake.set()

    @property
    def is_taking_in_new_rules(self) -> bool:
        return bool(self.book) and self._additions_taken_in < self._additions

    def work(
        self, submit: Callable[[Callable[[], None]], Future[None]], on_change: Callable[[], None]
    ) -> None:
        """Plan and send until `stop`. `on_change` is called when there is something new to show."""
        if not self.book:
            return
        shown = self._what_shows()
        for _ in self._rounds():
            open_prompts, additions = self._open, self._additions
            has_additions = self._additions_taken_in < additions
            edition = self.book.refresh()
            plans = {
                queued.key: self._plan(queued, edition, has_additions) for queued in open_prompts
            }
            with self._lock:
                self._plans, self._additions_taken_in = plans, additions
                for key in plans:
                    self._unplanned_since.pop(key, None)
            self._send_those_due(open_prompts, submit)
            before, shown = shown, self._what_shows()
            if shown != before or has_additions:
                on_change()
            ahead = (plan.due - time.monotonic() for plan in self._plans.values() if plan.rule)
            pause = _LOOK_PAUSE_S if open_prompts else _IDLE_PAUSE_S
            self._wake.wait(min([pause, *(left for left in ahead if left > 0)]))

    def _what_shows(self) -> tuple[list[str], dict[PromptKey, tuple[bool, "Rule | None"]]]:
        return self.faults, {key: (plan.is_hidden, plan.rule) for key, plan in self._plans.items()}

    def _plan(self, queued: QueuedPrompt, edition: Edition, afresh: bool) -> _Plan:
        earlier = self._plans.get(queued.key)
        if earlier and earlier.edition is edition and not afresh:
            return earlier
        rule, answer = first_fit(edition, queued)
        if rule and self._is_the_users(queued):
            rule = None
        if earlier and earlier.rule == rule:
            earlier.edition = edition
            return earlier
        if rule is None:
            self._on_ruling(Ruling(queued, None))
            return _Plan(None, None, edition, due=0.0, is_hidden=False)
        is_hidden = not (rule.after or earlier)  # A shown prompt stays until it closes.
        return _Plan(rule, answer, edition, time.monotonic() + rule.after, is_hidden)

    def _is_the_users(self, queued: QueuedPrompt) -> bool:
        """Whether the user has stepped in: here, or in another app or at another time."""
        from koperta.review.saved.drafts import all_drafts

        if queued.key in self._left_to_user or is_countdown_stopped(queued.key):
            return True
        request = queued.prompt.request
        wanted = queued.run.key, request.sender.name, request.id
        return any((draft.run, draft.sender, draft.msg_id) == wanted for draft in all_drafts())

    def _send_those_due(
        self,
        open_prompts: Sequence[QueuedPrompt],
        submit: Callable[[Callable[[], None]], Future[None]],
    ) -> None:
        """One reply at a time for each run, so that a run that hangs holds up no other."""
        for run, sending in list(self._sending.items()):
            if sending.done():
                del self._sending[run]
                sending.result()  # A fault of koperta's own must not pass unnoticed.
        for queued in open_prompts:
            plan, now = self._plans[queued.key], time.monotonic()
            if plan.rule is None or now < plan.due:
                continue
            if now > plan.due + _LONGEST_HIDING_S:
                plan.is_hidden = False
            if queued.run not in self._sending and not (queued.prompt.closure or self._is_stopped):
                self._sending[queued.run] = submit(partial(self._send, queued, plan))
                self._sending[queued.run].add_done_callback(lambda _: self._wake.set())

    def _send(self, queued: QueuedPrompt, plan: _Plan) -> None:
        rule, answer, book = plan.rule, plan.answer, self.book
        if not (rule and answer and book):
            return  # The user has stepped in since this was due.

        def verify(_: object) -> None:
            # A link may have been bent since, or another rule that the line needs removed.
            if self._is_the_users(queued) or first_fit(book.edition, queued)[0] != rule:
                with self._lock:
                    plan.rule = None
            if plan.rule is None:
                raise Changed("The rule no longer applies.")

        try:
            queued.run.send(queued.prompt.request, answer, by=rule.author, before_write=verify)
        except KopertaError as error:
            is_news = not (isinstance(error, Closed | Changed) or plan.failure)
            with self._lock:
                plan.due, plan.is_hidden = time.monotonic() + _RETRY_PAUSE_S, False
                if is_news:
                    plan.failure = f"The rule {rule.shown_name} could not send its reply: {error}"
            if is_news:
                self._on_ruling(Ruling(queued, rule, plan.failure))
        else:
            with self._lock:
                plan.failure = ""
            self._on_ruling(Ruling(queued, rule))
