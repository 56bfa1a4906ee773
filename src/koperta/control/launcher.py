"""Runs a client, in its tmux pane or on the present terminal, and reports what no hook can.

Until its first request, a client fires no event: it may sit at a log-in or trust screen, or end on
a bad flag. So its parent watches the pane until then. The command comes in a private file, since
tmux would give it the server's environment and not the person's, and limits a command's length.
"""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rich.text import Text

from koperta import home
from koperta.adapters.coding.events import MAIN_AGENT
from koperta.control.client import Client
from koperta.errors import KopertaError, cause_of
from koperta.hooks import activity
from koperta.hooks.memory import HOOKS_FOLDER
from koperta.masking import masked_line
from koperta.protocol.vocabulary import AgentAction, Status
from koperta.store.conversations import Place
from koperta.system import files, tmux

_FORMAT = 1
_POLL_S = 0.5
_SCREEN_STANDS_S = 2  # A client that is only slow shows other things on its way.
_HOOKS_SILENT_S = 15
_NOT_REPORTED = "it has not reported its task. Are koperta's hooks trusted and on?"
# These describe a terminal, so the pane's own hold.
_OF_TERMINAL = re.compile(r"TMUX(_PANE)?|TERM(_PROGRAM.*)?|COLUMNS|LINES")


class Launch(NamedTuple):
    agent: str
    place: Place
    command: list[str]
    folder: Path
    variables: dict[str, str]
    has_request: bool


def start_in_tmux(launch: Launch, name: str) -> tmux.Pane:
    file = launch.place.folder / HOOKS_FOLDER / "launch.json"
    paths = {"place": list(map(str, launch.place)), "folder": str(launch.folder)}
    home.save_record(file, _FORMAT, launch._asdict() | paths)
    try:
        return tmux.new_session(name, [sys.executable, "-P", "-m", __spec__.name, str(file)])
    except KopertaError:
        files.remove(file)
        raise


def run(launch: Launch, pane: tmux.Pane | None = None) -> int:
    """Returns the client's exit code."""
    client = Client(launch.agent, launch.place)
    # Ctrl+C is the client's to judge. A hang-up must end this process, or the client gets none.
    signal.signal(signal.SIGINT, lambda *_: None)
    variables = launch.variables | {"PWD": str(launch.folder)}
    try:
        process = subprocess.Popen(launch.command, cwd=launch.folder, env=variables)
    except OSError as error:
        _report_failure(client, cause_of(error))
        raise KopertaError(f"{launch.command[0]} cannot be run: {cause_of(error)}.") from None
    with suppress(KopertaError):
        if not _has_begun(client, launch, process, pane):
            last_words = _words_on(pane.screen())[-3:] if pane else []
            _report_failure(client, " ".join(last_words) or f"exit code {process.returncode}")
    return process.wait()


def _has_begun(
    client: Client, launch: Launch, process: subprocess.Popen[bytes], pane: tmux.Pane | None
) -> bool:
    """Watch until the conversation has begun, or the client has ended without beginning it."""
    question, since, reported = "", time.monotonic(), ""
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_S)
        with client.held() as conversation:
            if launch.has_request and not conversation.memory.is_starting:
                return True
            if process.returncode is not None:
                return not (launch.has_request or process.returncode)
            if pane is None:
                continue
            screen = pane.screen()
            is_ready = client.program.typed_text(screen) is not None
            if is_ready and not launch.has_request:
                if reported:
                    activity.end_turn(conversation, "")
                return True
            shown = _NOT_REPORTED if is_ready else " · ".join(_words_on(screen)[:2])
            if shown != question:
                question, since = shown, time.monotonic()
            is_due = time.monotonic() - since > (_HOOKS_SILENT_S if is_ready else _SCREEN_STANDS_S)
            if question and question != reported and is_due:
                activity.wait_in_window(conversation, MAIN_AGENT, masked_line(question, 200))
                reported = question
            elif reported and is_ready and not is_due:
                conversation.report(MAIN_AGENT, AgentAction.RESUMED)
                reported = ""


def _report_failure(client: Client, cause: str) -> None:
    with client.held() as conversation:
        conversation.memory.ended_at, conversation.memory.is_starting = time.time(), False
        text = f"{client.agent.title} ended before it began: {masked_line(cause, 400)}"
        activity.end_turn(conversation, text, Status.FAILED)


def _words_on(screen: tmux.Screen) -> list[str]:
    """The lines that say something, without those that only draw."""
    lines = Text.from_ansi("\n".join(screen.lines)).plain.split("\n")
    return [" ".join(line.split()) for line in lines if re.search(r"[^\W\d]{2}", line)]


def _main(file: Path) -> int:
    fields = home.read_record(file, _FORMAT) or {}
    files.remove(file)  # It holds the person's environment, with any keys.
    launch = Launch(**fields)
    persons = {n: v for n, v in launch.variables.items() if not _OF_TERMINAL.fullmatch(n)}
    variables = persons | {n: v for n, v in os.environ.items() if _OF_TERMINAL.fullmatch(n)}
    os.environ.clear()
    os.environ.update(variables)
    place, folder = Place(*map(Path, launch.place)), Path(launch.folder)
    launch = launch._replace(place=place, folder=folder, variables=variables)
    own = (pane for pane in tmux.panes(tmux.own_socket()) if pane.id == os.environ["TMUX_PANE"])
    return run(launch, next(own, None))


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1])))
