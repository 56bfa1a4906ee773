"""Gives the terminal to the user's own editor."""

import os
import subprocess
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from koperta.errors import KopertaError
from koperta.system.programs import DEFAULT_EDITOR, runnable, split_command

# Every other editor is given `+LINE FILE`, as vi, Emacs and nano take it.
_AT_A_LINE = {
    ("code", "code-insiders", "codium", "cursor", "windsurf"): ("--goto", "{file}:{line}"),
    ("subl", "zed", "hx", "helix"): ("{file}:{line}",),
    ("idea", "pycharm", "rider", "rider64", "kate", "mate"): ("--line", "{line}", "{file}"),
    ("notepad++",): ("-n{line}", "{file}"),
    ("notepad", "open"): ("{file}",),
}


def open_at_line(app: App[Any], file: Path, line: int) -> None:
    """Raises KopertaError."""
    command = editor_command()
    program = Path(command[0]).stem.lower()
    shape = next((s for names, s in _AT_A_LINE.items() if program in names), ("+{line}", "{file}"))
    try:
        failure = run_editor(
            app, [*command, *(word.format(file=file, line=line) for word in shape)]
        )
    except SuspendNotSupported as error:
        failure = error
    if failure:
        raise KopertaError(f"The editor failed: {failure}")


def run_editor(app: App[Any], command: list[str]) -> Exception | None:
    with app.suspend():
        # An exception that left this block would never give the terminal back.
        try:
            subprocess.run(command, check=True)
        except (OSError, subprocess.SubprocessError, KeyboardInterrupt) as error:
            return error if isinstance(error, Exception) else None
    return None


def editor_command() -> list[str]:
    written = os.environ.get("VISUAL") or os.environ.get("EDITOR") or DEFAULT_EDITOR
    if not written.strip():
        raise KopertaError("No editor is set. Put one in the VISUAL or EDITOR variable.")
    try:
        words = split_command(written)
    except ValueError as error:
        raise KopertaError(f"The editor command {written} cannot be read: {error}.") from None
    try:
        return runnable(words)
    except FileNotFoundError:
        raise KopertaError(f"The editor {words[0]} was not found.") from None
