"""From a PATH to the runs that it means."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from heapq import nsmallest
from pathlib import Path

from koperta.adapters.registry import adapter_named, adapters
from koperta.errors import KopertaError, WriteFailed, explaining
from koperta.home import OWN_FOLDER
from koperta.journal.journal import LocalJournal
from koperta.protocol import naming
from koperta.protocol.address import Address
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.file_names import name_part
from koperta.protocol.message import read_message
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.store import agents, conversations, files, folder_append
from koperta.store.line_reading import BLANK, encoding_of, next_line
from koperta.store.location import LINES_SUFFIXES, Location, plain_location
from koperta.system.paths import path_within

Known = Mapping[Path, Collection[str]]
"""The names of runs, by the folder that holds them."""

_ENTRIES_TO_TRY = 40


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
    if _is_known_as_run(path):
        return [locate(path)]
    names = files.names_in(path)
    kinds = adapters().values()
    runs = [locate(found) for adapter in kinds for found in adapter.runs_in_project(path, names)]
    runs = _newest_first(runs + _own_runs(path, known))
    if runs or known:
        return runs
    if (in_home := _runs_in_home(path)) is not None:
        return in_home
    return [locate(path)] if _holds_envelopes(path, names) else []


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


def run_to_write(path: Path, name: str | None = None, sender: Address | None = None) -> Location:
    """The run that `path` means, which need not exist. A named one is in the project's own folder.

    It is never an agent's conversation, in which a script's words would pass for the agent's. Of a
    project's runs, it is one in which `sender` has a part.
    """
    found = [] if name else find_runs(path)
    if found and _is_conversation(found[0]) and path.resolve().is_relative_to(found[0].path):
        raise KopertaError(f"{path} is an agent's own conversation. Name its project instead.")
    if not (found or name):
        to_start = (adapter.run_to_start(path.resolve()) for adapter in adapters().values())
        found = [locate(folder) for folder in to_start if folder]
    project = found[0].project if found else path.resolve()
    fitting = [run for run in found if not _is_conversation(run)]
    if sender and project == path.resolve():
        fitting = [run for run in fitting if _has_part(sender, run)]
        if sender.series or sender.is_orchestrator:
            fitting.sort(key=lambda run: run.serial is None)  # A script's run may be the newer one.
    location = fitting[0] if fitting else locate(project / OWN_FOLDER / _folder_name(name))
    with explaining(f"Cannot start a run in {path}", WriteFailed):
        _require_leave_to_make(path)
        _require_run(location)
    return location


def _has_part(sender: Address | None, run: Location) -> bool:
    """A stage that the run's adapter does not know has a part once it has been started there."""
    if sender is None or adapter_named(run.adapter).is_member(run, sender):
        return True
    journal = LocalJournal(run)
    journal.refresh()
    return sender.stage in journal.state.stages


def start_run(location: Location) -> None:
    """Make the run's folder if need be. Raises OSError."""
    (location.home if location.is_lines else location.path).mkdir(parents=True, exist_ok=True)
    ignore = location.path.parent / ".gitignore"
    if ignore.parent.name == OWN_FOLDER and not ignore.exists():
        ignore.write_bytes(b"*\n")


def _require_leave_to_make(path: Path) -> None:
    """Keep an agent from putting a folder where a file belongs, such as the rules or a ledger."""
    if path.exists() or (agent := agents.calling_agent()) is None:
        return
    if all(path_within(path.resolve(), own) is None for own in (agent.project, Path.cwd())):
        raise KopertaError(f"{agent.title} may start a run only inside {agent.project}.")


def _require_run(location: Location) -> None:
    """Raise KopertaError unless what lies behind any link is a run, or may become one.

    An agent may run `send` unasked, and must not get a line into a file that a shell reads.
    """
    path = location.path.resolve()
    if path.is_relative_to(conversations.shelf()):
        raise KopertaError(f"{location.path} is an agent's own conversation, or leads to one.")
    if not location.is_lines:
        if not (_is_known_as_run(path) or _holds_envelopes(path, files.names_in(path))):
            raise KopertaError(f"{path} is not a run's folder, so nothing was written.")
    elif not _holds_envelope_lines(path):
        if path.suffix.lower() not in LINES_SUFFIXES or any(_first_lines(path)):
            raise KopertaError(
                f"{path} is not a run, so nothing was written. "
                "A new run's file must be empty or absent, and end in .jsonl."
            )
        if path.exists() and path.stat().st_nlink > 1:
            raise KopertaError(f"{path} has a second name (a hard link), so nothing was written.")
        agent = agents.calling_agent()
        if agent and path_within(path, agent.project) is None:
            raise KopertaError(f"{agent.title} may start such a run only inside {agent.project}.")


def _is_known_as_run(path: Path) -> bool:
    """Whether a folder is a run, if that shows with no listing, which a long run makes slow."""
    return (
        path.parent.name == OWN_FOLDER
        or conversations.project_of(path) is not None
        or any(adapter.is_message_folder(path) for adapter in adapters().values())
        # Its last change was koperta's own message, so no run can have been made inside it since.
        or (folder_append.noted_head(path) is not None and not conversations.exist_for(path))
    )


def _holds_envelope_lines(path: Path) -> bool:
    for line in _first_lines(path):
        with suppress(NotAnEnvelope):
            read_message(line, "", "")
            return True
    return False


def _first_lines(path: Path) -> Iterator[bytes]:
    """The first lines of a file that are not blank. A missing file has none."""
    with suppress(FileNotFoundError), os.fdopen(files.open_regular(path)[0], "rb") as file:
        newline = "\n".encode(encoding_of(file.read(4)))
        file.seek(0)
        for _ in range(_ENTRIES_TO_TRY):
            line, _, _ = next_line(file, newline)
            if line.strip(BLANK):
                yield line


def _folder_name(name: str | None) -> str:
    if name is None:
        return "run"
    if name != name_part(name) or name.strip(".") != name or not name:
        raise KopertaError("A run's name may hold only letters, digits, and - _ . between them.")
    return name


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
        for entry in entries
        if entry.suffix in LINES_SUFFIXES or entry.is_dir()
    ]


def _newest_first(runs: list[Location]) -> list[Location]:
    old = superseded(runs)
    current = sorted((run for run in runs if run not in old), key=_last_change, reverse=True)
    # The harness runs inside a conversation, which is therefore nearly always the newer of the two.
    current.sort(key=_is_conversation)
    return current + sorted(old, key=lambda run: run.serial or 0, reverse=True)


def _is_conversation(run: Location) -> bool:
    return adapter_named(run.adapter).kind.can_host


def _last_change(run: Location) -> tuple[int, str]:
    try:
        return run.path.stat().st_mtime_ns, run.name
    except OSError:
        return 0, run.name


def _holds_envelopes(folder: Path, names: list[str]) -> bool:
    """Whether a folder is a run. A project's own JSON, such as `package.json`, makes none."""
    candidates = list(filter(naming.is_message_name, names))
    likeliest = nsmallest(_ENTRIES_TO_TRY, candidates, key=lambda name: not name[0].isdigit())
    paths = (folder / name for name in likeliest)
    if any(_is_envelope(path, files.signature_of(path)) for path in paths):
        return True
    return any(map(naming.names_a_question, candidates))


@lru_cache(maxsize=1024)
def _is_envelope(path: Path, signature: int | None) -> bool:
    try:
        read_message(files.read_regular(path, MAX_BYTES)[0], "", "")
    except (OSError, NotAnEnvelope, files.TooLarge):
        return False
    return True
