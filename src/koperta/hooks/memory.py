"""What the hooks of one conversation hand on to each other.

Each hook is a new process, and reading the whole run would make every call slower than the last.
So the little that the next hook needs is kept in one hidden file in the run's folder. Only hooks
and `control/` read it: all that koperta shows comes from the messages.
"""

import json
import os
import time
import zlib
from itertools import takewhile
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self

from koperta.adapters.coding.events import HookEvent, Json
from koperta.masking import masked_start
from koperta.system import files

# A folder of their own, since any change in the run's folder makes the next writer list it.
HOOKS_FOLDER = ".hooks"
MEMORY_FILE = Path(HOOKS_FOLDER, "memory.json")
_FORMAT = 1
_LONGEST_TITLE = 120
_likeness = attrgetter("agent_id", "description", "is_asked", "is_plumbing")


class Call(NamedTuple):
    """A call that has begun and not ended."""

    agent_id: str
    description: str
    fingerprint: int
    is_asked: bool = False  # A hook has put it to the user.
    message_id: str | None = None  # This message recorded its start.
    folder: str = ""  # The event of its start named this one.
    began_at: float = 0.0
    is_plumbing: bool = False  # It only talks to koperta, so the user is not told of it.


class Note(NamedTuple):
    """Words that came with a yes, for the agent to read after the call."""

    agent_id: str
    call_id: str
    text: str
    edited_command: str = ""  # If it is set, the note is true only if this is what ran.


class PendingUserMessage(NamedTuple):
    """A message or a stop of the user's that has not been passed on."""

    message_id: str
    is_stop: bool
    recipient: str
    text: str
    may_start_turn: bool = True
    is_rest: bool = False  # The start of a long text has been heard.


class Memory:
    def __init__(self) -> None:
        self.title = ""
        self.request = ""  # This is the latest one, cut as the title is.
        self.context_size = 0
        self.awaits_user = False  # The main agent has ended its turn by itself.
        self.background: list[str] = []  # These outlasted the last turn, and are no subagents.
        self.commit = ""  # This was checked out when the conversation began.
        self.folder = ""  # The main agent last stood here.
        self.process_id = 0
        self.host = ""
        self.ended_at: float | None = None
        self.last_number = 0  # Messages up to this one were searched for the user's words.
        self.unheard: list[PendingUserMessage] = []
        self.notes: list[Note] = []
        self.calls: dict[str, Call] = {}  # The keys are ids, oldest first.
        self.turn_began: float | None = None  # It is None while the main agent is idle.
        self.asks_in_window: float | None = None  # It has been asking there since this time.
        self.steps: dict[str, str] = {}  # This names the working subagents by their ids.
        self.step_counts: dict[str, int] = {}  # The keys are types of subagent.
        self.tasks: list[list[str]] = []  # Each is the type and task of a subagent about to start.
        self.stopped: list[str] = []  # The agents with these ids may make no more calls.
        self.stop_reason = ""
        self.stopped_at = 0.0
        self.scheduled: list[int] = []  # These stand for requests that it has set for itself.
        self.closing_calls = 0  # A stopped orchestrator may make this many, to close its run.
        self.hosted = ""  # The next two say how far this harness run has been looked at.
        self.hosted_signature: int | None = None
        self.hosted_number = 0
        self.knows_stop_reason = True  # This speaks of the main agent.
        self.branch = self.checkout = ""  # These outlast a worktree that is removed.
        self.session = ""  # This is the client's own id for the conversation.
        self.process_identity = ""  # It tells the client from a later process with its id.
        self.transcript = ""
        self.start_folder = ""
        self.tmux = ""  # This is the socket of the server in which the client runs.
        self.can_be_woken = False
        self.arguments: list[str] = []  # `koperta start` passed these on to the client.
        self.task = ""  # `koperta start` gave this, and the client has yet to report it.
        self.is_starting = False  # The client was started with a request that it has yet to report.
        self.typing_until = 0.0

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """None if there is none, or it is damaged."""
        memory = cls()
        try:
            stored = json.loads((folder / MEMORY_FILE).read_bytes())
            if stored["format"] != _FORMAT:
                return None
            vars(memory).update({name: stored[name] for name in vars(memory).keys() & stored})
            memory.unheard = [PendingUserMessage(*fields) for fields in stored["unheard"]]
            memory.notes = [Note(*fields) for fields in stored["notes"]]
            memory.calls = {key: Call(*fields) for key, fields in stored["calls"].items()}
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None
        return memory

    def as_text(self) -> str:
        return json.dumps({"format": _FORMAT, **vars(self)})

    def save(self, folder: Path) -> None:
        """The caller holds the conversation's lock, so one temporary name is enough."""
        temporary = folder / MEMORY_FILE.with_suffix(".tmp")
        files.retry_if_locked(lambda: temporary.write_bytes(self.as_text().encode()))
        files.replace(temporary, folder / MEMORY_FILE)

    @property
    def activity(self) -> str:
        """The newest call that still runs."""
        if work := [call for call in self.calls.values() if not call.is_plumbing]:
            return work[-1].description
        return f"In the background: {', '.join(self.background)}" if self.background else ""

    def begin_turn(self, request: str = "") -> None:
        """Note that the main agent is at work, on a new `request` if it has one."""
        self.turn_began, self.awaits_user, self.background = time.time(), False, []
        self.request = title_of(request) or self.request
        self.title = self.title or self.request

    def hold_messages(self) -> None:
        """Keep the messages sent before a stop from setting the agent going again."""
        self.unheard = [pending._replace(may_start_turn=False) for pending in self.unheard]

    def add_call(self, call: Call, call_id: str = "") -> str:
        call_id = call_id or os.urandom(8).hex()
        self.calls[call_id] = call
        return call_id

    def forget_calls(self, agent_id: str) -> bool:
        """Take all of an agent's calls as ended. Returns whether it had any."""
        calls = self.calls
        self.calls = {key: call for key, call in calls.items() if call.agent_id != agent_id}
        return len(self.calls) < len(calls)

    def forget_calls_before(self, call_id: str) -> None:
        """Take an agent's earlier calls as ended, except those that the user may be deciding."""
        agent_id = self.calls[call_id].agent_id
        for key in list(takewhile(lambda key: key != call_id, self.calls)):
            if self.calls[key].agent_id == agent_id and not self.calls[key].is_asked:
                del self.calls[key]

    def folder_of(self, wanted: Call) -> Path | None:
        """The folder in which a call like `wanted` began, unless such calls began in several."""
        alike = (call for call in self.calls.values() if call.fingerprint == wanted.fingerprint)
        folders = {call.folder for call in alike}
        return Path(folders.pop()) if len(folders) == 1 and "" not in folders else None

    def find_call(self, wanted: Call) -> str | None:
        """The id of the oldest running call that is like `wanted`, also in being asked about.

        Another hook may have changed the input since the call began, so the description serves
        where no fingerprint fits.
        """
        alike = [key for key, call in self.calls.items() if _likeness(call) == _likeness(wanted)]
        same = [key for key in alike if self.calls[key].fingerprint == wanted.fingerprint]
        return next(iter(same or alike), None)


def title_of(request: str) -> str:
    words = " ".join(masked_start(request, 1000).split())
    return f"{words[:_LONGEST_TITLE]}…" if len(words) > _LONGEST_TITLE else words


def fingerprint(event: HookEvent) -> int:
    """Tells calls apart where the event has no id for them, and keeps none of their content."""
    # Codex adds its reason for asking to the input.
    arguments: Json = {k: v for k, v in event.tool_input.items() if k != "description"}
    return zlib.crc32(json.dumps([event.tool, arguments], sort_keys=True).encode())
