"""Where a run on this machine is."""

from pathlib import Path

from msgspec import Struct

from koperta.home import OWN_FOLDER
from koperta.store import conversations

LINES_SUFFIXES = (".jsonl", ".ndjson")


class Location(Struct, frozen=True):
    path: Path
    """Its folder of messages, or its JSON Lines file."""
    is_lines: bool
    name: str
    home: Path
    """The folder that holds the run's own documents."""
    project: Path
    """No document outside this folder is ever opened."""
    adapter: str = ""
    """The name of the adapter whose run this is, if there is one."""
    serial: int | None = None
    """Its place among the project's runs, where a later one replaces an earlier."""
    is_in_state_folder: bool = False
    """Whether it lies out of an agent's reach, as conversations do."""

    @property
    def is_kept_by_koperta(self) -> bool:
        """Whether koperta chose its place: in the state folder, or in the project's `.koperta`."""
        return self.is_in_state_folder or self.path.parent.name == OWN_FOLDER


def plain_location(path: Path, is_lines: bool = False) -> Location:
    """The location of a run that no adapter has claimed."""
    if project := conversations.project_of(path):
        return Location(path, is_lines, path.name, path, project, is_in_state_folder=True)
    home = path.parent if is_lines else path
    project = path.parent.parent if path.parent.name == OWN_FOLDER else home
    return Location(path, is_lines, path.name, home, project)
