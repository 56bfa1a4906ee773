"""The dialogs in which the user steers a run unasked: a message to it, or an abort."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import TextArea

from koperta.control import steering
from koperta.errors import KopertaError
from koperta.inbox.summary import closing_words
from koperta.protocol.address import address
from koperta.review.saved.drafts import Draft
from koperta.run.units import Unit
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.steering import listening_units, outlook, stop_effect, stoppable_stages
from koperta.text import one_line
from koperta.threads import off_loop
from koperta.ui.render.rows import Row, prose, row
from koperta.ui.render.words import STATES
from koperta.ui.terminal.keyboard import before_next_key, in_background
from koperta.ui.widgets.dialog import SmallDialog
from koperta.ui.widgets.fields import set_text, text_field
from koperta.ui.widgets.pane import Choices, Label, set_border_titles

_MOST_RECIPIENTS = 200
_MOST_QUOTED = 240  # characters
_Drafts = set[tuple[str, str]]  # Each is a run's key and a draft's id.


class SteerDialog(SmallDialog):
    """Words of the user's, for a stage that they can pick. A subclass says what is sent."""

    DRAFT_ID: ClassVar[str]
    DRAFT_PURPOSE: ClassVar[str]
    FIELD_TITLE: ClassVar[str]
    BOX_CLASS: ClassVar[str]
    BUTTON_STYLE: ClassVar[str]
    NOBODY: ClassVar[str]
    MAY_REPEAT: ClassVar[bool]  # If true, another can follow one that is sent.

    def __init__(
        self, run: FollowedRun, draft: Draft, rows: list[Row], being_sent: _Drafts
    ) -> None:
        self._field = text_field(draft.note, id="note")
        super().__init__(self._field)
        self.run, self._being_sent = run, being_sent
        self._draft = draft
        self._draft.asked = f"{self.DRAFT_PURPOSE} · {run.label}"
        self._is_sending = False
        self._recipients = Choices("stage-choices")
        self._recipients.marks_cursor_unfocused = True
        self._recipients.show(rows)
        self._recipients.display = run.kind.lists_recipients(len(rows))
        self._intro = Label("intro")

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

    @property
    def _stage(self) -> str:
        return str(self._recipients.value)

    def compose(self) -> ComposeResult:
        with Vertical(id="box", classes=self.BOX_CLASS) as box:
            set_border_titles(box, f"{self.wording(self._stage)[0]} · {self.run.label}")
            yield from (self._intro, self._recipients, self._field, self._status, self._buttons)

    def on_mount(self) -> None:
        advice = "Tab, then ↑↓, picks another" if len(self._recipients.rows) > 1 else ""
        set_border_titles(self._field, self.FIELD_TITLE, advice)

    def sync(self, is_tick: bool) -> None:
        _, sentence, label = self.wording(self._stage)
        self._intro.show([*self._last_words(), *prose(sentence)])
        self.show_footer("Sending…" if self._is_sending else label, self.BUTTON_STYLE)

    def _last_words(self) -> list[Row]:
        """Show what an agent that waits for the user has said, as this is the reply to it."""
        turn_end = (self.run.host or self.run).turn_end
        said = closing_words(turn_end.text) if turn_end else ""
        quoted = said if len(said) <= _MOST_QUOTED else f"… {said[-_MOST_QUOTED:]}"
        return [row(("It said  ", "muted"), (quoted, "bold"), hang=9)] if said else []

    def on_text_area_changed(self, event: TextArea.Changed) -> None:
        self._draft.note = event.text_area.text
        self.save(self._draft)

    def action_send(self) -> None:
        if not self._is_sending:
            self._is_sending = True
            self._being_sent.add((self.run.key, self.DRAFT_ID))
            sending = self._send(self._stage, self._field.text)
            before_next_key(self.app, self.in_turn(self.run, sending))

    async def _send(self, stage: str, text: str) -> None:
        try:
            confirmation = await off_loop(self.send, stage, text)
        except KopertaError as error:
            self._is_sending = False
            self.fail(error)
            return
        finally:
            self._being_sent.discard((self.run.key, self.DRAFT_ID))
        typed_since = self._field.text.removeprefix(text).lstrip()
        self._draft.note = typed_since
        self.save(self._draft)
        if typed_since and self.MAY_REPEAT and self.is_ready:
            self._is_sending = False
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
    BOX_CLASS = "-message"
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


class AbortDialog(SteerDialog):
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
        kind = self.run.kind
        return kind.abort_question, stop_effect(self.run), f"Stop {one_line(stage, 30)}"

    def send(self, stage: str, text: str) -> str:
        return steering.stop(self.run, stage, text)
