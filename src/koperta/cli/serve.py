"""`koperta serve` and `koperta demo --web`: the commands that start the page's server."""

import asyncio
import io
import os
import socket
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from koperta.cli.arguments import DEMO_PORT, PORT
from koperta.cli.output import complain, if_printable, say, say_event
from koperta.cli.screens import watched_runs
from koperta.errors import KopertaError
from koperta.inbox.visit import Visit
from koperta.store.agents import require_person
from koperta.store.watchers import watching
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.system.processes import note_stop_signals
from koperta.system.streams import is_in_foreground
from koperta.threads import start_thread
from koperta.web.address import Address, is_loopback, listen, read_public_url
from koperta.web.pairing import LIFETIME_S, Pairing

if TYPE_CHECKING:
    from koperta.web.certificate import Certificate

_LIBRARIES = ("starlette", "uvicorn", "segno", "jinja2", "cryptography")
_WHITE_ON_BLACK, _PLAIN = "\x1b[38;5;231;48;5;16m", "\x1b[0m"


class Listening(NamedTuple):
    listener: socket.socket
    address: Address
    certificate: "Certificate | None"


def serve(options: Namespace) -> None:
    require_person("serve")
    with (
        _listening(options, PORT) as listening,
        watched_runs(options, page_url=listening.address.url) as watched,
    ):
        if watched.warning:
            complain(watched.warning)
        _run_server(listening, watched.supervisor, watched.visit, "koperta")


def demo(options: Namespace) -> None:
    """Both scenes play at once, so that every kind of prompt comes up."""
    from koperta.demo.folders import sandbox
    from koperta.demo.simulation import agents_scene, harness_scene

    with ExitStack() as stack:
        temporary = stack.enter_context(sandbox())
        listening = stack.enter_context(_listening(options, DEMO_PORT))
        say("Starting the simulated agents…")
        projects = []
        for set_up, name in ((harness_scene, "invoices"), (agents_scene, "board")):
            scene = stack.enter_context(set_up(options.dir or temporary / name, options.speed))
            projects += scene.projects
        stack.enter_context(watching(projects))
        _run_server(listening, Supervisor([PathSource(projects)]), None, "koperta-demo")


@contextmanager
def _listening(options: Namespace, usual_port: int) -> Iterator[Listening]:
    if not all(map(find_spec, _LIBRARIES)):
        raise KopertaError("The page needs the extra `web`. In a clone: pip install '.[web]'")
    if bool(options.cert) != bool(options.key):
        raise KopertaError("--cert and --key go together.")
    public = "" if options.public_url is None else read_public_url(options.public_url)
    host = (options.host or "127.0.0.1").strip("[]")
    with listen(host, usual_port if options.port is None else options.port) as listener:
        bound, port = listener.getsockname()[:2]
        if host.lower() == "localhost" and not options.cert:
            host = bound  # The name also means the other IP version, where anyone may listen.
        address = Address(host, port, bool(options.cert) or not is_loopback(bound), public)
        found = None
        if address.has_tls:
            from koperta.web.certificate import load, load_own

            found = load(options.cert, options.key) if options.cert else load_own(address.names)
        yield Listening(listener, address, certificate=found)


def _run_server(
    listening: Listening, supervisor: Supervisor, visit: Visit | None, name: str
) -> None:
    from koperta.web import server
    from koperta.web.following import Following
    from koperta.web.routes import make_app

    listener, address, certificate = listening
    signals, pairing = note_stop_signals(), Pairing(say_event)
    following = Following(supervisor, visit, address.url)
    greet = partial(_greet, listening, pairing)
    # A cookie knows no port, so its name keeps two servers on one machine apart.
    app = make_app(following, pairing, address, f"{name}-{address.port}")

    async def run() -> None:
        loop = asyncio.get_running_loop()
        greet()
        start_thread(lambda: _at_each_enter(lambda: loop.call_soon_threadsafe(greet)))
        tls = certificate.context if certificate else None
        await server.serve(app, following, listener, tls, lambda: bool(signals))

    asyncio.run(run())


@if_printable()
def _greet(listening: Listening, pairing: Pairing) -> None:
    """Whatever is not a terminal may be a log, which an agent could read."""
    address, certificate = listening.address, listening.certificate
    say(f"Serving at {address.url}")
    if address.is_everywhere and not address.public_origin:
        say("If the phone does not know that name, give this machine's address as --host.")
    elif not (certificate or address.public_origin):
        say("A phone needs a way in: --host ADDRESS, `ssh -L`, or a proxy and --public-url.")
    if certificate:
        digits = certificate.fingerprint
        say(f"Your browser must show this SHA-256 fingerprint:\n{digits[:47]}\n{digits[48:]}")
    if not sys.stdout.isatty():
        say("A pairing link is shown only on a terminal.")
        return
    # These come last, so that a short terminal still shows the whole code.
    link, minutes = f"{address.url}/pair#{pairing.renew()}", LIFETIME_S // 60
    say(f"{_qr_code(link)}\n{link}")
    say(f"It pairs one device, within {minutes} minutes. Enter shows a new link, ctrl+c stops.")


def _qr_code(link: str) -> str:
    """Its colours are set, since a reader wants dark on light whatever the terminal's theme."""
    import segno

    drawn = io.StringIO()
    segno.make_qr(link, error="l", boost_error=False).terminal(drawn, border=2, compact=True)
    return "\n".join(_WHITE_ON_BLACK + row + _PLAIN for row in drawn.getvalue().splitlines())


def _at_each_enter(act: Callable[[], object]) -> None:
    with suppress(OSError, RuntimeError):  # The terminal has gone, or the loop has.
        while sys.stdin and sys.stdin.isatty():
            if not is_in_foreground(sys.stdin):
                time.sleep(1)  # Reading there would have the shell suspend the server.
            elif os.read(sys.stdin.fileno(), 1024):
                act()
            else:
                return
