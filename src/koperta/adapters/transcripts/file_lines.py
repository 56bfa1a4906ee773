"""The whole lines of a file that may be huge and still grows, from either end."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

LONGEST_LINE = 32 * 2**20
_BLOCK = 2**16


class FileLine(NamedTuple):
    start: int
    end: int
    data: bytes | None  # It is None if the line is too long to read.


def lines_before(file: BinaryIO, end: int) -> Iterator[FileLine]:
    """Give the lines that end at or before `end`, the last first. An unfinished one is left out."""
    pieces: list[bytes] = []  # They are those of the line in hand, the last first.
    line_end: int | None = None
    position = end
    while position > 0:
        size = min(_BLOCK, position)
        position -= size
        file.seek(position)
        block = file.read(size)
        while (found := block.rfind(b"\n")) >= 0:
            start = position + found + 1
            if line_end is not None:
                yield _joined(start, line_end, [*pieces, block[found + 1 :]])
            pieces, line_end, block = [], start, block[:found]
        if line_end is not None and line_end - position <= LONGEST_LINE:
            pieces.append(block)
    if line_end is not None:
        yield _joined(0, line_end, pieces)


def _joined(start: int, end: int, pieces: list[bytes]) -> FileLine:
    return FileLine(start, end, b"".join(reversed(pieces)) if end - start <= LONGEST_LINE else None)


def lines_after(file: BinaryIO, start: int) -> Iterator[FileLine]:
    """Give the lines from `start` on. An unfinished one is left out."""
    file.seek(start)
    end = start
    while piece := file.readline(LONGEST_LINE):
        end += len(piece)
        if piece.endswith(b"\n"):
            yield FileLine(start, end, piece if len(piece) == end - start else None)
            start = end
        elif len(piece) < LONGEST_LINE:
            return
