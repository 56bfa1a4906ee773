"""All that koperta asks of tmux. No shell stands between, and text goes by standard input.

tmux expands `#(...)` in many of its arguments, and takes a closing `;` for the end of a command.
So no path, title or message is ever made an argument here. libtmux would not spare that care.
"""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

from koperta.errors import KopertaError, explaining
from koperta.system.programs import find_program, run_program

MISSING = "tmux is not installed. Install it with `apt install tmux` or `brew install tmux`."

_TIMEOUT_S = 10
_COLUMNS, _ROWS = 120, 40
_PANE_FIELDS = ("socket_path", "pane_id", "window_id", "pane_pid", "pane_tty", "pane_title")
_PANE_FORMAT = "\t".join("#{" + field + "}" for field in _PANE_FIELDS)
_SAY_CLOSED = "import signal; print('The agent has closed.'); signal.pause()"


class TmuxFailed(KopertaError):
    """tmux is missing, or did not do as it was asked."""


class Screen(NamedTuple):
    """What a pane shows. The lines keep their colours, as escape sequences."""

    lines: list[str]
    cursor_column: int
    cursor_row: int
    takes_keys: bool  # It does not while the person scrolls in it, or other panes share its keys.


class Visit(NamedTuple):
    """How to get to a pane, and back."""

    way_back: str  # These are keys, such as "Ctrl+b d".
    command: list[str]  # It holds the terminal meanwhile. It is empty if tmux has switched.

    def stay(self) -> None:
        """Give this terminal to the pane until the person comes back."""
        # With this variable set, tmux refuses to show another server inside this one.
        environment = {name: value for name, value in os.environ.items() if name != "TMUX"}
        done = subprocess.run(self.command, env=environment, stderr=subprocess.PIPE)
        if done.returncode and done.stderr:
            raise TmuxFailed(f"tmux failed: {os.fsdecode(done.stderr).strip()}")


class Pane(NamedTuple):
    socket: str
    id: str
    window: str
    pid: int
    terminal: str  # This is the path of its device.
    title: str

    def screen(self) -> Screen:
        state = "#{cursor_x} #{cursor_y} #{||:#{pane_in_mode},#{synchronize-panes}}"
        output = _tmux(
            self.socket,
            ["display-message", "-p", "-t", self.id, state],
            ["capture-pane", "-p", "-e", "-t", self.id],
        )
        first, *lines = output.split("\n")
        column, row, is_diverted = map(int, first.split())
        return Screen(lines, column, row, takes_keys=not is_diverted)

    def paste(self, text: str) -> None:
        """As a bracketed paste, in which a line end is no Enter."""
        name = f"koperta-{os.urandom(4).hex()}"
        _tmux(
            self.socket,
            ["load-buffer", "-b", name, "-"],
            ["paste-buffer", "-p", "-r", "-d", "-b", name, "-t", self.id],
            given=text,
        )

    def press(self, key: str) -> None:
        _tmux(self.socket, ["send-keys", "-t", self.id, key])

    def stop_scrolling(self) -> None:
        _tmux(self.socket, ["copy-mode", "-q", "-t", self.id])

    def close(self) -> None:
        _tmux(self.socket, ["kill-pane", "-t", self.id])


def is_installed() -> bool:
    return find_program("tmux") is not None


def own_socket() -> str:
    """The socket of the server that this process runs in. Empty outside tmux."""
    return os.environ.get("TMUX", "").rsplit(",", 2)[0]


def panes(socket: str) -> list[Pane]:
    """Those of one server, or with no socket of the person's usual one. Empty if it has ended."""
    try:
        listed = _tmux(socket, ["list-panes", "-a", "-F", _PANE_FORMAT])
    except TmuxFailed:
        return []
    # A pane is listed once for each session that shows it.
    return list(dict.fromkeys(map(_pane, filter(None, listed.split("\n")))))


def new_session(name: str, command: Sequence[str]) -> Pane:
    """Run a command of two or more words in a session of its own, on the person's usual server."""
    name = re.sub(r"[^\w-]", "-", name)
    while _has_session(name):
        name = f"{name}-{os.urandom(1).hex()}"
    size = ["-x", str(_COLUMNS), "-y", str(_ROWS)]
    new = ["new-session", "-d", "-s", name, "-n", name, *size, "-P", "-F", _PANE_FORMAT, *command]
    keep = ["set-option", "-t", f"={name}:", "destroy-unattached", "off"]
    return _pane(_tmux("", new, keep))


def visit(pane: Pane) -> Visit:
    """Go to a pane, with the way back in the status line.

    That line belongs to a second session that shows the same window, and ends when the person
    leaves it. So their own sessions keep their look.
    """
    is_same_server = own_socket() == pane.socket
    own_id = os.environ.get("TMUX_PANE") if is_same_server else None
    if any(other.id == own_id and other.window == pane.window for other in panes(pane.socket)):
        _tmux(pane.socket, ["select-pane", "-t", pane.id])
        return Visit(_keys_for(pane.socket, "last-pane"), [])

    way_back = _keys_for(pane.socket, "switch-client -l" if is_same_server else "detach-client")
    view = f"koperta-view-{os.urandom(3).hex()}"
    options = {
        "status": "on",
        "status-style": "fg=colour16,bg=colour111,bold",
        "status-format[0]": f" {way_back.replace('#', '##')}  Back to koperta ",
        "detach-on-destroy": "on",
        "destroy-unattached": "on",
    }
    # Inside tmux, a session that ends leaves the person in any other. So its first window stays,
    # and still shows the way back if the pane closes.
    placing = "-a" if is_same_server else "-k"
    commands = [
        ["new-session", "-d", "-s", view, sys.executable, "-I", "-c", _SAY_CLOSED],
        ["link-window", placing, "-s", pane.window, "-t", f"={view}:^"],
        ["select-pane", "-t", pane.id],
        ["switch-client" if is_same_server else "attach-session", "-t", f"={view}:"],
        *(["set-option", "-t", f"={view}:", name, value] for name, value in options.items()),
    ]
    if not is_same_server:
        return Visit(way_back, _command_line(pane.socket, *commands))
    _tmux(pane.socket, *commands)
    return Visit(way_back, [])


def _keys_for(socket: str, command: str) -> str:
    """The keys that the person has for a command of tmux's."""
    prefix = _prefix(socket)
    if own_socket() not in ("", socket) and panes(own_socket()) and _prefix(own_socket()) == prefix:
        prefix = f"{prefix} {prefix}"  # The outer server passes on the second one.
    bindings = _tmux(socket, ["list-keys", "-T", "prefix"])
    bound = re.search(rf"-T prefix +\\?(\S+) +{re.escape(command)}$", bindings, re.MULTILINE)
    key = bound[1] if bound else f":{command}"
    return f"{prefix} {key}".replace("C-", "Ctrl+").replace("M-", "Alt+")


def _prefix(socket: str) -> str:
    return _tmux(socket, ["show-options", "-g", "-v", "prefix"])


def _has_session(name: str) -> bool:
    try:
        _tmux("", ["has-session", "-t", f"={name}"])
    except TmuxFailed:
        return False
    return True


def _pane(line: str) -> Pane:
    socket, pane, window, pid, terminal, title = line.split("\t", len(_PANE_FIELDS) - 1)
    return Pane(socket, pane, window, int(pid), terminal, title)


def _command_line(socket: str, *commands: list[str]) -> list[str]:
    program = find_program("tmux")
    if program is None:
        raise TmuxFailed(MISSING)
    words = [word for command in commands for word in (";", *command)][1:]
    # Without -u, tmux writes `_` for a tab or an accent wherever the locale is not UTF-8.
    return [program, "-u", *(["-S", socket] if socket else []), *words]


def _tmux(socket: str, *commands: list[str], given: str = "") -> str:
    with explaining("tmux cannot be run", TmuxFailed):
        command = _command_line(socket, *commands)
        done = run_program(command, given.encode("utf-8", "replace"), _TIMEOUT_S)
    if done.returncode:
        raise TmuxFailed(f"tmux failed: {os.fsdecode(done.stderr).strip()}")
    return done.stdout.decode("utf-8", "replace").removesuffix("\n")
