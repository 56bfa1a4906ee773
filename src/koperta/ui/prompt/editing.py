"""Takes a prompt's fields and its plan to the outside editor, and the results back."""

from collections.abc import Callable
from functools import partial

from textual.screen import Screen

from koperta.approval.open_prompt import OpenPrompt
from koperta.ui.prompt.body import PromptBody
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.widgets.fields import TextField
from koperta.ui.widgets.outside_editor import OutsideEditor, put_in_field


class Editing:
    def __init__(
        self, screen: Screen[None], prompt: OpenPrompt, body: Callable[[], PromptBody]
    ) -> None:
        """`body` returns the one that is shown, which a new version replaces."""
        self._screen = screen
        self._prompt = prompt
        self._body = body
        self.editor = OutsideEditor()

    def edit_field(self) -> None:
        """Edit the field that has the focus, or else the note. Raises KopertaError."""
        focused, note = self._screen.focused, self._body().note
        field = focused if isinstance(focused, TextField) else note
        note_for = self._prompt.draft.note_for if field is note else ""
        self._edit(field.text, partial(self._put_in_field, field, note_for), is_note=field is note)

    def edit_plan(self) -> None:
        """Raises KopertaError."""
        prompt = self._prompt
        plan = prompt.edited or prompt.version.editable_text
        text = prompt.stand_ins.spell(plan.replace(self._plan_line_end, "\n"))
        self._edit(text, self._take_plan, is_note=False)

    @property
    def _plan_line_end(self) -> str:
        """The editor's file has plain line ends, so the plan's own are put back afterwards."""
        plan = self._prompt.version.editable_text
        return "\r\n" if 0 < plan.count("\r\n") == plan.count("\n") else "\n"

    def _edit(self, text: str, take: Callable[[str, str], None], *, is_note: bool) -> None:
        beside = self._prompt.draft.first_path
        self.editor.edit(self._screen.app, beside, text, take, is_note=is_note)

    def _put_in_field(self, field: TextField, note_for: str, began: str, edited: str) -> None:
        if not self._prompt.set_late_note_aside(note_for, began, edited):
            put_in_field(field, self._body().note, began, edited)

    def _take_plan(self, began: str, edited: str) -> None:
        prompt = self._prompt
        if prompt.version.editable_text.endswith("\n"):
            edited += "\n"  # An editor's last line end was taken off, as a note has none.
        prompt.write_edit(edited.replace("\n", self._plan_line_end) if edited.strip() else "")
        prompt.save_draft()
        before_next_key(self._screen.app, self._prompt.show_edit())

    async def take_late_texts(self) -> None:
        prompt, body = self._prompt, self._body
        if await self.editor.take_late_texts(lambda: body().is_attached and not prompt.is_sending):
            prompt.seen.start_again()  # A yes would now send something else.
            self._screen.refresh()
