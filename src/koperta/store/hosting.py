"""Which conversation hosts a harness run, that is, whose process writes it.

Both directions are kept in the state folder. In the project an agent could make up a host, or
drop its own to escape a stop.
"""

from pathlib import Path

from koperta import home
from koperta.system import files
from koperta.system.paths import name_key
from koperta.text import to_json

SHELF = "hosts"
_HOSTED = Path(".hooks", "hosted.json")
_FORMAT = 1


def record(run: Path, conversation: Path) -> None:
    """Make the conversation this run's host, in place of any other. Raises OSError."""
    if run_of(conversation) != run:
        home.replace_file(conversation / _HOSTED, to_json({"format": _FORMAT, "run": str(run)}))
    if host_of(run) != conversation:
        home.save_record(_record_of(run), _FORMAT, {"conversation": str(conversation)})


def host_of(run: Path) -> Path | None:
    """The conversation that wrote to the run last, unless it has been pruned."""
    conversation = home.recorded_path(_record_of(run), _FORMAT, "conversation")
    return conversation if conversation and conversation.is_dir() else None


def run_of(conversation: Path) -> Path | None:
    """The run that the conversation wrote to last. Another may have taken it over since."""
    return home.recorded_path(conversation / _HOSTED, _FORMAT, "run")


def signature() -> int | None:
    """It changes whenever any run gets a new host."""
    return files.signature_of(home.state_folder() / SHELF)


def _record_of(run: Path) -> Path:
    return home.state_file(SHELF, name_key(str(run)))
