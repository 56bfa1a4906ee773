"""The interface by which koperta starts a coding agent's client, and works its window.

An agent gives a `ClientProgram` as `PROGRAM` in its `program.py`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from koperta.adapters import load_part
from koperta.adapters.coding.agent import CodingAgent
from koperta.system.tmux import Screen


class ClientProgram(ABC):
    agent: CodingAgent
    package: str  # It is installed from npm by this name.
    folded_paste: re.Pattern[str]  # Its input box shows this in place of a long paste.
    # The client's own command that ends what Escape leaves running, and the screen's sign of that.
    stop_command = ""
    left_running = ""
    start_arguments: tuple[str, ...] = ()  # These come first for a new conversation.

    @property
    def name(self) -> str:
        return self.agent.executable

    @abstractmethod
    def resume_arguments(self, session: str) -> list[str]:
        """Those that come first to reopen a conversation."""

    def settings_files(self, folder: Path) -> list[Path]:
        """The files from which a client that starts in this folder takes its hooks."""
        return self.agent.settings_files(folder)

    @abstractmethod
    def with_hooks(self, arguments: Sequence[str], own_folder: Path, folder: Path) -> list[str]:
        """The person's arguments with those that turn koperta's hooks on for this one process.

        A file that they need goes in `own_folder`, so that the client's `folder` stays as it is.
        """

    @abstractmethod
    def typed_text(self, screen: Screen) -> str | None:
        """What its input box holds. None if anything else has the keys, such as a dialog."""

    def is_command(self, command_line: Sequence[str]) -> bool:
        """Whether this child of the client runs a command of the agent's, and may be ended."""
        return False

    def is_server(self, pid: int) -> bool:
        """Whether this process of the client's has no window, and serves the windows of others."""
        return False

    def shows(self, session: str, window_title: str) -> bool:
        """Whether the window is on this conversation, for a client that changes over unnoticed."""
        return True

    def queue_arguments(self, session: str, text: str) -> list[str] | None:
        """Those that hand an open conversation the person's words, if the client has such."""
        return None


def load_program(agent_name: str) -> ClientProgram:
    program: ClientProgram = load_part(agent_name, "program").PROGRAM
    return program
