"""Shows what an undo, a redo or a commit would do, and does it on the send key."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical

from koperta.approval.input_gate import InputGate
from koperta.approval.run_actions import Preview, RunActions
from koperta.errors import KopertaError
from koperta.review.pages.changed_files import ChangedFiles, file_set
from koperta.review.pages.page import PageMaker
from koperta.review.saved.draft_saver import DraftSaver
from koperta.review.saved.drafts import Draft
from koperta.review.saved.viewed import ViewedMarks
from koperta.supervisor.local_run import LocalRun
from koperta.text import counted, one_line
from koperta.threads import off_loop
from koperta.ui import keys
from koperta.ui.keys import Keymap
from koperta.ui.prompt.editor import OutsideEditor, put_in_field
from koperta.ui.reader.reader import Reader
from koperta.ui.render.rows import prose
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.terminal.remarks import Remarks
from koperta.ui.terminal.textual_internals import Frame
from koperta.ui.widgets.bar import Bar
from koperta.ui.widgets.chrome import Header
from koperta.ui.widgets.dialog import Dialog, button
from koperta.ui.widgets.fields import set_text, text_field
from koperta.ui.widgets.pane import Label, set_border_titles

_COMMIT = "Commit"
_DRAFT_KEY = ("", "commit")  # It stands in place of a request's sender and id.


class RunActionScreen(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("send", "later", "editor")
    DEFAULT_CSS = "RunActionScreen #looking { height: 1fr; padding: 1; }"
    yields_to_prompts = True

    def __init__(
        self,
        keymap: Keymap,
        gate: InputGate,
        remarks: Remarks,
        drafts: DraftSaver,
        header: Header,
        run: LocalRun,
        verb: str,
        look: Callable[[RunActions], Preview],
        on_done: Callable[[], None],
    ) -> None:
        super().__init__(keymap, gate, remarks, drafts)
        self._load_draft, self._header_words = drafts.load, header
        self._run, self._verb, self._look, self._on_done = run, verb, look, on_done
        self._title, self._count = verb, 0
        self._is_busy = False
        self._drawn_at = math.inf
        self._actions: RunActions | None = None
        self._reader: Reader | None = None
        self._draft = Draft("", *_DRAFT_KEY)
        self._header, self._box = Bar("header"), Vertical(id="box", classes="-changes")
        self._waiting, self._message = Label("looking"), text_field(id="note")
        self._status, self._buttons = Label("status"), Bar("buttons")

    @property
    def is_typing(self) -> bool:
        return self.focused is self._message or bool(self._reader and self._reader.is_typing)

    def compose(self) -> ComposeResult:
        yield self._header
        with self._box:
            yield from (self._waiting, self._message, self._status, self._buttons)

    def on_mount(self) -> None:
        self.is_ready, self._message.display = True, False
        set_border_titles(self._message, "Commit message")
        self._waiting.show(prose("Looking at the files…", "muted"))
        self.sync(is_tick=False)
        before_next_key(self.app, self._load())

    def _read(self) -> tuple[RunActions, Preview, ChangedFiles]:
        actions = RunActions(self._run)
        preview = self._look(actions)
        if self._verb == _COMMIT:
            self._draft = self._load_draft(self._run.key, *_DRAFT_KEY)
            self._draft.asked = "Your commit message"
        files = ChangedFiles([file_set(preview.comparison, PageMaker())], ViewedMarks())
        files.marks_undeclared = False
        return actions, preview, files

    async def _load(self) -> None:
        try:
            self._actions, preview, files = await off_loop(self._read)
        except KopertaError as error:
            self._waiting.show(prose(str(error), "warn"))
            return
        if not preview.comparison.changes:
            self._waiting.show(prose("\n".join([preview.nothing, *preview.comparison.remarks])))
        elif self.is_ready:
            reader = Reader(
                self.keymap,
                self.remarks,
                self._run,
                Draft("", "", ""),
                [files],
                takes_comments=False,
            )
            await self._box.mount(reader, before=self._message)
            self._reader, self._title, self._count = reader, preview.title, len(files.current.pages)
            set_text(self._message, self._draft.note)
            self._waiting.display, self._message.display = False, self._verb == _COMMIT
            self.take_focus()
            self.sync(is_tick=False)

    def frame_sent(self, frame: Frame) -> None:
        if self._count and self._drawn_at == math.inf and frame.rows_of(self._buttons):
            self._drawn_at = time.perf_counter()

    def take_focus(self) -> None:
        if self._reader:
            field = self._message if self._message.display else self._reader.body
            self.set_focus(field, scroll_visible=False)

    def sync(self, is_tick: bool) -> None:
        self._header.show(*self._header_words.items(self._run))
        run = one_line(self._run.state.title or self._run.title, 40)
        set_border_titles(self._box, f"{one_line(self._title, 60)} · {run}")
        self._status.show(list(self.status_rows()))
        back = button(self.keymap, "later", "Back")
        label = f"{self._verb} {counted(self._count, 'file')}"
        go = [*button(self.keymap, "send", label, "warn.filled"), back[0]] if self._count else []
        self._buttons.show([], [*back, *go])
        if self._reader:
            self._reader.sync()

    def on_text_area_changed(self) -> None:
        if self._draft.note != self._message.text:
            self._draft.note = self._message.text
            self.save(self._draft)

    def action_editor(self) -> None:
        if (field := self._message).has_focus:
            take = partial(put_in_field, field, field)
            try:
                OutsideEditor().edit(
                    self.app, self._draft.first_path, field.text, take, is_note=True
                )
            except KopertaError as error:
                self.problem = str(error)

    def action_later(self) -> None:
        if not (self._reader and self._reader.step_back()):
            self.close()

    def action_send(self) -> None:
        if self._count and self.gate.pressed_at < self._drawn_at:
            self.problem = "That key came before you could see this, so it did nothing."
        elif self._count and self._actions and not self._is_busy:
            self._is_busy = True
            before_next_key(self.app, self._carry_out(self._actions))

    async def _carry_out(self, actions: RunActions) -> None:
        try:
            if self._verb == _COMMIT:
                done = await off_loop(actions.do_commit, self._message.text, False)
                self._draft.note = ""
                self.save(self._draft)
            else:
                done = await off_loop(actions.do_undo)
        except KopertaError as error:
            self._is_busy = False
            self.fail(error, lead="")
            return
        self.remarks.say(done, "ok")
        self.close()
        self._on_done()
