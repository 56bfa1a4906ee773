"""Removes a worktree and its branch, so that both can be brought back.

A checkpoint has the files byte for byte, but neither the branch's commits nor very large files.
So those are kept in the repository, under a reference that no branch listing shows.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from koperta import home
from koperta.checkpoints import undo
from koperta.checkpoints.changes import History
from koperta.checkpoints.pruning import KEPT_DAYS
from koperta.checkpoints.recorder import recording
from koperta.checkpoints.series import Series
from koperta.control import worktrees
from koperta.control.worktrees import Worktree
from koperta.errors import Changed, KopertaError, WriteFailed, cause_of
from koperta.git.own import commit_of, git, unnamed_commit
from koperta.hooks.memory import HOOKS_FOLDER
from koperta.hooks.place import working_checkout
from koperta.store.conversations import Place
from koperta.system import files

_FORMAT = 1


class WorktreeDiscarded(KopertaError):
    pass


class Discarded(NamedTuple):
    worktree: Worktree
    base: str
    commit: str  # Its parent is where the branch stood, and its tree has the uncommitted work too.
    checkpoint: int | None


def require_removable(worktree: Worktree) -> None:
    """Raises KopertaError if more would go than the agent's own work."""
    if worktrees.containing(worktree.top) != worktree:
        raise Changed(f"{worktree.name} has changed since you looked, so it was not discarded.")
    for top in worktrees.checkouts(worktree.top):
        if worktree.top in top.parents and top.exists():
            raise KopertaError(f"Another worktree lies in it: {top}. Move or discard that first.")
    for name in worktree.submodules():
        entry = f"refs/heads/{worktree.base}:{name}"
        # A merge gives the base the id of a submodule's commit, but not the commit.
        needed = git(worktree.top, "rev-parse", "-q", "--verify", entry, accepted=(0, 1))
        is_here = needed and commit_of(worktree.top / name, needed)
        if is_here and _has_only_copy(worktree, name, needed):
            raise KopertaError(
                f"{worktree.base} needs a commit of the submodule {name} that only "
                f"{worktree.top / name} has. Push it from there first."
            )
    for name in worktree.inner_repositories():
        # A clone gets tags that lie on none of the remote's branches.
        if _has_only_copy(worktree, name, "--exclude=refs/tags/*", "--all"):
            raise KopertaError(
                f"{worktree.top / name} has a commit that is nowhere else, and that no undo could "
                "bring back. Push it from there first, or move or delete that folder."
            )


def _has_only_copy(worktree: Worktree, inner: str, *revisions: str) -> bool:
    """Whether any of these commits is neither pushed nor in the main checkout's own clone."""
    unpushed = git(worktree.top / inner, "rev-list", *revisions, "--not", "--remotes").split()
    main = worktree.repository / inner
    return not all(main.is_dir() and commit_of(main, commit) for commit in unpushed)


def discard(place: Place, worktree: Worktree) -> None:
    """Nothing is removed unless all that it takes to bring it back has been saved."""
    require_removable(worktree)
    repository = worktree.repository
    commit = unnamed_commit(repository, worktree.snapshot(), (commit_of(worktree.top, "HEAD"),))
    git(repository, "update-ref", _reference(place, worktree), commit)
    record = {
        "top": str(worktree.top),
        "branch": worktree.branch,
        "repository": str(repository),
        "base": worktree.base,
        "commit": commit,
        "checkpoint": _take_checkpoint(place, worktree),
    }
    try:
        home.save_record(_record_of(place), _FORMAT, record)
    except OSError as error:
        raise WriteFailed(f"Nothing was removed: {error.filename}: {cause_of(error)}.") from None
    worktree.remove()
    with suppress(KopertaError):
        _drop_old(repository)


def find(place: Place) -> Discarded | None:
    """What was discarded of this conversation, if its worktree is still gone."""
    record = home.read_record(_record_of(place), _FORMAT)
    if record is None or Path(record["top"]).exists():
        return None
    worktree = Worktree(Path(record["top"]), record["branch"], Path(record["repository"]))
    return Discarded(worktree, record["base"], record["commit"], record["checkpoint"])


def require_not_discarded(place: Place) -> None:
    if find(place):
        raise WorktreeDiscarded("Its worktree was discarded. `koperta undo` brings it back.")


def restore(place: Place, discarded: Discarded) -> None:
    worktree, base, commit, number = discarded
    if not (last := commit_of(worktree.repository, f"{commit}^")):
        raise KopertaError(f"It was discarded over {KEPT_DAYS} days ago, and git has dropped it.")
    worktrees.check_out(worktree, last, base)
    git(worktree.top, "read-tree", "-u", "--reset", commit)
    git(worktree.top, "reset", "--quiet")
    with suppress(KopertaError), recording(_series_of(place, worktree)) as recorder:
        history = History(recorder, None)
        for checkpoint in (one for one in history.checkpoints if one.number == number):
            undo.carry_out(history, undo.plan_return(history, checkpoint, "the discard"))
    files.remove(_record_of(place))
    git(worktree.repository, "update-ref", "-d", _reference(place, worktree))


def _take_checkpoint(place: Place, worktree: Worktree) -> int | None:
    """Returns its number. Without one, git still has all but the ignored files."""
    with suppress(KopertaError), recording(_series_of(place, worktree)) as recorder:
        return recorder.keep(recorder.look(), "other", "before the discard").number
    return None


def _series_of(place: Place, worktree: Worktree) -> Series:
    return Series(place.project, place.folder, working_checkout(worktree.top, place.project))


def _drop_old(repository: Path) -> None:
    listed = git(
        repository, "for-each-ref", "--format=%(committerdate:unix) %(refname)", worktrees.DISCARDED
    )
    # A branch's name may hold any white space but that of ASCII.
    for made_at, reference in (line.split(" ") for line in listed.split("\n") if line):
        if int(made_at) < time.time() - KEPT_DAYS * 86_400:
            git(repository, "update-ref", "-d", reference)


def _reference(place: Place, worktree: Worktree) -> str:
    return f"{worktrees.DISCARDED}/{worktree.branch or 'detached'}/{place.folder.name}"


def _record_of(place: Place) -> Path:
    return place.folder / HOOKS_FOLDER / "discarded.json"
