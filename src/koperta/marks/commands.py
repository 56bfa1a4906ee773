"""Marks for a shell command: each program in it is judged, however deeply it is wrapped."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from koperta.marks import programs, wrappers
from koperta.marks.mark import Mark, Risk, Span
from koperta.marks.places import Places
from koperta.marks.script import Invocation, Script, Word
from koperta.marks.searches import Searches
from koperta.marks.syntax import SyntaxTree
from koperta.marks.texts import key_marks, variable_marks
from koperta.marks.wrappers import InnerScript

MAX_DEPTH = 8
MAX_WORDS = 1000
MAX_INNER_SCRIPTS = 40

_CHANGES_FOLDER = frozenset({"cd", "pushd", "chdir", "set-location", "sl", "push-location"})
_TAKE_SEPARATORS = frozenset({"awk", "cut", "tr", "sort", "paste", "echo", "printf"})
_SWITCH = re.compile(r"/[A-Za-z]:\w")
_SEPARATOR = re.compile(r"(-\w)?[/~]")
_ALTERNATIVES = re.compile(r"([^{}]*)(?<!\$)\{([^{}]*,[^{}]*)\}([^{}]*)")
_SUBSTITUTION = re.compile(r"\$\(|<\(|`")
_PLAIN_NAME = re.compile(r"\w[\w .+-]*")
_EXPANDS = re.compile(r"[$`*?]|\{.*,|\)$")
_ENCODED_FLAG = re.compile(r"-e(c|n[a-z]*)?", re.IGNORECASE)
_INSTALLED_PROGRAM = re.compile(r"(/usr(/local)?|/opt/homebrew)?/s?bin/[\w.+-]+")
# A path may follow `--file=`, `of=`, `-o` or `@`.
_BEFORE_PATH = re.compile(r"-?-?[\w.-]+=@?|-[a-zA-Z](?=[/~.])|@")


class Context(NamedTuple):
    """Where a part of a command runs, and how deeply it is wrapped."""

    folder: str
    is_powershell: bool
    depth: int = 0


class CommandReader:
    """Reads one command. It counts its work, and says so when it stops at a limit."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._searches = Searches(places)
        self._words_left = MAX_WORDS
        self._scripts_left = MAX_INNER_SCRIPTS

    def marks(self, command: str, at: Context) -> Iterator[Mark]:
        tree, end = SyntaxTree(command, at.is_powershell), len(command)
        script = Script(tree)
        if len(tree.text) < end:
            yield Mark(Risk.UNCHECKED, "too long to read to its end", (len(tree.text), end))
        elif script.unparsed or tree.root.has_error:
            span = script.unparsed[0] if script.unparsed else (0, end)
            yield Mark(Risk.UNCHECKED, "a part could not be parsed", span)
        yield from key_marks(tree.text)
        yield from variable_marks(tree.text)
        folders: dict[tuple[int, ...], str] = {(): at.folder}
        for invocation in script.invocations:
            words = [*invocation.words, *invocation.redirected, *invocation.values]
            self._words_left -= len(words)
            here = at._replace(folder=_folder_of(invocation.subshell, folders))
            yield from self._invocation_marks(invocation, tree.text, here)
            if self._words_left < 0 and words:
                yield Mark(Risk.UNCHECKED, "too many words to check", (words[0].span[0], end))
                return
            if (target := _cd_target(invocation.words)) is not None:
                folders[invocation.subshell] = self._places.after_cd(target, here.folder)
        for source in script.backquoted:
            yield from self._inner_marks(InnerScript(source, False), tree.text, at)

    def _inner_marks(self, inner: InnerScript, outer: str, at: Context) -> Iterator[Mark]:
        """Marks for a script inside a word, located in the command that holds it."""
        text, span = inner.source
        self._scripts_left -= 1
        if at.depth >= MAX_DEPTH or self._scripts_left < 0:
            yield Mark(Risk.UNCHECKED, "too many scripts within scripts", span)
            return
        offset = outer.find(text, *span)
        within = Context(at.folder, inner.is_powershell, at.depth + 1)
        for mark in self.marks(text, within):
            if offset >= 0 and mark.span:
                yield replace(mark, span=(mark.span[0] + offset, mark.span[1] + offset))
            else:  # Escapes have moved its characters, so the whole word is marked.
                yield replace(mark, span=span)

    def _invocation_marks(self, invocation: Invocation, outer: str, at: Context) -> Iterator[Mark]:
        words, folder, scripts = invocation.words[:MAX_WORDS], at.folder, []
        for found in list(self._program_marks(replace(invocation, words=words), at)):
            if isinstance(found, Mark):
                yield found
            else:
                scripts.append(found.source.span)
                yield from self._inner_marks(found, outer, at)
        for word in invocation.redirected:
            if not word.text.startswith(("<(", ">(")):
                yield from self._places.marks(word.text, folder, word.span)
        if words and _INSTALLED_PROGRAM.fullmatch(words[0].text):
            words = words[1:]
        if words and words[0].text in _TAKE_SEPARATORS:
            words = [word for word in words if not _SEPARATOR.fullmatch(word.text)]
        for word in [*words, *invocation.values]:
            if not any(start <= word.span[0] < end for start, end in scripts):
                yield from self._word_marks(word, folder)
        if _cd_target(invocation.words) == "~" and all(word.text != "~" for word in words):
            yield from self._places.marks("~", folder, invocation.words[0].span)

    def _program_marks(self, invocation: Invocation, at: Context) -> Iterator[Mark | InnerScript]:
        """Marks for the program that is invoked, then for whatever that one runs."""
        if not (words := invocation.words):
            return
        span = words[0].span[0], words[-1].span[1]
        if at.depth > MAX_DEPTH:
            yield Mark(Risk.UNCHECKED, "too many programs within programs", span)
            return
        program, arguments = programs.program_name(words[0].text), words[1:]
        texts = [argument.text for argument in arguments]
        given_input = invocation.given_input
        if not at.is_powershell and _EXPANDS.search(program):
            detail = f"what {words[0].text} runs is only known when it runs"
            yield Mark(Risk.UNCHECKED, detail, span)
        is_file = partial(self._places.is_file, folder=at.folder)
        for label, detail in (
            *programs.findings(program, texts, given_input.text if given_input else "", is_file),
            *self._searches.findings(program, texts, at.folder),
        ):
            yield Mark(label, detail, words[0].span if label is Risk.SUDO else span)
        yield from _hidden_script_marks(invocation, program, texts, span)
        if given_input and (program in wrappers.SHELLS or program == "ssh"):
            yield InnerScript(given_input, is_powershell=False)
        for inner in wrappers.inner_calls(program, arguments):
            if isinstance(inner, InnerScript):
                yield inner
            else:
                # What is piped into xargs becomes arguments, not the inner program's input.
                is_piped_into = invocation.is_piped_into and program != "xargs"
                wrapped = replace(invocation, words=inner, is_piped_into=is_piped_into)
                yield from self._program_marks(wrapped, at._replace(depth=at.depth + 1))

    def _word_marks(self, word: Word, folder: str) -> Iterator[Mark]:
        prefix = _BEFORE_PATH.match(word.text)
        path = word.text[prefix.end() :] if prefix else word.text
        # In `/etc:/mnt` and `a.py:12`, the path ends at the colon. But `/p:x` names no drive P.
        parts = [path] if _SWITCH.match(path) else [path, re.split(r"(?<=..):(?!//|-)", path)[0]]
        if len(path) < 200 and (braces := _ALTERNATIVES.fullmatch(path)):
            parts += [braces[1] + choice + braces[3] for choice in braces[2].split(",")[:10]]
        for part in dict.fromkeys(parts):
            if not part.startswith("-") and self._places.could_be_path(part, folder):
                marks = list(self._places.marks(part, folder, word.span))
                if marks and _PLAIN_NAME.fullmatch(part) and not self._places.is_file(part, folder):
                    # A word such as `make` is likely no path, and its folder is marked by itself.
                    of_folder = {mark.label for mark in self._places.marks(".", folder)}
                    marks = [mark for mark in marks if mark.label not in of_folder]
                yield from marks


def programs_run(command: str, is_powershell: bool, depth: int = 0) -> Iterator[tuple[str, ...]]:
    """The name and the arguments of each program that can be seen in a command, wrapped or not."""
    script = Script(SyntaxTree(command, is_powershell))
    pending: list[list[Word] | InnerScript] = [call.words for call in script.invocations]
    pending += [InnerScript(source, False) for source in script.backquoted]
    for found in islice(pending, MAX_WORDS):  # The list grows while it is read.
        if isinstance(found, InnerScript):
            if depth < MAX_DEPTH:
                yield from programs_run(found.source.text, found.is_powershell, depth + 1)
        elif found:
            program, texts = programs.program_name(found[0].text), [w.text for w in found[1:]]
            yield found[0].text, *texts
            yield program, *(texts[programs.git_verb_at(texts) :] if program == "git" else texts)
            pending += wrappers.inner_calls(program, found[1:MAX_WORDS])


def _hidden_script_marks(
    invocation: Invocation, program: str, arguments: list[str], span: Span
) -> Iterator[Mark]:
    """Marks for a shell or an interpreter that runs text which the command does not show."""
    is_shell = program in wrappers.RUNS_A_SCRIPT
    is_evaluator = program == "eval" or program in wrappers.POWERSHELL_EVALUATORS
    if not (is_shell or is_evaluator or programs.INTERPRETER.fullmatch(program)):
        return
    script = next((text for text in arguments if not text.startswith("-")), "")
    reads_input = not script or not {"-", "-s", "/dev/stdin"}.isdisjoint(arguments)
    if invocation.is_piped_into and (reads_input or (is_shell and "-c" not in arguments)):
        yield Mark(Risk.PIPED_INTO_SHELL, f"{program} runs whatever it is handed", span)
    elif _SUBSTITUTION.match(script) or (is_evaluator and not script) or script == "{}":
        yield Mark(Risk.PIPED_INTO_SHELL, f"{program} runs what another command prints", span)
    if program in ("pwsh", "powershell") and any(map(_ENCODED_FLAG.fullmatch, arguments)):
        yield Mark(Risk.UNCHECKED, f"{program} runs an encoded command", span)


def _cd_target(words: list[Word]) -> str | None:
    if not words or words[0].text.lower() not in _CHANGES_FOLDER:
        return None
    return next((word.text for word in words[1:] if not word.text.startswith("-")), "~")


def _folder_of(subshell: tuple[int, ...], folders: dict[tuple[int, ...], str]) -> str:
    """The working folder of the nearest subshell, from this one outwards, that has changed it."""
    return folders[max((key for key in folders if subshell[: len(key)] == key), key=len)]
