"""`koperta log` and `koperta report`, which print what has happened in a run."""

import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from koperta.cli.output import complain, say, say_json
from koperta.cli.sources import read_runs
from koperta.errors import KopertaError
from koperta.journal.discovery import refuse_pipe, require_path
from koperta.journal.journal import POLL_S
from koperta.protocol.brief import in_brief
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.times import date_and_time
from koperta.run.query import Query
from koperta.store.base import Scan
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.local_run import LocalRun
from koperta.supervisor.places import path_meant, project_around, runs_meant, with_conversations
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.text import counted, one_line


def log(options: Namespace) -> None:
    query, supervisor = Query(" ".join(options.filter)), _supervisor(options)
    tails: dict[FollowedRun, _Tail] = {}
    troubles = set(supervisor.troubles)
    while True:
        supervisor.refresh(Scan.ROUTINE)
        before, troubles = troubles, set(supervisor.troubles)
        for trouble in sorted(troubles - before):
            complain(trouble)
        runs = supervisor.runs
        runs = runs_meant(runs, options.path) if isinstance(options.path, Path) else runs
        for run in reversed(runs):
            tail = tails.get(run) or tails.setdefault(run, _Tail(run))
            name = run.title.replace(" › ", "/") if run.machine else run.name
            prefix = f"{one_line(name)} " if len(runs) > 1 else ""
            for message in tail.new_messages():
                if not query.matches(message, run.words_of):
                    continue
                if options.json:
                    say_json(run.fields(message))
                else:
                    say(prefix + _line(message))
            for problem in tail.new_problems(at_once=not options.follow):
                complain(prefix + problem)
        if not options.follow:
            return
        time.sleep(POLL_S)


def report(options: Namespace) -> None:
    from koperta.review.report import report as markdown

    options.path = project_around(path_meant(options.path))
    require_path(options.path)
    runs = Supervisor([PathSource([options.path])]).discover()
    if not runs:
        raise KopertaError(f"There is no run in {options.path.resolve()}.")
    run = runs[0]
    if len(runs) > 1:
        complain(f"This is {run.name}, the newest of {counted(len(runs), 'run')} here.")
    run.refresh()
    unreadable = [entry.where for entry in run.unreadable]
    changes = run.review_material(None, is_a_check=True) if isinstance(run, LocalRun) else None
    say(markdown(run.state.title or run.title, run.state, run.absence, unreadable, changes))


def _supervisor(options: Namespace) -> Supervisor:
    if isinstance(options.path, Path):
        options.path = path_meant(options.path)
        if not options.follow:  # A run may yet begin in this very folder.
            options.path = project_around(options.path)
        (refuse_pipe if options.follow else require_path)(options.path)
        return Supervisor([PathSource(with_conversations([options.path]))])
    supervisor = read_runs(options.path)
    if options.follow:
        supervisor.sources[0].listen(lambda run: None)  # The loop looks at every run anyway.
    return supervisor


def _line(message: Message) -> str:
    text = in_brief(message)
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
        fresh = self._state.messages[self._count :]
        if self._run.state is not self._state:  # `fresh` is then the end of a rotated file.
            self._state = self._run.state
            fresh += self._state.messages
        self._count = len(self._state.messages)
        for m in fresh:
            digest = m.digest if isinstance(m, WholeMessage) else ""
            if self._is_new(m.where, m.id, m.time, m.status, m.text, digest):
                yield m

    def new_problems(self, at_once: bool) -> Iterator[str]:
        broken = [entry for entry in self._run.unreadable if at_once or entry.is_settled]
        problems = [*(f"{entry.where}: {entry.why}" for entry in broken), *self._run.losses]
        return filter(self._is_new, problems)

    def _is_new(self, *identity: object) -> bool:
        before = len(self._printed)
        self._printed.add(hash(identity))
        return len(self._printed) > before
