"""Finds what a pull, a merge or a rebase has brought in, which is not the run's own work."""

import re
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.model import Checkpoint, Entry, Versions
from koperta.checkpoints.objects import Objects
from koperta.git.formats import join_lines, split_records
from koperta.git.repository import ReflogEntry
from koperta.git.running import GitFailed, ask_git, try_git

# The reflog words the making of a commit so, and a move to one that was already there otherwise.
_MAKES_A_COMMIT = re.compile(
    r"(?:commit|cherry-pick|revert|am)\b(?!: fast-forward)|.*: Merge made"
    r"|(?:rebase|pull)[^:]*\((?:pick|reword|edit|squash|fixup|continue|merge)\)"
)
_MOST_TIPS = 10


class Upstream(NamedTuple):
    commits: int
    bases: dict[str, Entry | None]  # These would be the old versions, had the commits come first.


def upstream_between(
    objects: Objects,
    checkouts: Iterable[Path],
    old: Checkpoint,
    new: Checkpoint,
    changed: dict[str, Versions],
) -> Upstream:
    """The first checkout is that of the checkpoints. A commit made in any of them is the run's."""
    root, *_ = checkouts = list(checkouts)
    if not (old.head and new.head and changed) or old.head == new.head:
        return Upstream(0, {})
    lines = try_git(root, "rev-list", "--topo-order", "--parents", new.head, f"^{old.head}", "--")
    parents = {commit: rest for commit, *rest in map(str.split, lines.splitlines())}
    reflogs = [Checkout(place).reflog for place in checkouts]
    if not reflogs[0]:
        return Upstream(0, {})  # With no reflog, nothing can be said to be another's.
    foreign = parents.keys() - {commit for log in reflogs for commit in _made_since(old, log)}
    below = {parent for commit in foreign for parent in parents[commit]}
    bases: dict[str, Entry | None] = {}
    tips = [commit for commit in parents if commit in foreign and commit not in below]
    for tip in reversed(tips[:_MOST_TIPS]):
        own = _ancestors(tip, parents) - foreign
        versions = {name: (bases.get(name, two[0]), two[1]) for name, two in changed.items()}
        with suppress(GitFailed):
            bases |= _brought(objects, Checkout(root), old.head, tip, own, versions)
    return Upstream(len(foreign), bases)


def _made_since(checkpoint: Checkpoint, reflog: list[ReflogEntry]) -> Iterator[str]:
    """The reflog counts in seconds, so within one only the order of its lines tells."""
    for move in takewhile(lambda move: move.line != checkpoint.last_move, reflog):
        if _MAKES_A_COMMIT.match(move.action) and move.time >= int(checkpoint.time):
            yield move.commit


def _ancestors(tip: str, parents: dict[str, list[str]]) -> set[str]:
    found = {tip}
    for commit, above in parents.items():  # A commit is listed before its parents.
        found.update(above if commit in found else ())
    return found & parents.keys()


def _brought(
    objects: Objects,
    checkout: Checkout,
    start: str,
    tip: str,
    own: set[str],
    changed: dict[str, Versions],
) -> dict[str, Entry | None]:
    """Files that the run's own commits have touched on the way to `tip` stay the run's."""
    root, listing = checkout.root, ("diff-tree", "-r", "-z", "--name-only", "--relative")
    fork = ask_git(root, "merge-base", start, tip).decode().strip()
    names = set(split_records(ask_git(root, *listing, fork, tip))) & changed.keys()
    names -= set(split_records(ask_git(root, *listing, "--stdin", given=join_lines(own))))
    names = {name for name in names if all(e is None or e.is_kept for e in changed[name])}
    forked, theirs = checkout.committed(fork, names), checkout.committed(tip, names)
    blobs = objects.read({entry.blob for name in names for entry in changed[name] if entry})
    bases: dict[str, Entry | None] = {}
    for name in names:
        old, new = changed[name]
        before, after = (entry and (entry.mode, blobs[entry.blob]) for entry in (old, new))
        if _is_alike(before, forked.get(name)) and _is_alike(after, theirs.get(name)):
            bases[name] = new
        elif _is_alike(before, forked.get(name)):
            bases[name] = _entry(objects, theirs.get(name), after or before)
        elif before and name in forked and name in theirs:
            with suppress(GitFailed):  # After a conflict, the whole change is shown.
                merged = _merged(objects, before[1], forked[name][1], theirs[name][1])
                bases[name] = _entry(objects, (before[0], merged), before)
    return bases


_File = tuple[int, bytes] | None


def _is_alike(on_disk: _File, committed: _File) -> bool:
    """Git may convert line ends as it checks a file out."""
    if on_disk is None or committed is None:
        return on_disk is committed
    is_same_text = committed[1] in (on_disk[1], on_disk[1].replace(b"\r\n", b"\n"))
    return is_same_text and stat.S_IFMT(on_disk[0]) == stat.S_IFMT(committed[0])


def _entry(objects: Objects, file: _File, like: _File) -> Entry | None:
    """Store a committed file with the line ends and the mode that it would have on the disk."""
    if file is None:
        return None
    mode, data = file
    if like and stat.S_ISREG(mode) and stat.S_ISREG(like[0]):
        mode = like[0] if not (mode ^ like[0]) & stat.S_IXUSR else mode
        is_converted = b"\r" not in data and like[1].count(b"\r\n") == like[1].count(b"\n") > 0
        data = data.replace(b"\n", b"\r\n") if is_converted else data
    return Entry(mode, objects.put(data))


def _merged(objects: Objects, ours: bytes, fork: bytes, theirs: bytes) -> bytes:
    sides = (ours if b"\r" in fork else ours.replace(b"\r\n", b"\n"), fork, theirs)
    with tempfile.TemporaryDirectory(dir=objects.folder) as folder:
        paths = [Path(folder, str(number)).absolute() for number in range(3)]
        for path, data in zip(paths, sides, strict=True):
            path.write_bytes(data)
        return objects.git("merge-file", "--stdout", *map(str, paths))
