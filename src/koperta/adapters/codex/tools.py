"""Codex's tools: their names, the headings in a patch, and a call in plain words."""

from pathlib import Path

from koperta.adapters.coding import wording

SHELL_TOOL = "Bash"
PATCH_TOOL = "apply_patch"
ADD_FILE, UPDATE_FILE, DELETE_FILE = "*** Add File: ", "*** Update File: ", "*** Delete File: "
FILE_HEADINGS = (ADD_FILE, UPDATE_FILE, DELETE_FILE)


def describe(tool: str, command: str, folder: Path) -> str:
    """A call in a few plain words. The `command` of a patch is its text."""
    if tool == SHELL_TOOL:
        return wording.running(command)
    if tool == PATCH_TOOL:
        headings = (line for line in command.split("\n") if line.startswith(FILE_HEADINGS))
        paths = (wording.short_path(line.partition(": ")[2], folder) for line in headings)
        return wording.first_line(f"Editing {', '.join(paths) or 'files'}")
    return wording.using(tool)
