"""Keeps a front end's inbox current, and does all that goes with following runs for a person."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from koperta.home import rules_path
from koperta.inbox.inbox import Inbox
from koperta.inbox.push import Push
from koperta.inbox.visit import Bookmark, Visit
from koperta.rules.book import RuleBook
from koperta.supervisor.replay import Player
from koperta.supervisor.rule_engine import RuleEngine
from koperta.supervisor.supervisor import Supervisor
from koperta.threads import off_loop

_SAVING_PAUSE_S = 2.0
_PAUSE_WHILE_READING_S = 0.15  # A frame for each of 2,000 runs would take minutes.


class InboxDriver:
    def __init__(
        self,
        supervisor: Supervisor,
        visit: Visit | None,
        *,
        player: Player | None = None,
        read_only: bool = False,
        own_url: str = "",
    ) -> None:
        """One that is `read_only` applies no rule, pushes nothing and saves no visit."""
        if not read_only:
            supervisor.rules = RuleEngine(RuleBook(rules_path()))
        self.inbox = Inbox(supervisor, visit, player)
        self._push = None if read_only else Push(self.inbox, own_url)
        self._visit_keeper = VisitKeeper(self.inbox, visit) if visit and not read_only else None
        self._has_changed = asyncio.Event()

    def start(self) -> None:
        """Begin to read the runs, for the loop that is running."""
        schedule = asyncio.get_running_loop().call_soon_threadsafe
        self._following = self.inbox.supervisor.start(schedule, self._has_changed.set)

    async def work(self, on_change: Callable[[], None]) -> None:
        """Go on until this is cancelled, and raise the fault of any part or thread.

        Call `update` from `on_change`, and once a second.
        """
        jobs = [self._report(on_change), self.inbox.work(self._has_changed.set)]
        jobs += [part.work() for part in (self._push, self._visit_keeper) if part]
        await asyncio.gather(asyncio.wrap_future(self._following), *jobs)

    async def _report(self, on_change: Callable[[], None]) -> None:
        while True:
            await self._has_changed.wait()
            self._has_changed.clear()
            on_change()
            if self.inbox.supervisor.progress is not None:
                await asyncio.sleep(_PAUSE_WHILE_READING_S)

    def update(self, is_tick: bool) -> None:
        self.inbox.update(is_tick)
        if self._push:
            self._push.update()

    def stop(self) -> None:
        """Blocks, so it is for when the front end has gone."""
        if self._visit_keeper:
            self._visit_keeper.save_at_last()
        self.inbox.supervisor.stop()


class VisitKeeper:
    """Saves how far the user has read, and when they were last here.

    A failure to save is not reported: at worst, the next start tells some news twice.
    """

    def __init__(self, inbox: Inbox, visit: Visit) -> None:
        self._unseen, self._user = inbox.unseen, inbox.user
        self._visit = visit
        self._started_at = time.time()
        self._unsaved: dict[str, Bookmark] = {}
        self._saved_input: float | None = None

    async def work(self) -> None:
        while True:
            await asyncio.sleep(_SAVING_PAUSE_S)
            self._unsaved |= self._unseen.take_bookmarks()
            if self._unsaved or self._saved_input != self._user.last_input:
                self._saved_input = self._user.last_input
                with suppress(OSError):
                    await off_loop(self._visit.save, self._unsaved, self._left_at)
                    self._unsaved = {}

    def save_at_last(self) -> None:
        with suppress(OSError):
            self._visit.save(self._unsaved | self._unseen.take_bookmarks(), self._left_at)

    @property
    def _left_at(self) -> float:
        """The time of the last key. An app that nobody has touched may have had no reader."""
        if not self._user.has_acted:
            return self._visit.left_at or self._started_at
        return time.time() - (time.monotonic() - self._user.last_input)
