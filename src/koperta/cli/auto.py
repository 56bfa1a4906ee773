"""`koperta auto`: the rules, with no screen."""

import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from queue import Empty, SimpleQueue

from koperta.cli.output import complain, say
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

_SIGNAL_PAUSE_S = 0.2


def auto(options: Namespace) -> None:
    require_person("auto")
    signals = note_stop_signals()
    refuse_pipe(options.path)
    if options.rules and not options.rules.is_file():
        raise KopertaError(f"--rules {options.rules} is not a file.")
    projects = [options.path.resolve(), *(run.project for run in find_runs(options.path))]
    book = RuleBook(options.rules or rules_path(), projects)
    edition = book.refresh()
    if edition.fault:
        raise FaultyRules(edition.fault)
    calls: SimpleQueue[Callable[[], None]] = SimpleQueue()
    supervisor = Supervisor([PathSource([options.path])])
    supervisor.rules = RuleEngine(book, lambda ruling: calls.put(partial(_print, ruling)))
    with ExitStack() as stack:
        try:
            stack.enter_context(watching([options.path]))
        except OSError as error:
            complain(f"Hooks will not know that anyone is watching: {cause_of(error)}.")
        complain(f"Applying {counted(len(edition.rules), 'rule')} to {options.path.resolve()}.")
        for doubt in edition.doubts:
            complain(f"{book.path}: {doubt}")
        following = supervisor.start(calls.put, lambda: None)
        try:
            while not (signals or book.edition.fault or following.done()):
                with suppress(Empty):
                    calls.get(timeout=_SIGNAL_PAUSE_S)()
        finally:
            supervisor.stop()
        while not calls.empty():  # A reply that was under way still gets its line.
            calls.get()()
    if book.edition.fault:
        raise FaultyRules(book.edition.fault)
    if following.done():
        following.result()


def _print(ruling: Ruling) -> None:
    run, request, rule = ruling.queued.run, ruling.queued.prompt.request, ruling.rule
    prompt = f"{request.id} in {run.name}: {masked_line(in_brief(request), 160)}"
    if ruling.failure:
        complain(ruling.failure)
    elif rule:
        say(one_line(f"{clock_time(time.time())} {rule.decision} by {rule.author}: {prompt}", 1000))
    else:
        complain(f"left open: {prompt}")
