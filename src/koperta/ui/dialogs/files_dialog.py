"""The frame that a review and a preview share: a run's changed files, above a field for words."""

from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import TextArea

from koperta.errors import KopertaError
from koperta.inbox.inbox import Inbox
from koperta.review.saved.drafts import Draft
from koperta.supervisor.followed import FollowedRun
from koperta.threads import off_loop
from koperta.ui.reader.reader import Reader
from koperta.ui.terminal.keyboard import in_background
from koperta.ui.widgets.bar import Bar
from koperta.ui.widgets.chrome import Header
from koperta.ui.widgets.dialog import Dialog
from koperta.ui.widgets.fields import TextField, set_text, text_field
from koperta.ui.widgets.outside_editor import OutsideEditor, put_in_field
from koperta.ui.widgets.pane import Label


class FilesDialog(Dialog):
    DEFAULT_CSS = "FilesDialog #looking { height: 1fr; padding: 1; }"
    yields_to_prompts = True

    def __init__(self, inbox: Inbox, run: FollowedRun) -> None:
        super().__init__()
        self._inbox, self._run = inbox, run
        self._reader: Reader | None = None
        self._draft: Draft | None = None
        self._editor = OutsideEditor()
        self._header, self._box = Header(inbox), Vertical(id="box", classes="-changes")
        self._looking, self._note = Label("looking"), text_field(id="note")
        self._status, self._buttons = Label("status"), Bar("buttons")
        self._note.display = False

    @property
    def is_typing(self) -> bool:
        return self.focused is self._note or (self._reader is not None and self._reader.is_typing)

    def compose(self) -> ComposeResult:
        yield self._header
        with self._box:
            yield from (self._looking, self._note, self._status, self._buttons)

    def on_unmount(self) -> None:
        off_loop(self._editor.tidy)

    async def _mount_reader(self, reader: Reader, draft: Draft) -> None:
        """Show the files in place of the words that stood in for them, and the draft's note."""
        await self._box.mount(reader, before=self._note)
        self._reader, self._draft, self._looking.display = reader, draft, False
        set_text(self._note, draft.note)

    def take_focus(self) -> None:
        if self._reader:
            self.set_focus(self._reader.body, scroll_visible=False)

    def sync(self, is_tick: bool) -> None:
        self._header.sync(self._run)
        self._status.show(self.status_rows())
        if self._reader:
            self._reader.sync()
        if is_tick and self._editor.watched:
            in_background(self, self._editor.take_late_texts)

    @on(TextArea.Changed, "#note")
    def _note_typed(self) -> None:
        if self._draft and self._draft.note != self._note.text:
            self._draft.note, self._note.display = self._note.text, True
            self.save(self._draft)

    def action_editor(self) -> None:
        if self._draft and isinstance(field := self.focused, TextField):
            take, beside = partial(put_in_field, field, self._note), self._draft.first_path
            try:
                self._editor.edit(self.app, beside, field.text, take, is_note=field is self._note)
            except KopertaError as error:
                self.problem = str(error)

    def action_later(self) -> None:
        if not (self._reader and self._reader.step_back()):
            self.close()
