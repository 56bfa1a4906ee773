"""`koperta watch`, `koperta replay` and `koperta demo`: the commands that start the app."""

import gc
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from koperta import home
from koperta.cli.output import complain, has_terminal, if_printable, say
from koperta.cli.sources import signing_key, split_places
from koperta.errors import KopertaError, cause_of
from koperta.inbox.visit import EVERYWHERE, Visit
from koperta.journal.discovery import find_runs, refuse_pipe, require_path
from koperta.store import projects
from koperta.store.watchers import watching
from koperta.supervisor.places import with_conversations
from koperta.supervisor.replay import Player
from koperta.supervisor.sources import AllProjectsSource, PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.text import visible

if TYPE_CHECKING:
    from koperta.ui.app import KopertaApp


class Watched(NamedTuple):
    supervisor: Supervisor
    visit: Visit
    warning: str


def watch(options: Namespace) -> None:
    _require_terminal()
    with watched_runs(options, read_only=options.read_only) as (supervisor, visit, warning):
        # The import is slow, and hooks should know meanwhile that someone watches.
        with _lasting_objects():
            from koperta.ui.app import KopertaApp

        app = KopertaApp(supervisor, read_only=options.read_only, visit=visit, theme=options.theme)
        if warning:
            app.status.say(warning, "warn", until_seen=True)
        _run_app(app)


@contextmanager
def watched_runs(
    options: Namespace, read_only: bool = False, page_url: str = ""
) -> Iterator[Watched]:
    """The runs that the arguments name. Meanwhile hooks know that someone watches them."""
    named = options.paths or ([] if options.all else [Path()])
    paths, servers = split_places(named, options.timeout)
    for path in paths:
        refuse_pipe(path)
    places = [str(path.resolve()) for path in paths]
    places += [place for server in servers for place in server.places]
    visit = Visit([*places, EVERYWHERE] if options.all else places)
    followed = with_conversations(paths)
    source = (AllProjectsSource if options.all else PathSource)(followed, visit.dormant_before)
    supervisor = Supervisor([source, *servers])
    supervisor.find_key = partial(signing_key, options, has_terminal=False)
    with ExitStack() as stack:
        warning = ""
        if not read_only:
            for path in filter(Path.exists, paths):
                projects.remember(path)
            try:
                stack.enter_context(watching(followed, options.all, page_url))
            except OSError as error:
                cause = f"{home.state_folder()} cannot be written: {cause_of(error)}"
                warning = f"Coding agents will ask in their own windows, as {cause}."
        yield Watched(supervisor, visit, warning)


def replay(options: Namespace) -> None:
    _require_terminal()
    require_path(options.path)
    runs = find_runs(options.path)
    if not runs:
        raise KopertaError(f"There is no run to replay in {options.path.resolve()}.")
    supervisor = Supervisor([PathSource([runs[0].path])], is_live=False)
    supervisor.discover()
    from koperta.ui.app import KopertaApp

    _run_app(KopertaApp(supervisor, player=Player(supervisor, options.speed), theme=options.theme))


def demo(options: Namespace) -> None:
    if options.host or options.port is not None or options.cert or options.public_url:
        raise KopertaError("--host, --port, --cert and --public-url go with --web.")
    from koperta.demo.folders import sandbox
    from koperta.demo.simulation import agents_scene, harness_scene

    _require_terminal()
    scenes = [(harness_scene, "shop"), (agents_scene, "board")]
    if options.scene == "agents":
        scenes.reverse()
    with sandbox() as temporary:
        for set_up, name in cycle(scenes):
            if set_up is agents_scene:
                say("Starting the simulated agents…")
            with set_up(options.dir or temporary / name, options.speed) as scene:
                from koperta.ui.app import KopertaApp

                supervisor = Supervisor([PathSource(scene.projects)])
                app = KopertaApp(
                    supervisor, label=scene.label, guide=scene.guide, theme=options.theme
                )
                _run_app(app)
            if not app.wants_other_scene:
                break
    if options.dir:
        say(f"The demo's files are in {options.dir}. Try: koperta replay {scene.projects[0]}")


@contextmanager
def _lasting_objects() -> Iterator[None]:
    """Spare all that exists by the end the search for garbage, for the benchmark's "Launch"."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _require_terminal() -> None:
    """Refuse to start on a pipe, whose bytes Textual would take for keys."""
    if not has_terminal():
        raise KopertaError(
            "The app needs a terminal for its input and output. "
            "For pipes and CI, use `koperta log PATH [--follow]` or `koperta status PATH`."
        )


def _run_app(app: "KopertaApp") -> None:
    # A key passes through three threads, and each switch may take this long. The benchmark's
    # "Longest wait of a key during a load" needs it short.
    sys.setswitchinterval(0.001)
    app.run()
    # Textual leaves its handlers behind, and they fail once its loop has ended.
    for name in ("SIGTSTP", "SIGCONT"):
        if number := getattr(signal, name, None):
            signal.signal(number, signal.SIG_DFL)
    for draft in app.drafts.unsaved:
        complain(f"{app.drafts.problem} Here it is, to copy:")
        with if_printable():
            say(visible(draft.text))
    if app.crash:
        raise app.crash
