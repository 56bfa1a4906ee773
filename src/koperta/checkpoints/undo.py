"""Puts back what a run has changed, and takes that back again.

The plan is saved before the first file is written, with both versions of every file. So after a
kill, another undo finishes the job, and a redo returns to where it began.
"""

import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from koperta.checkpoints import restoring
from koperta.checkpoints.authors import Author
from koperta.checkpoints.changes import History, RecordedChange
from koperta.checkpoints.model import GIT_FOLDER, Checkpoint, Undo, Versions
from koperta.checkpoints.moved_in import moved_in
from koperta.checkpoints.unseen import is_repository
from koperta.errors import KopertaError, cause_of
from koperta.system.birth import born_at
from koperta.system.files import status_of
from koperta.system.paths import folders_of
from koperta.text import listed

_MOST_UNDOS = 20


class Refused(KopertaError):
    """Nothing was changed. The text names the files that stand in the way."""


class Plan(NamedTuple):
    label: str  # It completes "Undo ...", as "turn 3" does.
    files: dict[str, Versions]  # Each has its version now, and the one that it will get.
    left: dict[str, str]  # These stay as they are, each for a reason that follows its name.
    base: Checkpoint | None = None  # A redo has none.


def plan_undo(
    history: History, base: Checkpoint, label: str, stage: str = "", only: Collection[str] = ()
) -> Plan:
    """Plan to put the run's changes back to `base`.

    The files in `only` were picked by the person from a diff, so they go back whoever changed them.
    """
    if not base.tree:
        raise Refused(f"There is no checkpoint for {label}: {base.problem}.")
    files: dict[str, Versions] = {}
    left, mixed = {}, []
    for name, change in history.changes(base, stage=stage).files.items():
        if only and name not in only:
            continue
        if change.author is Author.MIXED and not only:
            mixed.append(name)
        elif why := _why_left(change, is_picked=bool(only)):
            left[name] = why
        else:
            files[name] = change.new, change.old
    if mixed:
        raise Refused(f"Nothing was undone: someone else has also changed {listed(mixed)}.")
    _require_no_moved_repository(history, base, files)
    # A file that is left can no longer bring back one that was moved away from its name.
    while not only and (copies := moved_in(history, base, {n: v[::-1] for n, v in files.items()})):
        for name in copies:
            del files[name]
            left[name] = "was moved here from where no checkpoint has it, and may be the only copy"
    for name in (f"{folder}config" for folder in history.catalog.git_folders):
        if not only and name in files and files[name][1] is None:
            del files[name]
            left[name] = "belongs to a new repository, whose history no checkpoint has"
    return _checked(history, Plan(label, files, left, base))


def plan_redo(history: History) -> Plan:
    if not history.catalog.undos:
        raise Refused("There is no undo to take back.")
    undo = history.catalog.undos[-1]
    now = history.objects.entries(history.now, undo.files)
    if changed := [name for name, versions in undo.files.items() if now[name] not in versions]:
        raise Refused(f"Nothing was redone: someone has changed {listed(changed)} since the undo.")
    files = {name: (now[name], old) for name, (old, _) in undo.files.items() if now[name] != old}
    return _checked(history, Plan(undo.label, files, {}))


def plan_return(history: History, checkpoint: Checkpoint, label: str) -> Plan:
    """Plan to make every file as it was at a checkpoint, whoever has changed it."""
    changed = history.objects.difference(history.now, checkpoint)
    kept = {n: two for n, two in changed.items() if all(e is None or e.is_kept for e in two)}
    files = {name: two for name, two in kept.items() if not name.startswith(GIT_FOLDER)}
    left = dict.fromkeys(changed.keys() - kept.keys(), "has no recorded version")
    return _checked(history, Plan(label, files, left, checkpoint))


def carry_out(history: History, plan: Plan) -> None:
    """`history` must be fresh. Raises Refused if a file is no longer as it was in the plan."""
    recorder, catalog, objects = history.recorder, history.catalog, history.objects
    now = objects.entries(history.now, plan.files)
    if changed := [name for name, (shown, _) in plan.files.items() if now[name] != shown]:
        raise Refused(f"Nothing was changed: {listed(changed)} changed while you were looking.")
    if plan.base and not plan.files and all(undo.is_finished for undo in catalog.undos[-1:]):
        return
    _checked(history, plan)
    doing = "undoing" if plan.base else "redoing"
    recorder.keep(history.now, "undo", f"before {doing} {plan.label}")
    if plan.base:
        _push(history, plan)
    undo = catalog.undos[-1] = catalog.undos[-1]._replace(is_finished=False)
    wanted = {name: entry for name, (_, entry) in plan.files.items()}
    catalog.expected |= wanted
    recorder.save()
    folders = _folder_modes(history, plan.base, undo.files) if plan.base else undo.folders
    try:
        restoring.restore(history.series.root, objects, wanted, undo.files, folders)
    except OSError as error:
        raise KopertaError(
            f"It stopped at {error.filename}: {cause_of(error)}. Mend that and run it again, "
            "or go back the other way."
        ) from None
    catalog.undos[-1:] = [undo._replace(is_finished=True)] if plan.base else []
    recorder.save()
    with suppress(KopertaError, OSError):  # The next look does as well.
        recorder.look()


def _why_left(change: RecordedChange, is_picked: bool) -> str:
    if not is_picked and change.author is Author.OTHER:
        return "was changed by another agent or stage"
    if not is_picked and change.author is Author.OUTSIDE:
        return "was changed outside any call"
    if change.is_guess or not all(e is None or e.is_kept for e in (change.old, change.new)):
        return "has no recorded version to go back to"
    if not is_picked and change.author is Author.UNKNOWN:
        return "may have been changed by someone else"
    return ""


def _require_no_moved_repository(
    history: History, base: Checkpoint, files: dict[str, Versions]
) -> None:
    """No checkpoint has an inner repository's history, so its files would go back without it."""
    root = history.series.root
    going = [name for name, (_, old) in files.items() if not old]
    for folder in sorted({folder for name in going for folder in folders_of(name)}):
        data = root / folder / ".git"
        if not is_repository(data) or _made_at(data) >= base.time:
            continue
        inside = {name.removeprefix(folder) for name in going if name.startswith(f"{folder}/")}
        for name in (name for name, (_, old) in files.items() if old):
            for source in folders_of(name):
                is_moved = name.removeprefix(source) in inside
                if is_moved and not is_repository(root / source / ".git"):
                    raise Refused(
                        f"Nothing was undone: the repository {source} was moved to {folder}, and "
                        "no checkpoint has its .git. Move the folder back yourself first."
                    )


def _made_at(repository: Path) -> float:
    """Where the system keeps no time of birth, the oldest of its own files tells."""
    statuses = map(status_of, (repository, repository / "config", repository / "description"))
    return born_at(repository) or min((s.st_mtime for s in statuses if s), default=0)


def _checked(history: History, plan: Plan) -> Plan:
    wanted = {name: entry for name, (_, entry) in plan.files.items()}
    if in_the_way := list(dict.fromkeys(restoring.obstacles(history.series.root, wanted))):
        raise Refused(f"Nothing was changed, since it would also remove {listed(in_the_way)}.")
    return plan


def _push(history: History, plan: Plan) -> None:
    """An undo that did not finish becomes part of this one, so that one redo takes back both."""
    undos = history.catalog.undos
    files, folders = dict(plan.files), _folder_modes(history, history.now, plan.files)
    if undos and not undos[-1].is_finished:
        unfinished = undos.pop()
        now = history.objects.entries(history.now, unfinished.files)
        for name, (old, new) in unfinished.files.items():
            if now[name] in (old, new):
                files[name] = old, plan.files[name][1] if name in plan.files else now[name]
        folders |= unfinished.folders
    undos.append(Undo(files, folders, plan.label, is_finished=False))
    del undos[:-_MOST_UNDOS]


def _folder_modes(history: History, checkpoint: Checkpoint, names: Iterable[str]) -> dict[str, int]:
    """Give the mode of each folder above these files that a checkpoint has."""
    folders = {folder for name in names for folder in folders_of(name)}
    modes = history.objects.modes(checkpoint)
    recorded = history.objects.folders(checkpoint) if folders else set()
    recorded |= {name.removesuffix("/") for name in modes.empty}
    return {name: stat.S_IMODE(modes.of(f"{name}/", True)) for name in folders & recorded}
