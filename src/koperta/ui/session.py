"""What the screens of one app share. A widget or a function takes only the part that it needs."""

import asyncio
import time
from dataclasses import dataclass

from koperta.approval.input_gate import InputGate
from koperta.home import rules_path
from koperta.inbox.inbox import Inbox
from koperta.inbox.visit import Visit
from koperta.masking import masked
from koperta.review.saved.draft_saver import DraftSaver
from koperta.rules.book import RuleBook
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.replay import Player
from koperta.supervisor.rule_engine import RuleEngine
from koperta.supervisor.supervisor import Supervisor
from koperta.ui.guide import Guide
from koperta.ui.keys import Keymap
from koperta.ui.settings import Settings

STILL_READING = "The messages are still being read. Try again in a moment."
_NEARLY_READ_S = 0.8  # This is less than later keys will wait.
_REMARK_SHOWN_S = 6


@dataclass
class Remark:
    """What koperta tells the user, one thing at a time, such as that a reply was sent."""

    text: str
    style: str
    expires: float | None  # It is None until the user is back to read it.


class Session:
    def __init__(
        self,
        supervisor: Supervisor,
        *,
        read_only: bool = False,
        player: Player | None = None,
        label: str = "",
        visit: Visit | None = None,
        guide: Guide | None = None,
    ) -> None:
        self.supervisor = supervisor
        self.player = player
        self.read_only = read_only or player is not None
        if not self.read_only:
            supervisor.rules = RuleEngine(RuleBook(rules_path()))
        self.label = label
        self.guide = guide
        self.settings = Settings()
        self.keymap = Keymap()
        self.visit = visit
        self.inbox = Inbox(supervisor, visit, player)
        self.gate = InputGate()
        self.drafts = DraftSaver()
        self._remark: Remark | None = None

    async def until_read(self, run: FollowedRun) -> bool:
        """Wait for a run that is nearly read, as at the start. Of a long one, say so instead."""
        deadline = time.perf_counter() + _NEARLY_READ_S
        if not (run.is_loaded or run.preview):
            self.supervisor.wake(run)
        while not (run.is_loaded or run.preview) and time.perf_counter() < deadline:
            await asyncio.sleep(0.005)
        if not run.is_loaded:
            self.say(STILL_READING)
        return run.is_loaded

    def say(self, text: str, style: str = "info", *, until_seen: bool = False) -> None:
        expires = None if until_seen else time.monotonic() + _REMARK_SHOWN_S
        self._remark = Remark(masked(text), style, expires)

    @property
    def remark(self) -> Remark | None:
        if self._remark and time.monotonic() > (self._remark.expires or float("inf")):
            self._remark = None
        return self._remark

    def user_acted(self) -> None:
        self.inbox.user.note_input()
        if self._remark and self._remark.expires is None:
            self._remark.expires = time.monotonic() + _REMARK_SHOWN_S
