"""The arguments that concern other machines: URLs, signing, and `koperta relay`.

The relay's own modules are imported only once an argument turns out to be a URL.
"""

import argparse
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

from koperta.errors import KopertaError
from koperta.system.paths import user_path

if TYPE_CHECKING:
    from koperta.relay.url import ServerUrl

RELAY_TIMEOUT_S = 10.0
_KEEP = 86_400
# A mistyped scheme or a lost slash counts, as it may hold a password. `C://work` is a path.
_URL_START = re.compile(r"[a-z][a-z0-9+.-]+://|(rediss?|unix):[/\\]", re.IGNORECASE)


def local_path(text: str) -> Path:
    """The type of an argument that takes no URL, so that none ends up as a folder's name."""
    if _URL_START.match(text):
        raise argparse.ArgumentTypeError("a path on this machine is needed here, not a URL")
    return user_path(text)


def server_url(text: str) -> "ServerUrl":
    from koperta.relay.url import parse_url

    try:
        return parse_url(text)
    except KopertaError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def path_or_url(text: str) -> "Path | ServerUrl":
    return server_url(text) if _URL_START.match(text) else user_path(text)


def key_file(text: str) -> Path:
    """A slip in it is better found at the start than when the first reply is ready."""
    path = local_path(text)
    if not path.is_file():
        raise argparse.ArgumentTypeError(f"there is no key file at {path}")
    return path


def _time_span(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 365 * _KEEP:
        raise argparse.ArgumentTypeError("it is a number of seconds above 0, and a year at most")
    return seconds


def add_signing(command: argparse.ArgumentParser) -> None:
    """For a command that sends what the user decides."""
    command.add_argument(
        "--sign",
        type=key_file,
        metavar="KEY",
        help="sign with this OpenSSH key, as a relay demands",
    )
    command.add_argument(
        "--timeout",
        type=_time_span,
        default=RELAY_TIMEOUT_S,
        metavar="S",
        help=f"wait this many seconds for a relay (default: {RELAY_TIMEOUT_S:g})",
    )


def add_signers(command: argparse.ArgumentParser, purpose: str) -> None:
    text = f"an OpenSSH allowed_signers file: {purpose}"
    command.add_argument("--signers", type=Path, metavar="FILE", help=text)


def add_relay(command: argparse.ArgumentParser) -> None:
    schemes = "the server: redis://, rediss:// or unix://"
    command.add_argument("url", type=server_url, metavar="URL", help=schemes)
    command.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="a project or a run")
    add_signers(command, "who may reply. Without it the relay only shows")
    command.add_argument("--name", help="what this machine is called (default: its host name)")
    command.add_argument(
        "--keep",
        type=_time_span,
        default=_KEEP,
        metavar="S",
        help="seconds for which the runs stay on the server after the relay (default: a day)",
    )
