"""Where conversations are kept: in the state folder, out of reach of the agent and of `git clean`.

Each project has a folder there, with a run in it for each conversation. A hook finds its run
through an index by the run's name, which is made from the client's `session_id`.
"""

import re
from pathlib import Path
from typing import NamedTuple

from koperta import home
from koperta.system import files
from koperta.system.paths import name_key

SHELF = "conversations"
_INDEX = ".index"
_PROJECT_FILE = ".project.json"
_FORMAT = 1


class Place(NamedTuple):
    folder: Path
    project: Path


def shelf() -> Path:
    return home.state_folder().resolve() / SHELF


def folder_of(project: Path) -> Path:
    """The folder that holds a project's conversations, which need not exist."""
    name = re.sub(r"[^a-z0-9_-]", "_", project.name.lower())[:24]
    return shelf() / f"{name}-{_tag_of(name_key(str(project)))}"


def is_kept_for(run: str, project: str) -> bool:
    """Tell whether a conversation's path fits its project's, both from a system of any kind."""
    keys = (project, project.lower(), project.lower().replace("/", "\\"))
    return run.rpartition("/")[0].endswith(tuple(f"-{_tag_of(key)}" for key in keys))


def _tag_of(project_key: str) -> str:
    return home.record_name(project_key)[:12]


def project_of(run: Path) -> Path | None:
    """The project of the conversation at this resolved path. None if it is no conversation's."""
    if run.parent.parent.name != SHELF or run.parent.parent != shelf():
        return None
    return home.recorded_path(run.parent / _PROJECT_FILE, _FORMAT, "project")


def other_state_folder_of(run: Path) -> Path | None:
    """The state folder that keeps this conversation, if the environment names another one."""
    folder = run.resolve().parent
    is_conversation = folder.parent.name == SHELF and (folder / _PROJECT_FILE).exists()
    return folder.parent.parent if is_conversation and folder.parent != shelf() else None


def has_moved_from(run: Path) -> bool:
    """Whether release 0.2 kept a conversation at this path, which now goes on elsewhere."""
    place = find(run.name)
    return place is not None and place.project == run.parent.parent and place.folder.is_dir()


def find(name: str) -> Place | None:
    """The place that the conversation of this name was given."""
    entry = home.read_record(home.state_folder() / SHELF / _INDEX / name, _FORMAT) or {}
    folder, project = entry.get("folder"), entry.get("project")
    if not (isinstance(folder, str) and isinstance(project, str)):
        return None
    return Place(shelf() / folder / name, Path(project))


def register(place: Place) -> None:
    """Make the conversation's project known, and have `find` give this place. Raises OSError."""
    folder, project = place.folder.parent, str(place.project)
    home.make_private_folder(shelf())
    if home.recorded_path(folder / _PROJECT_FILE, _FORMAT, "project") is None:
        home.save_record(folder / _PROJECT_FILE, _FORMAT, {"project": project})
    entry = {"folder": folder.name, "project": project}
    home.save_record(shelf() / _INDEX / place.folder.name, _FORMAT, entry)


def forget(name: str) -> None:
    files.remove(shelf() / _INDEX / name)


def exist_for(project: Path) -> bool:
    return any(not name.startswith(".") for name in files.names_in(folder_of(project)))
