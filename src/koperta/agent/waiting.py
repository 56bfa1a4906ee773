"""Blocks until a prompt is settled. It only reads, and never lets an old yes pass for a new one."""

import time
from pathlib import Path

from koperta.errors import Closed, KopertaError, TimedOut
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import Decision
from koperta.run.prompts import Prompt, Reply
from koperta.run.state import RunState
from koperta.store.base import GRACE, Unreadable
from koperta.store.discovery import find_runs, is_message_file, superseded
from koperta.store.followed import FollowedRun

POLL = 0.15  # a few `stat` calls this often cost less than a watcher's thread


class _NotYet(KopertaError):
    """A fault that a file still being written may mend within the grace period."""

    def __init__(self, text: str, entry: Unreadable | None = None) -> None:
        super().__init__(text)
        self.entry = entry


def pending_abort(state: RunState, stage: str | None = None) -> Reply | None:
    aborts = state.prompts.aborts.values()
    return next((reply for reply in aborts if stage in (None, reply.stage)), None)


def abort_behind(state: RunState, prompt: Prompt) -> Reply | None:
    """The user's abort that closed this prompt's stage, if that is what happened."""
    for reply in reversed(state.prompts.replies.values()):
        is_cause = prompt.closed_by and prompt.closed_by in (reply.message, reply.taken_by)
        if is_cause and reply.verdict.decision is Decision.ABORTED:
            return reply
    return None


def find_prompt(runs: list[FollowedRun], message_id: str) -> tuple[FollowedRun, Prompt]:
    """The prompt that an id means: the open one, or else the latest. A file's name also serves."""
    found = [
        (run, prompt)
        for run in runs
        for prompt in run.state.prompts.open.values()
        if message_id in (prompt.request.id, prompt.request.where)
    ]
    if len(found) > 1:
        places = ", ".join(f"{run.location.name}/{prompt.request.where}" for run, prompt in found)
        raise KopertaError(f"{message_id} is open more than once: {places}. Name the run or file.")
    closed = (
        (run, prompt)
        for run in runs
        for prompt in reversed(run.state.prompts.all.values())
        if message_id in (prompt.request.id, prompt.request.where)
    )
    if match := next(iter(found), None) or next(closed, None):
        return match
    if any(message_id in run.state.by_id for run in runs):
        raise KopertaError(f"{message_id} does not ask the user for anything.")
    if broken := [entry for run in runs for entry in run.unreadable()]:
        last = broken[-1]
        raise _NotYet(f"No prompt is called {message_id}, but {last.where}: {last.why}", last)
    raise _NotYet(f"No prompt is called {message_id}.")


def wait_for_reply(path: Path, message_id: str | None, timeout: float | None) -> Message:
    """The user's reply or abort. Raises TimedOut, Closed, or KopertaError for a bad call."""
    waiter = _Waiter(path, message_id)
    started = last_found = time.monotonic()
    while True:
        now = time.monotonic()
        is_late = timeout is not None and now - started >= timeout
        try:
            if reply := waiter.poll():
                return reply.message
            last_found = now
        except _NotYet as fault:
            if is_late or (fault.entry.is_settled if fault.entry else now - last_found >= GRACE):
                raise
        if is_late:
            raise TimedOut(f"No reply within {timeout:g} s. The prompt is still open.")
        time.sleep(POLL)


class _Waiter:
    def __init__(self, path: Path, message_id: str | None) -> None:
        self._path = path
        self._id = message_id
        self._file = path.name if is_message_file(path) and message_id is None else None
        self._runs: list[FollowedRun] = []
        self._seen_open: Message | None = None
        self._found: tuple[tuple[object, ...], FollowedRun, Prompt] | None = None

    def poll(self) -> Reply | None:
        if not self._runs:
            self._runs = [FollowedRun(location) for location in find_runs(self._path)]
        if not self._runs:
            raise _NotYet(f"There is no run in {self._path.resolve()}.")
        for run in self._runs:
            run.refresh(thorough=False)
        if self._outcome() is None:
            return None
        for run in self._runs:
            run.refresh()  # an outcome must hold against every file, not just those noticed so far
        return self._outcome()

    def _outcome(self) -> Reply | None:
        run, prompt = self._target()
        if prompt.closure is None:
            run.check_askers([prompt])
        state = run.state
        # An abort of this stage outranks a yes that nobody has acted on.
        if abort := pending_abort(state, prompt.stage):
            return abort
        if prompt.reply:
            if self._file is None:
                self._refuse_if_outdated(run, prompt, prompt.reply)
            return prompt.reply
        if abort := pending_abort(state):
            return abort
        if prompt.closure:
            if abort := abort_behind(state, prompt):
                return abort
            raise Closed(f"{prompt.request.id} is closed: {prompt.why_closed}.")
        self._seen_open = prompt.request
        return None

    def _target(self) -> tuple[FollowedRun, Prompt]:
        version = tuple((run.state, len(run.state.messages)) for run in self._runs)
        if self._found is None or self._found[0] != version:
            self._found = (version, *self._search())
        return self._found[1:]

    def _search(self) -> tuple[FollowedRun, Prompt]:
        newest = self._runs[0]
        prompts = newest.state.prompts.all
        if self._file:
            if entry := newest.store.unreadable.get(self._file):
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
            broken = newest.unreadable()[-1:]
            causes = "".join(f" {entry.where}: {entry.why}" for entry in broken)
            raise _NotYet(f"There is no prompt in {newest.location.path}.{causes}", *broken)
        prompt = prompts[next(reversed(prompts))]
        if prompt.closure is None:
            self._runs, self._id = [newest], prompt.request.id
        return newest, prompt

    def _refuse_if_outdated(self, run: FollowedRun, prompt: Prompt, reply: Reply) -> None:
        """A later file that cannot be read may be the request that the caller really means."""
        answered_meanwhile = prompt.request is self._seen_open
        if not answered_meanwhile and run.location in superseded([r.location for r in self._runs]):
            raise KopertaError(
                f"{prompt.request.id} was answered in {run.location.name}, an older run."
            )
        since = run.store.position((reply.message if answered_meanwhile else prompt.request).where)
        for entry in run.unreadable():
            if run.store.position(entry.where)[0] >= since[0]:
                raise _NotYet(
                    f"{entry.where}: {entry.why}. It may be a newer request, "
                    f"so the earlier reply to {prompt.request.id} is not returned.",
                    entry,
                )
