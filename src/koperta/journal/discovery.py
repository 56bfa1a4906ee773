"""From a PATH to the runs that it means."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from koperta.adapters.registry import adapter_named, adapters
from koperta.errors import KopertaError
from koperta.home import OWN_FOLDER
from koperta.journal.journal import LocalJournal
from koperta.protocol import naming
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.message import read_message
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.right_of_way import giving_way
from koperta.store import conversations, folder_append
from koperta.store.location import LINES_SUFFIXES, Location, plain_location
from koperta.system import files

Known = Mapping[Path, Collection[str]]
"""The names of runs, by the folder that holds them."""

_FILES_TO_TRY = 40


def locate(path: Path, is_lines: bool = False) -> Location:
    """The location of the run at this very path, as the adapter that claims it sees it."""
    plain = plain_location(path, is_lines)
    claims = (adapter.claim(plain) for adapter in adapters().values())
    return next(filter(None, claims), plain)


def is_message_file(path: Path) -> bool:
    return path.suffix.lower() == ".json" and not path.is_dir()


def find_runs(path: Path, known: Known | None = None) -> list[Location]:
    """The runs that a path means: conversations after the others, and each kind newest first.

    `known` are runs that koperta keeps and that may be left out, as there may be thousands.
    """
    if is_message_file(path):
        folder = path.parent.resolve()
        return _runs_in_home(folder) or [locate(folder)]
    path = path.resolve()
    if not path.is_dir() and (path.exists() or path.suffix.lower() in LINES_SUFFIXES):
        return [locate(path, is_lines=True)]
    if path.name == OWN_FOLDER:
        return _newest_first(_own_runs(path.parent, known))
    if is_known_as_run(path):
        return [locate(path)]
    names = files.names_in(path)
    kinds = adapters().values()
    runs = [locate(found) for adapter in kinds for found in adapter.runs_in_project(path, names)]
    runs = _newest_first(runs + _own_runs(path, known))
    if runs or known:
        return runs
    if (in_home := _runs_in_home(path)) is not None:
        return in_home
    return [locate(path)] if holds_envelopes(path) else []


def path_to_watch(location: Location) -> Path:
    """The widest path that finds a run: its project, unless a search there would miss it."""
    is_in_project = location.serial is not None or location.is_kept_by_koperta
    return location.project if is_in_project else location.path


def refuse_pipe(path: Path) -> None:
    """Raise KopertaError for a pipe or a device, which cannot be read twice or replied to."""
    if path.exists() and not (path.is_dir() or path.is_file() or is_message_file(path)):
        raise KopertaError(f"{path} is a pipe or a device. Save it as a file, and name that.")


def is_unmade_run(path: Path) -> bool:
    """Whether the path is named as a run that its project may yet get."""
    path = path.resolve()
    home = (
        path.parent if any(kind.is_message_folder(path) for kind in adapters().values()) else path
    )
    is_named = any(adapter.run_to_start(home) for adapter in adapters().values())
    return is_named and home.parent.is_dir() and not path.exists()


def require_path(path: Path) -> None:
    """Raise KopertaError unless the path is a folder or a file that is there."""
    if not path.exists():
        raise KopertaError(f"{path} does not exist.")
    refuse_pipe(path)


def superseded(locations: Iterable[Location]) -> set[Location]:
    """The runs that a later one of the same series, in the same project, has replaced."""

    def series(run: Location) -> tuple[Path, str]:
        return run.project, run.name.rstrip("0123456789")

    newest: dict[tuple[Path, str], int] = {}
    numbered = [(run, run.serial) for run in locations if run.serial is not None]
    for run, serial in numbered:
        newest[series(run)] = max(serial, newest.get(series(run), serial))
    return {run for run, serial in numbered if serial < newest[series(run)]}


def read_whole(path: Path) -> LocalJournal:
    journal = LocalJournal(locate(path))
    journal.refresh()
    return journal


def is_known_as_run(path: Path) -> bool:
    """Whether a folder is a run, if that shows with no listing, which a long run makes slow."""
    return (
        path.parent.name == OWN_FOLDER
        or conversations.project_of(path) is not None
        or any(adapter.is_message_folder(path) for adapter in adapters().values())
        # Its last change was koperta's own message, so no run can have been made inside it since.
        or (folder_append.noted_head(path) is not None and not conversations.exist_for(path))
    )


def _runs_in_home(folder: Path) -> list[Location] | None:
    for adapter in adapters().values():
        if (paths := adapter.runs_in_home(folder)) is not None:
            return [locate(path) for path in paths]
    return None


def _own_runs(project: Path, known: Known | None) -> list[Location]:
    """The runs that koperta keeps for a project. One in the project cannot hide a conversation."""
    entries: list[Path] = []
    taken: set[str] = set()
    for folder in (conversations.folder_of(project), project / OWN_FOLDER):
        names = set(files.names_in(folder))
        new = names.difference(taken, (known or {}).get(folder, ()))
        entries += [folder / name for name in new if name[0] != "."]
        taken = names
    return [
        locate(entry, is_lines=not entry.is_dir())
        for entry in giving_way(entries)
        if entry.suffix in LINES_SUFFIXES or entry.is_dir()
    ]


def _newest_first(runs: list[Location]) -> list[Location]:
    old = superseded(runs)
    current = sorted((run for run in runs if run not in old), key=_last_change, reverse=True)
    # The harness runs inside a conversation, which is therefore nearly always the newer of the two.
    current.sort(key=is_conversation)
    return current + sorted(old, key=lambda run: run.serial or 0, reverse=True)


def is_conversation(run: Location) -> bool:
    return adapter_named(run.adapter).kind.can_host


def _last_change(run: Location) -> tuple[int, str]:
    try:
        return run.path.stat().st_mtime_ns, run.name
    except OSError:
        return 0, run.name


def holds_envelopes(folder: Path) -> bool:
    """Whether a folder is a run. A project's own JSON, such as `package.json`, makes none."""
    # A few names tell a long run, which the benchmark's row for `ask` has no time to list.
    with suppress(OSError), os.scandir(folder) as entries:
        if _has_envelope(folder, [entry.name for entry in islice(entries, _FILES_TO_TRY)]):
            return True
    return _has_envelope(folder, files.names_in(folder))


def _has_envelope(folder: Path, names: list[str]) -> bool:
    numbered = (name for name in names if name[0].isdigit())
    others = (name for name in names if not name[0].isdigit())
    likeliest = islice(filter(naming.is_message_name, chain(numbered, others)), _FILES_TO_TRY)
    paths = (folder / name for name in likeliest)
    if any(_is_envelope(path, files.signature_of(path)) for path in paths):
        return True
    return any(map(naming.names_a_question, names))


@lru_cache(maxsize=1024)
def _is_envelope(path: Path, signature: int | None) -> bool:
    try:
        read_message(files.read_regular(path, MAX_BYTES)[0], "", "")
    except (OSError, NotAnEnvelope, files.TooLarge):
        return False
    return True
