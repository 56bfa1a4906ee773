"""From a PATH to the runs that it means."""

import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from koperta.errors import KopertaError
from koperta.protocol import naming
from koperta.protocol.decoding import MAX_BYTES, NotAnEnvelope
from koperta.protocol.message import read_message
from koperta.store import files

OWN_FOLDER = ".koperta"
MESSAGE_FOLDERS = ("komunikacja", "communication")
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_HARNESS_RUN = re.compile(r"refactor-result([0-9]*)")
_FILES_TO_TRY = 40


@dataclass(frozen=True)
class Location:
    """Where a run is. `path` is its folder of messages or its JSON Lines file."""

    path: Path
    is_lines: bool = False

    @property
    def is_harness(self) -> bool:
        return self.path.name in MESSAGE_FOLDERS and not self.is_lines

    @property
    def home(self) -> Path:
        """The folder that holds the run's own documents."""
        return self.path.parent if self.is_harness or self.is_lines else self.path

    @property
    def project(self) -> Path:
        """No document outside this folder is ever opened."""
        if self.path.parent.name == OWN_FOLDER:
            return self.path.parent.parent
        return self.home.parent if _HARNESS_RUN.fullmatch(self.home.name) else self.home

    @property
    def name(self) -> str:
        return self.home.name if self.is_harness else self.path.name

    def title(self, folders: int = 1) -> str:
        """The run's name after the last `folders` parts of its project's path."""
        project = "/".join(self.project.parts[-folders:])
        return project if self.project == self.path else f"{project} › {self.name}"

    @property
    def harness_number(self) -> int | None:
        match = _HARNESS_RUN.fullmatch(self.name)
        return int(match[1] or 0) if match else None


def is_message_file(path: Path) -> bool:
    return path.suffix.lower() == ".json" and not path.is_dir()


def find_runs(path: Path) -> list[Location]:
    """Newest first. Empty for a project that has no run yet, or a folder that is not there."""
    if is_message_file(path):
        return _run_in(path.parent.resolve()) or [Location(path.parent.resolve())]
    path = path.resolve()
    if not path.is_dir() and (path.exists() or path.suffix.lower() in _LINES_SUFFIXES):
        return [Location(path, is_lines=True)]
    if path.name == OWN_FOLDER:
        return _newest_first([], _own_runs(path))
    if path.name in MESSAGE_FOLDERS or path.parent.name == OWN_FOLDER:
        return [Location(path)]
    names = _names_in(path)
    harness = [run for n in names if _HARNESS_RUN.fullmatch(n) for run in _run_in(path / n)]
    runs = _newest_first(harness, _own_runs(path / OWN_FOLDER)) or _run_in(path)
    if runs or _HARNESS_RUN.fullmatch(path.name):
        return runs
    return [Location(path)] if _holds_envelopes(path, names) else []


def existing_runs(path: Path) -> list[Location]:
    if not path.exists():
        raise KopertaError(f"{path} does not exist.")
    return find_runs(path)


def superseded(locations: list[Location]) -> set[Location]:
    """The harness runs that a later one in the same project has followed."""
    newest: dict[Path, int] = {}
    numbered = [(run, run.harness_number) for run in locations if run.harness_number is not None]
    for run, number in numbered:
        newest[run.project] = max(number, newest.get(run.project, number))
    return {run for run, number in numbered if number < newest[run.project]}


def start_run(path: Path, name: str | None = None) -> Location:
    """The run that `path` means, made if need be. A named one is under the project's own folder."""
    found = [] if name else find_runs(path)
    location = found[0] if found else Location(path.resolve() / OWN_FOLDER / _folder_name(name))
    (location.home if location.is_lines else location.path).mkdir(parents=True, exist_ok=True)
    ignore = location.path.parent / ".gitignore"
    if ignore.parent.name == OWN_FOLDER and not ignore.exists():
        ignore.write_bytes(b"*\n")
    return location


def _folder_name(name: str | None) -> str:
    if name is None:
        return "run"
    if name != naming.name_part(name) or name.strip(".") != name or not name:
        raise KopertaError("A run's name may hold only letters, digits, and - _ . between them.")
    return name


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _run_in(home: Path) -> list[Location]:
    return [Location(home / name) for name in MESSAGE_FOLDERS if (home / name).is_dir()][:1]


def _own_runs(folder: Path) -> list[Location]:
    entries = [folder / name for name in _names_in(folder) if name[0] != "."]
    return [
        Location(entry, is_lines=not entry.is_dir())
        for entry in entries
        if entry.suffix in _LINES_SUFFIXES or entry.is_dir()
    ]


def _newest_first(harness: list[Location], own: list[Location]) -> list[Location]:
    harness.sort(key=lambda run: run.harness_number or 0, reverse=True)
    return sorted(harness[:1] + own, key=_last_change, reverse=True) + harness[1:]


def _last_change(run: Location) -> tuple[int, str]:
    try:
        return run.path.stat().st_mtime_ns, run.name
    except OSError:
        return 0, run.name


def _holds_envelopes(folder: Path, names: list[str]) -> bool:
    """A project's own JSON files, such as `package.json`, do not make it a run."""
    candidates = list(filter(naming.is_message_name, names))
    if any(map(naming.names_a_question, candidates)):
        return True
    candidates.sort(key=lambda name: not name[0].isdigit())
    paths = (folder / name for name in candidates[:_FILES_TO_TRY])
    return any(_is_envelope(path, files.signature_of(path)) for path in paths)


@lru_cache(maxsize=1024)
def _is_envelope(path: Path, signature: int | None) -> bool:
    try:
        read_message(files.read_regular(path, MAX_BYTES)[0], "", "")
    except (OSError, NotAnEnvelope, files.TooLarge):
        return False
    return True
