"""The whole lines of a JSON Lines file that may be huge and still grows, from either end."""

import json
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from koperta.right_of_way import give_way, giving_way

LONGEST_LINE = 32 * 2**20
_BLOCK = 2**16


class FileLine(NamedTuple):
    start: int
    end: int
    data: bytes | None  # It is None if the line is too long to read.


def lines_before(file: BinaryIO, end: int) -> Iterator[FileLine]:
    """Give the lines that end at or before `end`, the last first. An unfinished one is left out."""
    lines = _split_backwards(file, end)
    if _is_finished(last := next(lines)):
        yield last
    yield from giving_way(lines)


def _split_backwards(file: BinaryIO, end: int) -> Iterator[FileLine]:
    """The first is what follows the last line end, which is mostly nothing."""
    pieces: list[bytes] = []  # They are those of the line in hand, the last first.
    position = end
    while position > 0:
        size = min(_BLOCK, position)
        position -= size
        file.seek(position)
        block = file.read(size)
        while (found := block.rfind(b"\n")) >= 0:
            start = position + found + 1
            yield _joined(start, end, [*pieces, block[found + 1 :]])
            pieces, end, block = [], start, block[:found]
        if end - position <= LONGEST_LINE:
            pieces.append(block)
    yield _joined(0, end, pieces)


def _joined(start: int, end: int, pieces: list[bytes]) -> FileLine:
    return FileLine(start, end, b"".join(reversed(pieces)) if end - start <= LONGEST_LINE else None)


def lines_after(file: BinaryIO, start: int) -> Iterator[FileLine]:
    """Give the lines from `start` on. An unfinished one is left out."""
    file.seek(start)
    end = start
    while piece := file.readline(LONGEST_LINE):
        give_way()
        end += len(piece)
        line = FileLine(start, end, piece if len(piece) == end - start else None)
        if piece.endswith(b"\n") or _is_finished(line):
            yield line
            start = end
        elif len(piece) < LONGEST_LINE:
            return


def _is_finished(line: FileLine) -> bool:
    """Tell whether a line with no line end is a whole object all the same."""
    try:
        return isinstance(json.loads(line.data or b""), dict)
    except (ValueError, RecursionError):
        return False
