"""Finds a conversation's run by the client's `session_id`, and makes it at the first event."""

import os
import re
from contextlib import suppress
from pathlib import Path

from koperta.adapters.coding.agent import CodingAgent
from koperta.adapters.coding.events import HookEvent
from koperta.errors import KopertaError
from koperta.home import OWN_FOLDER, read_record, save_record
from koperta.hooks.memory import HOOKS_FOLDER, Memory
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.store import conversations
from koperta.store.checkout import are_of_one_repository, checkout_of
from koperta.store.conversations import Place
from koperta.system import files

STARTED_RUN = "KOPERTA_STARTED_RUN"  # By this variable `koperta start` names the run that it made.
_LINK_FORMAT = 1
_LONGEST_SESSION = 40


def place_of(agent: CodingAgent, event: HookEvent) -> Place:
    """Where the event's conversation is, or will be. It makes no run.

    Only a conversation's first event says where it works. The model chooses the folder of a later
    one, and could otherwise step out from under a stop.
    """
    name = _run_name(agent, event.session)
    if known := conversations.find(name) or started_run(agent, name):
        return known
    return new_place(agent, agent.start_folder(event), name)


def started_run(agent: CodingAgent, name: str) -> Place | None:
    """The run that was made for this conversation before its id was known, if there is one.

    Only a client's first conversation takes over the run that waits. A later one, or one in a
    client that the agent starts, inherits the variable too.
    """
    link = conversations.shelf() / ".started" / name
    if known := read_record(link, _LINK_FORMAT):
        return conversations.find(known["run"])
    started = os.environ.get(STARTED_RUN, "")
    is_its_name = started.startswith(f"{agent.stage}-") and started.replace("-", "").isalnum()
    place = conversations.find(started) if is_its_name else None
    if place is None or not (Memory.load(place.folder) or Memory()).task:
        return None
    save_record(link, _LINK_FORMAT, {"run": started})
    return place


def new_place(agent: CodingAgent, start: Path, name: str) -> Place:
    """The place for a conversation that begins in this folder."""
    project = project_at(agent, start.resolve(), Path(OWN_FOLDER, name))
    return Place(conversations.folder_of(project) / name, project)


def exists(place: Place) -> bool:
    return place.folder.is_dir() or _folder_in_project(place).is_dir()


def prepare(place: Place) -> None:
    """Make the run's folder if need be."""
    if (place.folder / HOOKS_FOLDER).is_dir():
        return
    from koperta.store import projects

    conversations.register(place)
    if not place.folder.exists() and _folder_in_project(place).is_dir():
        _move_out_of_project(place)
    place.folder.mkdir(mode=0o700, exist_ok=True)
    (place.folder / HOOKS_FOLDER).mkdir(exist_ok=True)
    projects.remember(place.project)


def working_checkout(agent_folder: Path, project: Path) -> Path:
    """The project's folder as the agent has it, which in a worktree is another."""
    checkout = checkout_of(agent_folder)
    if checkout and project.is_relative_to(checkout.main_top):
        return checkout.top / project.relative_to(checkout.main_top)
    # The worktrees of a bare repository have no main checkout to be measured from.
    if checkout and (own := checkout_of(project)) and are_of_one_repository(own.top, checkout.top):
        return checkout.top / project.relative_to(own.top)
    return project


def project_at(agent: CodingAgent, start: Path, *marks: Path) -> Path:
    """The nearest folder with one of `marks` or the agent's settings, or the repository's top.

    A worktree stands for the same place in the main checkout, which is the one that people watch,
    and outlasts it.
    """
    if not start.is_dir():
        raise KopertaError(f"The conversation's folder, {start}, is not there.")
    folders, fallback = _possible_projects(start)
    marks = (*marks, agent.settings_file)
    return next((f for mark in marks for f in folders if os.path.exists(f / mark)), fallback)


def _possible_projects(start: Path) -> tuple[list[Path], Path]:
    """The folders that may be the project, nearest first, and the one to take if none says so."""
    # The user's own folder has settings, and maybe a repository, but is not everything's project.
    home = Path(os.path.expanduser("~")).resolve()
    checkout = checkout_of(start)
    if checkout is None or home.is_relative_to(checkout.top):
        return [start, *(above for above in start.parents if not home.is_relative_to(above))], start
    start = checkout.main_top / start.relative_to(checkout.top)
    inside = [f for f in (start, *start.parents) if f.is_relative_to(checkout.main_top)]
    return inside, checkout.main_top


def _run_name(agent: CodingAgent, session: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", session)[:_LONGEST_SESSION]
    if plain != session:
        import hashlib

        plain += "-" + hashlib.sha256(session.encode("utf-8", "replace")).hexdigest()[:8]
    return f"{agent.stage}-{plain}"


def _folder_in_project(place: Place) -> Path:
    """Where release 0.2 kept the conversation."""
    return place.project / OWN_FOLDER / place.folder.name


def _move_out_of_project(place: Place) -> None:
    """Migrate a conversation that goes on. The old one is removed once the new one is whole."""
    import shutil

    from koperta.journal.discovery import read_whole

    old = _folder_in_project(place)
    unvouched = {entry.where for entry in read_whole(old).unreadable if entry.is_unvouched}
    aside = place.folder.with_name(f".moving-{os.urandom(4).hex()}")
    aside.mkdir(mode=0o700)
    try:
        (aside / HOOKS_FOLDER).mkdir()
        for file in (*old.glob("*.json"), *old.glob(f"{HOOKS_FOLDER}/*.json")):
            if file.is_file() and not file.is_symlink() and file.name not in unvouched:
                with suppress(files.TooLarge):
                    data, _ = files.read_regular(file, MAX_BYTES)
                    (aside / file.relative_to(old)).write_bytes(data)
        aside.rename(place.folder)
    except OSError:
        shutil.rmtree(aside, ignore_errors=True)
        # Two hooks may start at once, and then the other has moved it.
        if not place.folder.is_dir():
            raise
    else:
        shutil.rmtree(old, ignore_errors=True)
