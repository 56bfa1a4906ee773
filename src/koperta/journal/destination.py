"""Picks the run that a producer writes to, and refuses any place that is no run."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from koperta.adapters.registry import adapter_named, adapters
from koperta.errors import KopertaError, WriteFailed, explaining
from koperta.home import OWN_FOLDER
from koperta.journal.discovery import (
    find_runs,
    holds_envelopes,
    is_conversation,
    is_known_as_run,
    locate,
)
from koperta.journal.journal import LocalJournal
from koperta.protocol.address import Address
from koperta.protocol.decoding import NotAnEnvelope
from koperta.protocol.file_names import name_part
from koperta.protocol.message import read_message
from koperta.store import agents, conversations
from koperta.store.line_reading import BLANK, encoding_of, next_line
from koperta.store.location import LINES_SUFFIXES, Location
from koperta.system import files
from koperta.system.paths import path_within

_LINES_TO_TRY = 40


def run_to_write(path: Path, name: str | None = None, sender: Address | None = None) -> Location:
    """The run that `path` means, which need not exist. A named one is in the project's own folder.

    It is never an agent's conversation, in which a script's words would pass for the agent's. Of a
    project's runs, it is one in which `sender` has a part.
    """
    found = [] if name else find_runs(path)
    if found and is_conversation(found[0]) and path.resolve().is_relative_to(found[0].path):
        raise KopertaError(f"{path} is an agent's own conversation. Name its project instead.")
    if not (found or name):
        to_start = (adapter.run_to_start(path.resolve()) for adapter in adapters().values())
        found = [locate(folder) for folder in to_start if folder]
    project = found[0].project if found else path.resolve()
    fitting = [run for run in found if not is_conversation(run)]
    if sender and project == path.resolve():
        fitting = [run for run in fitting if _has_part(sender, run)]
        if sender.series or sender.is_orchestrator:
            fitting.sort(key=lambda run: run.serial is None)  # A script's run may be the newer one.
    location = fitting[0] if fitting else locate(project / OWN_FOLDER / _folder_name(name))
    with explaining(f"Cannot start a run in {path}", WriteFailed):
        _require_inside_project(path)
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


def _require_inside_project(path: Path) -> None:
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
        if not (is_known_as_run(path) or holds_envelopes(path)):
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
        for _ in range(_LINES_TO_TRY):
            line, _, _ = next_line(file, newline)
            if line.strip(BLANK):
                yield line


def _folder_name(name: str | None) -> str:
    if name is None:
        return "run"
    if name != name_part(name) or name.strip(".") != name or not name:
        raise KopertaError("A run's name may hold only letters, digits, and - _ . between them.")
    return name
