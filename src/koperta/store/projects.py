"""The projects in which a hook, `ask` or the app has run: what `--all` covers.

Each is a small file of its own in the state folder, so that any number of processes can add one
at the same time without a lock.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from koperta import home
from koperta.store import conversations

SHELF = "projects"
_FORMAT = 1
_KEPT_SECONDS = 30 * 86_400


def remember(project: Path) -> None:
    """Add a project, or any other PATH that means runs, such as a JSON Lines file.

    It never fails: the question or the call that is under way matters more than the list.
    """
    with suppress(OSError):
        project = project.resolve()
        entry = home.state_file(SHELF, project)
        if _read(entry) != project:
            home.save_record(entry, _FORMAT, {"path": str(project)})


def known() -> list[Path]:
    """Every remembered project, in order of path.

    One that is not there now is included, as its drive may only be unplugged.
    """
    return sorted(
        {project for project in map(_read, home.records_on(SHELF)) if project is not None}
    )


def forget_deleted() -> None:
    """Drop the projects that have not been found for 30 days. It never fails.

    An entry's own time says when its project was last found. One that still has conversations
    stays, so that `prune --all` reaches them.
    """
    for entry in home.records_on(SHELF):
        if (project := _read(entry)) is None:
            continue
        with suppress(OSError):
            if project.exists() or conversations.exist_for(project):
                os.utime(entry)
            elif entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                entry.unlink()


def shelf_folder() -> Path:
    """The folder that changes when a project is added."""
    return home.state_folder() / SHELF


def _read(entry: Path) -> Path | None:
    project = home.recorded_path(entry, _FORMAT, "path")
    return project if project and project.is_absolute() else None
