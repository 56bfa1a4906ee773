"""Has the client ask the person before a write that could turn hooks off, or make them say yes.

A client that accepts edits guards its own settings. It knows nothing of another agent's, or of a
koperta that is installed in the project. It does ask by itself about a command with a `cd`, a glob
or a variable in it, so only plain paths are judged here.
"""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from koperta import home
from koperta.adapters.coding.agent import CodingAgent, agent_names, load_agent
from koperta.adapters.coding.events import HookEvent
from koperta.rules.own_code import OwnCode

_MOST_WORDS = 200
_IN_PLACE = re.compile(r"-[a-zA-Z]*[iI]|--i")
_UNQUOTED = str.maketrans(";&|<>()", " " * 7, "'\"")


def reason_to_ask(agent: CodingAgent, event: HookEvent, project: Path) -> str:
    """Empty unless the call writes to a guarded place."""
    guard = _Guard(agent, project)
    paths = agent.written_paths(event)
    if paths is None:
        is_named = guard.may_be_named_in(event.command, event.folder)
        paths = list(_written_by_command(event, agent.unasked_writers)) if is_named else []
    for path in paths:
        if what := guard.what_is_at(path):
            return f"This changes {what}, on which koperta's prompts and stops depend."
    return ""


class _Guard:
    def __init__(self, agent: CodingAgent, project: Path) -> None:
        self._project, self._own_code = project, OwnCode(project)
        self._others = [load_agent(name) for name in agent_names() if name != agent.name]
        named = [(place, "koperta itself") for place in self._own_code.places]
        named += [(f, "koperta's settings") for f in (home.config_folder(), home.state_folder())]
        named.append((agent.user_settings(), f"{agent.title}'s settings"))
        for other in self._others:
            files = other.settings_files(project)
            named += [(p, f"{other.title}'s settings") for f in files for p in (f, f.parent)]
        real = ((_real(place), what) for place, what in named)
        self._places = {place: what for place, what in real if project in place.parents}

    def what_is_at(self, written: Path) -> str:
        """A folder above a guarded place counts too, since it can be removed or replaced."""
        path = _real(written)
        if self._own_code.holds(path):
            return "koperta itself"
        for place, what in self._places.items():
            is_above = self._project in path.parents and place.is_relative_to(path)
            if is_above or path.is_relative_to(place):
                return what
        # An agent also reads settings in a subfolder or a worktree in which it is started.
        inside = path.relative_to(self._project) if path.is_relative_to(self._project) else path
        for other in self._others:
            name = f"/{other.settings_file.parent}/"
            if name in f"/{inside.as_posix().lower()}/".replace(f"{name}worktrees/", "/"):
                return f"{other.title}'s settings"
        return ""

    def may_be_named_in(self, command: str, folder: Path) -> bool:
        """A quick test that spares most commands the parser, which is slow to import."""
        text = command.translate(_UNQUOTED)
        words = {*text.split(), *text.replace("\\", "").split()}
        # A path with a space in it falls apart into words, so the places' names are sought too.
        tops = (place.relative_to(self._project).parts[0] for place in self._places)
        if len(words) > _MOST_WORDS or any(top in text for top in tops):
            return True
        # A word may name a folder in which a copied file would pass for koperta.
        return any(self.what_is_at(folder / w / name) for w in words for name in ("", "koperta.py"))


def _written_by_command(event: HookEvent, writers: Collection[str]) -> Iterator[Path]:
    from koperta.marks.commands import programs_run
    from koperta.marks.script import Script
    from koperta.marks.syntax import SyntaxTree

    command, is_powershell = event.command, event.tool == "PowerShell"
    invocations = Script(SyntaxTree(command, is_powershell)).invocations
    words = [word.text for invocation in invocations for word in invocation.redirected]
    for program, *arguments in programs_run(command, is_powershell):
        only_reads = program == "sed" and not any(map(_IN_PLACE.match, arguments))
        if program in writers and not only_reads:
            operands = [word for word in arguments if not word.startswith("-")]
            # A file that is copied or moved into a folder keeps its name there.
            words += operands + [os.path.join(operands[-1], Path(w).name) for w in operands[:-1]]
    return (event.folder / os.path.expanduser(word) for word in words if "\0" not in word)


def _real(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except (OSError, ValueError):  # This system cannot hold the name, so nothing is written there.
        return path
