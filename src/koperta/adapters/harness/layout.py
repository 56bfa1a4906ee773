"""Where the harness keeps its runs. Hooks import this at every call, so it stays small."""

import re
from collections.abc import Iterable
from pathlib import Path

# Early releases of 0.2 had a test mode, whose runs are `refactor-result-test<N>`.
RUN_FOLDER = re.compile(r"refactor-result(?:-test)?([0-9]*)")
MESSAGE_FOLDERS = ("komunikacja", "communication")


def message_folder(home: Path) -> Path | None:
    """The folder of messages inside a run's own folder, if it has been made."""
    return next((home / name for name in MESSAGE_FOLDERS if (home / name).is_dir()), None)


def message_folders(project: Path, names: Iterable[str]) -> list[Path]:
    """Those of all runs in a project. `names` are the project's entries."""
    homes = (project / name for name in names if RUN_FOLDER.fullmatch(name))
    return list(filter(None, map(message_folder, homes)))
