"""`koperta auto`: the rules, with no screen."""

import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

from koperta.cli.output import Exit, complain, say
from koperta.errors import KopertaError, cause_of
from koperta.home import rules_path
from koperta.journal.discovery import find_runs, refuse_pipe
from koperta.masking import masked_line
from koperta.protocol.brief import in_brief
from koperta.protocol.times import clock_time
from koperta.rules.book import RuleBook
from koperta.rules.file_text import FaultyRules
from koperta.store.agents import require_person
from koperta.store.watchers import watching
from koperta.supervisor.rule_engine import RuleEngine, Ruling
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.system.processes import note_stop_signals
from koperta.text import counted, one_line

_SIGNAL_PAUSE = 0.2


def auto(options: Namespace) -> int:
    require_person("auto")
    signals = note_stop_signals()
    refuse_pipe(options.path)
    book = _open_book(options.rules, options.path)
    calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
    supervisor = Supervisor([PathSource([options.path])])
    supervisor.rules = RuleEngine(book, lambda ruling: calls.put(partial(_print, ruling)))
    with ExitStack() as stack:
        try:
            stack.enter_context(watching([options.path]))
        except OSError as error:
            complain(f"Hooks will not know that anyone is watching: {cause_of(error)}.")
        complain(f"Applying {counted(len(book.rules), 'rule')} to {options.path.resolve()}.")
        for doubt in book.edition.doubts:
            complain(f"{book.path}: {doubt}")
        following = supervisor.start(calls.put, lambda: None)
        try:
            while not (signals or book.fault or following.done()):
                with suppress(Empty):
                    calls.get(timeout=_SIGNAL_PAUSE)()
        finally:
            supervisor.stop()
        while not calls.empty():  # A reply that was under way still gets its line.
            calls.get()()
    if book.fault:
        raise FaultyRules(book.fault)
    if following.done():
        following.result()
    return Exit.OK


def _open_book(named: Path | None, watched: Path) -> RuleBook:
    path = named or rules_path()
    if named and not named.is_file():
        raise KopertaError(f"--rules {named} is not a file.")
    projects = [watched.resolve(), *(run.project for run in find_runs(watched))]
    is_users_own = path.resolve() == rules_path().resolve()
    is_in_project = any(path.resolve().is_relative_to(project) for project in projects)
    book = RuleBook(path, may_change=is_users_own or not is_in_project)
    book.refresh()
    if book.fault:
        raise FaultyRules(book.fault)
    return book


def _print(ruling: Ruling) -> None:
    run, request, rule = ruling.queued.run, ruling.queued.prompt.request, ruling.rule
    prompt = f"{request.id} in {run.name}: {masked_line(in_brief(request), 160)}"
    if ruling.failure:
        complain(ruling.failure)
    elif rule:
        say(one_line(f"{clock_time(time.time())} {rule.decision} by {rule.author}: {prompt}", 1000))
    else:
        complain(f"left open: {prompt}")
