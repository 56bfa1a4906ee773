"""Which commit was checked out when a stage began, and in which checkout it works."""

from dataclasses import dataclass
from pathlib import Path

from koperta.git.repository import ReflogEntry, Repository
from koperta.git.running import GitFailed
from koperta.store.checkout import COMMIT_ID
from koperta.system.paths import path_within

_SAME_MOMENT_S = 2  # A message's own time is in whole seconds, and precedes its saving.


@dataclass(frozen=True)
class Start:
    """What is known about the beginning of the work under review."""

    noun: str = "stage"  # It may also be `conversation` or `run`.
    commit: str = ""  # It is empty unless the agent recorded it.
    stated: float | None = None  # This is the time in the first message.
    saved: float | None = None  # This is when that message was written, by this machine's clock.

    @property
    def has_time(self) -> bool:
        return self.stated is not None or self.saved is not None


def commit_at(repository: Repository, start: Start) -> str:
    """Find what HEAD was at the start, if the reflog reaches back so far.

    A model may misstate the time, and copying a run resets the times of its files. Where the two
    disagree the earlier is taken, since it shows more of the work, not less.
    """
    times = sorted(time for time in (start.stated, start.saved) if time is not None)
    if start.saved is not None and times[-1] - times[0] < _SAME_MOMENT_S:
        times = [start.saved]
    times += [int(time) + 0.999 for time in times[-1:]]  # A whole second may hide the order.
    moves = repository.reflog if times else []
    earlier = (move for time in times for move in moves if _precedes(repository, move, time))
    return next((move.commit for move in earlier), "")


def predates_history(repository: Repository, start: Start) -> bool:
    """Tell whether the repository's very first commit was made after the start."""
    if COMMIT_ID.fullmatch(start.commit) or not start.has_time:
        return False
    # A stated time is in whole seconds, so a commit within that second may have come first.
    latest = max(start.stated or 0, start.saved or (start.stated or 0) + 0.999)
    oldest = repository.reflog[-1:]
    return any(move.is_first_commit and not _precedes(repository, move, latest) for move in oldest)


def _precedes(repository: Repository, move: ReflogEntry, time: float) -> bool:
    if move.time != int(time):
        return move.time < time
    # The reflog counts in seconds. Within one, the file of a fresh commit tells the order.
    try:
        stored = repository.shared_folder / "objects" / move.commit[:2] / move.commit[2:]
        return stored.stat().st_mtime <= time
    except OSError:
        return True


def start_commit(repository: Repository, start: Start) -> tuple[str, str]:
    """Give the commit, or else a sentence on why it cannot be had."""
    commit = start.commit if COMMIT_ID.fullmatch(start.commit) else commit_at(repository, start)
    if commit and repository.subject(commit) is not None:
        return commit, ""
    if commit:
        why = f"Git does not have {commit[:7]}, where the {start.noun} began"
    else:
        why = f"Where the {start.noun} began cannot be known"
    return "", f"{why}, so its committed work is not shown."


def checkout_holding(project: Path, folder: str) -> Path:
    """Give the project, or its place in the worktree that holds `folder`.

    The folder comes from a message, so nothing but git's own list can make it count.
    """
    if not folder or path_within(Path(folder), project) == Path():
        return project
    try:
        repository = Repository(project)
        worktrees = repository.worktrees()
    except GitFailed:
        return project
    holders = [top for top in worktrees if path_within(Path(folder), top) is not None]
    innermost = max(holders, key=lambda top: len(top.parts), default=None)
    return project if innermost is None else (innermost / repository.prefix).resolve()
