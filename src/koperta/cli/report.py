"""`koperta report`."""

from argparse import Namespace

from koperta.cli.output import Exit, complain, say
from koperta.errors import KopertaError
from koperta.journal.discovery import require_path
from koperta.review.report import report
from koperta.supervisor.local_run import LocalRun
from koperta.supervisor.places import path_meant, project_around
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.text import counted


def print_report(options: Namespace) -> int:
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
    say(report(run.state.title or run.title, run.state, run.absence, unreadable, changes))
    return Exit.OK
