"""The dialogs in which the user writes unasked: a new agent's task, a message, or a stop."""

from pathlib import Path
from typing import ClassVar

from koperta.control import starting, steering
from koperta.inbox.summary import closing_words
from koperta.protocol.address import address
from koperta.review.saved.drafts import Draft
from koperta.run.units import Unit
from koperta.supervisor.delivery import listening_units, outlook, stop_effect, stoppable_stages
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line
from koperta.threads import off_loop
from koperta.ui.render.rows import Row, prose, row
from koperta.ui.render.words import STATES
from koperta.ui.terminal.keyboard import before_next_key, in_background
from koperta.ui.widgets.dialog import SmallDialog
from koperta.ui.widgets.fields import set_text, text_field
from koperta.ui.widgets.pane import Choices, Label, set_border_titles

_MOST_RECIPIENTS = 200
_MOST_QUOTED_CHARACTERS = 240
_Drafts = set[tuple[str, str]]  # Each is a run's key and a draft's id.


class WritingDialog(SmallDialog):
    """A field whose words are kept as a draft, under a list of those who could get them."""

    FIELD_TITLE: ClassVar[str]
    BOX_CLASS = "-message"

    def __init__(self, title: str, draft: Draft, choices: list[Row], *above: Label) -> None:
        self._draft, self._field = draft, text_field(draft.note, id="note")
        self._choices = Choices("stage-choices")
        self._choices.marks_cursor_unfocused = True
        self._choices.show(choices)
        advice = "Tab, then ↑↓, picks another" if len(choices) > 1 else ""
        set_border_titles(self._field, self.FIELD_TITLE, advice)
        super().__init__(title, *above, self._choices, self._field, classes=self.BOX_CLASS)

    def on_text_area_changed(self) -> None:
        self._keep(self._field.text)

    def _keep(self, text: str) -> None:
        self._draft.note = text
        self.save(self._draft)

    def _keep_typed_since(self, sent: str) -> None:
        self._keep(self._field.text.removeprefix(sent).lstrip())


class StartDialog(WritingDialog):
    FIELD_TITLE = "Its task"

    def __init__(self, project: Path, ways: list[starting.Way], draft: Draft) -> None:
        choices = [
            row((way.title, "bold"), " in a new worktree" if way.in_worktree else " in this folder")
            for way in ways
        ]
        super().__init__(f"New agent · {one_line(project.name, 50)}", draft, choices)
        self._project, self._ways = project, ways
        draft.asked = f"A task for a new agent · {project.name}"

    def sync(self, is_tick: bool) -> None:
        self.show_footer("Starting…" if self.is_busy else "Start")

    def action_send(self) -> None:
        if not self.is_busy:
            self.is_busy = True
            self.sync(is_tick=False)
            self.app.run_worker(self._start(self._field.text), description="starting an agent")

    async def _start(self, task: str) -> None:
        way = self._ways[self._choices.cursor]
        with self.reporting_failure():
            started = await off_loop(
                starting.start, way.agent, task, self._project, in_worktree=way.in_worktree
            )
            self._keep_typed_since(task)
            self.app.status.say(started.summary, "ok")
            self.close_after_sending()


class SteerDialog(WritingDialog):
    """Words for a stage of a run. A subclass says what is sent."""

    DRAFT_ID: ClassVar[str]
    DRAFT_PURPOSE: ClassVar[str]
    BUTTON_STYLE: ClassVar[str]
    NOBODY: ClassVar[str]
    MAY_REPEAT: ClassVar[bool]  # If true, another can follow one that is sent.

    def __init__(
        self, run: FollowedRun, draft: Draft, rows: list[Row], being_sent: _Drafts
    ) -> None:
        self.run, self._being_sent = run, being_sent
        self._intro = Label("intro")
        title, _, _ = self.wording(str(rows[0].value))
        super().__init__(f"{title} · {run.label}", draft, rows, self._intro)
        self._choices.display = run.kind.lists_recipients(len(rows))
        draft.asked = f"{self.DRAFT_PURPOSE} · {run.label}"

    @classmethod
    def recipients(cls, run: FollowedRun, preferred: str) -> list[Row]:
        """A row for each stage that can be picked, the likeliest first."""
        raise NotImplementedError

    def wording(self, stage: str) -> tuple[str, str, str]:
        """The title, the sentence on what will happen, and the button."""
        raise NotImplementedError

    def send(self, stage: str, text: str) -> str:
        """Send it, and return what to say of that. Blocks."""
        raise NotImplementedError

    def sync(self, is_tick: bool) -> None:
        _, sentence, label = self.wording(str(self._choices.value))
        self._intro.show([*self._last_words(), *prose(sentence)])
        self.show_footer("Sending…" if self.is_busy else label, self.BUTTON_STYLE)

    def _last_words(self) -> list[Row]:
        """Show what an agent that waits for the user has said, as this is the reply to it."""
        turn_end = (self.run.host or self.run).turn_end
        said = closing_words(turn_end.text) if turn_end else ""
        if len(said) > _MOST_QUOTED_CHARACTERS:
            said = f"… {said[-_MOST_QUOTED_CHARACTERS:]}"
        return [row(("It said  ", "muted"), (said, "bold"), hang=9)] if said else []

    def action_later(self) -> None:
        self.close()  # A sending that waits for a lock or a relay goes on without its dialog.

    def action_send(self) -> None:
        if not self.is_busy:
            self.is_busy = True
            self._being_sent.add((self.run.key, self.DRAFT_ID))
            sending = self._send(str(self._choices.value), self._field.text)
            before_next_key(self.app, self.in_turn(self.run, sending))

    async def _send(self, stage: str, text: str) -> None:
        with self.reporting_failure():
            confirmation = await off_loop(self.send, stage, text)
            self._keep_typed_since(text)
            self._confirm(confirmation, self._draft.note)
        self._being_sent.discard((self.run.key, self.DRAFT_ID))

    def _confirm(self, confirmation: str, typed_since: str) -> None:
        if typed_since and self.MAY_REPEAT and self.is_ready:
            self.is_busy = False
            set_text(self._field, typed_since)
            self.app.status.say(f"{confirmation} What you typed since is not sent yet.", "ok")
            self.sync(is_tick=False)
        else:
            kept = f" Your draft is under {self.app.keymap.key('drafts')}." if typed_since else ""
            self.app.status.say(confirmation + kept, "ok")
            self.close_after_sending()


def _unit_row(run: FollowedRun, unit: Unit) -> Row:
    look = STATES[run.state_of(unit)]
    return row((one_line(unit.name, 60), "bold"), "  ", look.label, value=unit.name)


class MessageDialog(SteerDialog):
    DRAFT_ID = "message"
    DRAFT_PURPOSE = "A message"
    FIELD_TITLE = "Your message"
    BUTTON_STYLE = "info.filled"
    NOBODY = "There is no run here to write to."
    MAY_REPEAT = True
    _outlook = ""  # This is set if the message can go a better way than by the hooks.

    @classmethod
    def recipients(cls, run: FollowedRun, preferred: str) -> list[Row]:
        rows = [row((run.kind.addressee(run.state, run.name), "bold"), value="")]
        rows += (_unit_row(run, unit) for unit in listening_units(run))
        return sorted(rows, key=lambda item: item.value != preferred)

    def wording(self, stage: str) -> tuple[str, str, str]:
        label = f"Send to {one_line(stage, 30)}" if stage else "Send message"
        return "Message", self._outlook or outlook(self.run, stage), label

    def on_show(self) -> None:
        in_background(self, self._look_ahead)

    async def _look_ahead(self) -> None:
        self._outlook = await off_loop(steering.outlook, self.run)
        if self.is_ready:
            self.sync(is_tick=False)

    def send(self, stage: str, text: str) -> str:
        return steering.tell(self.run, stage, text)


class StopDialog(SteerDialog):
    DRAFT_ID = "abort"
    DRAFT_PURPOSE = "The reason for a stop"
    FIELD_TITLE = "Reason (optional)"
    BOX_CLASS = "-abort"
    BUTTON_STYLE = "bad.filled"
    NOBODY = "No stage is at work, so there is none to stop."
    MAY_REPEAT = False

    @classmethod
    def recipients(cls, run: FollowedRun, preferred: str) -> list[Row]:
        stages = stoppable_stages(run)[:_MOST_RECIPIENTS]
        stages.sort(key=lambda stage: stage.name != address(preferred).stage)
        return [_unit_row(run, stage) for stage in stages]

    def wording(self, stage: str) -> tuple[str, str, str]:
        return self.run.kind.abort_question, stop_effect(self.run), f"Stop {one_line(stage, 30)}"

    def send(self, stage: str, text: str) -> str:
        return steering.stop(self.run, stage, text)
