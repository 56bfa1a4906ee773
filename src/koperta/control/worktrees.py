"""The worktree and branch in which one agent works."""

import os
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from koperta.checkpoints.unseen import has_git_name, is_repository
from koperta.errors import KopertaError
from koperta.git.formats import SUBMODULE, join_records, parse_worktrees, split_records
from koperta.git.own import PATHS_ON_INPUT, GitRefused, commit_of, git, is_on
from koperta.masking import masked_start
from koperta.store.checkout import checkout_of

DISCARDED = "refs/koperta-discarded"
_LONGEST_NAME = 40
# These letters have no accent that could be taken off.
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ß": "ss", "æ": "ae"})


class Worktree(NamedTuple):
    top: Path
    branch: str  # It is empty on a detached HEAD.
    repository: Path  # From here, git reaches the repository when the worktree is gone.

    @property
    def name(self) -> str:
        return self.branch or self.top.name

    @property
    def base(self) -> str:
        """The branch from which it began. If koperta did not make it, the main checkout's."""
        record = _base_file(self.top)
        try:
            name, made_at = os.fsdecode(record.read_bytes()), record.stat().st_mtime
        except OSError:
            return _branch_in(self.repository)
        return _present_name(self.top, name, since=int(made_at))

    def snapshot(self) -> str:
        """The id of a git tree with all its work, committed or not. Its index stays as it is."""
        index = self.top / git(self.top, "rev-parse", "--git-path", "index")
        with tempfile.TemporaryDirectory() as scratch:
            # The copy keeps its time, by which git knows which files it must read again.
            own_index = {"GIT_INDEX_FILE": str(shutil.copy2(index, scratch))}
            self._clear_marks(own_index)
            is_sparse = is_on(self.top, "core.sparseCheckout")
            command = ["add", "--all", *PATHS_ON_INPUT, *(["--sparse"] if is_sparse else [])]
            paths = [".", *(f":(exclude,literal){name}" for name in self._untrackable())]
            git(self.top, *command, given=join_records(paths), variables=own_index)
            return git(self.top, "write-tree", variables=own_index)

    def _clear_marks(self, own_index: dict[str, str]) -> None:
        """A review shows a change that git was told to overlook, so a merge must take it."""
        entries = split_records(git(self.top, "ls-files", "-z", "-v", variables=own_index))
        assumed = [entry[2:] for entry in entries if entry[0].islower()]
        # A skipped file that is absent was left out by a sparse checkout, and not removed.
        skipped = [e[2:] for e in entries if e[0] in "Ss" and os.path.lexists(self.top / e[2:])]
        for flag, marked in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
            if marked:
                command = ("update-index", flag, "-z", "--stdin")
                git(self.top, *command, given=join_records(marked), variables=own_index)

    def left_out(self) -> list[str]:
        """What a snapshot lacks: what is named like `.git`, inner repositories, what is ignored."""
        ignored = self._listed("--others", "--ignored", "--exclude-standard", "--directory")
        apart = [f"{name}/" for name in self.submodules()]
        apart += self._untrackable()
        apart += self._named_git({*apart, *ignored})
        return sorted(apart) + [name for name in ignored if "__pycache__/" not in name]

    def submodules(self) -> list[str]:
        """Those that are checked out here. Each has a repository that goes with the worktree."""
        staged = (entry.partition("\t") for entry in self._listed("--stage"))
        linked = (name for about, _, name in staged if int(about.split()[0], 8) == SUBMODULE)
        return [name for name in linked if (self.top / name / ".git").exists()]

    def inner_repositories(self) -> Iterator[str]:
        """Submodules and new repositories at any depth, apart from those that git ignores."""
        new = (name[:-1] for name in self._untrackable() if name.endswith("/"))
        for name in (*self.submodules(), *new):
            inner = self._replace(top=self.top / name)
            if is_repository(inner.top / ".git"):
                yield name
                yield from (f"{name}/{deeper}" for deeper in inner.inner_repositories())

    def _untrackable(self) -> list[str]:
        """`git add` fails at these, or takes a new repository for a submodule with no address."""
        untracked = self._listed("--others", "--exclude-standard")
        return [name for name in untracked if name.endswith("/") or has_git_name(name)]

    def _named_git(self, skipped: set[str]) -> Iterator[str]:
        """Find the files in or of a plain `.git`, which no listing of git's has."""
        for place, folders, names in os.walk(self.top):
            lead = "".join(f"{part}/" for part in Path(place).relative_to(self.top).parts)
            links = [name for name in folders if os.path.islink(Path(place, name))]
            own = {".git"} if is_repository(Path(place, ".git")) else set()
            folders[:] = [n for n in folders if n not in own and f"{lead}{n}/" not in skipped]
            found = (lead + name for name in (*names, *links) if name not in own)
            yield from (name for name in found if has_git_name(name) and name not in skipped)

    def _listed(self, *options: str) -> list[str]:
        return split_records(git(self.top, "ls-files", "-z", *options))

    def remove(self) -> None:
        # The second flag overrides a lock, which `claude --worktree` leaves behind.
        git(self.repository, "worktree", "remove", "--force", "--force", str(self.top))
        if self.branch:
            git(self.repository, "branch", "-D", "--", self.branch)
        if self.top.parent.name.endswith("-worktrees") and not os.listdir(self.top.parent):
            self.top.parent.rmdir()


def name_for(task: str) -> str:
    """A task's first words, in a form that serves for a branch, a folder and a tmux session."""
    opening = masked_start(task, 10 * _LONGEST_NAME).lower().translate(_PLAIN_LETTERS)
    plain = unicodedata.normalize("NFKD", opening).encode("ascii", "ignore").decode()
    words = "-".join(re.findall(r"[a-z0-9]+", plain))
    if len(words) > _LONGEST_NAME:
        words = words[: _LONGEST_NAME + 1].rsplit("-", 1)[0][:_LONGEST_NAME]
    return words or "task"


def create(folder: Path, name: str) -> Worktree:
    """A new branch from the commit that `folder` is on, in `PROJECT-worktrees` beside the project.

    Inside the project, its tools would find every file twice.
    """
    checkout = checkout_of(folder)
    if checkout is None or not commit_of(folder, "HEAD"):
        lack = "is not in a git repository" if checkout is None else "has no commit yet"
        raise KopertaError(f"{folder} {lack}, so it can have no worktree. Start without one.")
    parent = checkout.main_top.with_name(f"{checkout.main_top.name}-worktrees")
    places = ("refs/heads", "refs/tags", DISCARDED)
    listed = git(folder, "for-each-ref", "--format=%(refname:lstrip=2)", *places)
    # A branch `fix/vat` leaves no room for a branch `fix`, and a discarded one may come back.
    taken = {reference.split("/")[0].lower() for reference in listed.split("\n")} | {"head"}
    # git keeps the place of a worktree whose folder was deleted by hand.
    taken |= {top.name for top in checkouts(folder) if top.parent == parent.resolve()}
    choices = (name if number == 1 else f"{name}-{number}" for number in count(1))
    branch = next(one for one in choices if one not in taken and not (parent / one).exists())
    worktree = Worktree(parent / branch, branch, checkout.main_top)
    check_out(worktree, commit_of(folder, "HEAD"), base=_branch_in(folder))
    return worktree


def check_out(worktree: Worktree, commit: str, base: str) -> None:
    """Make the worktree, and its branch at this commit."""
    try:
        worktree.top.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise KopertaError(f"{worktree.top.parent} cannot be made: {error.strerror}.") from None
    branching = ("-b", worktree.branch) if worktree.branch else ("--detach",)
    command = ("worktree", "add", *branching, str(worktree.top), commit)
    is_free = not worktree.top.exists()
    try:
        git(worktree.repository, *command, with_hooks=True)  # One may set up a new checkout.
    except GitRefused:
        # If only the hook has failed, git keeps the worktree, which would block a second try.
        if is_free and worktree.top.exists():
            worktree.remove()
        raise
    _base_file(worktree.top).write_bytes(os.fsencode(base))


def containing(folder: Path) -> Worktree | None:
    """The worktree in which a folder lies. None in a main checkout, or outside git."""
    checkout = checkout_of(folder) if folder.is_dir() else None
    if checkout is None:
        return None
    main, *others = checkouts(folder)
    top = checkout.top.resolve()
    return Worktree(top, _branch_in(top), main) if top in others else None


def checkouts(folder: Path) -> dict[Path, str]:
    """Each checkout of a repository with its branch, the main one first."""
    return parse_worktrees(git(folder, "worktree", "list", "--porcelain"))


def _branch_in(folder: Path) -> str:
    return git(folder, "branch", "--show-current")


def _present_name(folder: Path, branch: str, since: int) -> str:
    """A branch takes its reflog along when it is renamed, and notes its old name there."""
    if commit_of(folder, f"refs/heads/{branch}"):
        return branch
    shape = ("--date=unix", "--format=%gd %gs", "--no-show-signature")
    reflogs = git(folder, "log", "--walk-reflogs", "--branches", *shape, "--")
    renaming = rf"(?m)^([^ \n]+)@\{{(\d+)\}} Branch: renamed refs/heads/{re.escape(branch)} to "
    names = {name for name, time in re.findall(renaming, reflogs) if int(time) >= since}
    return names.pop() if len(names) == 1 else branch


def _base_file(top: Path) -> Path:
    """git deletes it with the worktree. A git setting would be marked in every other review."""
    return top / git(top, "rev-parse", "--git-path", "koperta-base")
