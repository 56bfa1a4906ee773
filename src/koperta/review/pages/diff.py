"""The difference between two texts, as lines to show."""

import copy
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from koperta.review.pages.lines import Line, Lines, SplitText, remarks
from koperta.review.pages.matching import MOST_COMPARED, Edit, edits_between, paired_lines
from koperta.text import counted, visible

_CONTEXT_LINES = 3
_EXPANSION = 20  # Opening a gap adds this many lines at each of its ends.
_SHORTEST_GAP = 3  # Fewer lines are not worth a line that stands for them.
_MOST_EDITS = 10_000
_MOST_ALIGNED_EDITS = 100  # Pairing the lines of more at once would stall the screen.
_SOUGHT_ABOVE = 200  # The function or heading of a hunk is sought this far up.
_DEFINITION = re.compile(
    r"[^\W\d]|\s+(?:async|class|def|export|fn|func|function|internal|private|protected|pub|public"
    r"|static)\b"
)
_TOO_MUCH = "Too much has changed to compare line by line, so it is shown removed and added whole."


class _Pairs(NamedTuple):
    """The lines of one edit that are two forms of the same line, by their offsets in it."""

    new_of: dict[int, int]
    old_of: dict[int, int]


class Difference:
    """Two texts and their edits. Making one blocks; laying it out does not."""

    def __init__(self, old: str, new: str, language: str = "", most: int = MOST_COMPARED) -> None:
        self.old, self.new = SplitText(old, language), SplitText(new, language)
        self._compare(self.old.pieces, self.new.pieces, most)

    def without_white_space(self) -> "Difference":
        """Compare the same texts as `git diff -w` would. Blocks."""
        other = copy.copy(self)
        old, new = (["".join(p.split()) for p in text.pieces] for text in (self.old, self.new))
        other._compare(old, new, MOST_COMPARED)
        return other

    def _compare(self, old: list[str], new: list[str], most: int) -> None:
        self.edits, self.is_exact = edits_between(old, new, most)
        if len(self.edits) > _MOST_EDITS:
            first, last = self.edits[0], self.edits[-1]
            self.edits = [Edit(first.old_start, last.old_end, first.start, last.end)]
            self.is_exact = False
        self.added = sum(self.new.lines_in(edit.start, edit.end) for edit in self.edits)
        self.removed = sum(self.old.lines_in(edit.old_start, edit.old_end) for edit in self.edits)
        self._pairs: dict[Edit, _Pairs] = {}

    @property
    def is_white_space_only(self) -> bool:
        def letters(text: SplitText, start: int, end: int) -> Iterator[str]:
            words = (word for index in range(start, end) for word in text.pieces[index].split())
            return chain.from_iterable(words)

        return bool(self.edits and self.is_exact and self.old.pieces and self.new.pieces) and all(
            one == other
            for old_start, old_end, start, end in self.edits
            for one, other in zip_longest(
                letters(self.old, old_start, old_end), letters(self.new, start, end)
            )
        )

    def colour(self) -> bool:
        last_removed = max((e.old_end for e in self.edits if e.old_end > e.old_start), default=0)
        return all([self.new.colour(len(self.new)), self.old.colour(last_removed)])

    def pairs(self, edit: Edit) -> _Pairs:
        if edit not in self._pairs:
            most = 1000  # Past so many lines, no reader follows which word changed.
            removed = self.old.pieces[edit.old_start : min(edit.old_end, edit.old_start + most)]
            added = self.new.pieces[edit.start : min(edit.end, edit.start + most)]
            new_of = paired_lines(removed, added)
            self._pairs[edit] = _Pairs(new_of, {new: old for old, new in new_of.items()})
        return self._pairs[edit]


class DiffLines(Lines):
    """A unified diff, or one with two sides.

    A removed line has the number of the line that now stands in its place. `opened` says how
    often the gap above each edit has been widened; the gap at the end comes after them.
    """

    def __init__(
        self,
        difference: Difference,
        lead: Sequence[Line] = (),
        *,
        opened: dict[int, int] | None = None,
        is_whole: bool = False,
        has_two_sides: bool = False,
    ) -> None:
        super().__init__()
        self.difference = difference
        self.added, self.removed = difference.added, difference.removed
        self.has_two_sides = has_two_sides
        self.last_number = max(difference.old.line_count, difference.new.line_count)
        self.gaps: dict[int, int] = {}  # It maps a gap's line to its key in `opened`.
        self._old, self._new = difference.old, difference.new
        self._hunk = 1
        self._edited_to: int | None = None
        lead = [*lead, *remarks("" if difference.is_exact else _TOO_MUCH)]
        self.add(len(lead), lead.__getitem__)
        edits = difference.edits
        end = Edit(len(self._old), len(self._old), len(self._new), len(self._new))
        for position, edit in enumerate([*edits, end] if edits or is_whole else []):
            reach = _CONTEXT_LINES + _EXPANSION * (opened or {}).get(position, 0)
            self._add_unchanged(position, edit, len(self._new) if is_whole else reach)
            if edit is not end:
                self._add_edit(edit)

    def colour(self) -> bool:
        return self.difference.colour()

    def _add_unchanged(self, position: int, edit: Edit, reach: int) -> None:
        """Add what lies between the edit before and this one."""
        edits = self.difference.edits
        start = edits[position - 1].end if position else 0
        gap_start = min(start + reach, edit.start) if position else 0
        gap_end = max(edit.start - reach, start) if position < len(edits) else edit.start
        if not edits or gap_end - gap_start < _SHORTEST_GAP:
            gap_start = gap_end = start
        shift = edit.old_start - edit.start
        self.add(gap_start - start, partial(self._context, start, shift, self._hunk))
        if gap_end > gap_start:
            self._hunk += 1
            self.gaps[len(self)] = position
            self.add(1, lambda _: self._gap(gap_start, gap_end, edit))
        self.add(edit.start - gap_end, partial(self._context, gap_end, shift, self._hunk))

    def _add_edit(self, edit: Edit) -> None:
        if self._edited_to is None or edit.start - self._edited_to > 2 * _CONTEXT_LINES + 1:
            self.landmarks.append(len(self))
        self._edited_to = edit.end
        removed, added = edit.old_end - edit.old_start, edit.end - edit.start
        if self.has_two_sides:
            for part in self._aligned_parts(edit):
                rows = max(part.old_end - part.old_start, part.end - part.start)
                self.add(rows, partial(self._both, edit, part, self._hunk))
        else:
            self.add(removed, partial(self._removed, edit, self._hunk))
            self.add(added, partial(self._added, edit, self._hunk))

    def _aligned_parts(self, edit: Edit) -> Iterator[Edit]:
        """Cut an edit so that the two forms of a line stand level with each other."""
        old_at, at = edit.old_start, edit.start
        if len(self.difference.edits) <= _MOST_ALIGNED_EDITS:
            for old_offset, offset in self.difference.pairs(edit).new_of.items():
                old_next, following = edit.old_start + old_offset, edit.start + offset
                if old_next - old_at != following - at:
                    yield Edit(old_at, old_next, at, following)
                    old_at, at = old_next, following
        yield Edit(old_at, edit.old_end, at, edit.end)

    def _gap(self, start: int, end: int, edit: Edit) -> Line:
        text = counted(self._new.lines_in(start, end), "unchanged line")
        return Line(text, "gap", source=self._definition_around(edit, end))

    def _definition_around(self, edit: Edit, above: int) -> str:
        """Find the line that opens the function, class or section which an edit lies in."""
        edited = [
            *self._new.pieces[edit.start : min(edit.end, edit.start + 5)],
            *self._old.pieces[edit.old_start : min(edit.old_end, edit.old_start + 5)],
        ]
        depth = next((_indent(line) for line in edited if line.strip()), None)
        if depth is None:
            return ""
        for index in range(edit.start - 1, max(-1, above - _SOUGHT_ABOVE), -1):
            line = self._new.source(index)
            if self._new.language in ("md", "markdown") and line.startswith("#"):
                return visible(line[:100]) if index < above else ""
            if line.strip() and _indent(line) < depth:
                if _DEFINITION.match(line):
                    return visible(line.strip()[:100]) if index < above else ""
                depth = _indent(line) + 1 if line.strip()[0] in "{)]" else _indent(line)
        return ""

    def _context(self, start: int, shift: int, hunk: int, offset: int) -> Line:
        line = self._new.line(start + offset, "context")
        old_number = self._old.number(start + offset + shift)
        line = line._replace(source=f" {line.source}", block=hunk, old_number=old_number)
        return line._replace(left=line) if self.has_two_sides else line

    def _removed(self, edit: Edit, hunk: int, offset: int) -> Line:
        line = self._old.line(edit.old_start + offset, "removed")
        partner = self.difference.pairs(edit).new_of.get(offset)
        line = _paired(line, None if partner is None else self._new.source(edit.start + partner))
        number = self._new.number(edit.start)
        return line._replace(
            source=f"-{line.source}", block=hunk, number=number, old_number=line.number
        )

    def _added(self, edit: Edit, hunk: int, offset: int) -> Line:
        line = self._new.line(edit.start + offset, "added")
        partner = self.difference.pairs(edit).old_of.get(offset)
        other = None if partner is None else self._old.source(edit.old_start + partner)
        return _paired(line, other)._replace(source=f"+{line.source}", block=hunk)

    def _both(self, edit: Edit, part: Edit, hunk: int, row: int) -> Line:
        old_at, at = part.old_start + row, part.start + row
        left = self._removed(edit, hunk, old_at - edit.old_start) if old_at < part.old_end else None
        if left and at >= part.end:
            return left._replace(number=self._new.number(part.end))
        return self._added(edit, hunk, at - edit.start)._replace(left=left)


def difference(old: str, new: str, language: str = "") -> DiffLines:
    """Make a unified diff, which is empty if the texts have the same lines. Blocks."""
    return DiffLines(Difference(old, new, language))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _paired(line: Line, other: str | None) -> Line:
    if other is None:
        return line
    if "\t" in line.source + other and "".join(other.split()) == "".join(line.source.split()):
        # A tab and the spaces that replace it would look the same.
        return line._replace(text=_with_tabs(line.source), other_form=_with_tabs(other), colours=())
    return line._replace(other_form=visible(other))


def _with_tabs(source: str) -> str:
    return visible(source.replace("\t", "→\t"))
