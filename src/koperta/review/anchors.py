"""Keeps a comment on its lines when the file changes."""

from dataclasses import replace

from koperta.protocol.comments import Comment
from koperta.review.file_text import split_lines, with_lf


def moved(comment: Comment, text: str) -> Comment:
    """Follow the quoted lines to where they stand in a new version, if they still do."""
    lines, quoted = split_lines(with_lf(text)), comment.quote.split("\n")
    readings = [quoted]
    if all(line.startswith(("+", "-", " ")) for line in quoted):  # as quoted from a diff
        readings.append([line[1:] for line in quoted if not line.startswith("-")])
    starts = [
        index + 1
        for reading in filter(None, readings)
        for index, line in enumerate(lines)
        if line == reading[0] and lines[index : index + len(reading)] == reading
    ]
    first = min(starts, key=lambda start: abs(start - comment.first), default=comment.first)
    return replace(comment, first=first, last=first + comment.last - comment.first)
