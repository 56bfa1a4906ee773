"""The dialog in which the user gives a conversation a name."""

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Input

from koperta.errors import KopertaError
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line
from koperta.threads import off_loop
from koperta.ui.render.rows import prose
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.widgets.dialog import SmallDialog
from koperta.ui.widgets.fields import LineField
from koperta.ui.widgets.pane import Label, set_border_titles

_LONGEST = 120  # characters


class RenameDialog(SmallDialog):
    keeps_drafts = False

    def __init__(self, run: FollowedRun) -> None:
        name = one_line(run.state.own_name, _LONGEST)
        self._field = LineField(name, max_length=_LONGEST + 1, compact=True, id="name")
        super().__init__(self._field)
        self._run = run
        self._intro = Label("intro")

    def compose(self) -> ComposeResult:
        with Vertical(id="box", classes="-message") as box:
            set_border_titles(box, f"Rename · {self._run.label}")
            yield from (self._intro, self._field, self._status, self._buttons)

    def on_mount(self) -> None:
        self._intro.show(
            prose("With no name, it goes by its first request. The agent is not told.")
        )

    def sync(self, is_tick: bool) -> None:
        self.show_footer("Rename", key="Enter")

    def decides_on(self, key: str) -> bool:
        return False  # A name decides nothing.

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.action_send()

    def action_send(self) -> None:
        before_next_key(self.app, self.in_turn(self._run, self._rename(self._field.value)))

    async def _rename(self, name: str) -> None:
        try:
            await off_loop(self._run.rename, name)
        except KopertaError as error:
            self.fail(error, "It was not renamed: ")
        else:
            self.close_after_sending()
