"""Commits a run's changes, and nobody else's, through the person's own git and hooks."""

import re
import subprocess
from typing import NamedTuple

from koperta.checkpoints.authors import Author
from koperta.checkpoints.changes import FileChange, History
from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.listing import folders_of
from koperta.checkpoints.model import GIT_FOLDER, Checkpoint, Entry
from koperta.checkpoints.undo import Refused, listed
from koperta.system.git import (
    GitFailed,
    ask_git,
    join_records,
    own_environment,
    run_git,
    split_records,
)
from koperta.system.programs import runnable

_PATHS_ON_INPUT = ("--pathspec-from-file=-", "--pathspec-file-nul")
# A push or a new branch writes these, and they start no program.
_HARMLESS_SETTING = re.compile(
    r"branch\..*\.(?:remote|merge|rebase)|remote\..*\.(?:url|fetch)|user\.(?:name|email)"
)
_WHY_LEFT = {
    Author.MIXED: "mixes this run's changes with someone else's",
    Author.UNKNOWN: "may have been changed by someone else",
}


class CommitPlan(NamedTuple):
    files: list[str]
    new: list[str]  # Git does not track these yet.
    left: dict[str, str]  # These stay uncommitted, each for a reason that follows its name.


def plan_commit(history: History, start: Checkpoint) -> CommitPlan:
    """Raises KopertaError."""
    checkout = Checkout(history.series.root)
    if not checkout.has_git:
        raise Refused(f"{checkout.root} is not in a git repository.")
    changes = history.changes(start).files
    changes = {name: change for name, change in changes.items() if not change.author.is_foreign}
    _require_own_hooks(history, checkout, changes)
    head, at_start = _blobs(checkout, checkout.head), _blobs(checkout, start.head)
    tracked = set(checkout.tracked())
    untracked = set(split_records(ask_git(checkout.root, "ls-files", "-oz", "--exclude-standard")))
    # `git commit --only` would follow such a link, and commit the files that it leads to.
    links = {name for name, change in changes.items() if change.new and change.new.is_link}
    links &= {folder for name in (head if links else ()) for folder in folders_of(name)}
    plan = CommitPlan([], [], {})
    for name, change in changes.items():
        if name.startswith(GIT_FOLDER):
            continue
        is_committed = _stored_as(history, name, change.new) == head.get(name)
        if is_committed and not _has_new_mode(checkout, name, change):
            continue
        if name not in tracked and name not in untracked and name not in head:
            plan.left[name] = "is ignored, or lies in an inner repository"
        elif not links.isdisjoint((name, *folders_of(name))):
            plan.left[name] = "is where a folder has become a link, which needs `git add`"
        elif why := _WHY_LEFT.get(change.author):
            plan.left[name] = why
        elif change.is_guess or (change.old and not change.old.is_kept):
            plan.left[name] = "may have had changes of yours before the run began"
        elif _stored_as(history, name, change.old) not in (head.get(name), at_start.get(name)):
            plan.left[name] = "had uncommitted changes before the run began"
        else:
            plan.files.append(name)
            plan.new.extend([name] * (name in untracked))
    return plan


def commit(checkout: Checkout, plan: CommitPlan, message: str, is_on_terminal: bool) -> str:
    """Give the new commit, or raise Refused. Whatever else is staged stays staged.

    On a terminal, git and its hooks speak there. Elsewhere they must not take the screen over.
    """
    # A file that has become a folder goes when the files in it are added. Git refuses its name.
    folders = {folder for name in plan.new for folder in folders_of(name)}
    named = [name for name in plan.files if name not in folders]
    new = set(plan.new)
    displaced = [n for n in plan.files if n in folders or not new.isdisjoint(folders_of(n))]
    if plan.new:
        _own_git(checkout, plan.new, "add", "--intent-to-add")
    command = ["git", "-C", str(checkout.root), "commit", "--only", "-m", message, *_PATHS_ON_INPUT]
    is_done = False
    try:
        done = subprocess.run(
            runnable(command),
            input=_literal(named),
            env=own_environment(),
            capture_output=not is_on_terminal,
            start_new_session=not is_on_terminal,
        )
        is_done = done.returncode == 0
    except (OSError, ValueError) as error:
        raise Refused(f"Nothing was committed: {error}.") from None
    finally:
        if plan.new and not is_done:
            _own_git(checkout, plan.new, "rm", "--cached", "--force", "--quiet")
            if displaced:
                _own_git(checkout, displaced, "reset", "--quiet")
    if not is_done:
        said = (done.stderr or done.stdout or b"").decode("utf-8", "replace").strip()[-600:]
        raise Refused(f"Nothing was committed: git or one of its hooks refused. {said}".strip())
    return Checkout(checkout.root).head


def _require_own_hooks(
    history: History, checkout: Checkout, changes: dict[str, FileChange]
) -> None:
    """A commit would run, with the person's rights, whatever the run has planted."""
    planted = [name for name in changes if checkout.is_hook(name) and changes[name].new]
    for name in (".git/config", ".git/config.worktree"):
        if change := changes.get(name):
            added = _settings(history, change.new) - _settings(history, change.old)
            is_harmless = all(
                _HARMLESS_SETTING.fullmatch(line.partition("\n")[0]) for line in added
            )
            planted += [] if is_harmless else [name]
    if planted:
        raise Refused(
            f"Nothing was committed: this run changed {listed(planted)}, which git would obey. "
            "Undo that in the review, or commit with git itself."
        )


def _settings(history: History, entry: Entry | None) -> set[str]:
    if entry is None or not entry.blob:
        return set()
    try:
        return set(split_records(history.objects.git("config", "-z", "-l", "--blob", entry.blob)))
    except GitFailed:
        return {entry.blob}


def _blobs(checkout: Checkout, commit: str) -> dict[str, str]:
    try:
        records = split_records(ask_git(checkout.root, "ls-tree", "-rz", commit)) if commit else []
    except GitFailed:
        return {}
    return {name: about.split()[2] for about, _, name in (r.partition("\t") for r in records)}


def _has_new_mode(checkout: Checkout, name: str, change: FileChange) -> bool:
    old, new = change.old, change.new
    if not (old and new and (old.mode ^ new.mode) & 0o100):
        return False
    committed = checkout.committed(checkout.head, {name}).get(name)
    return committed is not None and bool((committed[0] ^ new.mode) & 0o100)


def _stored_as(history: History, name: str, entry: Entry | None) -> str | None:
    """Give the id that the person's git, with its filters and line ends, would give a version."""
    if entry is None or not entry.is_kept:
        return None if entry is None else "unrecorded"
    data = history.objects.read([entry.blob])[entry.blob]
    command = ["hash-object", "--stdin", "--no-filters" if entry.is_link else f"--path={name}"]
    return run_git(history.series.root, command, own_environment(), data).decode().strip()


def _own_git(checkout: Checkout, names: list[str], *arguments: str) -> None:
    run_git(checkout.root, [*arguments, *_PATHS_ON_INPUT], own_environment(), _literal(names))


def _literal(names: list[str]) -> bytes:
    return join_records(f":(literal){name}" for name in names)
