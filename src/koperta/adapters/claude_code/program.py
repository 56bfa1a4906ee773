"""How Claude Code is started, and how its window is read."""

import json
import re
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from koperta.adapters.claude_code.agent import AGENT
from koperta.adapters.coding import input_box
from koperta.adapters.coding.program import ClientProgram
from koperta.adapters.coding.settings import with_koperta
from koperta.errors import KopertaError
from koperta.home import replace_file
from koperta.system.tmux import Screen

# The space does not break. Its menus and its list of sessions have the same sign with a plain one.
_MARKER = "❯\N{NO-BREAK SPACE}"


class ClaudeCodeProgram(ClientProgram):
    agent = AGENT
    package = "@anthropic-ai/claude-code"
    folded_paste = re.compile(r"\[Pasted text #\d+[^]]*\]")

    def resume_arguments(self, session: str) -> list[str]:
        return [f"--resume={session}"]

    def with_hooks(self, arguments: Sequence[str], own_folder: Path, folder: Path) -> list[str]:
        """Only the last `--settings` counts, so the hooks join any that the person gave."""
        parser = ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--settings", nargs="?")
        given, others = parser.parse_known_args(arguments)
        source = given.settings or "{}"
        is_inline = source.lstrip().startswith("{")
        try:
            settings = json.loads(source if is_inline else (folder / source).read_bytes())
            joined = with_koperta(dict(settings), AGENT)
        except (OSError, ValueError, TypeError) as error:
            raise KopertaError(f"What --settings names cannot be read: {error}") from None
        file = own_folder / "settings.json"
        replace_file(file, json.dumps(joined), mode=0o600)
        return [*others, "--settings", str(file)]

    def typed_text(self, screen: Screen) -> str | None:
        # The person is looking at a subagent, and the box writes to that one. The cursor's
        # colour parts the first letter of "Message @name…" from the rest.
        if any(_MARKER in line and "essage @" in line for line in screen.lines):
            return None
        return input_box.typed_text(screen, _MARKER, input_box.is_rule)

    def is_command(self, command_line: Sequence[str]) -> bool:
        """The shell of its Bash tool loads a snapshot first, as no hook or server does."""
        return any("/shell-snapshots/" in word for word in command_line)


PROGRAM = ClaudeCodeProgram()
