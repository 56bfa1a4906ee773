"""Which commit and branch a folder has checked out.

It reads git's own files and starts no program, so a hook can afford it at every call.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from koperta.system import files

COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_BRANCHES = "refs/heads/"
_LARGEST_FILE = 32 * 1024 * 1024
_REFTABLE_STUB = "refs/heads/.invalid"  # HEAD says this if references are kept in tables.


class Head(NamedTuple):
    commit: str = ""  # It is empty outside git, before the first commit, or if it cannot be read.
    branch: str = ""  # It is empty on a detached HEAD.


class CheckoutTops(NamedTuple):
    top: Path
    main_top: Path  # It differs from `top` only in a worktree, which was made from this checkout.


def checkout_of(folder: Path) -> CheckoutTops | None:
    """The repository or worktree that holds the folder, if any. Never raises."""
    if (found := _find_git(folder)) is None:
        return None
    top, git_folder = found
    if common := _text(git_folder / "commondir"):
        shared = Path(os.path.realpath(git_folder / common))
        if shared.name == ".git":  # A bare repository has no checkout.
            return CheckoutTops(top, shared.parent)
    return CheckoutTops(top, top)


def listed_worktree(folder: Path) -> CheckoutTops | None:
    """The worktree that holds the folder, if its repository lists it. Never raises.

    Whoever can write in a folder can make its `.git` point to any repository, but not the reverse.
    A bare repository stands in for the main checkout that it lacks.
    """
    if (found := _find_git(folder)) is None:
        return None
    top, git_folder = found
    if not (listed := _text(git_folder / "gitdir")) or "\0" in listed:
        return None
    git_folder = Path(os.path.realpath(git_folder))
    is_listed = Path(os.path.realpath(git_folder / listed)) == top / ".git"
    if not is_listed or git_folder.parent.name != "worktrees":
        return None
    shared = git_folder.parents[1]
    return CheckoutTops(top, shared.parent if shared.name == ".git" else shared)


def are_of_one_repository(one: Path, other: Path) -> bool:
    """Whether two folders lie in worktrees that share their commits. Never raises."""
    found = (_find_git(folder) for folder in (one, other))
    shared = [os.path.realpath(git[1] / _text(git[1] / "commondir")) for git in found if git]
    return len(shared) == 2 and shared[0] == shared[1]


def head_of(folder: Path) -> Head:
    """Of the repository or worktree that holds the folder. Never raises."""
    if (found := _find_git(folder)) is None:
        return Head()
    _, git_folder = found
    head = _text(git_folder / "HEAD")
    if COMMIT_ID.fullmatch(head):
        return Head(head)
    reference = head.removeprefix("ref: ")
    if not reference.startswith(_BRANCHES) or ".." in reference or reference == _REFTABLE_STUB:
        return Head()
    # A worktree has a HEAD of its own, and shares its branches with the main checkout.
    shared = git_folder / _text(git_folder / "commondir")
    commit = _text(shared / reference) or _packed(shared, reference)
    return Head(commit if COMMIT_ID.fullmatch(commit) else "", reference.removeprefix(_BRANCHES))


def _find_git(folder: Path) -> tuple[Path, Path] | None:
    """The top of the checkout, and git's own folder for it."""
    folder = folder.absolute()
    for top in (folder, *folder.parents):
        if _text(top / ".git" / "HEAD"):
            return top, top / ".git"
        if (pointer := _text(top / ".git")).startswith("gitdir: "):
            return top, top / pointer.removeprefix("gitdir: ")
    return None


def _packed(git_folder: Path, reference: str) -> str:
    for line in _text(git_folder / "packed-refs").split("\n"):
        commit, _, name = line.partition(" ")
        if name == reference:
            return commit
    return ""


def _text(path: Path) -> str:
    try:
        data, _ = files.read_regular(path, _LARGEST_FILE)
    except (OSError, ValueError, files.TooLarge):
        return ""
    return data.decode("utf-8", "replace").strip()
