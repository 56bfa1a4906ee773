"""Finds each `git add`, `git commit` and `git push` in a shell command, and reads its words."""

import re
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
# After any other git command than these and the three above, the repository may have changed.
_READING = frozenset(
    {"status", "diff", "log", "show", "fetch", "grep", "blame", "ls-files", "rev-parse", "tag"}
)
_NEW_BRANCH = (["switch", "-c"], ["checkout", "-b"])  # With only a name, it starts at HEAD.
_LISTS = frozenset({"branch", "remote", "-a", "-r", "-v", "-vv", "--show-current"})
_HARMLESS_OPTIONS = frozenset({"-C", "-P", "--no-pager", "--no-optional-locks"})
_HARMLESS_SETTINGS = ("user.", "color.", "commit.gpgsign", "core.editor", "core.pager")
_REDIRECTING_VARIABLE = re.compile(r"\bGIT_(?!AUTHOR|COMMITTER|EDITOR|PAGER|TERMINAL)\w+ *=")
_CHANGES_FOLDER = frozenset({"cd", "chdir", "sl", "pushd", "set-location", "push-location"})


@dataclass
class GitCommand:
    verb: str
    folder: Path
    is_foreseeable: bool  # It acts on the repository of `folder`, as that is now.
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
    is_foreseeable = not _REDIRECTING_VARIABLE.search(call.command or "")
    for invocation in Script(SyntaxTree(call.command or "", is_powershell)).invocations:
        words, subshell = [word.text for word in invocation.words], invocation.subshell
        here = folders[max((key for key in folders if subshell[: len(key)] == key), key=len)]
        program = program_name(words.pop(0)) if words else ""
        if program in _CHANGES_FOLDER and words and not words[-1].startswith("-"):
            folders[subshell] = here / native_path(words[-1])
        elif program in (*_CHANGES_FOLDER, "popd", "pop-location"):
            is_foreseeable = False
        elif program == "git":
            here, is_plain = _take_global_options(words, here)
            verb = "add" if words[:1] == ["stage"] else "".join(words[:1])
            is_reading = verb in _READING or words[:-1] in _NEW_BRANCH or _LISTS.issuperset(words)
            is_foreseeable &= is_reading or (is_plain and verb in _WITH_VALUE)
            # Windows would log in to another host merely to look at a folder there.
            if verb in _WITH_VALUE and not str(here).startswith(("\\\\", "//")):
                yield _parsed(GitCommand(verb, here, is_foreseeable), words[1:])


def _take_global_options(words: list[str], folder: Path) -> tuple[Path, bool]:
    """Remove what stands before the verb. Give git's folder, and whether nothing else changes."""
    is_plain = True
    while words and words[0].startswith("-"):
        option = words.pop(0)
        has_value = option in ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
        value = words.pop(0) if has_value and words else ""
        if option == "-C":
            folder /= native_path(value)
        is_harmless_setting = option == "-c" and value.lower().startswith(_HARMLESS_SETTINGS)
        is_plain &= is_harmless_setting or option in _HARMLESS_OPTIONS
    return folder, is_plain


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
