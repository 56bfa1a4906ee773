"""The interface by which the hooks and `init` know a coding agent.

An agent gives a `CodingAgent` as `AGENT` in its `agent.py`, which every hook imports.
"""

import os
import re
from abc import ABC, abstractmethod
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from koperta.adapters import load_part, names_with
from koperta.adapters.coding import outputs
from koperta.adapters.coding.events import HookEvent, HookEventType, Json

if TYPE_CHECKING:
    from koperta.adapters.coding.permission import Permission

# These change the files that they are given. A client that accepts edits runs them unasked.
FILE_WRITERS = (
    *("cp", "mkdir", "mv", "rm", "rmdir", "sed", "tee", "touch"),
    *("add-content", "clear-content", "copy-item", "move-item", "new-item", "out-file"),
    *("remove-item", "set-content"),
)


class Doing(StrEnum):
    WORKING = "busy"
    ASKING = "waiting"
    IDLE = "idle"


class Window(NamedTuple):
    """What the client's own window is doing. It tells what no hook event does."""

    doing: Doing
    since: float


class CodingAgent(ABC):
    name: str  # It is its folder's name, with `-` for `_`.
    title: str  # People know it by this.
    stage: str  # Its messages carry this, and its runs' names begin with it.
    executable: str  # Its client has this name on the PATH.

    settings_file: Path  # The path starts from a project's folder, or from the user's.
    settings_folder_variable: str  # This variable moves the user's settings elsewhere.
    # No agent may change these unnoticed, nor the rest of the folder that holds `settings_file`.
    other_settings: tuple[str, ...] = ()  # Files with these names set it up, wherever they lie.
    local_settings: tuple[str, ...] = ()  # So do these in a project, where git often ignores them.
    work_folders: tuple[str, ...] = ()  # These lie beside `settings_file`, but hold only its work.
    secret_files: tuple[str, ...] = ()  # These hold its login. The paths start from the home.

    event_types: tuple[HookEventType, ...]  # `init` asks for these.
    allowed_commands: tuple[str, ...] = ()  # `init` adds these permission rules.
    wakes_after: tuple[HookEventType, ...] = ()
    """These events start the hook that wakes an idle agent."""
    merges_equal_hooks = False  # If so, a hook that stands in two files runs only once.
    waiting_message = ""  # Its window shows this while a hook waits for the user.
    advice: str  # `init` says this once the hooks are written.

    can_end_turn: bool  # If it cannot, a stop can only refuse each call.
    has_sandbox = False  # If so, it runs any program unasked, which may write in the project.
    way_to_ask = ""
    """If no hook can make it ask about a call, the call is refused, and its model is told this."""

    def user_settings(self) -> Path:
        """The settings that hold in every project."""
        if folder := os.environ.get(self.settings_folder_variable):
            return Path(folder, self.settings_file.name)
        return Path.home() / self.settings_file

    def settings_files(self, project: Path) -> list[Path]:
        """All the files whose hooks run in a project. The first to have a setting decides it."""
        return [project / self.settings_file, self.user_settings()]

    def switch_that_is_off(self, project: Path) -> str:
        """Says which file sets what, if that keeps koperta's hooks from running."""
        return ""

    def missing_trust(self, hooks_file: Path) -> str:
        """Says what to do if the client skips these hooks until the user trusts them."""
        return ""

    def start_folder(self, event: HookEvent) -> Path:
        """The folder in which the conversation began."""
        return event.folder

    def standing_folder(self, event: HookEvent) -> Path | None:
        """The folder in which the agent stands now. None if this event does not tell."""
        return event.folder

    def written_paths(self, event: HookEvent) -> list[Path] | None:
        """The files that a call writes. None for one that may write anywhere, as a command may."""
        return None

    def may_write_unasked(self, event: HookEvent) -> bool:
        """Whether a call may write with no prompt. This is asked before every call."""
        return True

    def needs_no_guard(self, event: HookEvent) -> bool:
        """Whether such a call is asked about after all, or has the person's own rights."""
        return False

    def process_id(self) -> int:
        """The client's process, whose end is the end of the conversation."""
        from koperta.system import processes

        return processes.caller_pid()

    def can_be_woken(self) -> bool:
        """Whether a hook may stay in the background of this client, and start a turn."""
        return False

    def window(self, session: str) -> Window | None:
        """None where the client does not say."""
        return None

    def is_from_person(self, event: HookEvent) -> bool:
        """Whether a person wrote this request, and not the client on its own."""
        return True

    def scheduled_in(self, event: HookEvent) -> set[int]:
        """A checksum for each request that, by this event, the agent has set for itself."""
        return set()

    def is_scheduled(self, event: HookEvent, must_be_sure: bool, known: list[int]) -> bool:
        """Whether this is such a request. `known` are all its checksums. To be sure takes time."""
        return False

    def working_subagents(self, event: HookEvent) -> set[str] | None:
        """The ids of the subagents that outlast a turn. None where the client does not say."""
        return None

    def background_work(self, event: HookEvent) -> list[str]:
        """What else outlasts a turn, such as commands, each in a few words."""
        return []

    def context_size(self, event: HookEvent) -> int:
        """How many tokens the model's context holds. It is 0 if this event does not tell."""
        return 0

    def has_failed(self, event: HookEvent) -> bool:
        """Whether the call that this event ends has failed."""
        return event.type is HookEventType.CALL_FAILED

    def subagent_task(self, event: HookEvent) -> tuple[str, str] | None:
        """The type and the task of the subagent that this call starts, if it starts one."""
        return None

    def step_name(self, agent_type: str) -> str:
        """The name of a subagent's step in the conversation's messages."""
        return f"{self.stage}.{re.sub(r'[^A-Za-z0-9_-]', '_', agent_type)[:60] or 'subagent'}"

    def sender_of(self, event: HookEvent) -> str:
        """The name by which a rule knows whoever makes this call."""
        return self.step_name(event.agent_type) if event.agent_type else self.stage

    def permission(self, event: HookEvent) -> "Permission":
        """The event as something to decide. That takes pydantic, so it is a part of its own."""
        permission: Permission = load_part(self.name, "permissions").permission_for(event)
        return permission

    @abstractmethod
    def describe_call(self, event: HookEvent) -> str:
        """A call in a few plain words, such as `Editing src/auth.py`. Never a file's content."""

    def telling(self, event: HookEvent, text: str) -> Json:
        """The hook's output that makes the model read `text`, and go on."""
        return outputs.context(event.type, text)

    @abstractmethod
    def stopping(self, event: HookEvent, reason: str) -> Json:
        """The hook's output that stops the agent as far as it can be, and gives the reason."""


def agent_names() -> list[str]:
    return names_with("agent")


def load_agent(name: str) -> CodingAgent:
    """The agent with one of the `agent_names`."""
    agent: CodingAgent = load_part(name, "agent").AGENT
    return agent


def all_agents() -> list[CodingAgent]:
    return [load_agent(name) for name in agent_names()]
