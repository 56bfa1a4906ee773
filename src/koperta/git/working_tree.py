"""Which files on the disk differ from a commit, found without git reading any of them."""

import os
import stat
import time
from collections.abc import Callable, Collection
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from koperta.git.formats import EXECUTABLE, FILE, LINK, SUBMODULE, TreeEntry, blob_id
from koperta.git.repository import IndexEntry, Repository
from koperta.right_of_way import giving_way
from koperta.system import files
from koperta.system.paths import path_within

_LARGEST_HASHED = 256 * 1024 * 1024  # A larger file that was touched is taken to differ.
_LARGEST_TEXT = 20 * 1024 * 1024
_SETTLED_S = 2  # After this long, a second write could not leave a file's time as it is.


class Differing(NamedTuple):
    name: str
    old: TreeEntry | None
    mode: int | None  # It is None if the file is gone.


class WorkingTree:
    """One look at a repository's files. Raises GitFailed."""

    def __init__(self, repository: Repository, is_left_out: Callable[[str], bool]) -> None:
        self.repository = repository
        self._is_left_out = is_left_out
        self._index = repository.index()
        self._untracked = repository.untracked()
        try:
            self._indexed_at = (repository.git_folder / "index").stat().st_mtime_ns
        except OSError:
            self._indexed_at = 0
        self._statuses: dict[str, os.stat_result | None] = {}
        self._real_folders: dict[str, bool] = {"": True}

    def inner_repositories(self, commit: str) -> dict[str, str]:
        """List submodules and other checkouts in here, each with any commit recorded for it."""
        tree = self.repository.tree(commit)
        indexed = (name for name, item in self._index.items() if item.entry.mode == SUBMODULE)
        found = dict.fromkeys([*indexed, *(n[:-1] for n in self._untracked if n.endswith("/"))], "")
        found |= {name: old.object_id for name, old in tree.items() if old.mode == SUBMODULE}
        return {name: old for name, old in found.items() if not self._is_left_out(name)}

    def staged(self, name: str) -> str:
        """Give the id that the index has for a file or a submodule, if it has one."""
        indexed = self._index.get(name)
        return indexed.entry.object_id if indexed else ""

    def staged_changes(self) -> dict[str, str]:
        """Give git's letter for each file that differs between HEAD and the index."""
        tree = self.repository.tree(self.repository.head)
        edited = (name for name, item in self._index.items() if tree.get(name) != item.entry)
        gone = dict.fromkeys(tree.keys() - self._index.keys(), "D")
        return gone | {name: "M" if name in tree else "A" for name in edited}

    def unstaged_changes(self) -> dict[str, str]:
        """Give git's letter for each tracked file that differs between the index and the disk."""
        found = self._differing_from({name: item.entry for name, item in self._index.items()})
        return {file.name: "M" if file.mode else "D" for file in found if file.old}

    def differing(self, commit: str) -> list[Differing]:
        """Tracked files come first, so that a flood of new ones cannot crowd them out."""
        return self._differing_from(self.repository.tree(commit))

    def _differing_from(self, tree: dict[str, TreeEntry]) -> list[Differing]:
        is_sparse = self.repository.settings.get("core.sparsecheckout") == "true"
        found, with_other_line_ends = [], []
        for name in giving_way(dict.fromkeys([*tree, *self._index, *self._untracked])):
            old = tree.get(name)
            old = None if old and old.mode == SUBMODULE else old
            indexed = self._index.get(name)
            if name.endswith("/") or (old is None and self._is_left_out(name)):
                continue
            mode = self._mode_of(name, old)
            if mode is None and (old is None or (indexed and indexed.is_sparse and is_sparse)):
                continue
            if old and mode == old.mode:
                as_it_is, with_lf = self._object_ids(name, len(old.object_id))
                if old.object_id == as_it_is:
                    continue
                if old.object_id == with_lf:
                    with_other_line_ends.append(name)
            if old is None or not self._is_left_out(name):
                found.append(Differing(name, old, mode))
        converted = self.with_converted_line_ends(with_other_line_ends)
        return [file for file in found if file.name not in converted]

    def with_converted_line_ends(self, names: Collection[str]) -> set[str]:
        """Pick the files that git would store with LF, whatever they have on the disk."""
        is_automatic = self.repository.settings.get("core.autocrlf") in ("true", "input")
        return {
            name
            for name, given in self.repository.attributes(names).items()
            if given.get("text") != "unset" and ("text" in given or "eol" in given or is_automatic)
        }

    def _mode_of(self, name: str, old: TreeEntry | None) -> int | None:
        """Give the mode that git would record, or None if no file or link is there."""
        status = self._status(name)
        if status is None or stat.S_ISDIR(status.st_mode):
            return None
        if stat.S_ISLNK(status.st_mode):
            return LINK
        settings, indexed = self.repository.settings, self._index.get(name)
        recorded = indexed.entry.mode if indexed else old.mode if old else FILE
        # Where the file system has no links or modes, git goes by what it has recorded.
        if recorded == LINK and settings.get("core.symlinks") == "false":
            return LINK
        if settings.get("core.filemode") == "false":
            return EXECUTABLE if recorded == EXECUTABLE else FILE
        return EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE

    def _status(self, name: str) -> os.stat_result | None:
        if name not in self._statuses:
            is_reachable = self.is_real_folder(name.rpartition("/")[0])
            path = f"{self.repository.folder}/{name}"
            self._statuses[name] = files.status_of(path) if is_reachable else None
        return self._statuses[name]

    def is_real_folder(self, name: str) -> bool:
        """A folder that is reached through a link is not, as that may lead out of the project."""
        if name not in self._real_folders:
            top = self.repository.folder
            real = path_within(top / name, top)
            self._real_folders[name] = real is not None and real.as_posix().lower() == name.lower()
        return self._real_folders[name]

    def _object_ids(self, name: str, digits: int) -> tuple[str, str]:
        status, indexed = self._status(name), self._index.get(name)
        assert status is not None
        if indexed and self._is_untouched(indexed, status):
            return indexed.entry.object_id, ""
        is_settled = time.time() - status.st_mtime > _SETTLED_S
        find = _object_ids if is_settled else _object_ids.__wrapped__
        stamp = (files.signature(status), status.st_ctime_ns)
        return find(self.repository.folder / name, "sha1" if digits == 40 else "sha256", stamp)

    def _is_untouched(self, indexed: IndexEntry, status: os.stat_result) -> bool:
        """This is git's own test, made even where the index says to assume so."""
        if indexed.stamp is None or status.st_mtime_ns >= self._indexed_at:
            return False
        seconds, nanoseconds = divmod(status.st_mtime_ns, 10**9)
        has_nanoseconds = indexed.stamp.nanoseconds != 0  # Not every build of git records them.
        changed = status.st_ctime_ns // 10**9
        return indexed.stamp == (changed, seconds, nanoseconds * has_nanoseconds, status.st_size)


@lru_cache(maxsize=100_000)
def _object_ids(path: Path, algorithm: str, stamp: tuple[int, int]) -> tuple[str, str]:
    """Compute git's id for the file as it is, and with LF line ends. `stamp` keys the cache."""
    try:
        if path.is_symlink():
            data = os.fsencode(os.readlink(path))
        else:
            data = files.read_regular(path, _LARGEST_HASHED)[0]
    except (OSError, files.TooLarge):
        return "", ""
    has_crlf = len(data) <= _LARGEST_TEXT and b"\r\n" in data
    with_lf = blob_id(data.replace(b"\r\n", b"\n"), algorithm) if has_crlf else ""
    return blob_id(data, algorithm), with_lf
