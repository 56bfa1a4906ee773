"""The client of one conversation, as seen from outside: whether it is open, and in which pane."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from koperta.adapters.coding.program import load_program
from koperta.errors import KopertaError, WriteFailed, explaining
from koperta.hooks.conversation import Conversation, holding
from koperta.hooks.memory import HOOKS_FOLDER, Memory
from koperta.store.agents import require_person
from koperta.store.conversations import Place
from koperta.store.presence import this_host
from koperta.supervisor.followed import FollowedRun
from koperta.system import locks, processes, terminals, tmux

Found = TypeVar("Found")
_LOCK_TIMEOUT_S = 10
_TURN_TIMEOUT_S = 60
_RETITLING_S = 2  # A window that is known by its title may be changing that just now.
_POLL_S = 0.05


class Client:
    """It goes by the hooks' memory, which lies out of the agent's reach. Every method blocks."""

    def __init__(self, agent_name: str, place: Place) -> None:
        self.place = place
        self.program = load_program(agent_name)
        self.agent = self.program.agent

    @classmethod
    def find(cls, run: FollowedRun) -> Self | None:
        """None unless the run is a conversation in this machine's state folder."""
        location = run.location
        if location is None or not (location.is_in_state_folder and location.adapter):
            return None
        return cls(location.adapter, Place(location.path, location.project))

    @classmethod
    def of(cls, run: FollowedRun) -> Self:
        """For a job of the harness, that of the conversation which does it."""
        if client := cls.find(run.host or run):
            return client
        if run.machine:
            raise KopertaError(f"That works only on {run.machine}, where the run is.")
        raise KopertaError("That works only for a conversation that today's hooks have recorded.")

    def memory(self) -> Memory:
        return Memory.load(self.place.folder) or Memory()

    def folders(self) -> list[Path]:
        """Where it began and where it works, as an agent may move to a worktree later."""
        memory = self.memory()
        return [Path(folder) for folder in (memory.start_folder, memory.folder) if folder]

    @contextmanager
    def held(self) -> Iterator[Conversation]:
        """Hold the conversation as a hook does, to change its memory or to add to its run."""
        with (
            explaining(f"Cannot write to {self.place.folder}", WriteFailed),
            holding(self.agent, None, self.place, _LOCK_TIMEOUT_S) as conversation,
        ):
            yield conversation

    @contextmanager
    def taking_turn(self) -> Iterator[None]:
        """Keep other kopertas from typing at this client, or starting it, at the same time."""
        with (
            explaining(f"Cannot write to {self.place.folder}", WriteFailed),
            locks.holding(self.place.folder / HOOKS_FOLDER / "control.lock", _TURN_TIMEOUT_S),
        ):
            yield

    @property
    def is_open(self) -> bool:
        memory = self.memory()
        is_here = memory.host == this_host() and processes.is_alive(memory.process_id)
        # After a restart of the machine, its id may be another program's.
        process = processes.describe(memory.process_id) if is_here else None
        is_same = process is None or memory.process_identity in ("", process.identity)
        return is_here and is_same and not memory.ended_at

    @property
    def is_working(self) -> bool:
        memory = self.memory()
        return self.is_open and bool(memory.turn_began or memory.steps or memory.is_starting)

    @property
    def is_served(self) -> bool:
        """Whether it runs in the client's background server, which outlives every window."""
        return self.is_open and self.program.is_server(self.memory().process_id)

    def pane(self) -> tmux.Pane | None:
        """The pane whose keys reach this conversation now, if there is exactly one.

        A pane's id would not do: the client may have left it, or been put in the background.
        """
        if not self.is_open:
            return None
        memory = self.memory()
        if self.is_served:
            # The server names the socket of whichever window started it, so that is only a hint.
            listed = {pane for socket in {memory.tmux, ""} for pane in tmux.panes(socket)}
            listed = {pane for pane in listed if self.program.shows(memory.session, pane.title)}
        else:
            listed = set(tmux.panes(memory.tmux) if memory.tmux else ())
        own = (tmux.own_socket(), os.environ.get("TMUX_PANE"))
        found = [p for p in listed if (p.socket, p.id) != own and self.has_keys_of(p)]
        return found[0] if len(found) == 1 else None

    def require_pane(self) -> tmux.Pane:
        if pane := wait_until(self.pane, _RETITLING_S if self.is_served else 0):
            return pane
        if not self.is_open:
            raise KopertaError("The conversation is closed. `koperta resume` reopens it.")
        if not tmux.is_installed():
            raise KopertaError(tmux.MISSING)
        raise KopertaError(f"This {self.agent.title} is not in the foreground of a tmux pane.")

    def has_keys_of(self, pane: tmux.Pane) -> bool:
        """A title and a screen stay after their program has ended, so neither can tell this."""
        if not self.is_served:
            return terminals.gets_keys(self.memory().process_id, pane.terminal)
        return any(
            terminals.gets_keys(pid, pane.terminal)
            and self.program.name in (Path(word).stem for word in terminals.command_line(pid)[:2])
            for pid in (pane.pid, *terminals.children(pane.pid))
        )


def visit(run: FollowedRun) -> tmux.Visit:
    """Go to the agent's own window. If that needs this terminal, its `stay` follows. Blocks."""
    require_person("attach")
    return tmux.visit(Client.of(run).require_pane())


def wait_until(find: Callable[[], Found], timeout_s: float) -> Found:
    """Returns the first result that is true, or else the last one."""
    deadline = time.monotonic() + timeout_s
    while not (found := find()) and time.monotonic() < deadline:
        time.sleep(_POLL_S)
    return found
