"""From a command's PATH arguments, which may be URLs, to a supervisor of their runs."""

import tempfile
import time
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from koperta import settings_file
from koperta.cli.arguments import RELAY_TIMEOUT_S
from koperta.cli.output import complain
from koperta.errors import TimedOut
from koperta.home import OWN_FOLDER
from koperta.journal.discovery import find_runs, require_path
from koperta.store import conversations
from koperta.store.checkout import checkout_of
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.sources import PathSource, Source
from koperta.supervisor.supervisor import Supervisor
from koperta.system.paths import is_same_path

if TYPE_CHECKING:
    from koperta.relay.source import ServerSource
    from koperta.relay.url import ServerUrl
    from koperta.signing.openssh import SigningKey

_RETRY_PAUSE = 0.5


def split_places(
    places: "Sequence[Path | ServerUrl]", patience: float = RELAY_TIMEOUT_S
) -> tuple[list[Path], list[Source]]:
    """The local paths, and a source for each URL."""
    paths = [place for place in places if isinstance(place, Path)]
    return paths, [_source_of(place, patience) for place in places if not isinstance(place, Path)]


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


def read_runs(place: "Path | ServerUrl") -> Supervisor:
    """The runs at a path that exists or on a server, as they are now. Raises KopertaError."""
    if isinstance(place, Path):
        return read_path(place)
    return _with_troubles_told(_read_server(place, RELAY_TIMEOUT_S))


def read_path(path: Path, dormant_before: float | None = None) -> Supervisor:
    """As `read_runs`. Conversations that last changed before `dormant_before` are left unread."""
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


def read_runs_to_answer(options: Namespace) -> Supervisor:
    """As `read_runs`, for a command that sends. With no relay to send to, it raises TimedOut."""
    is_local = isinstance(options.path, Path)
    supervisor = read_runs(options.path) if is_local else _await_runs(options.path, options.timeout)
    supervisor.find_key = partial(signing_key, options, has_terminal=True)
    return supervisor


def signing_key(options: Namespace, *, has_terminal: bool) -> "SigningKey | None":
    """The key of `--sign`, or else that of the settings.

    `has_terminal` says that the terminal is free to ask for a passphrase, and to complain on.
    """
    try:
        path = options.sign or settings_file.signing_key()
    except (OSError, ValueError) as error:
        if has_terminal:  # The app says so itself.
            complain(f"{settings_file.settings_path()} is ignored: {error}")
        return None
    if path is None:
        return None
    from koperta.signing.openssh import SigningKey

    return SigningKey(path, may_ask=has_terminal)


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


def _read_server(url: "ServerUrl", patience: float) -> Supervisor:
    source = _source_of(url, patience)
    source.read_now()
    supervisor = Supervisor([source])
    supervisor.refresh()
    return supervisor


def _await_runs(url: "ServerUrl", patience: float) -> Supervisor:
    """Tries for a while, as a server that has just been restarted is soon filled again."""
    from koperta.relay.server import ServerLost

    give_up_at = time.monotonic() + patience
    while True:
        try:
            supervisor = _read_server(url, patience)
            if supervisor.runs:
                return _with_troubles_told(supervisor)
            why = f"No relay publishes a run at {supervisor.sources[0].places[0]}."
        except ServerLost as fault:
            why = str(fault)
        if time.monotonic() >= give_up_at:
            raise TimedOut(f"{why} Nothing was sent.")
        time.sleep(_RETRY_PAUSE)


def _with_troubles_told(supervisor: Supervisor) -> Supervisor:
    for trouble in supervisor.troubles:
        complain(trouble)
    return supervisor


def _source_of(url: "ServerUrl", patience: float) -> "ServerSource":
    from koperta.relay.source import ServerSource

    return ServerSource(url, patience)
