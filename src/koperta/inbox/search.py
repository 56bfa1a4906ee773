"""Finds the messages that match the filter, in one run or in many, off the loop."""

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import partial

from koperta.inbox.inbox import Inbox
from koperta.protocol.message import Message
from koperta.right_of_way import give_way
from koperta.run.query import Query
from koperta.supervisor.followed import FollowedRun
from koperta.text import search_form
from koperta.threads import off_loop

_SLICE_S = 0.04  # What was found is shown this often.


class Matches:
    """What has been found in one run so far, oldest first."""

    def __init__(self, run: FollowedRun) -> None:
        self.run = run
        self.state = run.state
        self.messages: list[Message] = []
        self.searched = 0

    @property
    def is_complete(self) -> bool:
        return self.searched >= len(self.state.messages)


class Search:
    """One reader's filter, and its matches in the runs that the reader has asked about."""

    def __init__(self, inbox: Inbox) -> None:
        self.text = ""
        self.version = 0
        """Goes up whenever the text or the matches change."""
        self._inbox = inbox
        self._query = Query("")
        self._matches: dict[FollowedRun, Matches] = {}
        self._due: dict[FollowedRun, Matches] = {}
        self._words: dict[Message, str] = {}  # With these, a further letter reads no file.
        self._names: dict[FollowedRun, tuple[int, str]] = {}  # Each has its run's version.
        self._has_work = asyncio.Event()

    @property
    def is_on(self) -> bool:
        return bool(self._query)

    @property
    def is_searching(self) -> bool:
        return bool(self._due) or self._inbox.supervisor.progress is not None

    def set_text(self, text: str) -> None:
        self.text, self._query = text, Query(text)
        self._matches, self._due = {}, {}
        self.version += 1
        if not self._query:
            self._words = {}

    def runs_found(self) -> dict[FollowedRun, list[Message]]:
        """List the runs that match by name or by messages, newest first, with those messages."""
        found, words = {}, search_form(self.text).split()
        for run in sorted(self._inbox.supervisor.runs, key=lambda run: -run.last_change):
            self._inbox.wake(run)
            hits = self.matches_in(run).messages
            if hits or all(word in self._name_of(run) for word in words):
                found[run] = hits
        return found

    def _name_of(self, run: FollowedRun) -> str:
        """Names are remembered for the benchmark's "Longest wait of a key" on a large board."""
        version = self._inbox.changes.version_of(run)
        if run not in self._names or self._names[run][0] != version:
            self._names[run] = version, search_form(f"{run.label} {run.state.branch}")
        return self._names[run][1]

    def matches_in(self, run: FollowedRun) -> Matches:
        """What is found so far. The search goes on, and takes in the run's new messages."""
        matches = self._matches.get(run)
        if matches is None or matches.state is not run.state:
            matches = self._matches[run] = Matches(run)
        if not matches.is_complete:
            self._due[run] = matches
            self._has_work.set()
        return matches

    async def work(self, on_progress: Callable[[], None]) -> None:
        """Search whatever is due, until this is cancelled."""
        while True:
            await self._has_work.wait()
            due = list(self._due.values())
            progress = await off_loop(_search_a_while, due, self._query, self._words)
            for matches, found, searched in progress:
                matches.messages += found
                matches.searched = searched
            self._due = {run: m for run, m in self._due.items() if not m.is_complete}
            if not self._due:
                self._has_work.clear()
            self.version += 1
            on_progress()


def _search_a_while(
    due: Iterable[Matches], query: Query, words: dict[Message, str]
) -> list[tuple[Matches, list[Message], int]]:
    """For each run that it got to: the new matches, and how many messages are now searched."""

    def words_of(run: FollowedRun, message: Message) -> str:
        if message not in words:
            words[message] = run.words_of(message)
        return words[message]

    deadline = time.monotonic() + _SLICE_S
    progress = []
    for matches in due:
        messages, position, found = matches.state.messages, matches.searched, []
        read_words = partial(words_of, matches.run)
        while position < len(messages) and time.monotonic() < deadline:
            if query.matches(messages[position], read_words):
                found.append(messages[position])
            position += 1
            give_way()
        progress.append((matches, found, position))
        if time.monotonic() >= deadline:
            break
    return progress
