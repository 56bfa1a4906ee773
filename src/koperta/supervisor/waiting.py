"""Blocks until a prompt is settled. It only reads, and never lets an old yes pass for a new one."""

import time
from collections.abc import Callable
from pathlib import Path

from koperta.errors import Closed, KopertaError, TimedOut
from koperta.journal.discovery import is_message_file, refuse_pipe
from koperta.journal.journal import POLL_S
from koperta.journal.vouching import advice_on
from koperta.protocol.message import Message, WholeMessage
from koperta.run.prompts import PromptRecord, Response
from koperta.store.base import GRACE_S, Scan, Unreadable
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor
from koperta.system.paths import true_name


class _NotYet(KopertaError):
    """A fault that a file still being written may mend within the grace period."""

    def __init__(self, text: str, entry: Unreadable | None = None) -> None:
        super().__init__(text)
        self.entry = entry


def exact_name(runs: list[FollowedRun], message_id: str, place: object) -> str:
    """A message file that has this id means the very version that the caller has read."""
    if not (isinstance(place, Path) and is_message_file(place)):
        return message_id
    file, requests = true_name(place), runs[0].state.prompts.all
    return file if any((r.where, r.id) == (file, message_id) for r in requests) else message_id


def find_prompt(runs: list[FollowedRun], message_id: str) -> tuple[FollowedRun, PromptRecord]:
    """The prompt that an id means: the open one, or else the latest. A file's name also serves."""
    found = [
        (run, prompt)
        for run in runs
        for prompt in run.open_prompts
        if message_id in (prompt.request.id, prompt.request.where)
    ]
    if len(found) > 1:
        places = ", ".join(
            run.argument if run.machine else f"{run.name}/{prompt.request.where}"
            for run, prompt in found
        )
        raise KopertaError(f"{message_id} is open more than once: {places}. Name the run or file.")
    closed = (
        (run, prompt)
        for run in runs
        for prompt in reversed(run.state.prompts.all.values())
        if message_id in (prompt.request.id, prompt.request.where)
    )
    if match := next(iter(found), None) or next(closed, None):
        return match
    if any(message_id in run.state.ids.latest for run in runs):
        raise KopertaError(f"{message_id} does not ask the user for anything.")
    if broken := [entry for run in runs for entry in run.unreadable]:
        last = broken[-1]
        raise _NotYet(f"No prompt is called {message_id}, but {last.where}: {last.why}", last)
    raise _NotYet(f"No prompt is called {message_id}.")


def find_silent_error(runs: list[FollowedRun], name: str) -> tuple[FollowedRun, Message] | None:
    """The latest critical error with this id or file, if it did not ask for the user."""
    for run in runs:
        for error in reversed(run.state.critical_errors):
            is_latest = run.state.ids.latest.get(error.id) is error
            if not error.asks and (name == error.where or (name == error.id and is_latest)):
                return run, error
        if name in run.state.ids.latest:
            break
    return None


def _answer_to(run: FollowedRun, error: Message) -> Response | None:
    """A stop, or else the first thing that the user has since told its stage or the whole run."""
    prompts, order = run.state.prompts, run.journal.store.order
    later = [
        reply
        for message, reply in prompts.replies.items()
        if reply.prompt is None
        and not reply.is_void
        and reply.stage in ("", error.sender.stage, error.recipient.stage)
        and order(message.where) > order(error.where)
        and run.journal.is_proven(reply.message)
    ]
    return prompts.pending_abort() or next(iter(later), None)


def wait_for_reply(
    path: Path, message_id: str | None, timeout: float | None, warn: Callable[[str], None]
) -> WholeMessage:
    """The user's reply or abort. Raises TimedOut, Closed, or KopertaError for a bad call."""
    refuse_pipe(path)
    waiter = _Waiter(path, message_id, warn)
    started = last_found = time.monotonic()
    while True:
        now = time.monotonic()
        is_late = timeout is not None and now - started >= timeout
        try:
            if reply := waiter.poll():
                return reply.message
            last_found = now
        except _NotYet as fault:
            if is_late or (fault.entry.is_settled if fault.entry else now - last_found >= GRACE_S):
                raise
        if is_late:
            raise TimedOut(f"No reply within {timeout:g} s. The prompt is still open.")
        time.sleep(POLL_S)


class _Waiter:
    def __init__(self, path: Path, message_id: str | None, warn: Callable[[str], None]) -> None:
        self._path = path
        self._warn = warn
        self._warned_of: set[str] = set()
        self._id = message_id
        self._file = true_name(path) if is_message_file(path) and message_id is None else None
        self._runs: list[FollowedRun] = []
        self._seen_open: Message | None = None
        self._found: tuple[tuple[object, ...], FollowedRun, PromptRecord] | None = None

    def poll(self) -> Response | None:
        if not self._runs:
            self._runs = Supervisor([PathSource([self._path])]).discover()
        if not self._runs:
            raise _NotYet(f"There is no run in {self._path.resolve()}.")
        for run in self._runs:
            run.refresh(Scan.ROUTINE)
        if self._outcome() is None:
            return None
        for run in self._runs:
            run.refresh()  # An outcome must hold against every file, noticed so far or not.
        return self._outcome()

    def _outcome(self) -> Response | None:
        if error := find_silent_error(self._runs, self._file or self._id or ""):
            return _answer_to(*error)
        run, prompt = self._target()
        prompts = run.state.prompts
        # An abort of this stage outranks a yes that nobody has acted on.
        if abort := prompts.pending_abort(prompt.stage):
            return abort
        if prompt.reply:
            self._refuse_if_swapped(run, prompt, prompt.reply)
            if self._file is None:
                self._refuse_if_outdated(run, prompt, prompt.reply)
            return prompt.reply
        if abort := prompts.pending_abort():
            return abort
        if why := run.why_closed(prompt):
            if abort := prompts.abort_behind(prompt):
                return abort
            raise Closed(f"{prompt.request.id} is closed: {why}.")
        self._seen_open = prompt.request
        for entry in run.journal.unvouched_after(prompt.request):
            if entry.where not in self._warned_of:
                self._warned_of.add(entry.where)
                self._warn(advice_on(entry))
        return None

    def _target(self) -> tuple[FollowedRun, PromptRecord]:
        version = tuple((run.state, len(run.state.messages)) for run in self._runs)
        if self._found is None or self._found[0] != version:
            self._found = (version, *self._search())
        return self._found[1:]

    def _search(self) -> tuple[FollowedRun, PromptRecord]:
        newest = self._runs[0]
        prompts = newest.state.prompts.all
        if self._file:
            if entry := newest.journal.store.unreadable.get(self._file):
                raise _NotYet(f"{entry.where}: {entry.why}", entry)
            for request in reversed(prompts):
                if request.where == self._file:
                    return newest, prompts[request]
            if any(message.where == self._file for message in newest.state.messages):
                raise KopertaError(f"{self._file} does not ask the user for anything.")
            raise _NotYet(f"There is no message {self._path}.")
        if self._id is not None:
            return find_prompt(self._runs, self._id)
        if not prompts:
            broken = newest.unreadable[-1:]
            causes = "".join(f" {entry.where}: {entry.why}" for entry in broken)
            raise _NotYet(f"There is no prompt in {newest.key}.{causes}", *broken)
        prompt = prompts[next(reversed(prompts))]
        if prompt.closure is None:
            self._runs, self._id = [newest], prompt.request.id
        return newest, prompt

    def _refuse_if_swapped(self, run: FollowedRun, prompt: PromptRecord, reply: Response) -> None:
        """Raise if an open request was rewritten under a new id, and a reply made up for that."""
        vouching = run.journal.vouching
        was_open = vouching and vouching.was_seen_open(prompt.request)
        if was_open and not run.journal.is_proven(reply.message):
            raise Closed(f"{prompt.request.where} was replaced, and its reply is not the user's.")

    def _refuse_if_outdated(self, run: FollowedRun, prompt: PromptRecord, reply: Response) -> None:
        """Raise if a later run, or a later unreadable file, may hold what the caller means."""
        answered_meanwhile = prompt.request is self._seen_open
        if not answered_meanwhile and run.is_superseded:
            raise KopertaError(f"{prompt.request.id} was answered in {run.name}, an older run.")
        since = run.journal.store.order(
            (reply.message if answered_meanwhile else prompt.request).where
        )
        for entry in run.unreadable:
            if not entry.is_unvouched and run.journal.store.order(entry.where)[0] >= since[0]:
                raise _NotYet(
                    f"{entry.where}: {entry.why}. It may be a newer request, "
                    f"so the earlier reply to {prompt.request.id} is not returned.",
                    entry,
                )
