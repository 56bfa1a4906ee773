"""`koperta watch`, `koperta replay` and `koperta demo`: the commands that start the app."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from koperta.cli.output import Exit, say
from koperta.errors import KopertaError
from koperta.store.discovery import existing_runs
from koperta.store.inbox import Inbox

if TYPE_CHECKING:
    from koperta.ui.player import Player


def watch(options: Namespace) -> int:
    _require_terminal()
    return _run_app(Inbox(options.paths or [Path()]), options.theme, read_only=options.read_only)


def replay(options: Namespace) -> int:
    from koperta.ui.player import Player

    _require_terminal()
    runs = existing_runs(options.path)
    if not runs:
        raise KopertaError(f"There is no run to replay in {options.path.resolve()}.")
    inbox = Inbox([runs[0].path])
    inbox.discover()
    return _run_app(inbox, options.theme, player=Player(inbox.runs[0], options.speed))


def demo(options: Namespace) -> int:
    from koperta.demo.simulation import simulation

    _require_terminal()
    with simulation(options.dir, options.speed) as project:
        code = _run_app(Inbox([project]), options.theme, label="simulated orchestrator")
    if options.dir:
        say(f"The demo's run is in {options.dir}. Try: koperta replay {options.dir}")
    return code


def _require_terminal() -> None:
    """Textual would take piped bytes for keys."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise KopertaError(
            "The app needs a terminal for its input and output. "
            "For pipes and CI, use `koperta log PATH [--follow]` or `koperta status PATH`."
        )


def _run_app(
    inbox: Inbox,
    theme: str | None,
    *,
    read_only: bool = False,
    player: "Player | None" = None,
    label: str = "",
) -> int:
    from koperta.ui.app import KopertaApp
    from koperta.ui.session import Session

    app = KopertaApp(Session(inbox, read_only=read_only, player=player, label=label), theme)
    app.run()
    if app.crash:
        raise app.crash
    return Exit.OK
