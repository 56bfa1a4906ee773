"""From a command's PATH arguments, which may be URLs, to a supervisor of their runs."""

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
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.places import only_run_of, project_around, read_path
from koperta.supervisor.sources import Source
from koperta.supervisor.supervisor import Supervisor

if TYPE_CHECKING:
    from koperta.relay.source import ServerSource
    from koperta.relay.url import ServerUrl
    from koperta.signing.openssh import SigningKey

_RETRY_PAUSE_S = 0.5


def split_places(
    places: "Sequence[Path | ServerUrl]", timeout_s: float = RELAY_TIMEOUT_S
) -> tuple[list[Path], list[Source]]:
    """The local paths, and a source for each URL."""
    paths = [place for place in places if isinstance(place, Path)]
    return paths, [_source_of(place, timeout_s) for place in places if not isinstance(place, Path)]


def read_runs(place: "Path | ServerUrl") -> Supervisor:
    """The runs at a path that exists or on a server, as they are now. Raises KopertaError."""
    if isinstance(place, Path):
        return read_path(place)
    return _with_troubles_told(_read_server(place, RELAY_TIMEOUT_S))


def read_runs_to_answer(options: Namespace) -> Supervisor:
    """As `read_runs`, for a command that sends. With no relay to send to, it raises TimedOut."""
    is_local = isinstance(options.path, Path)
    supervisor = read_runs(options.path) if is_local else _await_runs(options.path, options.timeout)
    supervisor.find_key = partial(signing_key, options, has_terminal=True)
    return supervisor


def only_run(options: Namespace) -> FollowedRun:
    """The one run that PATH means, for a command that sends to it."""
    place = options.path
    if isinstance(place, Path):
        options.path = project_around(place)
        place = options.path.resolve()
    return only_run_of(read_runs_to_answer(options).runs, place)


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


def _read_server(url: "ServerUrl", timeout_s: float) -> Supervisor:
    source = _source_of(url, timeout_s)
    source.call_roll()
    supervisor = Supervisor([source])
    supervisor.refresh()
    return supervisor


def _await_runs(url: "ServerUrl", timeout_s: float) -> Supervisor:
    """Tries for a while, as a server that has just been restarted is soon filled again."""
    from koperta.relay.server import ServerLost

    give_up_at = time.monotonic() + timeout_s
    while True:
        try:
            supervisor = _read_server(url, timeout_s)
            if supervisor.runs:
                return _with_troubles_told(supervisor)
            why = f"No relay publishes a run at {supervisor.sources[0].places[0]}."
        except ServerLost as fault:
            why = str(fault)
        if time.monotonic() >= give_up_at:
            raise TimedOut(f"{why} Nothing was sent.")
        time.sleep(_RETRY_PAUSE_S)


def _with_troubles_told(supervisor: Supervisor) -> Supervisor:
    for trouble in supervisor.troubles:
        complain(trouble)
    return supervisor


def _source_of(url: "ServerUrl", timeout_s: float) -> "ServerSource":
    from koperta.relay.source import ServerSource

    return ServerSource(url, timeout_s)
