"""How Codex is started, and how its window is read.

Started with no flags, Codex leaves all its conversations to one server in the background. Their
hooks are then that server's children, with the environment of whichever window came first.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import tomlkit

from koperta.adapters.codex.agent import AGENT
from koperta.adapters.coding import input_box
from koperta.adapters.coding.program import ClientProgram
from koperta.adapters.coding.settings import with_koperta
from koperta.store.checkout import checkout_of
from koperta.system.terminals import command_line
from koperta.system.tmux import Screen

_MARKER = "› "


class CodexProgram(ClientProgram):
    agent = AGENT
    package = "@openai/codex"
    folded_paste = re.compile(r"\[Pasted Content \d+ chars\]")
    stop_command = "/stop"
    left_running = "/stop to close"
    start_arguments = ("--no-daemon",)

    def resume_arguments(self, session: str) -> list[str]:
        return ["resume", session]

    def settings_files(self, folder: Path) -> list[Path]:
        """For a `.codex` folder in a worktree, Codex reads the hooks of the main checkout's."""
        checkout = checkout_of(folder)
        top, main_top = checkout or (folder, folder)
        places = (place for place in (folder, *folder.parents) if place.is_relative_to(top))
        return [AGENT.user_settings()] + [
            main_top / place.relative_to(top) / AGENT.settings_file
            for place in places
            if (place / AGENT.settings_file.parent).is_dir()
        ]

    def with_hooks(self, arguments: Sequence[str], own_folder: Path, folder: Path) -> list[str]:
        """Codex asks once whether to trust them, and remembers that for every project."""
        flags = []
        for event, groups in with_koperta({}, AGENT)["hooks"].items():
            inline = tomlkit.array()
            inline.extend(groups)
            flags += ["--config", f"hooks.{event}={inline.as_string()}"]
        return [*flags, *arguments]

    def typed_text(self, screen: Screen) -> str | None:
        """Where Codex knows the terminal's colours, it shades the box and draws no rules."""
        return input_box.typed_text(
            screen, _MARKER, lambda line: input_box.is_rule(line) or not line.strip()
        )

    def is_server(self, pid: int) -> bool:
        return "app-server" in command_line(pid)

    def shows(self, session: str, window_title: str) -> bool:
        """The title is `NAME | FOLDER`, after a spinner while it works."""
        name = self._name_of(session)
        return bool(name and re.match(rf"(\W )?{re.escape(name)} \| ", window_title))

    def queue_arguments(self, session: str, text: str) -> list[str]:
        return ["queue", f"--thread={session}", f"--message={text}"]

    def _name_of(self, session: str) -> str:
        """From an index that is not documented. Its last line for a conversation counts."""
        index = AGENT.user_settings().with_name("session_index.jsonl")
        with suppress(OSError, ValueError, KeyError, TypeError):
            for line in reversed(index.read_bytes().splitlines()):
                if session.encode() in line and (entry := json.loads(line))["id"] == session:
                    return str(entry["thread_name"])
        return ""


PROGRAM = CodexProgram()
