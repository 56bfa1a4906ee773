"""Splits a patch in Codex's `*** Begin Patch` format into what it does to each file."""

from koperta.adapters.codex.hunks import UnclearPatch, read_hunks
from koperta.adapters.codex.tools import ADD_FILE, DELETE_FILE, FILE_HEADINGS, UPDATE_FILE
from koperta.protocol.file_changes import FileChange

_BEGIN, _END, _MOVE_TO = "*** Begin Patch", "*** End Patch", "*** Move to: "


def file_changes(patch: str) -> tuple[FileChange, ...]:
    """Raises UnclearPatch unless every line of the patch is understood."""
    lines = patch.strip().replace("\r\n", "\n").split("\n")
    if len(lines) < 3 or (lines[0].strip(), lines[-1].strip()) != (_BEGIN, _END):
        raise UnclearPatch
    sections: list[list[str]] = []
    for line in lines[1:-1]:
        if line.startswith(FILE_HEADINGS) or not sections:
            sections.append([])
        sections[-1].append(line)
    return tuple(_change(heading, body) for heading, *body in sections)


def _change(heading: str, body: list[str]) -> FileChange:
    path = _path_in(heading)
    if heading.startswith(ADD_FILE) and all(line.startswith("+") for line in body):
        return FileChange(path=path, content="".join(f"{line[1:]}\n" for line in body))
    if heading.startswith(DELETE_FILE) and not body:
        return FileChange(path=path, deleted=True)
    if not heading.startswith(UPDATE_FILE):
        raise UnclearPatch
    moved_to = None
    if body and body[0].startswith(_MOVE_TO):
        moved_to, body = _path_in(body[0]), body[1:]
    hunks = "".join(f"{line}\n" for line in body)
    read_hunks(hunks)
    return FileChange(path=path, hunks=hunks, moved_to=moved_to)


def _path_in(heading: str) -> str:
    """With a blank at either end, it is not sure which file is meant."""
    path = heading.partition(": ")[2]
    if not path or path != path.strip():
        raise UnclearPatch
    return path
