"""`koperta log`."""

import time
from argparse import Namespace
from collections.abc import Iterator

from koperta.agent.waiting import POLL
from koperta.cli.output import Exit, complain, say
from koperta.protocol.message import Message
from koperta.protocol.times import date_and_time
from koperta.run.query import Query
from koperta.store.discovery import existing_runs
from koperta.store.followed import FollowedRun
from koperta.store.inbox import Inbox
from koperta.text import one_line, to_json


def log(options: Namespace) -> int:
    if not options.follow:
        existing_runs(options.path)
    query, inbox = Query(" ".join(options.filter)), Inbox([options.path])
    tails: dict[FollowedRun, _Tail] = {}
    while True:
        inbox.look()
        for run in reversed(inbox.runs):
            run.catch_up()
            tail = tails.get(run) or tails.setdefault(run, _Tail(run))
            prefix = f"{one_line(run.location.name)} " if len(inbox.runs) > 1 else ""
            for message in tail.new_messages():
                if query.matches(message, run.words_of):
                    say(to_json(run.fields(message)) if options.json else prefix + _line(message))
            for problem in tail.new_problems(at_once=not options.follow):
                complain(prefix + problem)
        if not options.follow:
            return Exit.OK
        time.sleep(POLL)


def _line(message: Message) -> str:
    text = message.verdict.answer if message.verdict else message.text
    asks = " (asks the user)" if message.asks else ""
    return one_line(
        f"{date_and_time(message.time)} {message.id} {message.sender.name} to "
        f"{message.recipient.name or 'nobody'} {message.action} {message.status or ''}{asks}"
        + (f": {text}" if text else ""),
        limit=100_000,
    )


class _Tail:
    """What of a run has not been printed yet, even if it was read again from the start."""

    def __init__(self, run: FollowedRun) -> None:
        self._run = run
        self._state = run.state
        self._count = 0
        self._printed: set[int] = set()

    def new_messages(self) -> Iterator[Message]:
        if self._run.state is not self._state:
            self._state, self._count = self._run.state, 0
        fresh, self._count = self._state.messages[self._count :], len(self._state.messages)
        return (m for m in fresh if self._is_new(m.where, m.id, m.time, m.status, m.text, m.digest))

    def new_problems(self, at_once: bool) -> Iterator[str]:
        broken = [entry for entry in self._run.unreadable() if at_once or entry.is_settled]
        problems = [*(f"{entry.where}: {entry.why}" for entry in broken), *self._run.losses]
        return filter(self._is_new, problems)

    def _is_new(self, *identity: object) -> bool:
        before = len(self._printed)
        self._printed.add(hash(identity))
        return len(self._printed) > before
