"""`koperta hook`, which a coding agent runs at each of its events.

It runs before every call, so the command lines that `init` writes get here without argparse.
"""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from koperta import log
from koperta.adapters.coding.agent import agent_names, load_agent
from koperta.adapters.coding.events import Json, read_event
from koperta.cli.output import Exit, complain
from koperta.errors import KopertaError
from koperta.hooks import running
from koperta.system.processes import note_stop_signals
from koperta.system.streams import write_bytes

if TYPE_CHECKING:
    from argparse import Namespace

_LARGEST_EVENT_BYTES = 64 * 2**20
_WAKE = 2  # By this exit code a background hook starts a turn.


def read_plain_call(arguments: Sequence[str]) -> tuple[str, bool, int] | None:
    """What `run_hook` takes, if the call is as `init` writes it. The parser explains any other."""
    match arguments:
        case ["hook", program, "--connected" | "--listen" as flag, "--timeout", seconds]:
            if program in agent_names() and seconds.isdecimal() and len(seconds) < 10:
                return program, flag == "--listen", int(seconds)
    return None


def hook(options: "Namespace") -> int:
    if options.mode is None:
        advice = f"This hook is out of date. Run `koperta init {options.program} --write` again."
        log.fault(f"hook {options.program} decided nothing", KopertaError(), advice)
        complain(f"no decision: {advice}")
        return Exit.OK
    return run_hook(options.program, options.mode == "listen", options.timeout)


def run_hook(program: str, listens: bool, timeout: float) -> int:
    """Whatever goes wrong, print no yes and exit 0: the client then goes on by itself."""
    what = f"hook {program}"
    try:
        agent, event = load_agent(program), read_event(_read_input())
        if event is None:
            return Exit.OK
        what += f" at {event.type} of {event.session[:60]!r}"
        log.debug("%s", what)
        signals = note_stop_signals()
        if listens:
            from koperta.hooks.listening import listen

            return _WAKE if listen(agent, event, timeout, signals, _wake) else Exit.OK
        running.handle(agent, event, timeout, signals, _respond)
    except Exception as error:
        log.fault(f"{what} failed", error, str(error) if isinstance(error, KopertaError) else "")
        complain(f"no decision: {error}")
    return Exit.OK


def _respond(output: Json) -> None:
    # It is ASCII, which no code page between here and the client can garble.
    write_bytes(sys.stdout, f"{json.dumps(output)}\n".encode())


def _wake(words: str) -> None:
    write_bytes(sys.stderr, words.encode("utf-8", "backslashreplace"))


def _read_input() -> object:
    raw = sys.stdin.buffer.read(_LARGEST_EVENT_BYTES + 1)
    if len(raw) > _LARGEST_EVENT_BYTES:
        raise KopertaError("The event is larger than 64 MiB.")
    try:
        return json.loads(raw)
    except ValueError as error:
        raise KopertaError(f"The event is not JSON: {error}.") from None
