"""How an argument is declared, and the types that read one. `parser.py` has the arguments.

The relay's own modules are imported only once an argument turns out to be a URL.
"""

import argparse
import math
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from koperta.cli.output import without_passwords
from koperta.errors import KopertaError
from koperta.system.paths import user_path

if TYPE_CHECKING:
    from koperta.relay.url import ServerUrl

RELAY_TIMEOUT_S = 10.0
DAY_S = 86_400
PORT, DEMO_PORT = 8765, 8766
# A mistyped scheme or a lost slash counts, as it may hold a password. `C://work` is a path.
_URL_START = re.compile(r"[a-z][a-z0-9+.-]+://|(rediss?|unix):[/\\]", re.IGNORECASE)


class Parser(argparse.ArgumentParser):
    commands: dict[str, argparse.ArgumentParser]
    usage_exit = 2

    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings
        )
        # Windows PowerShell leaves `~` to the program. This covers every argument of type Path.
        self.register("type", Path, local_path)

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(self.usage_exit, f"{self.prog}: {without_passwords(message)}\n")


class ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"koperta {version('koperta')}")
        parser.exit()


def add(to: "argparse._ActionsContainer", spelling: str, text: str, **settings: Any) -> None:
    """Declare an argument by its names, and then in capitals any value: `-m --message NOTE`.

    One that is given neither a value nor settings is a flag.
    """
    names = spelling.split()
    if names[-1].isupper():
        settings["metavar"] = names.pop()
    to.add_argument(*names, help=text, **(settings or {"action": "store_true"}))


def add_constant(
    to: "argparse._ActionsContainer", flag: str, text: str, name: str, value: str
) -> None:
    """Declare a flag that sets the option `name` to `value`."""
    add(to, flag, text, action="store_const", dest=name, const=value)


def seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def speed(text: str) -> float:
    if seconds(text) == 0:
        raise ValueError(text)
    return float(text)


def days(text: str) -> float:
    return seconds(text)  # It is read alike, but argparse names the type in its error.


def port(text: str) -> int:
    if not 0 <= int(text) <= 65_535:
        raise ValueError(text)
    return int(text)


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


def time_span(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 365 * DAY_S:
            return float(text)
    raise argparse.ArgumentTypeError("it is a number of seconds above 0, and a year at most")
