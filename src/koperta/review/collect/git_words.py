"""Finds each `git add`, `git commit` and `git push` in a shell command, and reads its words."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from koperta.marks.programs import program_name
from koperta.marks.script import Script
from koperta.marks.syntax import SyntaxTree
from koperta.protocol.prompts import ToolCall
from koperta.system.paths import native_path

# Each of these options is followed by a value, which is no path.
_WITH_VALUE = {
    "add": ("", ("--chmod",)),
    "commit": (
        "mFCct",
        ("--message", "--file", "--author", "--date", "--fixup", "--squash", "--trailer"),
    ),
    "push": ("o", ("--push-option", "--repo", "--receive-pack", "--exec")),
}


@dataclass
class GitCommand:
    verb: str
    folder: Path
    options: set[str] = field(default_factory=set)
    values: dict[str, str] = field(default_factory=dict)  # These are of the long options.
    operands: list[str] = field(default_factory=list)

    def has(self, *options: str) -> bool:
        return not self.options.isdisjoint(options)

    @property
    def untold(self) -> str:
        """It is no failure, since an earlier part of the command may well make what is missing."""
        return f"What git {self.verb} takes is known only when it runs"


def commands_in(call: ToolCall, project: Path) -> Iterator[GitCommand]:
    is_powershell = call.tool.lower() in ("powershell", "pwsh", "cmd")
    folders: dict[tuple[int, ...], Path] = {(): project / native_path(call.folder or "")}
    for invocation in Script(SyntaxTree(call.command or "", is_powershell)).invocations:
        words, subshell = [word.text for word in invocation.words], invocation.subshell
        here = folders[max((key for key in folders if subshell[: len(key)] == key), key=len)]
        if words[:1] in (["cd"], ["pushd"], ["Set-Location"]) and words[1:]:
            folders[subshell] = here / native_path(words[-1])
        elif words and program_name(words.pop(0)) == "git":
            while words and words[0].startswith("-"):
                option = words.pop(0)
                value = words.pop(0) if option in ("-C", "-c") and words else ""
                here = here / native_path(value) if option == "-C" else here
            verb = "add" if words[:1] == ["stage"] else "".join(words[:1])
            # Windows would log in to another host merely to look at a folder there.
            if verb in _WITH_VALUE and not str(here).startswith(("\\\\", "//")):
                yield _parsed(GitCommand(verb, here), words[1:])


def _parsed(command: GitCommand, words: list[str]) -> GitCommand:
    letters, names = _WITH_VALUE[command.verb]
    rest = iter(words)
    for word in rest:
        if word == "--":
            command.operands += rest
        elif word.startswith("--"):
            option, _, value = word.partition("=")
            command.options.add(option)
            command.values[option] = next(rest, "") if word in names else value
        elif word.startswith("-"):
            for position, letter in enumerate(word[1:], 2):
                command.options.add(f"-{letter}")
                if letter in letters:
                    if position == len(word):
                        next(rest, "")
                    break
        else:
            command.operands.append(word)
    return command
