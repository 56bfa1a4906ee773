"""Reads a patch in Codex's `*** Begin Patch` format, and applies its hunks as Codex does.

A hunk has no line numbers. Codex seeks its lines from the end of the hunk before, so the same is
done here: a diff drawn at another place would show a change that is not the one made.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby

from koperta.adapters.codex.agent import ADD_FILE, DELETE_FILE, FILE_HEADINGS, MOVE_TO, UPDATE_FILE
from koperta.protocol.file_changes import FileChange

END_OF_FILE = "*** End of File"
_LINE = re.compile(r"([^\r\n]*)(\r\n?|\n)")
_MOST_COMPARED = 5_000_000  # Only a file of a few lines, much repeated, takes this many.
# White space as Unicode has it. Python's own also takes in four control characters.
_BLANKS = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_PLAIN_SIGNS = {
    **dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-"),
    **dict.fromkeys(range(0x2018, 0x201C), "'"),
    **dict.fromkeys(range(0x201C, 0x2020), '"'),
    **dict.fromkeys([0xA0, *range(0x2002, 0x200B), 0x202F, 0x205F, 0x3000], " "),
}
# Codex is less exact at each try.
_TRIES: tuple[Callable[[str], str], ...] = (
    str,
    lambda line: line.rstrip(_BLANKS),
    lambda line: line.strip(_BLANKS),
    lambda line: line.strip(_BLANKS).translate(_PLAIN_SIGNS),
)
_BEGIN, _END = "*** Begin Patch", "*** End Patch"


class UnclearPatch(Exception):
    """The patch is faulty, or does not fit the file."""


@dataclass
class Hunk:
    anchor: str = ""  # This line comes somewhere before the hunk.
    lines: list[str] = field(default_factory=list)  # Each begins with its sign.
    ends_file: bool = False

    @property
    def old(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "+"]

    @property
    def new(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] != "-"]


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
    if body and body[0].startswith(MOVE_TO):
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


def read_hunks(text: str) -> list[Hunk]:
    """Raises UnclearPatch."""
    hunks: list[Hunk] = []
    for line in text.removesuffix("\n").split("\n"):
        trimmed = line.rstrip(_BLANKS)
        if trimmed == "@@" or trimmed.startswith("@@ "):
            hunks.append(Hunk(anchor=trimmed[3:]))
            continue
        if not hunks:
            hunks.append(Hunk())
        hunk = hunks[-1]
        if hunk.ends_file and not trimmed:
            continue
        if trimmed == END_OF_FILE and hunk.lines:
            hunk.ends_file = True
        elif hunk.ends_file or line[:1] not in ("", " ", "-", "+") or "\r" in line:
            raise UnclearPatch
        else:
            hunk.lines.append(line or " ")
    if not (text and all(hunk.lines for hunk in hunks)):
        raise UnclearPatch
    return hunks


def patched(text: str, hunks: list[Hunk]) -> str:
    """The text that Codex writes. Raises UnclearPatch."""
    first_end = re.search(r"\r\n?|\n", text)
    line_end = first_end[0] if first_end else "\n"
    is_open = bool(text) and not text.endswith(("\n", "\r"))
    lines: list[tuple[str, str]] = _LINE.findall(text + line_end if is_open else text)
    written: list[str] = []
    position = 0
    for start, end, new in _changes(_Seeker([line for line, _ in lines], hunks), hunks):
        if start < position:
            raise UnclearPatch
        written += map("".join, lines[position:start])
        written += (line + line_end for line in new)
        position = end
    return "".join([*written, *map("".join, lines[position:])])


def _changes(seeker: "_Seeker", hunks: list[Hunk]) -> list[tuple[int, int, list[str]]]:
    """The first and the end index of each run of lines that goes, and the new ones, in order.

    A hunk's context is in none of them: the file's own lines stay, however loosely it quotes them.
    """
    changes = []
    position = 0
    for hunk in hunks:
        if hunk.anchor:
            position = seeker.seek([hunk.anchor], position) + 1
        if not hunk.old:
            changes.append((len(seeker.lines), len(seeker.lines), hunk.new))
            continue
        try:
            position = seeker.seek(hunk.old, position, hunk.ends_file)
        except UnclearPatch:
            hunk = _without_empty_end(hunk)
            position = seeker.seek(hunk.old, position, hunk.ends_file)
        for is_context, lines in groupby(hunk.lines, lambda line: line[0] == " "):
            run = Hunk(lines=list(lines))
            start, position = position, position + len(run.old)
            if not is_context:
                changes.append((start, position, run.new))
    return sorted(changes, key=lambda change: change[0])


def _without_empty_end(hunk: Hunk) -> Hunk:
    """An empty line at a hunk's end may stand for the file's last line end."""
    if hunk.old[-1]:
        raise UnclearPatch
    lines = hunk.lines[::-1]
    last_old = next(i for i, line in enumerate(lines) if line[0] != "+")
    lines[last_old : last_old + 1] = ["+"] if lines[last_old] == " " else []
    last_new = next((i for i, line in enumerate(lines) if line[0] != "-"), None)
    if last_new is not None and len(lines[last_new]) == 1:
        lines[last_new : last_new + 1] = ["-"] if lines[last_new] == " " else []
    return Hunk(hunk.anchor, lines[::-1], hunk.ends_file)


class _Seeker:
    """Finds runs of lines through an index, so that no hunk costs a pass over the file."""

    def __init__(self, lines: list[str], hunks: list[Hunk]) -> None:
        self.lines = lines
        self._quoted = {line for hunk in hunks for line in (hunk.anchor, *hunk.old)}
        self._indexes: dict[Callable[[str], str], tuple[list[str], dict[str, list[int]]]] = {}
        self._compared = 0

    def seek(self, wanted: list[str], start: int, ends_file: bool = False) -> int:
        if not wanted:
            return start
        if ends_file:
            start = max(start, len(self.lines) - len(wanted))
        for loosen in _TRIES:
            lines, places = self._index(loosen)
            sought = list(map(loosen, wanted))
            _, rarest = min((len(places.get(line, ())), i) for i, line in enumerate(sought))
            candidates = places.get(sought[rarest], [])
            for number in range(bisect_left(candidates, start + rarest), len(candidates)):
                self._compared += len(sought)
                if self._compared > _MOST_COMPARED:
                    raise UnclearPatch
                first = candidates[number] - rarest
                if lines[first : first + len(sought)] == sought:
                    return first
        raise UnclearPatch

    def _index(self, loosen: Callable[[str], str]) -> tuple[list[str], dict[str, list[int]]]:
        if loosen not in self._indexes:
            lines = list(map(loosen, self.lines))
            places: dict[str, list[int]] = {loosen(line): [] for line in self._quoted}
            for number, line in enumerate(lines):
                if line in places:
                    places[line].append(number)
            self._indexes[loosen] = lines, places
        return self._indexes[loosen]
