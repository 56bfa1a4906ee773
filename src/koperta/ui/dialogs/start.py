"""The dialog in which the user gives a new agent its task."""

from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import TextArea

from koperta.control import starting
from koperta.errors import KopertaError
from koperta.review.saved.drafts import Draft
from koperta.text import one_line
from koperta.threads import off_loop
from koperta.ui.render.rows import row
from koperta.ui.widgets.dialog import SmallDialog
from koperta.ui.widgets.fields import text_field
from koperta.ui.widgets.pane import Choices, set_border_titles


class StartDialog(SmallDialog):
    def __init__(self, project: Path, ways: list[starting.Way], draft: Draft) -> None:
        self._field = text_field(draft.note, id="note")
        super().__init__(self._field)
        self._project, self._ways, self._draft = project, ways, draft
        self._draft.asked = f"A task for a new agent · {project.name}"
        self._choices = Choices("stage-choices")
        self._choices.marks_cursor_unfocused = True

    def compose(self) -> ComposeResult:
        with Vertical(id="box", classes="-message") as box:
            set_border_titles(box, f"New agent · {one_line(self._project.name, 50)}")
            yield from (self._choices, self._field, self._status, self._buttons)

    def on_mount(self) -> None:
        self._choices.show(
            row((way.title, "bold"), " in a new worktree" if way.in_worktree else " in this folder")
            for way in self._ways
        )
        advice = "Tab, then ↑↓, picks another" if len(self._ways) > 1 else ""
        set_border_titles(self._field, "Its task", advice)

    def sync(self, is_tick: bool) -> None:
        self.show_footer("Starting…" if self.is_busy else "Start")

    def on_text_area_changed(self, event: TextArea.Changed) -> None:
        self._draft.note = event.text_area.text
        self.save(self._draft)

    def action_send(self) -> None:
        if not self.is_busy:
            self.is_busy = True
            self.sync(is_tick=False)
            self.app.run_worker(self._start(self._field.text), description="starting an agent")

    async def _start(self, task: str) -> None:
        way = self._ways[self._choices.cursor]
        start = partial(starting.start, way.agent, task, self._project, in_worktree=way.in_worktree)
        try:
            started = await off_loop(start)
        except KopertaError as error:
            self.problem, self.is_busy = str(error), False
            self.sync(is_tick=False)
            return
        self._draft.note = self._field.text.removeprefix(task).lstrip()
        self.save(self._draft)
        self.app.status.say(started.summary, "ok")
        self.close_after_sending()
