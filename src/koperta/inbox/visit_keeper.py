"""Saves, as the app runs and as it ends, how far the user has read and when they were last here."""

import asyncio
import time
from contextlib import suppress

from koperta.inbox.inbox import Inbox
from koperta.inbox.visit import Bookmark, Visit
from koperta.threads import off_loop

_SAVING_PAUSE_S = 2.0


class VisitKeeper:
    """A failure to save is not reported: at worst, the next start tells some news twice."""

    def __init__(self, inbox: Inbox, visit: Visit) -> None:
        self._unseen, self._user = inbox.unseen, inbox.user
        self._visit = visit
        self._started_at = time.time()
        self._unsaved: dict[str, Bookmark] = {}
        self._saved_input: float | None = None

    async def keep(self) -> None:
        while True:
            await asyncio.sleep(_SAVING_PAUSE_S)
            self._unsaved |= self._unseen.take_bookmarks()
            if self._unsaved or self._saved_input != self._user.last_input:
                self._saved_input = self._user.last_input
                with suppress(OSError):
                    await off_loop(self._visit.save, self._unsaved, self._left_at)
                    self._unsaved = {}

    def save_at_last(self) -> None:
        """Blocks, so it is for when the screen is gone."""
        with suppress(OSError):
            self._visit.save(self._unsaved | self._unseen.take_bookmarks(), self._left_at)

    @property
    def _left_at(self) -> float:
        """The time of the last key. An app that nobody has touched may have had no reader."""
        if not self._user.has_acted:
            return self._visit.left_at or self._started_at
        return time.time() - (time.monotonic() - self._user.last_input)
