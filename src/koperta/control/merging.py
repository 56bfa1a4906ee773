"""Merges an agent's worktree into the branch from which it began.

The whole merge is worked out in git's object store first. No checkout is touched until the result
is known to be clean, and then the branch only moves forward to it. So a conflict or a kill leaves
nothing half done.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from koperta.control.worktrees import Worktree, checkouts
from koperta.errors import Changed, KopertaError
from koperta.git.formats import join_records, split_records
from koperta.git.own import GitRefused, commit_of, git, own_commit, unnamed_commit
from koperta.git.running import GitFailed, ask_git
from koperta.text import listed


@dataclass(frozen=True)
class FileCount:
    name: str
    added: int | None  # lines; None for a binary file
    removed: int | None


@dataclass(frozen=True)
class MergePlan:
    """What a merge would take. The person's yes is for exactly this."""

    worktree: Worktree
    base: str
    commits: tuple[str, ...]  # the branch's last, and that of a merge which the agent left open
    tree: str  # with what is not committed
    fork: str  # the last commit that the base shares with the branch
    files: tuple[FileCount, ...]
    conflicts: tuple[str, ...]

    def diff(self) -> str:
        plain = ("--no-ext-diff", "--no-textconv", "--no-color")
        text = git(self.worktree.repository, "diff-tree", "-p", "-M", *plain, self.fork, self.tree)
        return re.sub(r"(?m)^index .*\n(--- .*\n\+\+\+ .*\n)?", "", text)

    def covers(self, other: "MergePlan") -> bool:
        """The base may move on meanwhile, as it does when several agents are merged in a row."""
        return (self.base, self.tree, self.files) == (other.base, other.tree, other.files)

    def left_out(self) -> list[str]:
        """Lines that name what stays behind, which a review may well have listed.

        What the project's own ignore files do not cover is named in full, and the rest in brief.
        """
        left = [name for name in self.worktree.left_out() if "__pycache__/" not in name]
        usual = set[str]()
        with suppress(GitFailed):  # It also fails if it finds none.
            asked, given = ("check-ignore", "-vz", "--stdin"), join_records(f"./{n}" for n in left)
            found = split_records(ask_git(self.worktree.repository, *asked, given=given))
            sources = zip(found[::4], found[3::4], strict=False)
            usual = {name[2:] for source, name in sources if not source.endswith("info/exclude")}
        lines = [f"  {name}" for name in left if name not in usual]
        lines += [f"  {listed(sorted(usual, key=lambda n: (n[-1] == '/', n)))}"] if usual else []
        return ["It leaves out what git ignores or keeps apart:", *lines] if lines else []

    def conflict_message(self) -> str:
        """What to tell the agent."""
        names = "\n".join(f"- {name}" for name in self.conflicts)
        return (
            f"Your work conflicts with the branch {self.base} in these files:\n{names}\n"
            f"Commit what you have, run `git merge {self.base}`, and resolve the conflicts."
        )


def plan(worktree: Worktree) -> MergePlan:
    """Raises KopertaError if there is nothing that could be merged."""
    top, base = worktree.top, worktree.base
    if not worktree.branch:
        raise KopertaError(f"{top} is on no branch. A rebase may be under way there.")
    if not (base and (base_commit := commit_of(top, f"refs/heads/{base}"))):
        where = f"{base}, where it began, is gone" if base else "It began on no branch"
        raise KopertaError(f"{where}, so there is nothing to merge {worktree.branch} into.")
    unresolved = split_records(git(top, "diff-files", "-z", "--name-only", "--diff-filter=U"))
    if unresolved := sorted(set(unresolved)):
        raise KopertaError(f"The agent has yet to resolve its conflict in {listed(unresolved)}.")
    commits = tuple(filter(None, (commit_of(top, "HEAD"), commit_of(top, "MERGE_HEAD"))))
    tree = worktree.snapshot()
    trial = unnamed_commit(top, tree, commits)
    fork = git(top, "merge-base", base_commit, trial)
    # In the worktree, the agent's own attributes could hide a diff, or settle a conflict.
    repository = worktree.repository
    counts = split_records(git(repository, "diff-tree", "-r", "-z", "--numstat", fork, tree))
    if not counts:
        raise KopertaError(f"{worktree.branch} has nothing that {base} lacks.")
    conflicts = () if fork == base_commit else _merged_tree(repository, base_commit, trial)[1]
    return MergePlan(worktree, base, commits, tree, fork, tuple(map(_count, counts)), conflicts)


def merge(shown: MergePlan, subject: str) -> None:
    """Commit what the agent has not, under `subject`, and merge.

    Raises Changed if the work is no longer as it was shown, or has come to conflict.
    """
    now = plan(shown.worktree)
    if not shown.covers(now) or now.conflicts != shown.conflicts:
        raise Changed(f"{now.worktree.branch} has changed since you looked, so it was not merged.")
    if now.conflicts:
        raise KopertaError(f"It conflicts with {now.base} in {listed(now.conflicts)}.")
    top, branch, last = now.worktree.top, now.worktree.branch, now.commits[0]
    is_committed = len(now.commits) == 1 and git(top, "rev-parse", f"{last}^{{tree}}") == now.tree
    tip = last if is_committed else own_commit(top, now.tree, now.commits, subject)
    base_commit = commit_of(top, f"refs/heads/{now.base}")
    if base_commit == now.fork:
        result = tip
    else:
        tree, conflicts = _merged_tree(now.worktree.repository, base_commit, tip)
        if conflicts:
            raise Changed(f"{now.base} has changed since you looked, so nothing was merged.")
        result = own_commit(top, tree, (base_commit, tip), f"Merge branch '{branch}'")
    _move_forward(now.worktree, now.base, result)
    if not is_committed:
        git(top, "reset", "--quiet", "--mixed", tip)


def _move_forward(worktree: Worktree, branch: str, commit: str) -> None:
    on_branch = (top for top, its in checkouts(worktree.top).items() if its == branch)
    checkout = next(on_branch, None)
    if checkout is None:
        # Unlike `update-ref`, this refuses a branch that is being rebased, or that has moved on.
        git(worktree.top, "fetch", "--no-write-fetch-head", ".", f"{commit}:refs/heads/{branch}")
        return
    # git would itself refuse most of these, but it brings back a file that was only deleted.
    status = git(checkout, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    changing = split_records(git(checkout, "diff-tree", "-r", "-z", "--name-only", "HEAD", commit))
    if both := sorted({entry[3:] for entry in split_records(status)}.intersection(changing)):
        raise KopertaError(
            f"Nothing was merged: you have uncommitted changes to {listed(both)} in {checkout}. "
            "Commit or stash them first."
        )
    careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
    git(checkout, "merge", "--quiet", *careful, commit)


def _merged_tree(folder: Path, ours: str, theirs: str) -> tuple[str, tuple[str, ...]]:
    """The merged tree, and the files that conflict."""
    asked = ("--write-tree", "-z", "--name-only", ours, theirs)
    try:
        output = git(folder, "merge-tree", *asked, accepted=(0, 1))
    except GitRefused as refusal:
        if "usage:" in str(refusal):
            raise KopertaError("To merge, koperta needs git 2.38 or later.") from None
        raise
    # After an empty item come git's remarks, which it makes only of a merge that is not clean.
    files, _, remarks = output.partition("\0\0")
    tree, *conflicts = files.rstrip("\0").split("\0")
    return tree, tuple(conflicts or (["a renamed folder"] if "CONFLICT" in remarks else []))


def _count(line: str) -> FileCount:
    added, removed, name = line.split("\t", 2)
    return FileCount(name, *(None if n == "-" else int(n) for n in (added, removed)))
