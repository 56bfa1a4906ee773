"""Finds a write that could turn hooks off or make them say yes, so that the person is asked first.

A client guards its own settings. It knows nothing of another agent's, or of a koperta that is
installed in the project. Only the paths that a call names can be judged here.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from koperta import home
from koperta.adapters.coding.agent import FILE_WRITERS, CodingAgent, all_agents
from koperta.adapters.coding.events import HookEvent
from koperta.rules.own_code import OwnCode

if TYPE_CHECKING:
    from koperta.marks.script import Invocation

_MOST_WORDS = 200
_UNQUOTED = str.maketrans(";&|<>(),=", " " * 9, "'\"")
# These are not compiled here, since few calls get so far. The first two match a program with its
# arguments.
_ONLY_READS = r"""(?xs)
    (?: timeout [ ] \d\S* [ ] )?
    (?: \. | \[ | basename | cat | cd | cmp | cut | diff | dirname | du | echo | file | grep | head
      | jq | ls | md5sum | nl | od | printf | readlink | realpath | rg | sha\d*sum | source | stat
      | tail | test | wc | get-childitem | get-content
      | git (?! .* [ ] --output ) (?: [ ] --no-pager | [ ] -C [ ] \S+ )* [ ]
        (?: add | blame | cat-file | check-ignore | commit | diff | grep | log | ls-files | ls-tree
          | show | status )
      | sed (?! .* [ ] (?: -[a-zA-Z]*[iI] | --i ) )
      | (?: sort | tree ) (?! .* [ ] (?: -[a-zA-Z]*[oR] | --o ) )
      | find (?! .* [ ] -(?: delete | exec | fls | fprint | ok ) )
    ) (?: [ ] | $ )
"""
_WRITES_ONLY_THE_LAST = r"cp(?: -[afinprRuv]+)*(?: [^- ][^ ]*)+"  # It makes no link to the others.
_BEFORE_EXCLUDED_OR_TESTED = (
    r"(?: --(?:extend-)?(?:exclude|exclude-dir|ignore)|\[ (?:! )?-[a-zA-Z]) $"
)
_RUNS_ITS_FIRST_ARGUMENT = r"python[\d.]*|node|bash|sh"


def reason_to_ask(agent: CodingAgent, event: HookEvent, project: Path) -> str:
    """Empty unless the call writes to a guarded place, and the client would just let it."""
    guard = _Guard(agent, project)
    paths = agent.written_paths(event)
    found = _changed_by_command(guard, agent, event) if paths is None else map(guard.at, paths)
    if (what := next(filter(None, found), "")) and not agent.needs_no_guard(event):
        return f"This changes {what}, on which koperta's prompts and stops depend."
    return ""


class _Guard:
    def __init__(self, agent: CodingAgent, project: Path) -> None:
        self._project, self._own_code = project, OwnCode(project)
        # A sandbox keeps only the settings at its top, and not those of a subfolder.
        self._agents = [a for a in all_agents() if a.name != agent.name or agent.has_sandbox]
        named = dict.fromkeys(self._own_code.places, "koperta itself")
        named |= dict.fromkeys((home.config_folder(), home.state_folder()), "koperta's settings")
        named[agent.user_settings()] = f"{agent.title}'s settings"
        self._work_folders: set[Path] = set()
        for other in self._agents:
            files = other.settings_files(project)
            named |= {p: f"{other.title}'s settings" for f in files for p in (f, f.parent)}
            top = _real(project / other.settings_file.parent)
            self._work_folders |= {top / name for name in other.work_folders}
        real = {_real(place): what for place, what in named.items()}
        self._places = {place: what for place, what in real.items() if _is_in(project, place)}

    def at(self, written: Path, or_below: bool = True) -> str:
        """What a path holds. A folder above a guarded place counts, since it can be replaced."""
        path = _real(written)
        if self._own_code.holds(path):
            return "koperta itself"
        holding_work = {folder.parent for folder in self._work_folders if _is_in(folder, path)}
        for place, what in self._places.items():
            is_above = or_below and _is_in(self._project, path) and _is_in(path, place)
            if is_above or path == place or (_is_in(place, path) and place not in holding_work):
                return what
        # An agent also reads settings in a subfolder or a worktree in which it is started.
        names = f"{path.as_posix().removeprefix(self._project.as_posix())}/".lower()
        for other in self._agents:
            for rest in names.split(f"/{other.settings_file.parent}/")[1:]:
                if rest.partition("/")[0] not in other.work_folders:
                    return f"{other.title}'s settings"
        return ""

    def may_be_named_in(self, command: str, folder: Path) -> bool:
        """A quick test that spares most commands the parser, which is slow to import."""
        text, words = command.translate(_UNQUOTED), _words_in(command)
        # A path with a space in it falls apart into words, so the places' names are sought too.
        tops = (place.relative_to(self._project).parts[0] for place in self._places)
        if len(words) > _MOST_WORDS or any(top in text for top in tops):
            return True
        # A word may name a folder in which a copied file would pass for koperta.
        return any(self.at(folder / w / name) for w in words for name in ("", "koperta.py"))


def _changed_by_command(guard: _Guard, agent: CodingAgent, event: HookEvent) -> Iterator[str]:
    """What is at each path that a command may write."""
    if not guard.may_be_named_in(event.command, event.folder):
        return
    from koperta.marks.commands import programs_run
    from koperta.marks.script import Script
    from koperta.marks.syntax import SyntaxTree

    is_powershell = event.tool == "PowerShell"
    invocations = Script(SyntaxTree(event.command, is_powershell)).invocations
    programs = list(programs_run(event.command, is_powershell))
    written = [word.text for invocation in invocations for word in invocation.redirected]
    folders = [event.folder]
    for program, *arguments in programs:
        operands = [word for word in arguments if not word.startswith("-")]
        line = " ".join([program, *arguments])
        if program == "cd" and operands:
            folders.append(_path(operands[0], folders[-1]))
        elif program in FILE_WRITERS and not re.match(_ONLY_READS, line):
            written += operands[-1:] if re.fullmatch(_WRITES_ONLY_THE_LAST, line) else operands
            # A file that is copied or moved into a folder keeps its name there.
            written += [os.path.join(operands[-1], Path(word).name) for word in operands[:-1]]
    yield from (guard.at(_path(word, folder)) for folder in folders for word in written)
    if agent.has_sandbox:
        # Any program runs there unasked, and one that is handed a path may write to it.
        handed = {word for call in invocations for word in _handed_over(call, agent, event)}
        for word in handed - {program for program, *_ in programs}:
            yield from (guard.at(_path(word, folder), or_below=False) for folder in folders)


def _handed_over(call: "Invocation", agent: CodingAgent, event: HookEvent) -> set[str]:
    """The words in a program's arguments and input, but for those that it is known not to write."""
    program, *arguments = [word.text for word in call.words] or [""]
    line = " ".join([program.lower(), *arguments])
    if re.match(_ONLY_READS, line):
        return set()
    given = call.given_input.text if call.given_input else ""
    # One of the client's own tools may be run as a program, and then its files are known.
    as_tool = event._replace(tool=program, tool_input={"command": given}, folder=Path())
    if (paths := agent.written_paths(as_tool)) is not None:
        return set(map(str, paths))
    words = [*call.words[1:], *call.values]
    if re.fullmatch(_WRITES_ONLY_THE_LAST, line):
        words = words[-1:]
    elif re.fullmatch(_RUNS_ITS_FIRST_ARGUMENT, program) and words and words[0].text[:1] != "-":
        words = words[1:]  # A skill's script lies among the agent's settings.
    words = [word for word in words if not _is_excluded_or_tested(word.span[0], event.command)]
    # They are also taken as written, since on Windows a backslash escapes nothing.
    written = [event.command[slice(*word.span)] for word in words]
    return {word.text for word in words} | _words_in(" ".join([given, *written]))


def _is_excluded_or_tested(start: int, command: str) -> bool:
    """Whether the word that begins there follows something like `--exclude` or `[ -d`."""
    return bool(re.search(_BEFORE_EXCLUDED_OR_TESTED, command[max(0, start - 40) : start]))


def _words_in(text: str) -> set[str]:
    text = text.translate(_UNQUOTED)
    return {*text.split(), *text.replace("\\", "").split()}


def _path(word: str, folder: Path) -> Path:
    return folder / os.path.expanduser(word.replace("\0", ""))


def _is_in(folder: Path, path: Path) -> bool:
    """This is `folder in path.parents`, in a fraction of the time. Every call of Codex's asks."""
    return os.path.normcase(path).startswith(os.path.join(os.path.normcase(folder), ""))


def _real(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except (OSError, ValueError):  # This system cannot hold the name, so nothing is written there.
        return path
