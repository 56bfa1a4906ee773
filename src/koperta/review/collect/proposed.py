"""What a tool call would make of each file, worked out against the file as it is now."""

import codecs
import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from koperta.adapters.claude_code import edits
from koperta.adapters.codex.patch import END_OF_FILE, UnclearPatch, patched, read_hunks
from koperta.errors import cause_of
from koperta.protocol.file_changes import FileChange, Replacement
from koperta.protocol.prompts import ToolCall
from koperta.review.file_text import as_text
from koperta.review.model import MAX_BYTES, Passage, ProposedFile
from koperta.system import files
from koperta.system.paths import native_path, path_within
from koperta.text import counted

_MOST_FILES = 200  # This many of one call are read.
_MOST_CHARACTERS = 4 * MAX_BYTES
_MOST_REPLACEMENTS = 500  # Each is a pass over the file.
_TOO_MUCH = "The call changes too much to read it all"
_AS_DELETION = {"deleted": True, "hunks": "", "moved_to": None}
_NO_FOLDER = "koperta cannot tell which folder it is in"
_NO_FIT = "koperta cannot tell what this writes: it fits no single place. Only its text is shown."
_NOT_UTF8 = "koperta cannot tell what this writes: the file is not UTF-8. Only its text is shown."
_MIXED_ENDS = "The file mixes LF and CRLF. koperta cannot tell which the new lines get."


class _Present(NamedTuple):
    """What is at a path now."""

    name: str
    text: str | None = None  # It is None if there is no file, or it cannot be shown.
    digest: str = ""
    problem: str = ""  # It says why a file that may be there cannot be shown.
    encoding: str = "utf-8"  # This is "utf-8-sig" or "utf-16" after a mark, and empty for another.


def proposed_files(
    call: ToolCall, project: Path, budget: int, withheld: Mapping[str, str] | None = None
) -> tuple[ProposedFile, ...]:
    """Read the files that a call would change, up to `budget` bytes, if they are in the project.

    `withheld` names files that are not to be read, each with the rest of a sentence that says why.
    """
    disk = _Disk(project, call.folder, budget // 2)  # Each file is held before and after.
    for name, why in (withheld or {}).items():
        disk.leave(_Present(name), None, f"It {why}")
    return tuple(_proposed(change, disk) for change in call.file_changes)


class _Disk:
    """The project's files, as the call's earlier changes would have left them."""

    def __init__(self, project: Path, folder: str, budget: int) -> None:
        self._project = project
        self._folder = folder
        self._known: dict[str, _Present] = {}
        self._room = budget

    def look_at(self, written: str, folder_unknown: bool) -> _Present:
        if folder_unknown:
            return _Present(written, problem=_NO_FOLDER)
        path = self._path_of(written)
        # Some tools expand `~`, so it cannot be taken for a folder of that name.
        inside = None if written.startswith("~") else path_within(path, self._project)
        if inside is None:
            # The prompt has no row for the folder, so the name must say where the file is.
            name = written if written.startswith("~") else os.path.join(self._folder, written)
            return _Present(name, problem="It is outside the project")
        name = inside.as_posix()
        if name not in self._known:
            self._known[name] = self._read(name, Path(os.path.realpath(path)))
        return self._known[name]

    def is_link(self, written: str) -> bool:
        return os.path.islink(self._path_of(written))

    def _path_of(self, written: str) -> Path:
        return self._project / native_path(self._folder) / native_path(written)

    def leave(self, present: _Present, text: str | None, problem: str = "") -> None:
        self._known[present.name] = present._replace(text=text, problem=problem)

    def _read(self, name: str, path: Path) -> _Present:
        if len(self._known) >= _MOST_FILES or self._room <= 0:
            return _Present(name, problem=_TOO_MUCH)
        try:
            data, _ = files.read_regular(path, MAX_BYTES)
        except files.TooLarge:
            return _Present(name, problem="It is larger than 5 MiB")
        except FileNotFoundError:
            return _Present(name)
        except OSError as error:
            return _Present(name, problem=f"It cannot be read ({cause_of(error)})")
        self._room -= len(data)
        if self._room < 0:
            return _Present(name, problem=_TOO_MUCH)
        text = as_text(data)
        problem = "It is a binary file" if text is None else ""
        return _Present(name, text, hashlib.sha256(data).hexdigest(), problem, _encoding_of(data))


def _encoding_of(data: bytes) -> str:
    """Name the encoding, but only if it is one that a coding agent reads and writes back."""
    marks = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16"}
    encoding = next((name for mark, name in marks.items() if data.startswith(mark)), "utf-8")
    try:
        return "" if "\0" in data.decode(encoding) else encoding
    except UnicodeDecodeError:
        return ""


def _proposed(change: FileChange, disk: _Disk) -> ProposedFile:
    present = disk.look_at(change.path, change.folder_unknown)
    remarks = [f"{present.problem}, so what it holds now is not shown."] if present.problem else []
    after = _written(change, present)
    is_removed = change.deleted or change.moved_to is not None
    # A write goes through a link, but a deletion or a move takes away only the link itself.
    removes_link = is_removed and bool(present.digest) and disk.is_link(change.path)
    if removes_link:
        remarks.append(f"Removes only the link {change.path}, not the file that it leads to.")
        if change.deleted:
            return ProposedFile(change.path, (), True, tuple(remarks))
    elif change.deleted:
        remarks.insert(0, "Deletes the file.")
    if present.text is None and not present.problem:
        remarks.append("There is no such file." if after is None else "Makes a new file.")
    if change.moved_to is None:
        disk.leave(present, after, present.problem if after is None else "")
    else:
        target = disk.look_at(change.moved_to, change.folder_unknown)
        if change.hunks and target.name == present.name and not removes_link:
            # Codex writes the target and then removes the source.
            file = _proposed(change.model_copy(update=_AS_DELETION), disk)
            return replace(file, remarks=(*file.remarks, "A move onto itself does that."))
        remarks += _move_remarks(present, target)
        if not removes_link:
            disk.leave(present, None)
        disk.leave(target, after)
    if after is None and not change.deleted:
        if present.text is not None:
            remarks.append(_NO_FIT if _client_can_read(change, present) else _NOT_UTF8)
        return _as_quoted(change, present, remarks)
    before = present.text or ""
    if change.replaced_as and edits.mixes_line_ends(before):
        remarks.append(_MIXED_ENDS)
    elif present.text is not None and after is not None:
        remarks += _unseen_differences(before, after, is_moved=change.moved_to is not None)
    passage = Passage(before, after or "")
    return ProposedFile(present.name, (passage,), True, tuple(remarks), present.digest)


def _move_remarks(source: _Present, target: _Present) -> list[str]:
    is_taken = bool(target.digest or target.text is not None) and target.name != source.name
    remarks = [f"Moves it to {target.name}{', over the file there' if is_taken else ''}."]
    if target.problem and not is_taken:
        remarks.append("koperta cannot tell whether that replaces a file.")
    return remarks


def _written(change: FileChange, present: _Present) -> str | None:
    """Give the text after the change, or None if there will be none or it cannot be told."""
    if change.deleted or len(change.replacements) > _MOST_REPLACEMENTS:
        return None
    if change.content is not None:
        return _replaced(change.content, change.replacements)
    if not (change.hunks or change.replaced_as):
        return _replaced(present.text, change.replacements)
    if present.problem or not _client_can_read(change, present):
        return None
    # Both clients take a byte order mark for part of the first line.
    mark = "" if present.encoding == "utf-8" else "\ufeff"
    text, after = mark + (present.text or ""), None
    if not change.hunks:
        after = edits.edited(text, change.replacements, _MOST_CHARACTERS)
    elif present.text is not None:
        with suppress(UnclearPatch):
            after = patched(text, read_hunks(change.hunks))
    return after and after.removeprefix(mark)


def _client_can_read(change: FileChange, present: _Present) -> bool:
    if change.hunks:
        return present.encoding.startswith("utf-8")
    return bool(present.encoding or not change.replaced_as)


def _replaced(text: str | None, replacements: Sequence[Replacement]) -> str | None:
    """Apply an edit. None unless it fits in exactly one way: a guess could show another place."""
    for replacement in replacements:
        old, new = replacement.old, replacement.new
        if not old and not text:
            text = new
            continue
        if not old or text is None:
            return None
        if old not in text and "\r" not in old + new:
            # Agents write \n, and their tools keep a file's own line ends.
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        count = text.count(old)
        fits = count == 1 or (count > 1 and replacement.everywhere)
        if not fits or len(text) + count * (len(new) - len(old)) > _MOST_CHARACTERS:
            return None
        text = text.replace(old, new)
    return text


def _as_quoted(change: FileChange, present: _Present, remarks: list[str]) -> ProposedFile:
    passages = [Passage(part.old, part.new) for part in change.replacements]
    passages += _quoted_hunks(change.hunks) if change.hunks else []
    if change.content is not None:
        passages.insert(0, Passage("", change.content))
    if any(part.everywhere for part in change.replacements):
        remarks.append("It replaces every occurrence.")
    return ProposedFile(present.name, tuple(passages), False, tuple(remarks), present.digest)


def _quoted_hunks(text: str) -> list[Passage]:
    """Give each hunk's old and new lines, between those that say where it goes."""
    try:
        hunks = read_hunks(text)
    except UnclearPatch:
        return [Passage("", text)]
    passages = []
    for hunk in hunks:
        above = [f"@@ {hunk.anchor}"] if hunk.anchor else []
        below = [END_OF_FILE] if hunk.ends_file else []
        sides = ("".join(f"{line}\n" for line in above + s + below) for s in (hunk.old, hunk.new))
        passages.append(Passage(*sides))
    return passages


def _unseen_differences(before: str, after: str, is_moved: bool) -> list[str]:
    """Say what a comparison of lines cannot show."""
    if before == after:
        return [] if is_moved else ["The text stays as it is."]
    remarks = []
    had, has = before.count("\r\n"), after.count("\r\n")
    was_all_crlf = had == before.count("\n") > 0
    if has != (after.count("\n") if was_all_crlf else had):
        remarks.append(f"Line ends change: {counted(had, 'line')} with CRLF before, {has:,} after.")
    if before and after and before.endswith("\n") != after.endswith("\n"):
        verb = "gains a" if after.endswith("\n") else "loses its"
        remarks.append(f"The file {verb} final line break.")
    return remarks
