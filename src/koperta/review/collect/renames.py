"""Finds out which new file is a removed one under another name, whether or not git was told."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath

from koperta.review.collect.versions import Pair, Version

_COMMON = 20  # A line that is in more removed files than this says nothing about any.
_SAME_NAME = 0.2  # Two files with one bare name count as this much more alike.
_MOST_WORDS = 1000
_MOST_PAIRS_BY_WORDS = 2500
_WORD = re.compile(rb"\w+|\S")

_Files = dict[str, Version]
_Candidates = Iterator[tuple[float, str, str]]  # Each has a likeness, an old name and a new one.


def with_renames(pairs: list[Pair]) -> list[Pair]:
    """Join each removed file with the new one that is most like it, if any is."""
    removed = {p.name: p.old for p in pairs if p.old and not p.new}
    added = {p.name: p.new for p in pairs if p.new and not (p.old or p.unknown_because)}
    sources: _Files = {}
    # The surest way comes first.
    for find in (_known_to_git, _sharing_lines, _sharing_words, _namesakes_with_no_lines):
        found = find(removed, added) if removed and added else ()
        for _, old_name, name in sorted(found, reverse=True):
            if old_name in removed and name in added:
                sources[name] = removed.pop(old_name)
                del added[name]
    taken = {version.name for version in sources.values()}
    return [
        replace(pair, old=sources[pair.name]) if pair.name in sources else pair
        for pair in pairs
        if pair.name not in taken
    ]


def _known_to_git(removed: _Files, added: _Files) -> _Candidates:
    """After `git mv`, the index has the old content under the new name, whatever the edit."""
    holders = _grouped(removed, lambda version: version.object_id if version.data != b"" else "")
    for name, version in added.items():
        old_names = holders.get(version.object_id, []) if version.object_id else []
        if len(old_names) == 1:
            yield _bare(old_names[0]) == _bare(name), old_names[0], name


def _sharing_lines(removed: _Files, added: _Files) -> _Candidates:
    namesakes = _grouped(removed, lambda version: _bare(version.name))
    old_lines = {name: version.sampled_lines() for name, version in removed.items()}
    holders: defaultdict[bytes, list[str]] = defaultdict(list)
    for name, lines in old_lines.items():
        for line in lines:
            holders[line].append(name)
    for name, version in added.items():
        lines = version.sampled_lines()
        telling = (holders[line] for line in lines if 0 < len(holders.get(line, ())) < _COMMON)
        votes = Counter(old_name for names in telling for old_name in names)
        same_name = namesakes[_bare(name)][:_COMMON]
        for old_name in {*same_name, *(old_name for old_name, _ in votes.most_common(3))}:
            shared = sum(map(len, lines & old_lines[old_name]))
            whole = max(sum(map(len, lines)), sum(map(len, old_lines[old_name])), 1)
            likeness = shared / whole + _SAME_NAME * (old_name in same_name)
            if likeness >= 0.5:
                yield likeness, old_name, name


def _sharing_words(removed: _Files, added: _Files) -> _Candidates:
    """In a short file, or after a class was renamed, hardly a line stays as it was."""
    from rapidfuzz.distance import Indel  # It is slow to import, and most prompts have no diff.

    is_few = len(removed) * len(added) <= _MOST_PAIRS_BY_WORDS

    def kind(version: Version) -> str:
        return PurePosixPath(version.name).suffix if is_few else _bare(version.name)

    def words(version: Version) -> list[bytes]:
        return [word[0] for word in islice(_WORD.finditer(version.sample()), _MOST_WORDS)]

    alike = _grouped(removed, kind)
    possible = ((old, name) for name, new in added.items() for old in alike[kind(new)])
    compared = list(islice(possible, _MOST_PAIRS_BY_WORDS))
    files = removed | added
    words_of = {name: words(files[name]) for name in {name for two in compared for name in two}}
    for old_name, name in compared:
        likeness = Indel.normalized_similarity(words_of[old_name], words_of[name])
        likeness += _SAME_NAME * (_bare(old_name) == _bare(name))
        if likeness >= 0.65 and words_of[name]:
            yield likeness, old_name, name


def _namesakes_with_no_lines(removed: _Files, added: _Files) -> _Candidates:
    """Of files that are empty, or that cannot be read, only the name says anything."""
    old, new = (_grouped(files, lambda version: _bare(version.name)) for files in (removed, added))
    for bare_name, names in new.items():
        if len(names) == len(old[bare_name]) == 1:
            before, after = removed[old[bare_name][0]].data, added[names[0]].data
            if before is None or after is None or before == after:
                yield 1, old[bare_name][0], names[0]


def _grouped(files: _Files, key: Callable[[Version], str]) -> defaultdict[str, list[str]]:
    groups = defaultdict(list)
    for name, version in files.items():
        groups[key(version)].append(name)
    return groups


def _bare(name: str) -> str:
    return name.rpartition("/")[2]
