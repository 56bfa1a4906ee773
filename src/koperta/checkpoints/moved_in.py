"""Finds the files that a run has only moved into place, and whose content is not its work."""

from collections.abc import Mapping

from koperta.checkpoints.changes import History
from koperta.checkpoints.model import Checkpoint, Versions
from koperta.system.birth import born_at
from koperta.system.files import status_of


def moved_in(history: History, base: Checkpoint, files: Mapping[str, Versions]) -> list[str]:
    """Name the files that are older than `base`, and yet came from none of these files.

    Each has its version at `base`, and its version now. `mv .env .env.old` makes such a file,
    since an ignored one is not recorded.
    """
    before = {old.blob for old, _ in files.values() if old}
    after = {new.blob for _, new in files.values() if new}
    older = {
        name: new.blob
        for name, (old, new) in files.items()
        if new and new.blob not in before and _is_older(history, name, base, is_new=not old)
    }
    if not older:
        return []
    # A file may have been edited after its move, so a source need only be much like it.
    lost = before - after - {""}
    blobs = history.objects.read(lost | set(older.values()))
    sources = [_lines(blobs[blob]) for blob in lost]
    return [name for name, blob in older.items() if not _is_like_any(_lines(blobs[blob]), sources)]


def moved_out(
    history: History, taken: Mapping[str, Versions], left: Mapping[str, Versions], is_unsure: bool
) -> list[str]:
    """Name the removals among `taken` that may be half of a move to a name among `left`.

    `is_unsure` says that a file was moved from nobody knows where. As it may have been rewritten
    since, any removal may then be its source, but for one whose content is taken elsewhere.
    """
    removed = {name: old.blob for name, (old, new) in taken.items() if old and not new}
    if not (removed and left):
        return []

    def new_files(files: Mapping[str, Versions]) -> list[set[bytes]]:
        blobs = {new.blob for old, new in files.values() if new and new.is_kept and not old}
        return list(map(_lines, history.objects.read(blobs).values()))

    going, staying = new_files(taken), new_files(left)
    blobs = history.objects.read(set(removed.values()))
    sources = {name: _lines(blobs[blob]) for name, blob in removed.items()}
    return [
        name
        for name, lines in sources.items()
        if not _is_like_any(lines, going) and (is_unsure or _is_like_any(lines, staying))
    ]


def _is_older(history: History, name: str, base: Checkpoint, is_new: bool) -> bool:
    """Under a name that was in use, only a file that nobody has written since is known to be."""
    path = history.series.root / name
    if (status := status_of(path)) is None:
        return False
    made = born_at(path) or status.st_mtime
    return (made if is_new else max(made, status.st_mtime)) < base.time


def _lines(data: bytes) -> set[bytes]:
    return {line.strip() for line in data.splitlines()} - {b""}


def _is_like_any(lines: set[bytes], sources: list[set[bytes]]) -> bool:
    """Two files are alike if they share more than half of the lines of the shorter one."""
    return any(2 * len(lines & source) > min(len(lines), len(source)) for source in sources)
