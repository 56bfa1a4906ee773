"""Asks git what it has stored, and nothing that would make it look at a file's content.

koperta compares by itself. `git diff` and `git status` run the repository's clean filters,
whatever their flags, and might show other bytes than those whose digest is signed.
"""

import os
import re
from collections.abc import Collection
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from koperta.git.formats import (
    TreeEntry,
    join_records,
    parse_tree,
    parse_worktrees,
    read_blobs,
    read_sizes,
    split_records,
)
from koperta.git.running import GitFailed, NoRepository, ask_git, try_git
from koperta.right_of_way import giving_way
from koperta.store.checkout import head_of

_ATTRIBUTES = (
    "text",
    "eol",
    "filter",
    "ident",
    "working-tree-encoding",
    "encoding",
    "linguist-generated",
)
_LONGEST_REFLOG = 20_000
_MAIN_BRANCHES = ("main", "master", "develop", "trunk")
_INDEX_ENTRY = re.compile(
    rb"(\w) (\d+) (\w+) (\d)\t([^\0]*)\0"
    rb"(?:  ctime: (\d+):\d+\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+).*\n)?"
)


class NoWorkingTree(NoRepository):
    """The folder belongs to a bare repository, or is a repository's own data."""

    def __init__(self, shared_folder: Path) -> None:
        super().__init__("there is no git history")
        self.shared_folder = shared_folder


class Stamp(NamedTuple):
    changed: int
    modified: int
    nanoseconds: int  # They are those of `modified`.
    size: int


class IndexEntry(NamedTuple):
    """A file as git last saw it on the disk."""

    entry: TreeEntry
    is_sparse: bool  # It is left out of the checkout on purpose.
    stamp: Stamp | None


class ReflogEntry(NamedTuple):
    """A line of the reflog: at this second, HEAD came to this commit."""

    time: int
    commit: str
    action: str  # It says how, as "commit: Fix the VAT" or "pull: Fast-forward" does.
    line: str

    @property
    def is_first_commit(self) -> bool:
        """The repository was begun here, rather than cloned."""
        return self.action.startswith("commit (initial)")


class Repository:
    """A repository as seen from one of its folders. Names are relative to that folder.

    Every method may raise GitFailed. It keeps some answers, so make a new one for a new look.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Most of a simple prompt's reading would go on starting git, only to hear this.
        if not any(os.path.lexists(place / ".git") for place in (folder, *folder.parents)):
            raise NoRepository("there is no git history")
        asked = ("--is-inside-work-tree", "--git-dir", "--git-common-dir", "--show-prefix")
        answers = os.fsdecode(self.ask("rev-parse", *asked)).split("\n")
        if answers[0] != "true":
            raise NoWorkingTree(folder / answers[2])
        self.git_folder, self.shared_folder = folder / answers[1], folder / answers[2]
        self.prefix = answers[3]  # It leads from the top of the checkout to the folder.
        self._attributes: dict[str, dict[str, str]] = {}

    @cached_property
    def head(self) -> str:
        """It is empty before the first commit."""
        read = head_of(self.folder).commit  # This saves starting git.
        return read or try_git(self.folder, "rev-parse", "--quiet", "--verify", "HEAD")

    def subject(self, commit: str) -> str | None:
        """Give the first line of a commit's message, or None if git does not have that commit."""
        content = try_git(self.folder, "cat-file", "commit", commit)
        return content.partition("\n\n")[2].partition("\n")[0][:200] if content else None

    def tree(self, commit: str) -> dict[str, TreeEntry]:
        return _tree(self.folder, commit) if commit else {}

    def index(self) -> dict[str, IndexEntry]:
        return _index(self.ask("ls-files", "-z", "-t", "--stage", "--debug"))

    def untracked(self) -> list[str]:
        """List new files that are not ignored. An inner repository is listed as `folder/`."""
        return split_records(self.ask("ls-files", "-z", "--others", "--exclude-standard"))

    def ignored(self, paths: Collection[Path]) -> set[Path]:
        """Find those of these full paths that git ignores. It never ignores a tracked file."""
        # With `./` before it, a name that starts with a colon is not read as an option.
        by_name = {f"./{path.relative_to(self.folder).as_posix()}": path for path in paths}
        given = join_records(by_name)
        found = ask_git(self.folder, "check-ignore", "-z", "--stdin", given=given, accepted=(0, 1))
        return {by_name[name] for name in split_records(found)}

    def sizes(self, object_ids: Collection[str]) -> dict[str, int]:
        """An object that git does not have is left out."""
        try:
            return read_sizes(self.ask, object_ids)
        except GitFailed:  # A partial clone stops at the first object that it may not fetch.
            return read_sizes(self.ask, object_ids, "--batch-all-objects", "--unordered")

    def blobs(self, object_ids: Collection[str]) -> dict[str, bytes]:
        return read_blobs(self.ask, object_ids)

    def attributes(self, names: Collection[str]) -> dict[str, dict[str, str]]:
        """Give each file's attributes that bear on how it is stored and read."""
        if unknown := [name for name in names if name not in self._attributes]:
            command = ("check-attr", "-z", "--stdin", *_ATTRIBUTES)
            words = split_records(self.ask(*command, given=join_records(unknown)))
            self._attributes |= {name: {} for name in unknown}
            for name, attribute, value in zip(words[::3], words[1::3], words[2::3], strict=False):
                if value != "unspecified":
                    self._attributes.setdefault(name, {})[attribute] = value
        return {name: self._attributes[name] for name in names}

    @cached_property
    def settings(self) -> dict[str, str]:
        wanted = r"^core\.(autocrlf|filemode|symlinks|sparsecheckout)$"
        listed = try_git(self.folder, "config", "--type=bool-or-str", "--get-regexp", wanted)
        return dict(line.partition(" ")[::2] for line in listed.split("\n"))

    @cached_property
    def reflog(self) -> list[ReflogEntry]:
        """The newest move comes first."""
        return self.last_moves(_LONGEST_REFLOG)

    def last_moves(self, count: int) -> list[ReflogEntry]:
        shape = (f"-n{count}", "--date=unix", "--format=%H %gd %gs")
        output = try_git(self.folder, "log", "-g", *shape, "HEAD", "--")
        moves = re.findall(r"^((\w+) \S*@\{(\d+)\} ?(.*))", output, re.MULTILINE)
        return [
            ReflogEntry(int(time), commit, how, line.strip()) for line, commit, time, how in moves
        ]

    def branch_start(self) -> str:
        """Find where HEAD left the main branch, or on that branch, where it left the remote's."""
        places = ("refs/heads/", "refs/remotes/origin/")
        names = [place + name for place in places for name in (*_MAIN_BRANCHES, "HEAD")]
        listed = try_git(self.folder, "for-each-ref", "--format=%(refname) %(HEAD)", *names)
        lines = listed.split("\n")
        others = [line.strip() for line in lines if line and not line.endswith("*")]
        if len(others) < len(lines):
            others = [name for name in others if name.startswith(places[1])]
        return try_git(self.folder, "merge-base", "HEAD", *others) if others else ""

    def worktrees(self) -> list[Path]:
        return list(parse_worktrees(self.ask("worktree", "list", "--porcelain")))

    def ask(self, *arguments: str, given: bytes = b"") -> bytes:
        return ask_git(self.folder, *arguments, given=given)


@lru_cache(maxsize=8)
def _tree(folder: Path, commit: str) -> dict[str, TreeEntry]:
    """The answer is cached, since a commit never changes."""
    return parse_tree(ask_git(folder, "ls-tree", "-r", "-z", commit))


@lru_cache(maxsize=4)
def _index(listing: bytes) -> dict[str, IndexEntry]:
    """The answer is cached, since it is slow to parse and seldom changes."""
    found = {}
    for match in giving_way(_INDEX_ENTRY.finditer(listing)):
        tag, mode, object_id, stage, name, *numbers = match.groups()
        is_stamped = stage == b"0" and numbers[0] is not None
        found[os.fsdecode(name)] = IndexEntry(
            TreeEntry(int(mode, 8), object_id.decode()),
            is_sparse=tag == b"S",
            stamp=Stamp(*map(int, numbers)) if is_stamped else None,
        )
    return found
