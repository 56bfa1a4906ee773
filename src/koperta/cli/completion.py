"""Shell completion: the script that `koperta completion` prints, and the answers to its calls.

The script runs koperta on each Tab, so what it offers cannot fall behind the parser.
"""

import os
from argparse import Action, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from argcomplete.completers import BaseCompleter
from argcomplete.finders import CompletionFinder
from argcomplete.lexers import split_line
from argcomplete.shell_integration import shellcode

from koperta.cli.arguments import path_or_url
from koperta.cli.output import say
from koperta.cli.parser import build_parser
from koperta.system.paths import user_path

_POWERSHELL_MENDS = {
    # The script passes on one command, but the cursor's place in the whole line.
    "= $cursorPosition": "= $cursorPosition - $wordToComplete.Extent.StartOffset",
    # koperta offers it only plain words, which read better without quotes.
    "::new($quoted,": "::new($_,",
}


def completion(options: Namespace) -> None:
    script = shellcode(["koperta"], shell=options.shell)
    if options.shell == "powershell":
        for faulty, mended in _POWERSHELL_MENDS.items():
            script = script.replace(faulty, mended)
    say(script)


def answer_shell() -> None:
    """Give the shell the words that fit at its cursor, and end the process."""
    parser = build_parser()
    *_, words, _ = split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))
    command = words[1] if len(words) > 1 else None
    watch = parser.commands["watch"]  # With no command, koperta watches.
    if command is None:
        watch.add_argument("--version", action="store_true")
    CompletionFinder()(
        parser if command in parser.commands else watch,
        always_complete_options=False,
        default_completer=_Paths(commands=parser.commands if command is None else ()),
    )


class _Paths(BaseCompleter):
    """Offers paths where one is taken, and `commands` beside them.

    argcomplete's own completer of files runs bash, which Windows lacks.
    """

    def __init__(self, commands: Iterable[str]) -> None:
        self._commands = commands

    def __call__(self, *, prefix: str, action: Action, **_: object) -> Iterator[str]:
        yield from self._commands
        # Offered nothing, PowerShell completes a path by itself, with its own slashes and quotes.
        is_powershell = os.environ.get("_ARGCOMPLETE_SHELL") == "powershell"
        if action.type in (Path, user_path, path_or_url) and not is_powershell:
            yield from _paths_starting_with(prefix)


def _paths_starting_with(prefix: str) -> Iterator[str]:
    start = os.path.basename(prefix)
    folder = prefix.removesuffix(start)
    try:
        entries = list(os.scandir(user_path(folder)))
    except OSError:
        return
    for entry in entries:
        if entry.name.startswith(start) and (start or not entry.name.startswith(".")):
            yield folder + entry.name + ("/" if os.path.isdir(entry) else "")
