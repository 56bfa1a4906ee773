"""The main screen's keys that open a view or a dialog on the target run, or move a replay.

Each of these is imported on first use, for the benchmark's "Launch to the newest message".
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from koperta.errors import KopertaError
from koperta.inbox.inbox import Inbox
from koperta.inbox.troubles import RunMessage
from koperta.protocol.message import Message
from koperta.supervisor.followed import FollowedRun
from koperta.threads import off_loop
from koperta.ui import keys
from koperta.ui.main.prompter import STILL_READING, Prompter
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.terminal.screen import BaseScreen

if TYPE_CHECKING:
    from koperta.ui.dialogs.steer import SteerDialog
    from koperta.ui.dialogs.views import Views

_NEARLY_READ_S = 0.8  # This is less than later keys will wait.


class RunKeys(BaseScreen):
    """A subclass gives the targets of these keys: the run, stage and message before the user."""

    def __init__(self, inbox: Inbox, prompter: Prompter) -> None:
        super().__init__()
        self._inbox = inbox
        self.prompter = prompter
        self._being_sent: set[tuple[str, str]] = set()  # A sending can outlast its dialog.

    @cached_property
    def views(self) -> "Views":
        from koperta.ui.dialogs.views import Views

        return Views(self.app, self._inbox, self.prompter.open)

    @property
    def target_run(self) -> FollowedRun | None:
        raise NotImplementedError

    @property
    def target_stage(self) -> str:
        raise NotImplementedError

    @property
    def target_message(self) -> Message | None:
        raise NotImplementedError

    def action_prompt(self) -> None:
        self.prompter.open_next()

    def action_message(self) -> None:
        from koperta.ui.dialogs.steer import MessageDialog

        self._steer(MessageDialog)

    def _steer(self, dialog: type["SteerDialog"]) -> None:
        preparing = partial(self._prepare_steering, dialog, self.target_run, self.target_stage)
        before_next_key(self.app, self._open_dialog(preparing))

    async def _prepare_steering(
        self, dialog: type["SteerDialog"], run: FollowedRun | None, stage: str
    ) -> BaseScreen | None:
        if run and not await self._until_read(run):
            return None
        if not (run and (rows := dialog.recipients(run, stage))):
            self.app.status.say(dialog.NOBODY)
            return None
        if (run.key, dialog.DRAFT_ID) in self._being_sent:
            # Its draft is kept until then, and would invite sending the same words again.
            raise KopertaError("The last one is still being sent.")
        draft = await off_loop(self.app.drafts.load, run.key, "", dialog.DRAFT_ID)
        return dialog(run, draft, rows, self._being_sent)

    async def _open_dialog(self, prepare: Callable[[], Awaitable[BaseScreen | None]]) -> None:
        """Show a dialog to type in. If none comes, the words meant for it must not be commands."""
        pressed_at, dialog = self.app.gate.pressed_at, None
        try:
            dialog = await prepare() if self._may_act() else None
        except KopertaError as error:
            self.app.status.say(str(error), "warn")
        if dialog and not self.app.screen.is_modal:
            self.app.push_screen(dialog)
        else:
            self.app.gate.lose_letter(pressed_at)

    def _may_act(self) -> bool:
        """Tell whether the user may change anything here, and say so if not."""
        if self.app.read_only:
            self.app.status.say("This screen is read-only.", "warn")
        return not self.app.read_only

    async def _until_read(self, run: FollowedRun) -> bool:
        """Wait for a run that is nearly read, as at the start. Of a long one, say so instead."""
        deadline = time.perf_counter() + _NEARLY_READ_S
        if not (run.is_loaded or run.preview):
            self._inbox.supervisor.wake(run)
        while not (run.is_loaded or run.preview) and time.perf_counter() < deadline:
            await asyncio.sleep(0.005)
        if run.is_loaded:
            self.sync(is_tick=False)  # The key may act on a row that is not listed yet.
        else:
            self.app.status.say(STILL_READING)
        return run.is_loaded

    def action_rename(self) -> None:
        from koperta.ui.dialogs.rename import RenameDialog

        run = self.target_run
        if not self._may_act():
            return
        if run and "rename" in run.kind.own_actions:
            self._open_once_read(lambda run: self.app.push_screen(RenameDialog(run)))
        else:
            self.app.status.say("Only a conversation can be renamed.")

    def action_review(self) -> None:
        from koperta.ui.dialogs.changes import ChangesScreen

        if self.target_run:
            self._open_once_read(lambda run: self.app.push_screen(ChangesScreen(self._inbox, run)))
        else:
            self.app.status.say("Choose a run to review its changes.")

    def _open_once_read(self, open_view: Callable[[FollowedRun], object]) -> None:
        """A view of half a run could wrongly say that it has no problems."""

        async def wait_and_open(run: FollowedRun) -> None:
            if await self._until_read(run) and self.is_current:
                open_view(run)

        if run := self.target_run:
            before_next_key(self.app, wait_and_open(run))

    def action_abort_stage(self) -> None:
        from koperta.ui.dialogs.steer import StopDialog

        self._steer(StopDialog)

    def action_new_agent(self) -> None:
        before_next_key(self.app, self._open_dialog(partial(self._prepare_start, self.target_run)))

    async def _prepare_start(self, run: FollowedRun | None) -> BaseScreen:
        from koperta.control import starting
        from koperta.ui.dialogs.steer import StartDialog

        if self.app.guide:
            raise KopertaError("The demo starts no real agent.")
        project = await off_loop(starting.default_project, self._inbox.supervisor, run)
        ways = await off_loop(starting.ways_to_start, project)
        draft = await off_loop(self.app.drafts.load, str(project), "", "start")
        return StartDialog(project, ways, draft)

    def action_window(self) -> None:
        if self._may_act() and (run := self.target_run):
            before_next_key(self.app, self._visit(run.host or run))

    async def _visit(self, run: FollowedRun) -> None:
        from koperta.control.client import visit

        try:
            going = await off_loop(visit, run)
        except KopertaError as error:
            self.app.status.say(str(error), "warn")
            return
        if not going.command:
            self.app.status.say(f"From the agent's window, {going.way_back} brings you back.")
        else:
            with self.app.suspend():
                # An exception that left this block would never give the terminal back.
                try:
                    going.stay()
                except KopertaError as error:
                    self.app.status.say(str(error), "warn")

    def action_timeline(self) -> None:
        self._open_once_read(self.views.timeline)

    def action_thread(self) -> None:
        self._open_once_read(self._thread)

    def _thread(self, run: FollowedRun) -> None:
        if run is self.target_run and (message := self.target_message):
            self.views.thread(run.owner_of(message), message)

    def action_decisions(self) -> None:
        self._open_once_read(self.views.decisions)

    def action_problems(self) -> None:
        self._open_once_read(self.views.problems)

    def action_copy(self) -> None:
        if (run := self.target_run) and (message := self.target_message):
            self.views.copy(RunMessage(run.owner_of(message), message))

    def action_drafts(self) -> None:
        from koperta.ui.dialogs.drafts import DraftsView

        self.app.push_screen(DraftsView(self.views))

    def action_rules(self) -> None:
        from koperta.ui.dialogs.rules import RulesView

        self.app.push_screen(RulesView(self.views))

    def action_help(self) -> None:
        from koperta.ui.widgets.help import HelpView

        self.app.push_screen(HelpView(self._inbox, keys.MAIN))

    def action_quit(self) -> None:
        self.app.exit()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """The keys of replay are off unless a run is being replayed."""
        return action not in keys.GROUPS[keys.REPLAY] or self._inbox.player is not None

    def action_pause(self) -> None:
        if self._inbox.player:
            self._inbox.player.toggle()

    def action_step(self, count: int = 1) -> None:
        if self._inbox.player:
            self._inbox.player.step(count)

    def action_step_back(self) -> None:
        self.action_step(-1)

    def action_faster(self, factor: float = 2) -> None:
        if self._inbox.player:
            self._inbox.player.change_speed(factor)

    def action_slower(self) -> None:
        self.action_faster(0.5)
