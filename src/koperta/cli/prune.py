"""`koperta prune`: list old conversations and checkpoints, and remove them if the user says so."""

import time
from argparse import Namespace
from pathlib import Path

from koperta.checkpoints import pruning as checkpoint_pruning
from koperta.checkpoints.series import Series
from koperta.cli.output import Exit, complain, is_confirmed, say
from koperta.errors import KopertaError
from koperta.journal.discovery import require_path
from koperta.supervisor import pruning
from koperta.supervisor.local_run import LocalRun
from koperta.supervisor.sources import DAY_S, AllProjectsSource, PathSource, Source
from koperta.text import counted, duration, one_line


def prune(options: Namespace) -> int:
    removable, kept = [], []
    before = time.time() - options.older_than * DAY_S
    for run in pruning.old_conversations(_source(options), before):
        if why := pruning.why_kept(run):
            say(one_line(f"Keeping {run.path_text}: {why}.", 2000))
            kept.append(run)
        else:
            removable.append(run)
    place = None if options.all else (options.path or Path()).resolve()
    series = pruning.old_checkpoints(place, before, removable, kept)
    if not (removable or series):
        days = f"{options.older_than:g} day{'' if options.older_than == 1 else 's'}"
        say(f"Nothing to remove among conversations older than {days}.")
        return Exit.OK
    verb = "Removing" if options.yes else "This would remove"
    if removable:
        say(f"{verb} {counted(len(removable), 'conversation')}:")
    for run in removable:
        say(f"  {_described(run)}")
    if series:
        say(f"{verb} the checkpoints of {counted(len({s.run for s in series}), 'run')}.")
    if not (options.yes or (not options.dry_run and is_confirmed("Remove them for good?"))):
        say("Nothing was removed. To remove them, add --yes.")
        return Exit.OK
    stayed = {run.location.path for run in removable if not _remove(run)}
    if removable:
        say(f"Removed {counted(len(removable) - len(stayed), 'conversation')}.")
    is_freed = _free([one for one in series if one.run not in stayed])
    return Exit.OK if is_freed and not stayed else Exit.NO


def _free(series: list[Series]) -> bool:
    try:
        if series:
            say(f"Freed {checkpoint_pruning.remove(series) / 2**20:,.1f} MiB of checkpoints.")
    except KopertaError as error:
        complain(f"Not all checkpoints were removed: {error}.")
        return False
    return True


def _source(options: Namespace) -> Source:
    if options.all and options.path:
        raise KopertaError("prune takes either a PATH or --all.")
    if options.all:
        return AllProjectsSource()
    require_path(path := options.path or Path())
    return PathSource([path])


def _described(run: LocalRun) -> str:
    age = duration(time.time() - run.last_change)
    facts = f"{age} old, {counted(len(run.state.messages), 'message')}"
    return one_line(f"{run.path_text} ({facts}) {one_line(run.state.title, 80)}", 2000)


def _remove(run: LocalRun) -> bool:
    try:
        pruning.remove(run)
    except KopertaError as error:
        complain(f"{run.path_text} was not removed: {error}.")
        return False
    return True
