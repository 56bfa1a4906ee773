"""Writing the note in the user's own editor."""

import os
import shlex
import shutil
import subprocess
import sys
from typing import Any

from textual.app import App, SuspendNotSupported

from koperta import home
from koperta.errors import KopertaError
from koperta.review.drafts import Draft


def edit_note(app: App[Any], draft: Draft) -> None:
    """Blocks until the editor exits. What arrives meanwhile waits on disk. Raises KopertaError."""
    command = _editor_command()
    failure: Exception | None = None
    try:
        home.save_private(draft.editor_path, draft.note)
        with app.suspend():
            # An exception that left this block would never give the terminal back.
            try:
                subprocess.run([*command, str(draft.editor_path)], check=True)
            except (OSError, subprocess.SubprocessError, KeyboardInterrupt) as error:
                failure = error if isinstance(error, Exception) else None
        draft.take_edited_note()
    except (OSError, SuspendNotSupported) as error:
        failure = error
    if failure:
        raise KopertaError(f"The editor failed: {failure}")


def _editor_command() -> list[str]:
    is_windows = sys.platform == "win32"
    written = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "notepad" * is_windows
    if not written.strip():
        raise KopertaError("No editor is set. Put one in the VISUAL or EDITOR variable.")
    try:
        words = [written] if shutil.which(written) else shlex.split(written, posix=not is_windows)
    except ValueError as error:
        raise KopertaError(f"The editor command {written} cannot be read: {error}.") from None
    program = shutil.which(words[0].strip('"'))
    if program is None:
        raise KopertaError(f"The editor {words[0]} was not found.")
    return [program, *words[1:]]
