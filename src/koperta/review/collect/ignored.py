"""Finds the ignored files that a run's commands have written. No checkpoint has them."""

import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from koperta.checkpoints.changes import History
from koperta.checkpoints.listing import FIRST_RULES
from koperta.checkpoints.unseen import git_settings, is_repository
from koperta.git.formats import split_records
from koperta.marks.places import settings_label
from koperta.review.collect.project import Project
from koperta.review.collect.versions import Pair, change_of
from koperta.review.model import Change
from koperta.system.files import changed_at
from koperta.text import counted

_LONGEST_SEARCH_S = 1.0
_MOST_SHOWN = 3  # More in one ignored folder are a build, and only their names are of use.
_MOST_NAMED = 1000
_WHY = "Git ignores this file, and a command wrote it. No old version was kept."


def written_by_commands(
    history: History, project: Project, since: float
) -> tuple[list[Change], str]:
    """Give them with a sentence, if there were too many files to look at them all."""
    series, changes, unsearched = history.series, list[Change](), []
    if not history.authors.has_commands:
        return [], ""
    rules = f"--exclude-from={(series.folder / FIRST_RULES).absolute()}"
    command = ("ls-files", "-z", "--others", "--ignored", "--directory", rules)
    places = split_records(history.objects.git_in(series.root, series.folder / "index", *command))
    deadline = time.monotonic() + _LONGEST_SEARCH_S
    seen = set(history.now.extras)
    # Single files come first, as one folder of packages may use up all the time.
    for place in sorted(places, key=lambda place: (place.endswith("/"), -place.count("/"))):
        written = []
        for name, status in _files(str(series.root), place):
            if place.endswith("/") and time.monotonic() > deadline:
                unsearched.append(place)
                break
            changed = changed_at(status)
            is_written = changed >= since and history.authors.was_written_by_call(changed)
            if is_written and name not in seen and not project.is_part_of_a_run(name):
                written.append(name)
        recorded = history.objects.entries(history.now, written[:_MOST_NAMED])
        seen.update(written := sorted(name for name in written if not recorded.get(name)))
        if len(written) > _MOST_SHOWN or (written and "__pycache__" in place):
            about = (
                f"Git ignores this folder. Commands wrote {counted(len(written), 'file')} in it:"
            )
            text = "".join(f"{name}\n" for name in written[:_MOST_NAMED])
            changes.append(Change(place[:-1], "unknown", text=text, remarks=(about,)))
        else:
            changes += [change_of(Pair.without_old_version(project, n, _WHY)) for n in written]
    remark = f"Too large to search for what commands wrote there: {', '.join(unsearched[:5])}"
    changes = [
        replace(change, is_incidental=True, warning=settings_label(change.name) or "ignored")
        for change in changes
    ]
    return changes, remark if unsearched else ""


def _files(root: str, place: str) -> Iterator[tuple[str, os.stat_result]]:
    """A linked checkout within an ignored folder is left out, since it is reviewed by itself.

    Of a repository's own data, only its hooks and settings are given.
    """
    pending = [place]
    while pending:
        name = pending.pop()
        try:
            if not name.endswith("/"):
                yield name, os.lstat(f"{root}/{name}")
                continue
            entries = list(os.scandir(f"{root}/{name}"))
            gits = [e for e in entries if e.name == ".git" and is_repository(Path(e.path))]
            if not any(entry.is_file() for entry in gits):
                inner = (entry for entry in entries if entry not in gits)
                pending += (name + e.name + "/" * e.is_dir(follow_symlinks=False) for e in inner)
                pending += (f"{name}.git/{n}" for e in gits for n in git_settings(Path(e.path)))
        except OSError:
            continue
