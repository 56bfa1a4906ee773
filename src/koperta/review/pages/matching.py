"""Finds what differs between two texts: which lines, and which words within a line.

Lines that occur once on each side are matched first, as in a patience diff, which reads better
than a shortest diff. What lies between them goes to rapidfuzz. That is compiled, but quadratic,
and holds the interpreter, so it is given one window at a time.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

MOST_COMPARED = 100_000  # A side may have this many lines between its first and last difference.
_WINDOW_LINES = 3000  # So many on each side take about 5 ms.
_MOST_PAIRED_LINES = 120  # Those of a longer edit are paired by position.
_LEAST_LIKENESS = 0.6  # Two lines that are less alike are not two forms of one.
_WORD = re.compile(r"\w+|\s+|.")


class Edit(NamedTuple):
    """The old lines from `old_start` up to `old_end` became the new ones in `start` to `end`."""

    old_start: int
    old_end: int
    start: int
    end: int


class _Match(NamedTuple):
    old_start: int
    start: int
    length: int


def edits_between(
    before: list[str], after: list[str], most: int = MOST_COMPARED
) -> tuple[list[Edit], bool]:
    """Give the edits in order, and False if there was so much to compare that it is one edit."""
    shorter = min(len(before), len(after))
    head = next((i for i in range(shorter) if before[i] != after[i]), shorter)
    tail = next((i for i in range(shorter - head) if before[~i] != after[~i]), shorter - head)
    whole = Edit(head, len(before) - tail, head, len(after) - tail)
    sizes = (whole.old_end - head, whole.end - head)
    if min(sizes) == 0:
        return [_slid(whole, before, after, 0)] if max(sizes) else [], True
    if max(sizes) > most:
        return [whole], False
    edits: list[Edit] = []
    for region in _between_anchors(before, after, whole):
        old_at, old_end, at, end = region
        for match in [*_matches(before, after, region), _Match(old_end, end, 0)]:
            if (old_at, at) != (match.old_start, match.start):
                edit = Edit(old_at, match.old_start, at, match.start)
                edits.append(_slid(edit, before, after, edits[-1].end + 1 if edits else 0))
            old_at, at = match.old_start + match.length, match.start + match.length
    return edits, True


def _slid(edit: Edit, before: Sequence[str], after: Sequence[str], earliest: int) -> Edit:
    """Move a pure insertion or removal up, if it can then begin after an empty line.

    A new function that starts like the next one would otherwise be cut in the wrong place.
    """
    if edit.old_start == edit.old_end:
        lines, start, end = after, edit.start, edit.end
    elif edit.start == edit.end:
        lines, start, end = before, edit.old_start, edit.old_end
    else:
        return edit
    for shift in range(min(edit.start - earliest, edit.old_start, 20)):
        above = lines[start - shift - 1]
        if not above.strip():
            return Edit(*(position - shift for position in edit))
        if above != lines[end - shift - 1]:
            break
    return edit


def _between_anchors(old: list[str], new: list[str], whole: Edit) -> Iterator[Edit]:
    """Cut `whole` at its anchors, and yield the parts whose two sides differ."""
    old_at, old_end, at, end = whole
    for old_index, index in [*_anchors(old, new, whole), (old_end, end)]:
        if old[old_at:old_index] != new[at:index]:
            yield Edit(old_at, old_index, at, index)
        old_at, at = old_index + 1, index + 1


def _anchors(before: list[str], after: list[str], whole: Edit) -> list[tuple[int, int]]:
    """Find the longest run, in the order of both sides, of lines that occur once on each."""
    old_start, old_end, start, end = whole
    old, new = before[old_start:old_end], after[start:end]
    old_counts, counts = Counter(old), Counter(new)
    places = {line: i for i, line in enumerate(new, start) if counts[line] == 1 == old_counts[line]}
    pairs = [(i, places[line]) for i, line in enumerate(old, old_start) if line in places]
    if all(one[1] < following[1] for one, following in pairwise(pairs)):
        return pairs  # No line has moved, as in most edits.
    ends: list[int] = []  # For each length of run, this has the pair that ends the best one so far.
    previous: list[int] = []
    for number, (_, index) in enumerate(pairs):
        length = bisect_left(ends, index, key=lambda last: pairs[last][1])
        previous.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [number]
    run = []
    number = ends[-1]
    while number >= 0:
        run.append(pairs[number])
        number = previous[number]
    return run[::-1]


def _matches(old: list[str], new: list[str], region: Edit) -> Iterator[_Match]:
    old_at, old_end, at, end = region
    if set(old[old_at:old_end]).isdisjoint(new[at:end]):
        return
    from rapidfuzz.distance import Indel  # It is slow to import, and most prompts have no diff.

    while old_at < old_end and at < end:
        codes: dict[str, int] = {}  # rapidfuzz would take two lines with one hash for the same.
        old_stop, stop = min(old_at + _WINDOW_LINES, old_end), min(at + _WINDOW_LINES, end)
        old_window = [codes.setdefault(line, len(codes)) for line in old[old_at:old_stop]]
        window = [codes.setdefault(line, len(codes)) for line in new[at:stop]]
        is_last = (old_stop, stop) == (old_end, end)
        old_step, step = len(old_window), len(window)
        for block in Indel.opcodes(old_window, window).as_matching_blocks()[:-1]:
            # Near a window's far edge, a line's true partner may lie beyond it.
            if not is_last and max(block.a, block.b) > _WINDOW_LINES // 2:
                old_step, step = block.a, block.b
                break
            yield _Match(old_at + block.a, at + block.b, block.size)
            if not is_last and max(block.a, block.b) + block.size > _WINDOW_LINES // 2:
                old_step, step = block.a + block.size, block.b + block.size
                break
        old_at, at = old_at + old_step, at + step


def paired_lines(removed: Sequence[str], added: Sequence[str]) -> dict[int, int]:
    """Map each removed line that came back in a new form to the index of that form."""
    if not removed or not added:
        return {}
    if len(removed) + len(added) > _MOST_PAIRED_LINES:
        return {index: index for index in range(min(len(removed), len(added)))}
    from rapidfuzz.distance import Indel

    scores = [
        (-Indel.normalized_similarity(old.strip()[:300], new.strip()[:300]), old_index, index)
        for old_index, old in enumerate(removed)
        for index, new in enumerate(added)
    ]
    pairs: dict[int, int] = {}
    for score, old_index, index in sorted(scores):  # The most alike come first.
        if -score < _LEAST_LIKENESS:
            break
        # Two pairs may neither share a line nor cross.
        if all((old_index - one) * (index - other) > 0 for one, other in pairs.items()):
            pairs[old_index] = index
    if len(removed) == len(added) and all(one == other for one, other in pairs.items()):
        return {index: index for index in range(len(added))}  # Each was edited in its place.
    return dict(sorted(pairs.items()))


def changed_words(line: str, other: str) -> list[tuple[int, int]]:
    """Find the parts of a line that its other form lacks, unless they have little in common."""
    from rapidfuzz.distance import Indel

    words, other_words = _WORD.findall(line), _WORD.findall(other)
    starts = list(accumulate(map(len, words), initial=0))
    spans: list[tuple[int, int]] = []
    for step in Indel.opcodes(words, other_words):
        start, end = starts[step.src_start], starts[step.src_end]
        if step.tag == "equal" or start == end:
            continue
        if start == 0 and line[:end].isspace() and line.split() != other.split():
            continue  # A new indent is plain to see, and would outshine the words.
        if spans and not line[spans[-1][1] : start].strip():
            start = spans.pop()[0]  # One mark over several words is calmer than one on each.
        spans.append((start, end))
    changed = sum(len(line[start:end].strip()) for start, end in spans)
    return spans if changed <= 0.75 * len(line.strip()) or len(words) < 4 else []
