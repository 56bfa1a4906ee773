"""The review of a run's changes while no prompt is open."""

import asyncio
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.worker import Worker

from koperta.approval.changes_review import ChangesReview
from koperta.approval.run_actions import Preview, RunActions
from koperta.control.proposals import Proposal
from koperta.errors import Changed, KopertaError
from koperta.inbox.inbox import Inbox
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.local_run import LocalRun
from koperta.text import counted, one_line
from koperta.threads import off_loop
from koperta.ui import keys
from koperta.ui.dialogs.files_dialog import FilesDialog
from koperta.ui.dialogs.landing import LandingDialog
from koperta.ui.dialogs.run_action import RunActionScreen
from koperta.ui.reader.reader import Reader
from koperta.ui.render.rows import Row, prose, row
from koperta.ui.terminal.keyboard import before_next_key, in_background
from koperta.ui.widgets.bar import BarItem, hint, plain_hint
from koperta.ui.widgets.dialog import button
from koperta.ui.widgets.guide_bar import GuideBar
from koperta.ui.widgets.help import HelpView
from koperta.ui.widgets.pane import set_border_titles

_LEAST_BETWEEN_LOOKS_S = 5


class ChangesScreen(FilesDialog):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(
        "send", "later", "message", "review", "editor", "raw", "help", *keys.GROUPS[keys.REVIEW]
    )

    def __init__(self, inbox: Inbox, run: FollowedRun) -> None:
        super().__init__(inbox, run)
        self._review: ChangesReview | None = None
        self._stale: list[str] = []  # These files have changed again since they were read.
        self._watcher: Worker[object] | None = None
        self._guide = GuideBar()

    def compose(self) -> ComposeResult:
        if self.app.guide:
            yield self._guide
        yield from super().compose()

    def on_mount(self) -> None:
        self.is_ready = True
        set_border_titles(self._note, "Note to the agent")
        self.action_review()
        self.sync(is_tick=False)

    def action_review(self) -> None:
        """Read the changes, for the first time or afresh."""
        if not self.is_busy:
            self.is_busy = True
            if self._watcher:
                self._watcher.cancel()
            before_next_key(self.app, self._load())

    async def _load(self) -> None:
        old = self._reader
        self._looking.display, self._reader = True, None
        self._looking.show(prose("Looking for changes…", "muted"))
        if old:
            await old.remove()
        try:
            review = await off_loop(ChangesReview, self._run, self.app.saver, self._draft)
        except KopertaError as error:
            self._looking.show(prose(str(error), "warn"))
            return
        finally:
            self.is_busy = False
        if self.is_ready:
            await self._show(review, old.contents.page.name if old and old.contents.page else "")

    async def _show(self, review: ChangesReview, file: str) -> None:
        draft = review.draft
        reader = Reader(self._run, draft, [review.files])
        reader.contents.go_to_file(file)
        await self._mount_reader(reader, draft)
        self._review, self._stale, self._note.display = review, [], bool(draft.note)
        self.take_focus()
        self.sync(is_tick=False)
        self._watcher = in_background(self, partial(self._watch, review))

    async def _watch(self, review: ChangesReview) -> None:
        """The agent may be at work. What is being read stays as it is until the user asks."""
        took = 0.0
        while not self._stale:
            await asyncio.sleep(max(_LEAST_BETWEEN_LOOKS_S, 10 * took))
            began = time.monotonic()
            self._stale = await off_loop(review.changed_names)
            took = time.monotonic() - began

    def takes_at_once(self, key: str) -> bool:
        """While the changes are compared, the user can leave or read the help."""
        names = [*self.app.keymap.names("later"), *self.app.keymap.names("help")]
        return self._reader is None and key in names

    def sync(self, is_tick: bool) -> None:
        super().sync(is_tick)
        if self.app.guide:
            self._guide.show(self.app.guide.in_review(self._run))
        title = one_line(self._run.heading, 60)
        set_border_titles(
            self._box, f"Review · {title}", f"{self.app.keymap.keys('help')[-1]} Help"
        )
        self._buttons.show(*self._buttons_shown())

    def status_rows(self) -> Iterator[Row]:
        yield from super().status_rows()
        if self._stale:
            files, key = counted(len(self._stale), "file"), self.app.keymap.key("review")
            yield row((f"{files} changed meanwhile. {key} reloads.", "warn"))

    def _buttons_shown(self) -> tuple[list[BarItem], list[BarItem]]:
        keymap = self.app.keymap
        close = button(keymap, "later", "Keep the note" if self.focused is self._note else "Close")
        if self.app.read_only:
            return [plain_hint("Read-only:", "nothing can be sent")], close
        if self._review is None:
            return [], close
        if self._reader and self._reader.is_commenting:
            return [BarItem(Text.assemble((" Comments are sent together, later.", "muted")))], []
        draft = self._review.draft
        what = counted(len(draft.comments), "comment") if draft.comments else "the note"
        label, style = (f"Send {what}", "ok.filled") if draft.text else ("Send", "muted")
        usable = (action for action in keys.GROUPS[keys.REVIEW] if self.check_action(action, ()))
        left = [*button(keymap, "message", "Note"), *(hint(keymap, action) for action in usable)]
        right = [*close, *button(keymap, "send", label, style), BarItem(Text(" "))]
        return [] if self.is_typing else left, right

    def _act(self, verb: str, make_preview: Callable[[RunActions], Preview]) -> None:
        assert isinstance(self._run, LocalRun)
        screen = RunActionScreen(self._inbox, self._run, verb, make_preview, self.action_review)
        self.app.push_screen(screen)

    def action_undo_file(self) -> None:
        page = self._reader.contents.page if self._reader else None
        if self._review and page and (change := page.change):
            base = self._review.files.current.comparison.checkpoint
            self._act("Undo", lambda actions: actions.preview_undo_file(change, base))

    def action_undo(self) -> None:
        self._act("Undo", RunActions.preview_undo)

    def action_redo(self) -> None:
        self._act("Redo", RunActions.preview_redo)

    def action_commit(self) -> None:
        self._act("Commit", RunActions.preview_commit)

    def on_draft_changed(self) -> None:
        if self._review:
            self.save(self._review.draft)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("send", "message"):
            return self._reader is not None and not self.app.read_only
        if action in keys.GROUPS[keys.REVIEW]:
            return bool(self._reader and self._review and action in self._review.possible_actions)
        return True

    def action_message(self) -> None:
        self._note.display = True
        self.set_focus(self._note)

    def action_merge(self) -> None:
        if self._review:
            before_next_key(self.app, self._propose(self._review.propose_merge))

    def action_discard(self) -> None:
        if self._review:
            before_next_key(self.app, self._propose(self._review.propose_discard))

    async def _propose(self, propose: Callable[[], Proposal]) -> None:
        self.problem = ""
        try:
            proposal = await off_loop(propose)
        except Changed as change:
            self._after_landing(change)
        except KopertaError as error:
            self.problem = str(error)
        else:
            if self.app.screen is self:
                self.app.push_screen(LandingDialog(proposal, self._after_landing))

    def _after_landing(self, change: Changed | None) -> None:
        if change:
            self.app.status.say(f"{change} This is how it stands now.", "warn", until_seen=True)
            self.action_review()
        else:
            self.close()

    def action_later(self) -> None:
        if self.focused is self._note:
            self._note.display = bool(self._note.text)
            self.take_focus()
        else:
            super().action_later()

    def action_send(self) -> None:
        if not (self._review and self._reader) or self.is_busy:
            return
        if self._reader.is_commenting:
            self._reader.step_back()
            self.app.status.say("The comment is kept. Nothing was sent.")
        elif self._review.draft.text:
            self.is_busy = True
            before_next_key(self.app, self.in_turn(self._run, self._send(self._review)))
        else:
            key = self.app.keymap.key
            self.problem = f"Write first: {key('comment')} comments, {key('message')} adds a note."

    async def _send(self, review: ChangesReview) -> None:
        sent = review.draft.snapshot()
        with self.reporting_failure():
            outcome = await off_loop(review.send, sent)
            review.forget(sent)
            self.save(review.draft)
            self.app.status.say(f"Sent your review. {outcome.removeprefix('Sent. ')}", "ok")
            self.close_after_sending()

    def close(self) -> None:
        if self.is_ready and self._review and self._reader:
            off_loop(self._review.remember, self._reader.contents.opened)
        super().close()

    def action_raw(self) -> None:
        if self._reader:
            self._reader.toggle_raw()

    def action_help(self) -> None:
        self.app.push_screen(HelpView(self._inbox, keys.READER))
