"""The widgets of one version of a prompt, and which of them show and take the focus."""

from textual import on
from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.widget import Widget
from textual.widgets import TextArea

from koperta.approval.open_prompt import OpenPrompt
from koperta.inbox.inbox import Inbox
from koperta.protocol.vocabulary import YES, Decision, PromptKind
from koperta.text import editable
from koperta.ui.prompt import buttons, heading
from koperta.ui.prompt.box import Box
from koperta.ui.prompt.form import FormView, LastStep
from koperta.ui.prompt.options import AlwaysList, Options
from koperta.ui.reader.browser import PromptParts
from koperta.ui.reader.contents import DETAILS, FORM, Tab
from koperta.ui.reader.reader import Reader
from koperta.ui.terminal.services import ServiceApp
from koperta.ui.widgets.bar import Bar
from koperta.ui.widgets.fields import DraftChanged, TextField, set_text, text_field
from koperta.ui.widgets.pane import Label, set_border_titles

_MOST_MODES = 9


def _make_reader(prompt: OpenPrompt, form: FormView | None) -> Reader | None:
    """Make none where the sheet says it all, as a reader takes long to mount."""
    version, request = prompt.version, prompt.version.request
    tabs: list[Tab] = [*filter(None, [prompt.edit_page]), *version.pages, DETAILS]
    if form:
        is_later = prompt.has_changed or prompt.record.kind is PromptKind.APPROVAL
        tabs.insert(1 if version.pages and is_later else 0, FORM)
    if len(tabs) == 1 and not (version.has_details or prompt.draft.comments):
        return None
    stage = prompt.run.state.stages.get(request.sender.stage)
    reported = request.progress.iteration if request.progress else None
    iteration = reported or (stage.iteration if stage else None)
    takes_comments = prompt.record.kind is not PromptKind.ACK
    parts = PromptParts(form, version.review, iteration)
    return Reader(prompt.run, prompt.draft, tabs, parts, takes_comments=takes_comments)


def _takes_words(widget: Widget | None) -> bool:
    """Tell whether a letter would be typed there, rather than taken for a command."""
    return isinstance(widget, TextArea | Options | LastStep)


class PromptBody(Box):
    app: ServiceApp

    def __init__(self, inbox: Inbox, prompt: OpenPrompt) -> None:
        form = FormView(prompt) if prompt.version.fields else None
        super().__init__(prompt.version, _make_reader(prompt, form), form)
        self.version, self.seen = prompt.version, prompt.seen
        self._inbox, self._prompt = inbox, prompt
        self.status, self.buttons = Label("status"), Bar("buttons")
        self._reminder, self._alert = Bar("reminder"), Label("alert")
        self.note = text_field(prompt.draft.note, id="note")
        self._always = AlwaysList(prompt) if self.version.always_choices else None
        self.command: TextField | None = None
        if self.version.editable == "command" and not prompt.is_read_only:
            self.command = text_field(prompt.stand_ins.spell(prompt.draft.edited), id="command")
            set_border_titles(self.command, "Your version, which a yes sends in its place")
        self._modes: Options | None = None
        self._modes_frame: Widget | None = None
        if (modes := self.version.modes[:_MOST_MODES]) and not prompt.is_read_only:
            self._modes = Options(modes, [mode.label for mode in modes], [prompt.mode])
            self._modes_frame = VerticalGroup(*self._modes.with_preview, id="modes")
            set_border_titles(self._modes_frame, "How to go on (optional)")
        is_crowded = bool(form or self._modes or self.version.is_call)
        # Restyling before the mounting would only slow "Write to visible prompt".
        self.note.set_class(is_crowded, "-slim", update=False)

    def keep_opened(self, old: "PromptBody") -> None:
        """Take over which documents have been opened, unless they are of another version."""
        if self.reader and old.reader and old.version is self.version:
            self.reader.contents.opened |= old.reader.contents.opened

    @property
    def _lower_parts(self) -> list[Widget]:
        parts = (self.command, self._modes_frame, self._always, self.note, self.status)
        return [part for part in parts if part]

    def compose(self) -> ComposeResult:
        self.choose_size()
        self._show_parts()
        self.make_room([])
        if any(self.version.context):
            yield self.context
        yield from filter(None, (self.sheet, self._reminder, self._alert, self.reader))
        yield from (*self._lower_parts, self.buttons)

    @property
    def is_commenting(self) -> bool:
        return self.reader is not None and self.reader.is_commenting

    def step_back(self) -> bool:
        """Leave whatever was entered inside the prompt. False if there was nothing to leave."""
        if self.command and self.screen.focused is self.command:
            self.focus_reading()
            return True
        return self.reader is not None and self.reader.step_back()

    def sync(self) -> None:
        keymap, inbox, prompt = self.app.keymap, self._inbox, self._prompt
        self._show_parts()
        set_border_titles(self, *heading.titles(keymap, inbox, prompt, self.app.label))
        set_border_titles(self.note, *heading.note_titles(keymap, prompt))
        self._alert.show(heading.alert_rows(inbox, prompt))
        is_typing = _takes_words(self.screen.focused)
        self.buttons.show(*buttons.buttons(keymap, inbox, prompt, is_typing, self.is_commenting))
        if self.reader and self.reader.is_mounted:
            self.reader.sync()
            self.lend_rows_to_changes(self.reader)
        self.sync_to_layout()

    def sync_to_layout(self) -> None:
        """Update what depends on the sizes that the last layout has given."""
        self.make_room([self._alert, *self._lower_parts])
        starts_in_form = self.form is not None and self._prompt.decision is None
        self.sheet.can_focus = self.is_mostly_text or self.sheet.overflows or starts_in_form
        unopened = self.reader.contents.unopened if self.reader else []
        is_typing = _takes_words(self.screen.focused)
        self._reminder.show(
            heading.reminder(self.app.keymap, self._prompt, self.sheet, unopened, is_typing),
            [] if is_typing else buttons.extras(self.app.keymap, self._prompt),
        )

    def _show_parts(self) -> None:
        prompt, decision, note = self._prompt, self._prompt.decision, self.note
        note.display = self._has_note() and not self.is_commenting
        note.set_class(decision is not None and decision not in YES, "-no", update=note.is_attached)
        if self._modes_frame:
            self._modes_frame.display = decision is Decision.APPROVED
        if self._always:
            self._always.sync()
        if self.command:
            is_entered = self.is_mounted and self.screen.focused is self.command
            self.command.display = bool(prompt.draft.edited) or is_entered

    def _has_note(self) -> bool:
        prompt, decision = self._prompt, self._prompt.decision
        if prompt.is_read_only or prompt.draft.note:
            return not prompt.is_read_only
        if prompt.always:
            return False  # Its list takes the room, until a note is typed.
        if decision in YES:
            return decision is not Decision.ACKNOWLEDGED and prompt.model.takes_notes
        return decision is not None

    def take_focus(self) -> None:
        prompt = self._prompt
        self._show_parts()
        is_plain_question = prompt.decision is Decision.ANSWERED and not self.form
        if self._always and prompt.always:
            self.screen.set_focus(self._always)
        elif self._modes and prompt.decision is Decision.APPROVED:
            self.screen.set_focus(self._modes)
        elif self.note.display and (prompt.draft.choice or is_plain_question):
            self.screen.set_focus(self.note)
        else:
            self.focus_reading()

    def focus_reading(self) -> None:
        """Put the focus where keys scroll, and where the letters that choose still do."""
        target = self.sheet if self.is_mostly_text or not self.reader else self.reader.body
        is_undecided = self._prompt.decision is None and _takes_words(target)
        if is_undecided or self.seen.unread():
            target = self.sheet
        self.sheet.can_focus |= target is self.sheet
        self.screen.set_focus(target, scroll_visible=False)

    def show_note(self) -> None:
        """Put the draft's note into its field, since each decision may have its own."""
        if self.note.text != editable(self._prompt.draft.note):
            set_text(self.note, self._prompt.draft.note)

    def add_to_note(self, text: str) -> None:
        self.note.display = True
        self.screen.set_focus(self.note)
        self.note.insert(text)

    def edit_command(self) -> None:
        assert self.command is not None
        if not self._prompt.draft.edited:
            self.command.rewrite(self._prompt.stand_ins.spell(self._prompt.version.editable_text))
        self.command.display = True
        self.screen.set_focus(self.command)

    def text_fields(self) -> dict[tuple[str, str], TextField]:
        """List the fields that are there to type in, each under a name that outlasts a version."""
        fields = {("question", f.asked): f.free_text for f in self.form.fields} if self.form else {}
        shown = (field for field in (self.note, self.command) if field and field.display)
        return fields | {("field", str(field.id)): field for field in shown}

    @on(TextArea.Changed, "#note")
    def _note_typed(self) -> None:
        self._prompt.write_note(self.note.text)
        self.post_message(DraftChanged())

    @on(TextArea.Changed, "#command")
    def _command_typed(self, event: TextArea.Changed) -> None:
        self._prompt.write_edit(event.text_area.text)
        self.post_message(DraftChanged())

    def on_options_picked(self, event: Options.Picked) -> None:
        self._prompt.mode = next(iter(event.answers), None)

    def on_options_typed(self, event: Options.Typed) -> None:
        self.add_to_note(event.text)
