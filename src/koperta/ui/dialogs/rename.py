"""The dialog in which the user gives a conversation a name."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widgets import Input

from koperta.errors import KopertaError
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line
from koperta.threads import off_loop
from koperta.ui import keys
from koperta.ui.render.rows import prose
from koperta.ui.session import Session
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.widgets.bar import Bar
from koperta.ui.widgets.dialog import Dialog, button
from koperta.ui.widgets.fields import LineField
from koperta.ui.widgets.pane import Label, set_border_titles

_LONGEST = 120  # characters


class RenameDialog(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("send", "later")

    def __init__(self, session: Session, run: FollowedRun) -> None:
        super().__init__(session)
        self._run = run
        name = one_line(run.state.own_name, _LONGEST)
        self._field = LineField(name, max_length=_LONGEST + 1, compact=True, id="name")
        self._intro, self._status, self._buttons = Label("intro"), Label("status"), Bar("buttons")

    def compose(self) -> ComposeResult:
        with Vertical(id="box", classes="-message") as box:
            set_border_titles(box, f"Rename · {self._run.label}")
            yield from (self._intro, self._field, self._status, self._buttons)

    def on_mount(self) -> None:
        self.is_ready = True
        self._intro.show(
            prose("With no name, it goes by its first request. The agent is not told.")
        )
        self.take_focus()
        self.sync(is_tick=True)

    def take_focus(self) -> None:
        self.set_focus(self._field)

    def sync(self, is_tick: bool) -> None:
        keymap = self.session.keymap
        self._status.show(self.status_rows())
        rename = button(keymap, "send", "Rename", "info.filled", key="Enter")
        self._buttons.show([], [*button(keymap, "later", "Close"), *rename])

    def action_later(self) -> None:
        self.close()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.action_send()

    def action_send(self) -> None:
        before_next_key(self.app, self.in_turn(self._run, self._rename(self._field.value)))

    async def _rename(self, name: str) -> None:
        try:
            await off_loop(self._run.rename, name)
        except KopertaError as error:
            self.problem = str(error)
        else:
            self.close_after_sending()
