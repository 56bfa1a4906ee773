"""Finds what git's listing passes over: empty folders, and whatever is named `.git`."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from koperta.errors import KopertaError
from koperta.git.running import in_batches
from koperta.system import files

_MOST_FOUND = 5000
_MOST_HOOKS = 500
_GIT_SETTINGS = ("config", "config.worktree", "info/exclude", "info/attributes")
# Windows reads the last two spellings as `.git`, so git refuses them too.
_GIT_NAME = re.compile(r"(?:^|/)(?:\.git[. ]*|git~1)(?:/|$)", re.IGNORECASE)


def has_git_name(name: str) -> bool:
    """Tell whether git refuses to track a path, since a part of it is spelled like `.git`."""
    return bool(_GIT_NAME.search(name))


def is_repository(path: Path) -> bool:
    """Tell whether a `.git` holds a repository, or is the file that points to one."""
    with suppress(OSError, files.TooLarge):
        if path.is_file():
            return files.read_regular(path, 4096)[0].startswith(b"gitdir:")
    return os.path.isfile(path / "HEAD") and os.path.isdir(path / "objects")


def git_settings(git_folder: Path) -> list[str]:
    """Name the files in it that can make git run a program or overlook a file. Few will exist."""
    hooks = sorted(n for n in files.names_in(git_folder / "hooks") if not n.endswith(".sample"))
    return [*_GIT_SETTINGS, *(f"hooks/{name}" for name in hooks[:_MOST_HOOKS])]


class Unseen:
    """One search. A folder's name ends in a slash, and that of the checkout itself is empty."""

    def __init__(
        self, root: Path, known: set[str], unignored: Callable[[list[str]], set[str]]
    ) -> None:
        """The `known` folders are entered only where `search` is given them."""
        self._root, self._known, self._unignored = root, known, unignored
        self.folders: set[str] = set()
        self.files: set[str] = set()
        self.repositories: set[str] = set()  # These folders have a `.git` of their own.

    def search(self, folders: set[str]) -> None:
        """Raises KopertaError."""
        while folders and len(self.folders) < _MOST_FOUND:
            inner = sorted({n for folder in folders for n in self._read(folder)} - self._known)
            folders = set(filter(has_git_name, inner))
            for batch in in_batches(name for name in inner if not has_git_name(name)):
                folders |= self._unignored(batch)
            self.folders |= folders
            if len(self.files) > _MOST_FOUND:
                raise KopertaError(f"more than {_MOST_FOUND:,} files lie in folders named .git")

    def _read(self, folder: str) -> Iterator[str]:
        """Note the files that git refuses, and yield the folders."""
        is_refused = has_git_name(folder)
        with suppress(OSError), os.scandir(self._root / folder) as entries:
            for entry in entries:
                is_named = entry.name.lower() == ".git"
                if is_named and is_repository(Path(entry.path)):
                    self.repositories.add(folder)
                elif entry.is_dir(follow_symlinks=False):
                    yield f"{folder}{entry.name}/"
                elif is_refused or is_named:
                    self.files.add(folder + entry.name)
