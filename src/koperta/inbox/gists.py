"""What a prompt asks, in short, for the lists in which it waits.

A tool call takes parsing, and its marks the disk, so that is done off the loop.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from koperta.inbox.wording import asked_in
from koperta.masking import masked_json, masked_start
from koperta.protocol.message import WholeMessage
from koperta.protocol.payload import text_of
from koperta.protocol.vocabulary import PromptKind
from koperta.run.prompts import PromptRecord
from koperta.supervisor.change_log import ChangeLog
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.local_run import LocalRun
from koperta.text import visible
from koperta.threads import off_loop

if TYPE_CHECKING:
    from koperta.protocol.prompts import ToolCall

_MOST_CHARACTERS = 1500
_MOST_LINES = 12
_MOST_KEPT = 1000


class Gist(NamedTuple):
    verb: str
    lines: list[str]  # They are safe to show.
    is_cut: bool
    marks: tuple[str, ...] = ()


class Gists:
    """Gives each prompt's gist at once: a tool call's without its marks, until they are known."""

    def __init__(self, changes: ChangeLog) -> None:
        self._changes = changes
        self._known: dict[PromptRecord, Gist] = {}
        self._due: asyncio.Queue[tuple[FollowedRun, PromptRecord]] = asyncio.Queue()

    def of(self, run: FollowedRun, prompt: PromptRecord) -> Gist:
        if prompt not in self._known:
            if len(self._known) >= _MOST_KEPT:
                del self._known[next(iter(self._known))]
            self._known[prompt] = _gist(*asked_in(prompt.request, run.kind))
            if prompt.kind is PromptKind.APPROVAL and "tool_input" in prompt.request.payload:
                self._due.put_nowait((run, prompt))
        return self._known[prompt]

    async def work(self, on_change: Callable[[], None]) -> None:
        """Work out the gists that were asked for, until this is cancelled."""
        while True:
            run, prompt = await self._due.get()
            if gist := await off_loop(_tool_call_gist, prompt.request, _checkout_of(run)):
                self._known[prompt] = gist
                self._changes.note([run])
            if self._due.empty():
                on_change()


def _checkout_of(run: FollowedRun) -> Path | None:
    if not isinstance(run, LocalRun):
        return None
    return Path(run.state.folder) if run.state.folder else run.location.project


def _gist(verb: str, text: str, marks: tuple[str, ...] = ()) -> Gist:
    """Lines stay lines, since joining those of a command would change what it seems to do."""
    start = masked_start(text, _MOST_CHARACTERS)
    lines = [line for line in visible(start).split("\n") if line.strip()]
    is_cut = len(text) > _MOST_CHARACTERS or len(lines) > _MOST_LINES
    return Gist(verb, lines[:_MOST_LINES] or [""], is_cut, marks)


def _tool_call_gist(request: WholeMessage, checkout: Path | None) -> Gist | None:
    # These are imported here, as they would slow the launch on a run that has no tool calls.
    from koperta.marks import marks_of
    from koperta.protocol.prompts import ToolCall, read_prompt

    if not isinstance(call := read_prompt(request), ToolCall):
        return None
    labels = dict.fromkeys(str(mark.label) for mark in marks_of(call, checkout))
    return _gist(*_call_in_words(call, checkout), tuple(labels))


def _call_in_words(call: "ToolCall", checkout: Path | None) -> tuple[str, str]:
    """A verb, and what it is done to."""
    if call.command:
        return "Run", call.command
    if changes := call.file_changes:
        verbs = {
            "Delete" if c.deleted else "Edit" if c.content is None else "Write" for c in changes
        }
        paths = (_shortened(change.path, checkout) for change in changes[:_MOST_CHARACTERS])
        return verbs.pop() if len(verbs) == 1 else "Change", ", ".join(paths)
    arguments = (
        f"{name}={text_of(masked_json(value, name))}" for name, value in call.arguments.items()
    )
    return "Use", " ".join([call.tool, *arguments])


def _shortened(path: str, checkout: Path | None) -> str:
    if checkout and PurePath(path).is_relative_to(checkout):
        return PurePath(path).relative_to(checkout).as_posix()
    return path
