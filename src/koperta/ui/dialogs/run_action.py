"""Shows what an undo, a redo or a commit would do, and does it on the send key."""

import math
import time
from collections.abc import Callable
from typing import ClassVar

from textual.binding import BindingType

from koperta.approval.run_actions import Preview, RunActions
from koperta.errors import KopertaError
from koperta.inbox.inbox import Inbox
from koperta.review.pages.changed_files import ChangedFiles, file_set
from koperta.review.pages.page import PageMaker
from koperta.review.saved.drafts import Draft
from koperta.review.saved.viewed import ViewedMarks
from koperta.supervisor.local_run import LocalRun
from koperta.text import counted, one_line
from koperta.threads import off_loop
from koperta.ui import keys
from koperta.ui.dialogs.files_dialog import FilesDialog
from koperta.ui.reader.reader import Reader
from koperta.ui.render.rows import prose
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.terminal.textual_internals import Frame
from koperta.ui.widgets.dialog import button
from koperta.ui.widgets.pane import set_border_titles

_COMMIT = "Commit"
_DRAFT_KEY = ("", "commit")  # It stands in place of a request's sender and id.


class RunActionScreen(FilesDialog):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("send", "later", "editor")
    _run: LocalRun

    def __init__(
        self,
        inbox: Inbox,
        run: LocalRun,
        verb: str,
        make_preview: Callable[[RunActions], Preview],
        on_done: Callable[[], None],
    ) -> None:
        super().__init__(inbox, run)
        self._load_draft = self.app.drafts.load
        self._verb, self._make_preview, self._on_done = verb, make_preview, on_done
        self._title, self._count = verb, 0
        self._drawn_at = math.inf
        self._actions: RunActions | None = None  # It is None until there is something to do.

    def on_mount(self) -> None:
        self.is_ready = True
        set_border_titles(self._note, "Commit message")
        self._looking.show(prose("Looking at the files…", "muted"))
        self.sync(is_tick=False)
        before_next_key(self.app, self._load())

    def _read(self) -> tuple[RunActions, Preview, ChangedFiles, Draft]:
        actions, draft = RunActions(self._run), Draft("", *_DRAFT_KEY)
        preview = self._make_preview(actions)
        if self._verb == _COMMIT:
            draft = self._load_draft(self._run.key, *_DRAFT_KEY)
            draft.asked = "Your commit message"
        files = ChangedFiles([file_set(preview.comparison, PageMaker())], ViewedMarks())
        files.marks_undeclared = False
        return actions, preview, files, draft

    async def _load(self) -> None:
        try:
            actions, preview, files, draft = await off_loop(self._read)
        except KopertaError as error:
            self._looking.show(prose(str(error), "warn"))
            return
        if not preview.comparison.changes:
            self._looking.show(prose("\n".join([preview.nothing, *preview.comparison.remarks])))
        elif self.is_ready:
            reader = Reader(self._run, draft, [files], takes_comments=False)
            await self._mount_reader(reader, draft)
            self._actions, self._title = actions, preview.title
            self._count = len(files.current.pages)
            self._note.display = self._verb == _COMMIT
            self.take_focus()
            self.sync(is_tick=False)

    def frame_sent(self, frame: Frame) -> None:
        if self._actions and self._drawn_at == math.inf and frame.rows_of(self._buttons):
            self._drawn_at = time.perf_counter()

    def take_focus(self) -> None:
        if self._note.display:
            self.set_focus(self._note, scroll_visible=False)
        else:
            super().take_focus()

    def sync(self, is_tick: bool) -> None:
        super().sync(is_tick)
        run = one_line(self._run.heading, 40)
        set_border_titles(self._box, f"{one_line(self._title, 60)} · {run}")
        back = button(self.app.keymap, "later", "Back")
        label = f"{self._verb} {counted(self._count, 'file')}"
        go = (
            [*button(self.app.keymap, "send", label, "warn.filled"), back[0]]
            if self._actions
            else []
        )
        self._buttons.show([], [*back, *go])

    def action_send(self) -> None:
        if self.is_busy or not (self._actions and self._draft):
            return
        if self.app.gate.pressed_at < self._drawn_at:
            self.problem = "That key came before you could see this, so it did nothing."
        else:
            self.is_busy = True
            before_next_key(self.app, self._carry_out(self._actions, self._draft))

    async def _carry_out(self, actions: RunActions, draft: Draft) -> None:
        with self.reporting_failure(lead=""):
            if self._verb == _COMMIT:
                done = await off_loop(actions.do_commit, self._note.text, False)
                draft.note = ""
                self.save(draft)
            else:
                done = await off_loop(actions.do_undo)
            self.app.status.say(done, "ok")
            self.close()
            self._on_done()
