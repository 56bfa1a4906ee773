"""The dialog in which the user gives a conversation a name."""

from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line
from koperta.threads import off_loop
from koperta.ui.render.rows import prose
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.widgets.dialog import SmallDialog
from koperta.ui.widgets.fields import LineField
from koperta.ui.widgets.pane import Label

_MOST_CHARACTERS = 120


class RenameDialog(SmallDialog):
    keeps_drafts = False

    def __init__(self, run: FollowedRun) -> None:
        name = one_line(run.state.own_name, _MOST_CHARACTERS)
        self._field = LineField(name, max_length=_MOST_CHARACTERS + 1, compact=True, id="name")
        intro = Label("intro")
        intro.show(prose("With no name, it goes by its first request. The agent is not told."))
        super().__init__(f"Rename · {run.label}", intro, self._field)
        self._run = run

    def sync(self, is_tick: bool) -> None:
        self.show_footer("Rename", key="Enter")

    def decides_on(self, key: str) -> bool:
        return False  # A name decides nothing.

    def on_input_submitted(self) -> None:
        self.action_send()

    def action_send(self) -> None:
        before_next_key(self.app, self.in_turn(self._run, self._rename(self._field.value)))

    async def _rename(self, name: str) -> None:
        with self.reporting_failure("It was not renamed: "):
            await off_loop(self._run.rename, name)
            self.close_after_sending()
