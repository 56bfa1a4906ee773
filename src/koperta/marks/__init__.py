"""Points out what deserves a second look in a tool call.

A mark is a hint. A command can do anything through a script, an alias or a variable, so a call
with no marks is not thereby safe, and nothing may call it so.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from koperta.marks.commands import CommandReader, Context
from koperta.marks.mark import Mark, Risk
from koperta.marks.places import Places
from koperta.marks.syntax import command_spans
from koperta.marks.texts import key_marks, mixed_script_marks
from koperta.marks.wrappers import WINDOWS_SHELLS
from koperta.text import one_line

if TYPE_CHECKING:
    from koperta.protocol.prompts import ToolCall

__all__ = ["OUTSIDE_SANDBOX", "Mark", "Risk", "command_spans", "marks_of"]

OUTSIDE_SANDBOX = Mark(Risk.OUTSIDE, "it runs outside the sandbox")
MAX_VALUES = 2000
MAX_MARKS_OF_A_LABEL = 20

_PATH_ARGUMENT = re.compile(r"path|file|dir|folder|cwd|root|source|dest|target", re.IGNORECASE)
_LOOKS_LIKE_PATH = re.compile(r"[/~]|\.\.[/\\]|[A-Za-z]:[/\\]|\\\\|file://|\.\w[^ ]*$")
_DELETING_TOOL = re.compile(r"(?<![a-z])(delete|remove|drop|destroy|purge|unlink|rm)(?![a-z])")


def marks_of(call: "ToolCall", project: Path | None) -> list[Mark]:
    """The marks for a call, the most pressing first. It reads links on disk, so it may block.

    `project` is the checkout in which the agent works, or None if that is on another machine.
    """
    places = Places(project, call.folder or "")
    found = list(places.marks(call.folder or "", str(project or "")))
    if call.command:
        is_powershell = call.tool.lower() in WINDOWS_SHELLS
        found += CommandReader(places).marks(call.command, Context(places.start, is_powershell))
        found += mixed_script_marks(call.command)
    found += _look_alike_marks(call.tool)
    found += _file_marks(call, places)
    found += _argument_marks(call, places)
    return _most_pressing_first(found)


def _file_marks(call: "ToolCall", places: Places) -> Iterator[Mark]:
    if len(call.file_changes) > MAX_VALUES:
        yield Mark(Risk.UNCHECKED, f"only the first {MAX_VALUES:,} files were checked")
    for change in call.file_changes[:MAX_VALUES]:
        if change.deleted:
            yield Mark(Risk.DELETES, change.path)
        yield from _look_alike_marks(f"{change.path} {change.moved_to or ''}")
        yield from places.marks(change.path, places.start)
        yield from places.marks(change.moved_to or "", places.start)
        for text in change.new_texts:
            yield from _key_marks(change.path, text)


def _argument_marks(call: "ToolCall", places: Places) -> Iterator[Mark]:
    words_of_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", call.tool).lower()
    if _DELETING_TOOL.search(words_of_name):
        yield Mark(Risk.DELETES, f"the tool is called {call.tool}")
    if call.runs_unsandboxed:
        yield OUTSIDE_SANDBOX
    others = {name: value for name, value in call.arguments.items() if name not in call.covered}
    texts = list(islice(_named_texts("", others), MAX_VALUES + 1))
    if len(texts) > MAX_VALUES:
        yield Mark(Risk.UNCHECKED, f"only the first {MAX_VALUES:,} values were checked")
    for name, text in texts:
        yield from _key_marks(name, text)
        yield from _look_alike_marks(text)
        is_path = _PATH_ARGUMENT.search(name) and "\n" not in text and "://" not in text
        if is_path or (_LOOKS_LIKE_PATH.match(text) and places.could_be_path(text, places.start)):
            yield from places.marks(text, places.start)


def _named_texts(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Every string in nested arguments, with the nearest key above it."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _named_texts(key, inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _named_texts(name, inner)


def _look_alike_marks(text: str) -> Iterator[Mark]:
    for mark in islice(mixed_script_marks(text), MAX_MARKS_OF_A_LABEL):
        yield replace(mark, span=None)


def _key_marks(name: str, text: str) -> Iterator[Mark]:
    for mark in islice(key_marks(text), 1):
        yield Mark(mark.label, f"{name} {mark.detail}")


def _most_pressing_first(marks: Iterable[Mark]) -> list[Mark]:
    by_label: dict[str, dict[Mark, None]] = {label: {} for label in Risk}
    for mark in marks:
        by_label[mark.label][replace(mark, detail=one_line(mark.detail, 300))] = None
    kept: list[Mark] = []
    for label, distinct in by_label.items():
        kept += islice(distinct, MAX_MARKS_OF_A_LABEL)
        if len(distinct) > MAX_MARKS_OF_A_LABEL:
            kept.append(Mark(label, f"and {len(distinct) - MAX_MARKS_OF_A_LABEL:,} more"))
    return kept
