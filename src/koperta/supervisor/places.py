"""Which runs a person means by a path: a project, a worktree, a branch, or `.` in a subfolder."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from koperta.errors import KopertaError
from koperta.home import OWN_FOLDER
from koperta.journal.discovery import find_runs, require_path
from koperta.store import conversations
from koperta.store.checkout import checkout_of
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.system.paths import is_same_path
from koperta.text import one_line

_MOST_LISTED = 20


def with_conversations(paths: Sequence[Path]) -> list[Path]:
    """The paths, and for each linked worktree among them, where its conversations are."""
    return [*paths, *filter(None, map(_conversations_of_worktree, paths))]


def path_meant(path: Path) -> Path:
    """A path that does not exist may be the branch on which a conversation works."""
    return path if path.exists() else _conversation_on_branch(path.as_posix()) or path


def project_around(path: Path) -> Path:
    """In a subfolder with no run, `.` means the nearest folder above that has one, as with git.

    Any other path stays as it is, since `undo src` must not undo what lies outside `src`.
    """
    if path != Path():
        return path
    here, checkout = Path.cwd(), checkout_of(Path.cwd())
    shared = (Path.home().resolve(), Path(tempfile.gettempdir()).resolve())
    above = (
        folder
        for folder in here.parents
        if checkout is None or folder.is_relative_to(checkout.top)
        if not any(many.is_relative_to(folder) for many in shared)
    )
    project = next(filter(_has_runs, above), None)
    return project if project and not _has_runs(here) else path


def read_path(path: Path, dormant_before: float | None = None) -> Supervisor:
    """The runs at a path that exists, as they are now. Raises KopertaError.

    Conversations that last changed before `dormant_before` are left unread.
    """
    require_path(path := path_meant(path))
    supervisor = Supervisor([PathSource(with_conversations([path]), dormant_before)])
    supervisor.refresh()
    supervisor.runs = runs_meant(supervisor.runs, path)
    return supervisor


def runs_meant(runs: list[FollowedRun], path: Path) -> list[FollowedRun]:
    """Leave out the runs of a worktree's main checkout, but for those that work in the worktree."""
    if (own_folder := _conversations_of_worktree(path)) is None:
        return runs
    kept_in = (own_folder, conversations.folder_of(own_folder.parent))

    def is_meant(run: FollowedRun) -> bool:
        if Path(run.path_text).parent not in kept_in:
            return True
        return bool(run.state.folder) and is_same_path(Path(run.state.folder), path)

    return list(filter(is_meant, runs))


def only_run_of(runs: Sequence[FollowedRun], place: object) -> FollowedRun:
    """It never guesses, as the wrong agent would act on the words. Raises KopertaError."""
    current = [run for run in runs if run.job is run and not run.is_superseded] or runs
    if not current:
        raise KopertaError(f"There is no run in {place}.")
    if len(current) > 1:
        raise name_one(f"{place} holds {len(current):,} runs, so nothing was sent.", current)
    return current[0]


def name_one(why: str, runs: Sequence[FollowedRun]) -> KopertaError:
    """Make the error that lists these runs, each with the argument that names it alone."""
    lines = (f"{run.argument} ({run.overall}) {run.state.title}" for run in runs[:_MOST_LISTED])
    return KopertaError("\n  ".join([f"{why} Name one:", *(one_line(line, 600) for line in lines)]))


def _has_runs(folder: Path) -> bool:
    return any(map(find_runs, with_conversations([folder])))


def _conversation_on_branch(branch: str) -> Path | None:
    """The newest conversation of this project that works on the branch, in a worktree."""
    checkout = checkout_of(Path.cwd())
    if checkout is None:
        return None
    projects = dict.fromkeys((Path.cwd().resolve(), checkout.main_top))
    supervisor = Supervisor([PathSource([project / OWN_FOLDER for project in projects])])
    supervisor.refresh()
    apart = (
        run for run in supervisor.runs if run.state.folder not in ("", str(Path(run.project_text)))
    )
    on_branch = [run for run in apart if run.state.branch == branch]
    newest = max(on_branch, key=lambda run: run.last_change, default=None)
    return Path(newest.path_text) if newest else None


def _conversations_of_worktree(path: Path) -> Path | None:
    """The path in the main checkout that means a linked worktree's conversations."""
    path = path.resolve()
    checkout = checkout_of(path)
    if checkout is None or checkout.top == checkout.main_top:
        return None
    folder = checkout.main_top / path.relative_to(checkout.top) / OWN_FOLDER
    # Any folder of a repository may be a project, but few are.
    is_project = path == checkout.top or folder.is_dir() or conversations.exist_for(folder.parent)
    return folder if is_project else None
