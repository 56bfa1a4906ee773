"""Starts a coding agent on a task, and reopens a closed conversation."""

import json
import os
import shutil
import sysconfig
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from koperta.adapters.coding.agent import agent_names
from koperta.adapters.coding.events import MAIN_AGENT
from koperta.adapters.coding.program import ClientProgram, load_program
from koperta.adapters.coding.settings import hook_commands
from koperta.adapters.coding.wording import as_input
from koperta.control import discarding, launcher, worktrees
from koperta.control.client import Client
from koperta.errors import Closed, KopertaError, WriteFailed, cause_of
from koperta.hooks import activity, place, steering
from koperta.hooks.memory import HOOKS_FOLDER, Memory, title_of
from koperta.protocol.vocabulary import Action
from koperta.store import conversations
from koperta.store.agents import require_person
from koperta.store.checkout import checkout_of
from koperta.store.presence import this_host
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.supervisor import Supervisor
from koperta.system import tmux
from koperta.system.programs import find_program

_MOST_BYTES = 100_000  # Linux takes no longer argument than 128 KiB.


class Started(NamedTuple):
    run: Path
    summary: str
    launch: launcher.Launch | None
    """Without tmux, the caller runs this on its own terminal."""


class Way(NamedTuple):
    """A way to start that a front end can offer."""

    agent: str
    title: str
    in_worktree: bool


def default_project(supervisor: Supervisor, run: FollowedRun | None) -> Path:
    """That of the selected run, or else the first folder that is watched, or the present one."""
    if run and run.location:
        return run.location.project
    watched = (Path(place) for source in supervisor.sources for place in source.places)
    return next(filter(Path.is_dir, watched), Path.cwd()).resolve()


def ways_to_start(folder: Path) -> list[Way]:
    """What a front end with no terminal to spare can offer. Raises KopertaError if nothing."""
    if not tmux.is_installed():
        raise KopertaError(f"{tmux.MISSING} Or run `koperta start` in another terminal.")
    programs = list(map(load_program, agent_names()))
    if not (installed := [program for program in programs if find_program(program.name)]):
        packages = " or ".join(f"`npm install -g {program.package}`" for program in programs)
        raise KopertaError(f"No coding agent is on the PATH. Install one with {packages}.")
    places = (True, False) if checkout_of(folder) else (False,)
    return [Way(p.agent.name, p.agent.title, apart) for apart in places for p in installed]


def start(
    agent_name: str,
    task: str,
    folder: Path,
    *,
    in_worktree: bool = True,
    arguments: Sequence[str] = (),
) -> Started:
    """Put the run on the board, and start its client. Raises KopertaError. Blocks."""
    require_person("start")
    program, folder = load_program(agent_name), folder.resolve()
    agent = program.agent
    _check_request(task)
    if not folder.is_dir():
        raise KopertaError(f"{folder} is not a folder.")
    client_command(program)
    name = f"{agent.stage}-{uuid.uuid4()}"
    client = Client(agent_name, place.new_place(agent, folder, name))
    worktree = worktrees.create(folder, worktrees.name_for(task)) if in_worktree else None
    try:
        if worktree and (checkout := checkout_of(folder)):
            folder = worktree.top / folder.relative_to(checkout.top)
            folder.mkdir(parents=True, exist_ok=True)  # git has no folder that is empty or ignored.
        if switch := agent.switch_that_is_off(folder):
            raise KopertaError(f"{switch}, so koperta could not follow it. Nothing was started.")
        place.prepare(client.place)
        where = f"on the new branch {worktree.branch}, in {folder}" if worktree else f"in {folder}"
        with client.held() as conversation:
            memory = conversation.memory
            memory.title, memory.task = title_of(task), task
            memory.folder = memory.start_folder = str(folder)
            memory.arguments = list(arguments)
        launch = _launch(client, task, f"Starting {agent.title} {where}.")
    except (KopertaError, OSError) as error:
        shutil.rmtree(client.place.folder, ignore_errors=True)
        conversations.forget(name)
        if worktree:
            worktree.remove()
        if isinstance(error, OSError):
            raise WriteFailed(f"Cannot write {error.filename}: {cause_of(error)}.") from None
        raise
    return Started(client.place.folder, f"Started {agent.title} {where}.", launch)


def resume(run: FollowedRun) -> Started:
    """Raises Closed if the conversation is open. Blocks."""
    require_person("resume")
    client = Client.of(run)
    with client.taking_turn():
        if client.is_open and (client.pane() or not client.is_served):
            raise Closed("The conversation is still open, so there is nothing to resume.")
        launch = reopen(client)
    summary = f"Reopened {client.agent.title} in {client.memory().start_folder}."
    return Started(client.place.folder, summary, launch)


def reopen(client: Client, request: str = "") -> launcher.Launch | None:
    """Start the client again where it began. One that never got its task gets that now."""
    memory = client.memory()
    if not memory.start_folder:
        raise KopertaError("This conversation was recorded without its folder. Resume it by hand.")
    discarding.require_not_discarded(client.place)
    if not os.path.isdir(memory.start_folder):
        raise KopertaError(f"{memory.start_folder}, where it worked, is gone.")
    if request:
        _check_request(request)
    client_command(client.program)
    return _launch(client, memory.task or request, f"Reopening {client.agent.title}.")


def client_command(program: ClientProgram) -> list[str]:
    """What starts the client. Raises KopertaError, which says how to install it."""
    path = find_program(program.name)
    if path is None:
        raise KopertaError(
            f"{program.agent.title} is not installed: there is no `{program.name}` on the PATH. "
            f"Install it with `npm install -g {program.package}`."
        )
    return _behind_shim(Path(path), program) if path.lower().endswith((".cmd", ".bat")) else [path]


def _behind_shim(shim: Path, program: ClientProgram) -> list[str]:
    """On Windows npm installs a batch file, which would run parts of a task as commands."""
    package = shim.parent / "node_modules" / program.package
    try:
        entry = package / json.loads((package / "package.json").read_bytes())["bin"][program.name]
    except (OSError, ValueError, KeyError, TypeError):
        raise KopertaError(
            f"{shim} is a batch file, which cannot be given a task safely."
        ) from None
    return [str(entry)] if entry.suffix == ".exe" else [find_program("node") or "node", str(entry)]


def _check_request(text: str) -> None:
    if not text.strip():
        raise KopertaError("Say what the agent is to do.")
    if "\0" in text:
        raise KopertaError("The text holds a NUL character, which no program can be given.")
    if len(text.encode("utf-8", "replace")) > _MOST_BYTES:
        raise KopertaError(f"The text is longer than {_MOST_BYTES:,} bytes. Name a file in it.")


def _launch(client: Client, request: str, news: str) -> launcher.Launch | None:
    """The conversation is held throughout, so that the client's first hook comes after this."""
    with client.held() as conversation:
        memory = conversation.memory
        launch = launcher.Launch(
            agent=client.agent.name,
            place=client.place,
            command=_command(client, memory, request),
            folder=Path(memory.start_folder),
            variables=_environment() | {place.STARTED_RUN: client.place.folder.name},
            has_request=bool(request),
        )
        pane = None
        if tmux.is_installed():
            pane = launcher.start_in_tmux(launch, worktrees.name_for(memory.title))
        steering.take_stops(conversation)
        # The last process may have died in the middle of a turn.
        if memory.turn_began or memory.steps:
            activity.closed(conversation)
        memory.process_identity = ""
        memory.process_id, memory.tmux = (pane.pid, pane.socket) if pane else (os.getpid(), "")
        memory.host, memory.ended_at, memory.is_starting = this_host(), None, bool(request)
        if request:
            steering.lift_stop(conversation)
            action = Action.STAGE_START if memory.task else Action.STAGE_RESUME
            conversation.dispatch(MAIN_AGENT, action, news)
        else:
            activity.restate_idle(conversation)
    return None if pane else launch


def _command(client: Client, memory: Memory, request: str) -> list[str]:
    program, folder, arguments = client.program, Path(memory.start_folder), memory.arguments
    # Hooks that are given twice would ask twice.
    if not any(hook_commands(file, client.agent) for file in program.settings_files(folder)):
        arguments = program.with_hooks(arguments, client.place.folder / HOOKS_FOLDER, folder)
    first = program.start_arguments if memory.task else program.resume_arguments(memory.session)
    last = ["--", as_input(request)] if request else []
    return [*client_command(program), *first, *arguments, *last]


def _environment() -> dict[str, str]:
    """The person's own, in which the hooks can find koperta."""
    if find_program("koperta"):
        return dict(os.environ)
    folders = [*os.get_exec_path(), sysconfig.get_path("scripts")]
    return os.environ | {"PATH": os.pathsep.join(folders)}
