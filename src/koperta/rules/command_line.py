"""Reads a command line as the simple commands in it, if every shell would read it just so.

The marks use a forgiving parser, since a hint may be wrong. A yes may not, so this one knows a
small language and refuses the rest: words, quotes, globs, lists, pipes, `$(…)`, and redirections
that open no file. Variables, loops, groups, comments and backquotes are not in it.
"""

import re
from typing import NamedTuple

from koperta.text import visible

MAX_CHARACTERS = 20_000
MAX_COMMANDS = 40
SUBSTITUTED = "$(…)"
"""Stands in a word's text for what a substitution prints."""

_MAX_DEPTH = 3
_BLANKS = re.compile(r"(?:[ \t]+(?:\\\n)*)*+")
_BLANKS_IN_POWERSHELL = re.compile(r"[ \t]*")
_EMPTY_LINES = re.compile(r"[ \t\n]*")
_OPERATOR = re.compile(r"&&|\|\||[|;\n]")
_NO_FILE = re.compile(r"(?:[12]?>&[12]|(?:[12&]?>>?|<) ?/dev/null)(?=[ \t\n;|&)]|\Z)")
_NO_FILE_IN_POWERSHELL = re.compile(r"(?:2>&1|[12*]?> ?\$null)(?=[ \t\n;|&]|\Z)")
_ASSIGNMENT = re.compile(r"\w+(?:\[.*\])?\+?=", re.DOTALL)
# A shell expands `~` at the start of a word and after `=` or `:`. Zsh does so with `=` and `^`.
_BARE = re.compile(r"(?:[\w@%+:,./*?\[\]-]|(?<=\w)[~^=]+|\$\?)+")
_LITERAL = re.compile(r"'([^']*)'|\\([^\n])")
_IN_QUOTES = re.compile(r'([^"$`\\]+|\$\?|\$(?=")|\\[^"$`\\\n])|\\(["$`\\])')
# This is how coding agents write a commit message. With its end in quotes, nothing in it expands.
_QUOTED_TEXT = re.compile(r"\$\(cat <<'(\w+)'\n((?:(?!\1)[^\n]*\n)*+)\1\n[ \t]*\)")
# PowerShell hands its words on to cmd for a `.cmd` file, and there quotes protect nothing.
_POWERSHELL_WORD = re.compile(
    r"""([\w./\\:=*-]+)|'([\w ./\\:=*,-]*)'|"([\w ./\\:=*,-]*)(?<!\\)\"""", re.ASCII
)


class Word(NamedTuple):
    text: str
    """Without its quotes and escapes."""
    is_pattern: bool = False
    """Whether the shell may put the names of files in its place."""
    is_quoted: bool = False
    substituted: "tuple[Command, ...]" = ()
    """The commands whose output becomes a part of it."""


class Command(NamedTuple):
    words: tuple[Word, ...]
    source: str
    before: str
    """The operator that joins it to the command before, if there is one."""
    is_substituted: bool = False

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(word.text for word in self.words)


class _NotUnderstood(Exception):
    pass


def simple_commands(line: str, is_powershell: bool = False) -> tuple[Command, ...]:
    """Every command that the line would run. Empty unless all of the line is understood."""
    plain = line.replace("\t", " ")
    if len(line) > MAX_CHARACTERS or "\r" in line or visible(plain) != plain:
        return ()
    reader = _Reader(line, is_powershell)
    try:
        reader.read_list(depth=0)
    except _NotUnderstood:
        return ()
    return tuple(reader.commands) if reader.position == len(line) else ()


class _Reader:
    def __init__(self, line: str, is_powershell: bool) -> None:
        self.commands: list[Command] = []
        self.position = 0
        self._line = line
        self._is_powershell = is_powershell

    def read_list(self, depth: int) -> None:
        """Read commands up to the end of the line, or of the substitution that they are in."""
        operator = ""
        while True:
            self._take(_EMPTY_LINES)
            if operator in (";", "\n") and self._next in ("", ")"):
                return
            self._read_command(operator, depth)
            if not (found := self._take(_OPERATOR)):
                return
            operator = found[0]

    def _read_command(self, before: str, depth: int) -> None:
        start, words, is_redirected = self.position, [], False
        if _ASSIGNMENT.match(self._line[start:].partition(" ")[0]):
            raise _NotUnderstood
        while not self._is_at_end_of_command():
            if self._take(_NO_FILE_IN_POWERSHELL if self._is_powershell else _NO_FILE):
                is_redirected = True
            elif is_redirected:
                raise _NotUnderstood  # In dash, `a &>/dev/null b` also runs `b`.
            else:
                words.append(self._powershell_word() if self._is_powershell else self._word(depth))
                if not (self._next in (" ", "\t") or self._is_at_end_of_command()):
                    raise _NotUnderstood
            self._take(_BLANKS_IN_POWERSHELL if self._is_powershell else _BLANKS)
        if not words or words[0].is_pattern or words[0].substituted:
            raise _NotUnderstood
        source = self._line[start : self.position].rstrip()
        self._add(Command(tuple(words), source, before, is_substituted=depth > 0))

    def _is_at_end_of_command(self) -> bool:
        return self._next in ("", "\n", ";", "|", ")") or self._sees("&&")

    def _add(self, command: Command) -> None:
        self.commands.append(command)
        if len(self.commands) > MAX_COMMANDS:
            raise _NotUnderstood

    def _word(self, depth: int) -> Word:
        start, known = self.position, len(self.commands)
        text, is_pattern, is_quoted = "", False, self._next in "'\""
        while True:
            if found := self._take(_BARE):
                text += found[0]
                is_pattern |= bool(re.search(r"[*\[]|(?<!\$)\?", found[0]))
            elif found := self._take(_LITERAL):
                text += found[1] or found[2] or ""
            elif self._next == '"':
                text += self._double_quoted(depth)
            elif self._sees("$("):
                text += self._substitution(depth)
                is_quoted = False
            elif self.position > start:
                return Word(text, is_pattern, is_quoted, tuple(self.commands[known:]))
            else:
                raise _NotUnderstood

    def _double_quoted(self, depth: int) -> str:
        self.position += 1
        text = ""
        while self._next != '"':
            if found := self._take(_IN_QUOTES):
                text += found[1] or found[2]
            elif found := self._take(_QUOTED_TEXT):
                # The bash of macOS ends it at a `)` in the text, and expands the rest.
                if ")" in found[2] and re.search(r'["$`]', found[2]):
                    raise _NotUnderstood
                self._add(Command((Word("cat"),), "cat", "", is_substituted=True))
                text += SUBSTITUTED
            elif self._sees("$("):
                text += self._substitution(depth)
            else:
                raise _NotUnderstood
        self.position += 1
        return text

    def _substitution(self, depth: int) -> str:
        if depth >= _MAX_DEPTH:
            raise _NotUnderstood
        self.position += len("$(")
        self.read_list(depth + 1)
        if self._next != ")":
            raise _NotUnderstood
        self.position += 1
        return SUBSTITUTED

    def _powershell_word(self) -> Word:
        if not (found := self._take(_POWERSHELL_WORD)):
            raise _NotUnderstood
        text = (found[1] or found[2] or found[3] or "").replace("\\", "/")
        return Word(text, is_pattern="*" in text)  # Its commands expand a quoted pattern too.

    @property
    def _next(self) -> str:
        return self._line[self.position : self.position + 1]

    def _sees(self, text: str) -> bool:
        return self._line.startswith(text, self.position)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._line, self.position):
            self.position = found.end()
        return found
