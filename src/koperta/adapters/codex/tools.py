"""Codex's tools: their names, the headings in a patch, and a call in plain words."""

from pathlib import Path

from koperta.adapters.coding import wording

SHELL_TOOL = "Bash"
PATCH_TOOL = "apply_patch"
ADD_FILE, UPDATE_FILE, DELETE_FILE = "*** Add File: ", "*** Update File: ", "*** Delete File: "
FILE_HEADINGS = (ADD_FILE, UPDATE_FILE, DELETE_FILE)
MOVE_TO = "*** Move to: "


def paths_in(patch: str, headings: tuple[str, ...] = FILE_HEADINGS) -> list[str]:
    lines = (line.strip() for line in patch.split("\n"))
    return [line.partition(": ")[2] for line in lines if line.startswith(headings)]


def describe(tool: str, command: str, folder: Path) -> str:
    """A call in a few plain words. The `command` of a patch is its text."""
    if tool == SHELL_TOOL:
        return wording.running(command)
    if tool == PATCH_TOOL:
        paths = (wording.short_path(path, folder) for path in paths_in(command))
        return wording.first_line(f"Editing {', '.join(paths) or 'files'}")
    return wording.using(tool)
