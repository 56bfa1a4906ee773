"""Merges an agent's worktree into the branch from which it began.

The whole merge is worked out in git's object store first. No checkout is touched until the result
is known to be clean, and then the branch only moves forward to it. So a conflict or a kill leaves
nothing half done.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from koperta.control.worktrees import Worktree, checkouts
from koperta.errors import Changed, KopertaError
from koperta.git.formats import join_records, split_records
from koperta.git.own import GitRefused, commit_of, git, own_commit, unnamed_commit
from koperta.git.running import GitFailed, ask_git
from koperta.text import listed


@dataclass(frozen=True)
class MergePlan:
    """What a merge would do to its base. The person's yes is for exactly this."""

    worktree: Worktree
    base: str
    base_commit: str
    fork: str  # This is the last commit that the base shares with the branch.
    commits: tuple[str, ...]  # They are the branch's last, and that of a merge that it left open.
    tree: str  # It has the work that is not committed too.
    merged_tree: str
    files: dict[str, str]  # By name, each is the size of a change, such as "+3 −1".
    conflicts: tuple[str, ...]

    def diff(self) -> str:
        shape = ("-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color")
        text = _compare(self.worktree.repository, self.base_commit, self.merged_tree, *shape)
        return re.sub(r"(?m)^index .*\n(--- .*\n\+\+\+ .*\n)?", "", text)

    def log(self) -> list[str]:
        """The commits that the base would get. They may hold more than the files now show."""
        asked = ("--format=%h %s", "--no-show-signature", *self.commits, f"^{self.base_commit}")
        return git(self.worktree.repository, "log", *asked, "--").splitlines()

    def covers(self, other: "MergePlan") -> bool:
        """The base may move on meanwhile, as it does when several agents are merged in a row."""
        return self == replace(other, base_commit=self.base_commit, merged_tree=self.merged_tree)

    def left_out(self) -> list[str]:
        """Lines that name what stays behind, which a review may well have listed.

        What the project's own ignore files do not cover is named in full, and the rest in brief.
        """
        left = self.worktree.left_out()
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
        again = f", or make that branch again with `git branch {base} COMMIT`" if base else ""
        raise KopertaError(
            f"{where}, so there is nothing to merge {worktree.branch} into. "
            f"Commit its work in {top} and merge with git itself{again}."
        )
    unresolved = split_records(git(top, "diff-files", "-z", "--name-only", "--diff-filter=U"))
    if unresolved := sorted(set(unresolved)):
        raise KopertaError(f"The agent has yet to resolve its conflict in {listed(unresolved)}.")
    commits = tuple(filter(None, (commit_of(top, "HEAD"), commit_of(top, "MERGE_HEAD"))))
    tree = worktree.snapshot()
    trial = unnamed_commit(top, tree, commits)
    if not (fork := git(top, "merge-base", base_commit, trial, accepted=(0, 1))):
        raise KopertaError(f"{worktree.branch} and {base} have no commit in common.")
    # In the worktree, the agent's own attributes could hide a diff, or settle a conflict.
    repository = worktree.repository
    merged, conflicts = tree, tuple[str, ...]()
    if fork != base_commit:
        merged, conflicts = _merged_tree(repository, base_commit, trial)
    counts = split_records(_compare(repository, base_commit, merged, "-r", "-z", "--numstat"))
    if not (counts or conflicts):
        raise KopertaError(f"{worktree.branch} has nothing that {base} lacks.")
    files = dict(map(_name_and_size, counts))
    return MergePlan(worktree, base, base_commit, fork, commits, tree, merged, files, conflicts)


def merge(shown: MergePlan, subject: str) -> None:
    """Commit what the agent has not, under `subject`, and merge.

    Raises Changed if the work is no longer as it was shown, or has come to conflict.
    """
    now = plan(shown.worktree)
    if not shown.covers(now):
        raise Changed(f"{now.worktree.branch} has changed since you looked, so it was not merged.")
    if now.conflicts:
        raise KopertaError(f"It conflicts with {now.base} in {listed(now.conflicts)}.")
    top, branch, last = now.worktree.top, now.worktree.branch, now.commits[0]
    is_committed = len(now.commits) == 1 and git(top, "rev-parse", f"{last}^{{tree}}") == now.tree
    tip = last if is_committed else own_commit(top, now.tree, now.commits, subject)
    result = tip
    if now.base_commit != now.fork:
        parents = (now.base_commit, tip)
        result = own_commit(top, now.merged_tree, parents, f"Merge branch '{branch}'")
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
    changing = split_records(_compare(checkout, "HEAD", commit, "-r", "-z", "--name-only"))
    if both := sorted({entry[3:] for entry in split_records(status)}.intersection(changing)):
        raise KopertaError(
            f"Nothing was merged: you have uncommitted changes to {listed(both)} in {checkout}. "
            "Commit or stash them first."
        )
    careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
    git(checkout, "merge", "--quiet", *careful, commit)


def _compare(folder: Path, old: str, new: str, *options: str) -> str:
    """Without that flag, a line in `.gitmodules` could hide a submodule's move."""
    return git(folder, "diff-tree", "--ignore-submodules=none", *options, old, new)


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


def _name_and_size(line: str) -> tuple[str, str]:
    added, removed, name = line.split("\t", 2)
    return name, "binary" if added == "-" else f"+{int(added):,} −{int(removed):,}"
