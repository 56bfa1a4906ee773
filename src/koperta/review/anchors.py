"""Keeps a comment on its lines when the file changes.

A comment holds a checksum of each line around it. Comparing those with the new text, as a diff
does, tells its line from another that reads the same.
"""

import zlib
from collections.abc import Sequence
from dataclasses import replace

from koperta.protocol.comments import Comment
from koperta.review.file_text import split_lines, with_lf
from koperta.review.pages.lines import Line
from koperta.review.pages.matching import edits_between

MOST_QUOTED_LINES = 40
_LINES_AROUND = 200
_MOST_SEARCHED = 20_000


def comment_on(file: str, lines: Sequence[Line], text: str) -> Comment:
    """Begin a comment that quotes these lines of a file, whose whole text is `text`."""
    quoted = []
    for line in lines:
        if line.left and line.left.role == "removed":
            quoted.append(line.left.source)
        quoted.append(line.source)
    if len(quoted) > MOST_QUOTED_LINES:
        quoted[MOST_QUOTED_LINES - 1 : -1] = ["…"]
    return anchored(Comment(file, lines[0].number, lines[-1].number, "\n".join(quoted), ""), text)


def anchored(comment: Comment, text: str) -> Comment:
    """`text` is the version that the comment's numbers count in."""
    start = max(0, comment.first - 1 - _LINES_AROUND)
    lines = split_lines(with_lf(text))[start : comment.last + _LINES_AROUND]
    return replace(
        comment, around=" ".join(map(_checksum, lines)), offset=comment.first - 1 - start
    )


def moved(comment: Comment, text: str | None) -> Comment:
    """Follow a comment to its place in a new version, or mark it as gone from there.

    With no `text` the file is no longer among the changes, so any line that was added has gone.
    """
    if text is None:
        was_added = any(line.startswith("+") for line in comment.quote.split("\n"))
        return replace(comment, is_gone=comment.is_gone or was_added)
    lines = split_lines(with_lf(text))
    place = _by_checksums(comment, lines) if comment.around else _by_quote(comment, lines)
    first, last, is_gone = place
    # It keeps its old checksums while it is gone, in case its lines come back.
    result = replace(comment, first=first, last=last, is_gone=is_gone)
    return result if is_gone else anchored(result, text)


def _by_checksums(comment: Comment, lines: list[str]) -> tuple[int, int, bool]:
    old, new = comment.around.split(), list(map(_checksum, lines))
    own = range(comment.offset, min(len(old), comment.offset + comment.last - comment.first + 1))
    start = _start_of(old, new, comment.first - 1 - comment.offset)
    edits = edits_between(old, new[start : start + _MOST_SEARCHED])[0]

    def follow(index: int) -> tuple[int, bool]:
        edit = next((e for e in reversed(edits) if e.old_start <= index), None)
        if edit and index < edit.old_end:
            return start + edit.start + 1, False
        return start + index + (edit.end - edit.old_end if edit else 0) + 1, True

    places = [follow(index) for index in own]
    if kept := [number for number, is_kept in places if is_kept]:
        return kept[0], kept[-1], False
    block = old[own.start : own.stop]
    if block and len(elsewhere := _places_of(block, new)) == 1 == len(_places_of(block, old)):
        return elsewhere[0] + 1, elsewhere[0] + len(block), False  # It was moved as a whole.
    first = max(1, min(places[0][0] if places else comment.first, len(lines)))
    # A comment on lines that a diff shows as removed has only the number of the line after them.
    quoted = comment.quote.split("\n")
    is_on_removed = _are_removals(quoted) and block[:1] != [_checksum(quoted[0])]
    return first, first + comment.last - comment.first, not is_on_removed


def _start_of(old: list[str], new: list[str], was_at: int) -> int:
    """Find a place a little above where the old lines now begin, by the first with no twin."""
    once = ((i, line) for i, line in enumerate(old) if old.count(line) == 1 == new.count(line))
    return max(0, next((new.index(line) - index for index, line in once), was_at) - _LINES_AROUND)


def _by_quote(comment: Comment, lines: list[str]) -> tuple[int, int, bool]:
    """A draft from before 0.3 has no checksums, so the nearest lines that read alike are taken."""
    quoted = comment.quote.split("\n")
    starts = _places_of(quoted, lines)
    if all(line.startswith(("+", "-", " ")) for line in quoted):  # It was quoted from a diff.
        starts += _places_of([line[1:] for line in quoted if not line.startswith("-")], lines)
    first = 1 + min(starts, key=lambda at: abs(at + 1 - comment.first), default=comment.first - 1)
    is_gone = not (starts or _are_removals(quoted) or "…" in quoted)
    return first, first + comment.last - comment.first, is_gone


def _are_removals(quoted: list[str]) -> bool:
    return all(line.startswith("-") or line == "…" for line in quoted)


def _places_of(block: list[str], lines: list[str]) -> list[int]:
    alike = (index for index, line in enumerate(lines) if block and line == block[0])
    return [index for index in alike if lines[index : index + len(block)] == block]


def _checksum(line: str) -> str:
    """A line that was only indented is still the same line."""
    return f"{zlib.crc32(line.strip().encode('utf-8', 'replace')):x}"
