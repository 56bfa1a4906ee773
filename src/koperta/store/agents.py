"""The processes of connected coding agents, so that a command can tell that one has started it.

A hook notes its client's process in the state folder. A variable would not do, since whoever
starts a command can unset it.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from koperta import home
from koperta.errors import KopertaError
from koperta.store import conversations
from koperta.system import files, processes

SHELF = "agents"
_FORMAT = 1


class RunningAgent(NamedTuple):
    pid: int
    title: str
    conversation: Path
    project: Path


def is_noted(pid: int) -> bool:
    return os.path.exists(_record_of(pid))


def note(agent: RunningAgent) -> None:
    """Store the agent's process, and drop those that have ended. Raises OSError."""
    if (process := processes.describe(agent.pid)) is None:
        return
    record = {
        "identity": process.identity,
        "title": agent.title,
        "conversation": str(agent.conversation),
        "project": str(agent.project),
    }
    path = _record_of(agent.pid)
    if home.read_record(path, _FORMAT) == record:
        return
    home.save_record(path, _FORMAT, record)
    for other in home.records_on(SHELF):
        if other.stem.isdecimal() and not processes.is_alive(int(other.stem)):
            with suppress(OSError):
                files.remove(other)


def calling_agent(state_folder: Path | None = None) -> RunningAgent | None:
    """The nearest connected agent among the processes that started this one."""
    if not os.path.isdir((state_folder or home.state_folder()) / SHELF):
        return None
    for process in processes.ancestors():
        record = home.read_record(_record_of(process.pid, state_folder), _FORMAT)
        if record and record.get("identity") == process.identity:
            conversation, project = Path(record["conversation"]), Path(record["project"])
            return RunningAgent(process.pid, record["title"], conversation, project)
    return None


def require_person(command: str) -> None:
    """Raise KopertaError if an agent has started this command, which acts for the user."""
    if agent := calling_agent():
        raise KopertaError(
            f"`koperta {command}` acts for the user, but {agent.title} (process {agent.pid}) has "
            "started it. Nothing was done. The user must run it in a terminal of their own."
        )


def require_person_for(run: Path) -> None:
    """As `require_person`, by the records beside a conversation, which no variable can hide."""
    state_folder = conversations.other_state_folder_of(run)
    if state_folder and (agent := calling_agent(state_folder)):
        raise KopertaError(
            f"Only the user may send this, but {agent.title} (process {agent.pid}) has started "
            "koperta. Nothing was sent."
        )


def _record_of(pid: int, state_folder: Path | None = None) -> Path:
    return (state_folder or home.state_folder()) / SHELF / f"{pid}.json"
