"""Writing the text of a field, or a plan, in the user's own editor."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from koperta.errors import KopertaError
from koperta.review.saved.editor_files import EditorFile
from koperta.text import editable
from koperta.threads import off_loop
from koperta.ui.terminal.editor import editor_command, run_editor
from koperta.ui.widgets.fields import TextField

Take = Callable[[str, str], None]
"""Is given the text that an edit began from, and its result."""
UNCHANGED = (
    "The text came back unchanged. If your editor is still open, what you save there will show "
    "here. An option such as --wait in VISUAL makes koperta wait for it."
)


@dataclass
class _Edit:
    file: EditorFile
    text: str  # This is the text that was last taken from the file.
    take: Take


class OutsideEditor:
    """Runs the editor, and goes on watching the file of one that has returned at once."""

    def __init__(self) -> None:
        self.watched: list[_Edit] = []

    def edit(self, app: App[Any], beside: Path, text: str, take: Take, *, is_note: bool) -> None:
        """Give the terminal to the editor until it exits. What arrives meanwhile waits on disk.

        Raises KopertaError if it fails or changes nothing. Whatever it has saved is taken anyway.
        """
        command = editor_command()
        try:
            file = EditorFile.create(beside, text, is_note=is_note)
            failure = run_editor(app, [*command, str(file.path)])
            edited = file.changed_text() if file.path.exists() else None
        except (OSError, SuspendNotSupported) as error:
            raise KopertaError(f"The editor failed: {error}") from None
        if edited is not None:
            take(text, edited)
        self.watched.append(_Edit(file, text if edited is None else edited, take))
        if failure:
            raise KopertaError(f"The editor failed: {failure}")
        if edited is None:
            raise KopertaError(UNCHANGED)

    async def take_late_texts(self, may_take: Callable[[], bool] = lambda: True) -> bool:
        """Take what editors that are still open have saved, and tell whether there was any."""
        late = await off_loop(self._read_late_texts) if self.watched else []
        if not (late and may_take()):
            return False
        for edit, text in late:
            before, edit.text = edit.text, text
            edit.take(before, text)
        return True

    def _read_late_texts(self) -> list[tuple[_Edit, str]]:
        late = []
        for edit in list(self.watched):
            with suppress(OSError):
                # An empty file is one in the middle of being saved.
                if (text := edit.file.changed_text()) and text != edit.text:
                    late.append((edit, text))
        return late

    def tidy(self) -> None:
        """Remove the files that hold nothing new. Any other shows among the drafts. Blocks."""
        for edit in self.watched:
            with suppress(OSError):
                if edit.file.changed_text() in (None, edit.text):
                    edit.file.remove()


def put_in_field(field: TextField, note: TextField, began: str, edited: str) -> None:
    """Add an edit to the note instead if its field has gone, or holds other words by now."""
    if field.is_attached and field.text == editable(began) and (field.display or field is note):
        field.rewrite(edited)
    else:
        note.rewrite(f"{note.text}\n\n{edited}".lstrip("\n"))
