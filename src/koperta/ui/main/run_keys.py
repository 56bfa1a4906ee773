"""The main screen's keys that open a view or a dialog on the run in hand, or move a replay."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from koperta.errors import KopertaError
from koperta.inbox.troubles import RunMessage
from koperta.protocol.message import Message
from koperta.supervisor.followed import FollowedRun
from koperta.threads import off_loop
from koperta.ui import keys
from koperta.ui.dialogs.drafts import DraftsView
from koperta.ui.dialogs.views import Views
from koperta.ui.main.prompter import Prompter
from koperta.ui.session import Session
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.terminal.screen import BaseScreen

if TYPE_CHECKING:
    from koperta.ui.dialogs.steer import SteerDialog


class RunKeys(BaseScreen):
    """A subclass says which run, stage and message the user has before them."""

    def __init__(self, session: Session, views: Views, prompter: Prompter) -> None:
        super().__init__(session)
        self.views = views
        self.prompter = prompter
        self._being_sent: set[tuple[str, str]] = set()  # A sending can outlast its dialog.
        views.open_prompt = prompter.open

    @property
    def run_in_hand(self) -> FollowedRun | None:
        raise NotImplementedError

    @property
    def stage_in_hand(self) -> str:
        raise NotImplementedError

    @property
    def message_in_hand(self) -> Message | None:
        raise NotImplementedError

    def action_prompt(self) -> None:
        self.prompter.open_next()

    def action_message(self) -> None:
        from koperta.ui.dialogs.steer import MessageDialog

        self._steer(MessageDialog)

    def _steer(self, dialog: type["SteerDialog"]) -> None:
        run, stage = self.run_in_hand, self.stage_in_hand
        before_next_key(self.app, dialog.open(self.app, self.session, run, stage, self._being_sent))

    def action_rename(self) -> None:
        from koperta.ui.dialogs.rename import RenameDialog

        run = self.run_in_hand
        if self.session.read_only:
            self.session.say("This screen is read-only.", "warn")
        elif not (run and "rename" in run.kind.own_actions):
            self.session.say("Only a conversation can be renamed.")
        else:
            self._open_once_read(lambda run: self.app.push_screen(RenameDialog(self.session, run)))

    def action_review(self) -> None:
        from koperta.ui.dialogs.changes import ChangesScreen

        if self.run_in_hand:
            self._open_once_read(lambda run: self.app.push_screen(ChangesScreen(self.session, run)))
        else:
            self.session.say("Choose a run to review its changes.")

    def _open_once_read(self, open_view: Callable[[FollowedRun], object]) -> None:
        """A view of half a run could wrongly say that it has no problems."""

        async def wait_and_open(run: FollowedRun) -> None:
            if await self.session.until_read(run) and self.is_current:
                open_view(run)

        if run := self.run_in_hand:
            before_next_key(self.app, wait_and_open(run))

    def action_abort_stage(self) -> None:
        from koperta.ui.dialogs.steer import AbortDialog

        self._steer(AbortDialog)

    def action_new_agent(self) -> None:
        from koperta.ui.dialogs.start import StartDialog

        before_next_key(self.app, StartDialog.open(self.app, self.session, self.run_in_hand))

    def action_window(self) -> None:
        if self.session.read_only:
            self.session.say("This screen is read-only.", "warn")
        elif run := self.run_in_hand:
            before_next_key(self.app, self._visit(run.host or run))

    async def _visit(self, run: FollowedRun) -> None:
        from koperta.control.client import visit

        try:
            going = await off_loop(visit, run)
        except KopertaError as error:
            self.session.say(str(error), "warn")
            return
        if not going.command:
            self.session.say(f"From the agent's window, {going.way_back} brings you back.")
        else:
            with self.app.suspend():
                # An exception that left this block would never give the terminal back.
                try:
                    going.stay()
                except KopertaError as error:
                    self.session.say(str(error), "warn")

    def action_timeline(self) -> None:
        self._open_once_read(self.views.timeline)

    def action_thread(self) -> None:
        self._open_once_read(self._thread)

    def _thread(self, run: FollowedRun) -> None:
        if run is self.run_in_hand and (message := self.message_in_hand):
            self.views.thread(run.owner_of(message), message)

    def action_decisions(self) -> None:
        self._open_once_read(self.views.decisions)

    def action_problems(self) -> None:
        self._open_once_read(self.views.problems)

    def action_copy(self) -> None:
        if (run := self.run_in_hand) and (message := self.message_in_hand):
            self.views.copy(RunMessage(run.owner_of(message), message))

    def action_drafts(self) -> None:
        self.app.push_screen(DraftsView(self.session, self.views))

    def action_rules(self) -> None:
        from koperta.ui.dialogs.rules import RulesView

        self.app.push_screen(RulesView(self.session, self.views))

    def action_help(self) -> None:
        self.views.help(keys.MAIN)

    def action_quit(self) -> None:
        self.app.exit()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """The keys of replay are off unless a run is being replayed."""
        return action not in keys.GROUPS[keys.REPLAY] or self.session.player is not None

    def action_pause(self) -> None:
        if self.session.player:
            self.session.player.toggle()

    def action_step(self, count: int = 1) -> None:
        if self.session.player:
            self.session.player.step(count)

    def action_step_back(self) -> None:
        self.action_step(-1)

    def action_faster(self, factor: float = 2) -> None:
        if self.session.player:
            self.session.player.change_speed(factor)

    def action_slower(self) -> None:
        self.action_faster(0.5)
