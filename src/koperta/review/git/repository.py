"""Asks git what it has stored, and nothing that would make it look at a file's content.

koperta compares by itself. `git diff` and `git status` run the repository's clean filters,
whatever their flags, and might show other bytes than those whose digest is signed.
"""

import os
import re
import subprocess
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from koperta.errors import cause_of
from koperta.store.checkout import head_of
from koperta.system.programs import runnable

LINK, SUBMODULE, FILE, EXECUTABLE = 0o120000, 0o160000, 0o100644, 0o100755
_TIMEOUT_S = 20
_SETTINGS = ("core.fsmonitor=false", "log.showSignature=false")  # Both would start a program.
_ENVIRONMENT = {
    "GIT_NO_LAZY_FETCH": "1",  # A partial clone fetches through programs that it names.
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_REPLACE_OBJECTS": "1",  # `git replace` would pass one commit off as another.
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}
# A git hook that starts koperta sets these, and they would lead git to another repository.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_ATTRIBUTES = ("text", "eol", "filter", "ident", "working-tree-encoding")
_MAIN_BRANCHES = ("main", "master", "develop", "trunk")
_INDEX_ENTRY = re.compile(
    rb"(\w) (\d+) (\w+) (\d)\t([^\0]*)\0"
    rb"(?:  ctime: (\d+):\d+\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+).*\n)?"
)


class GitFailed(Exception):
    """Its text completes "there is nothing to compare with: ..."."""


class NoRepository(GitFailed):
    pass


class TreeEntry(NamedTuple):
    mode: int
    object_id: str


class IndexEntry(NamedTuple):
    """A file as git last saw it on the disk."""

    entry: TreeEntry
    is_sparse: bool  # It is left out of the checkout on purpose.
    stamp: tuple[int, int, int, int] | None  # It holds ctime, mtime in s and ns, and size.


class ReflogEntry(NamedTuple):
    """A line of the reflog: at this second, HEAD came to this commit."""

    time: int
    commit: str
    is_first_commit: bool  # The repository was begun here, rather than cloned.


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
        answers = os.fsdecode(self._ask("rev-parse", *asked)).split("\n")
        if answers[0] != "true":
            raise NoRepository("there is no git history")
        self.git_folder, self.shared_folder = folder / answers[1], folder / answers[2]
        self.prefix = answers[3]  # It leads from the top of the checkout to the folder.
        self._attributes: dict[str, dict[str, str]] = {}

    @cached_property
    def head(self) -> str:
        """It is empty before the first commit."""
        read = head_of(self.folder).commit  # This saves starting git.
        return read or self._optional("rev-parse", "--quiet", "--verify", "HEAD")

    def subject(self, commit: str) -> str | None:
        """Give the first line of a commit's message, or None if git does not have that commit."""
        content = self._optional("cat-file", "commit", commit)
        return content.partition("\n\n")[2].partition("\n")[0][:200] if content else None

    def tree(self, commit: str) -> dict[str, TreeEntry]:
        return _tree(self.folder, commit) if commit else {}

    def index(self) -> dict[str, IndexEntry]:
        return _index(self._ask("ls-files", "-z", "-t", "--stage", "--debug"))

    def untracked(self) -> list[str]:
        """List new files that are not ignored. An inner repository is listed as `folder/`."""
        return _records(self._ask("ls-files", "-z", "--others", "--exclude-standard"))

    def ignored(self, paths: Collection[Path]) -> set[Path]:
        """Find those of these full paths that git ignores. It never ignores a tracked file."""
        # With `./` before it, a name that starts with a colon is not read as an option.
        by_name = {f"./{path.relative_to(self.folder).as_posix()}": path for path in paths}
        given = b"".join(os.fsencode(name) + b"\0" for name in by_name)
        found = _git(self.folder, "check-ignore", "-z", "--stdin", given=given, may_find_none=True)
        return {by_name[name] for name in _records(found)}

    def sizes(self, object_ids: Collection[str]) -> dict[str, int]:
        """An object that git does not have is left out."""
        try:
            listed = self._batch("--batch-check", object_ids)
        except GitFailed:  # A partial clone stops at the first object that it may not fetch.
            listed = self._ask("cat-file", "--batch-check", "--batch-all-objects", "--unordered")
        sizes = {}
        for line in listed.decode().splitlines():
            object_id, *rest = line.split()
            if rest[-1].isdecimal():
                sizes[object_id] = int(rest[-1])
        return sizes

    def blobs(self, object_ids: Collection[str]) -> dict[str, bytes]:
        output, position, blobs = self._batch("--batch", object_ids), 0, {}
        while position < len(output):
            end = output.index(b"\n", position)
            object_id, *rest = output[position:end].decode().split()
            position = end + 1
            if rest[-1].isdecimal():
                blobs[object_id] = output[position : position + int(rest[-1])]
                position += int(rest[-1]) + 1
        return blobs

    def attributes(self, names: Collection[str]) -> dict[str, dict[str, str]]:
        """Give each file's attributes that bear on how git stores it."""
        if unknown := [name for name in names if name not in self._attributes]:
            given = b"".join(os.fsencode(name) + b"\0" for name in unknown)
            words = _records(self._ask("check-attr", "-z", "--stdin", *_ATTRIBUTES, given=given))
            self._attributes |= {name: {} for name in unknown}
            for name, attribute, value in zip(words[::3], words[1::3], words[2::3], strict=False):
                if value != "unspecified":
                    self._attributes.setdefault(name, {})[attribute] = value
        return {name: self._attributes[name] for name in names}

    @cached_property
    def settings(self) -> dict[str, str]:
        wanted = r"^core\.(autocrlf|filemode|symlinks)$"
        lines = self._optional("config", "--type=bool-or-str", "--get-regexp", wanted).split("\n")
        return {key: value for key, _, value in (line.partition(" ") for line in lines)}

    @cached_property
    def reflog(self) -> list[ReflogEntry]:
        """The newest move comes first."""
        output = self._optional(
            "log", "-g", "-n20000", "--date=unix", "--format=%H %gd %gs", "HEAD", "--"
        )
        moves = re.findall(r"^(\w+) \S*@\{(\d+)\} (commit \(initial\))?", output, re.MULTILINE)
        return [ReflogEntry(int(time), commit, bool(first)) for commit, time, first in moves]

    def branch_start(self) -> str:
        """Find where HEAD left the main branch, or on that branch, where it left the remote's."""
        places = ("refs/heads/", "refs/remotes/origin/")
        names = [place + name for place in places for name in (*_MAIN_BRANCHES, "HEAD")]
        lines = self._optional("for-each-ref", "--format=%(refname) %(HEAD)", *names).split("\n")
        others = [line.strip() for line in lines if line and not line.endswith("*")]
        if len(others) < len(lines):
            others = [name for name in others if name.startswith(places[1])]
        return self._optional("merge-base", "HEAD", *others) if others else ""

    def worktrees(self) -> list[Path]:
        lines = self._optional("worktree", "list", "--porcelain").split("\n")
        return [
            Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")
        ]

    def _batch(self, option: str, object_ids: Iterable[str]) -> bytes:
        given = "".join(f"{object_id}\n" for object_id in object_ids).encode()
        return self._ask("cat-file", option, given=given) if given else b""

    def _optional(self, *arguments: str) -> str:
        try:
            return self._ask(*arguments).decode("utf-8", "replace").strip()
        except GitFailed:
            return ""

    def _ask(self, *arguments: str, given: bytes = b"") -> bytes:
        return _git(self.folder, *arguments, given=given)


@lru_cache(maxsize=8)
def _tree(folder: Path, commit: str) -> dict[str, TreeEntry]:
    """The answer is cached, since a commit never changes."""
    entries = {}
    for record in _records(_git(folder, "ls-tree", "-r", "-z", commit)):
        details, _, name = record.partition("\t")
        mode, _, object_id = details.split()
        entries[name] = TreeEntry(int(mode, 8), object_id)
    return entries


@lru_cache(maxsize=4)
def _index(listing: bytes) -> dict[str, IndexEntry]:
    """The answer is cached, since it is slow to parse and seldom changes."""
    found = {}
    for match in _INDEX_ENTRY.finditer(listing):
        tag, mode, object_id, stage, name, *numbers = match.groups()
        is_stamped = stage == b"0" and numbers[0] is not None
        changed, seconds, nanoseconds, size = (int(number or 0) for number in numbers)
        found[os.fsdecode(name)] = IndexEntry(
            TreeEntry(int(mode, 8), object_id.decode()),
            is_sparse=tag == b"S",
            stamp=(changed, seconds, nanoseconds, size) if is_stamped else None,
        )
    return found


def _records(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _git(folder: Path, *arguments: str, given: bytes = b"", may_find_none: bool = False) -> bytes:
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    inherited = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
    try:
        done = subprocess.run(
            runnable(["git", "-C", str(folder), *settings, *arguments]),
            input=given,
            capture_output=True,
            env=inherited | _ENVIRONMENT,
            timeout=_TIMEOUT_S,
        )
    except FileNotFoundError:
        raise NoRepository("git is not installed") from None
    except subprocess.TimeoutExpired:
        raise GitFailed(f"git gave no answer in {_TIMEOUT_S} seconds") from None
    except OSError as error:
        raise GitFailed(f"git cannot be run: {cause_of(error)}") from None
    if done.returncode and not (may_find_none and done.returncode == 1):
        raise _failure(folder, done.stderr.decode("utf-8", "replace"))
    return done.stdout


def _failure(folder: Path, complaint: str) -> GitFailed:
    if "safe.directory" in complaint:
        cure = re.search(r"git config --global --add safe\.directory .*", complaint)
        how = cure[0] if cure else f"git config --global --add safe.directory {folder}"
        return GitFailed(
            f"git refuses a repository that is another user's. To trust it, run: {how}"
        )
    if "not a git repository" in complaint:
        return NoRepository("there is no git history")
    return GitFailed(f"git failed: {complaint.strip().partition(chr(10))[0][:300]}")
