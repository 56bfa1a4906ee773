"""The widgets of one version of a prompt, and which of them show and take the focus."""

from textual import on
from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import TextArea

from koperta.approval.open_prompt import OpenPrompt
from koperta.inbox.inbox import Inbox
from koperta.protocol.prompts import Approval, ToolCall
from koperta.protocol.vocabulary import YES, Decision, PromptKind
from koperta.review.model import REQUEST
from koperta.text import StandIns, editable
from koperta.ui.prompt import buttons, heading
from koperta.ui.prompt.always_list import AlwaysList
from koperta.ui.prompt.box import SMALL_WIDTH, WIDE_WIDTH, Box, rows_of
from koperta.ui.prompt.context import LEAST_ROWS, ContextView
from koperta.ui.prompt.form import FormView
from koperta.ui.prompt.layout import Offer, PromptLayout, form_height
from koperta.ui.prompt.options import Options
from koperta.ui.prompt.sheet_view import SheetView
from koperta.ui.reader.contents import DETAILS, FORM, Contents, Tab
from koperta.ui.reader.reader import Reader
from koperta.ui.render.data import data_rows
from koperta.ui.render.rows import row
from koperta.ui.run.messages import raw_rows
from koperta.ui.terminal.services import ServiceApp
from koperta.ui.widgets.bar import Bar
from koperta.ui.widgets.fields import DraftChanged, TextField, set_text, text_field
from koperta.ui.widgets.pane import Label, set_border_titles

_MOST_MODES = 9
_ROWS_AROUND_FORM = 14  # The header, the frame, the text, the note and the buttons take these.
_SHORT_SCREEN_ROWS = 30
_UNFOLDED_ROWS = 2  # Saying that more is folded takes a row too.
_ROWS_AROUND_CALL = 6  # The header, the frame and the buttons take these.
_ROWS_FOR_CONTEXT = 20


class PromptBody(Box):
    app: ServiceApp

    def __init__(self, inbox: Inbox, prompt: OpenPrompt, layout: PromptLayout) -> None:
        super().__init__()
        self.set_class(isinstance(prompt.model, ToolCall), "-call")
        self.prompt_layout, self.seen = layout, prompt.seen
        self._inbox = inbox
        self._prompt = prompt
        self.sheet = SheetView(layout.sheet)
        self._lead_up = ContextView(layout.version.context, isinstance(prompt.model, ToolCall))
        self.status, self.buttons = Label("status"), Bar("buttons")
        self._guide, self._alert = Bar("guide"), Label("alert")
        self.note = text_field(prompt.draft.note, id="note")
        self.form = self._make_form()
        self.reader = self._make_reader()
        self.modes = self._make_modes()
        self.always = AlwaysList(prompt) if prompt.version.always_choices else None
        self.command: TextField | None = None
        self._stand_ins = StandIns()
        if prompt.version.editable == "command" and not prompt.is_read_only:
            self.command = text_field(self._stand_ins.spell(prompt.draft.edited), id="command")

    def _make_form(self) -> FormView | None:
        prompt, fields = self._prompt, self.prompt_layout.fields
        count = len(prompt.model.questions)
        return FormView(fields, count, prompt.draft, prompt.is_read_only) if fields else None

    def _make_reader(self) -> Reader | None:
        """Make none where the sheet says it all, as a reader takes long to mount."""
        prompt, layout = self._prompt, self.prompt_layout
        version, request = layout.version, layout.version.request
        tabs: list[Tab] = [*filter(None, [prompt.edit_page]), *version.pages, DETAILS]
        if self.form:
            is_later = prompt.has_changed or prompt.record.kind is PromptKind.APPROVAL
            tabs.insert(1 if version.pages and is_later else 0, FORM)
        if len(tabs) == 1 and not (layout.detail_rows or prompt.draft.comments):
            return None
        payload = version.review.payload
        details = (
            lambda width: data_rows(payload, width) or [row(("The payload is empty.", "muted"))],
            lambda _: raw_rows(version.review.texts[REQUEST]),
        )
        stage = prompt.run.state.stages.get(request.sender.stage)
        reported = request.progress.iteration if request.progress else None
        iteration = reported or (stage.iteration if stage else None)
        return Reader(
            prompt.run,
            prompt.draft,
            tabs,
            form=self.form,
            details=details,
            iteration=iteration,
            takes_comments=prompt.record.kind is not PromptKind.ACK,
            is_read_only=prompt.is_read_only,
        )

    def _make_modes(self) -> Options | None:
        prompt, model = self._prompt, self._prompt.model
        if not (isinstance(model, Approval) and model.modes) or prompt.is_read_only:
            return None
        offers = [Offer(mode, mode.label) for mode in model.modes[:_MOST_MODES]]
        modes = Options(offers, [prompt.mode] if prompt.mode else [], False, False)
        modes.id = "modes"
        set_border_titles(modes, "How to go on (optional)")
        return modes

    def keep_opened(self, old: "PromptBody") -> None:
        """Take over which documents have been opened, unless they are of another version."""
        if self.reader and old.reader and old.prompt_layout is self.prompt_layout:
            self.reader.contents.opened |= old.reader.contents.opened

    def compose(self) -> ComposeResult:
        self._choose_size()
        self._fit_context()
        self._show_parts()
        parts = (self.sheet, self._guide, self._alert, self.reader, self.command, self.modes)
        yield from (part for part in (self._lead_up, *parts, self.always) if part is not None)
        yield from (self.note, self.status, self.buttons)

    def _choose_size(self) -> None:
        reader, size = self.reader, self.app.size
        if reader and (form_rows := self._rows_of_short_form(reader)):
            self.fit(self.sheet.get_content_height(size, size, SMALL_WIDTH - 2), reader, form_rows)
            return
        if reader and len(reader.contents.tabs) > 1:
            self.fill_screen(reader)
            self.set_class(reader.contents.files is not None, "-changes")
            return
        is_wide = self.seen.change_lines > 0
        self.set_class(is_wide, "-wide")
        width = min(size.width, WIDE_WIDTH if is_wide else SMALL_WIDTH) - 2
        self.fit(
            self.sheet.get_content_height(size, size, width), reader, self.prompt_layout.detail_rows
        )

    def _rows_of_short_form(self, reader: Reader) -> int:
        """Return the rows of a form that has no documents and leaves room to spare, or else 0."""
        size = self.app.size
        if reader.contents.tabs != [FORM, DETAILS] or size.width < SMALL_WIDTH:
            return 0
        rows = form_height(self.prompt_layout.fields, SMALL_WIDTH - 12) + 1  # One is for the keys.
        has_short_text = self.sheet.get_content_height(size, size, SMALL_WIDTH - 2) <= 3
        return rows if has_short_text and rows + _ROWS_AROUND_FORM <= size.height else 0

    def on_resize(self) -> None:
        if self.is_small:
            self._choose_size()  # The text wraps anew.

    def _fit_context(self, *others: Widget) -> None:
        """It gives way to the call, unless that is too long to show whole in any case."""
        size = self.app.size
        widest = SMALL_WIDTH if self.is_small and not self.has_class("-wide") else WIDE_WIDTH
        spare = size.height - (self.content_rows or size.height) - _ROWS_AROUND_CALL
        if spare < 0:
            room = LEAST_ROWS if size.height >= _ROWS_FOR_CONTEXT else 0
        else:
            room = spare - rows_of(*others)
        self._lead_up.fit(min(size.width, widest) - 4, room)

    @property
    def is_commenting(self) -> bool:
        return self.reader is not None and self.reader.is_editing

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
        is_typing = self._takes_words(self.screen.focused)
        self.buttons.show(*buttons.buttons(keymap, inbox, prompt, is_typing, self.is_commenting))
        if self.reader and self.reader.is_mounted:
            self.reader.sync()
            self._lend_rows_to_changes(self.reader.contents)
        self.sync_to_layout()

    def _lend_rows_to_changes(self, contents: Contents) -> None:
        """On a short screen a long text folds, once the user has gone on from the first file."""
        is_reading = contents.is_in_files and len(contents.opened) > 1
        is_short = self.app.size.height <= _SHORT_SCREEN_ROWS
        lines = range(min(_UNFOLDED_ROWS + 1, self.sheet.item_count()))
        is_long = is_reading and sum(map(self.sheet.row_count, lines)) > _UNFOLDED_ROWS
        self.sheet.set_class(is_short and is_long, "-folded")

    def sync_to_layout(self) -> None:
        """Update what depends on the sizes that the last layout has given."""
        parts = (self._alert, self.command, self.modes, self.always, self.note, self.status)
        others = [part for part in parts if part is not None]
        self._fit_context(*others)
        self.make_room(self._lead_up, *others)
        starts_in_form = self.form is not None and self._prompt.decision is None
        self.sheet.can_focus = self.is_mostly_text or self.sheet.overflows or starts_in_form
        unopened = self.reader.contents.unopened if self.reader else []
        is_typing = self._takes_words(self.screen.focused)
        self._guide.show(
            heading.guide(self.app.keymap, self._prompt, self.sheet, unopened, is_typing),
            [] if is_typing else buttons.extras(self.app.keymap, self._prompt),
        )

    def _takes_words(self, widget: Widget | None) -> bool:
        """Tell whether a letter would be typed there, rather than taken for a command."""
        return isinstance(widget, TextArea) or (
            widget is not None and isinstance(widget.parent, Options | FormView)
        )

    def _show_parts(self) -> None:
        prompt, decision = self._prompt, self._prompt.decision
        self.note.display = self._has_note() and not self.is_commenting
        self.note.set_class(decision is not None and decision not in YES, "-no")
        is_crowded = self.form or self.modes or isinstance(prompt.model, ToolCall)
        self.note.set_class(bool(is_crowded), "-slim")
        if self.modes:
            self.modes.display = decision is Decision.APPROVED
        if self.always:
            self.always.sync()
        if self.command:
            is_entered = self.is_mounted and self.screen.focused is self.command
            self.command.display = bool(prompt.draft.edited) or is_entered
            set_border_titles(self.command, "Your version, which a yes sends in its place")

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
        if self.always and self.always.display:
            self.screen.set_focus(self.always.list)
        elif self.modes and self.modes.display:
            self.screen.set_focus(self.modes.list)
        elif self.note.display and (prompt.draft.choice or is_plain_question):
            self.screen.set_focus(self.note)
        else:
            self.focus_reading()

    def focus_reading(self) -> None:
        """Put the focus where keys scroll, and where the letters that choose still do."""
        target = self.sheet if self.is_mostly_text or not self.reader else self.reader.body
        is_undecided = self._prompt.decision is None and self._takes_words(target)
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
            self.command.rewrite(self._stand_ins.spell(self._prompt.version.editable_text))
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
        text = self._stand_ins.restore(event.text_area.text)
        self._prompt.draft.edited = "" if text == self._prompt.version.editable_text else text
        self.post_message(DraftChanged())

    def on_options_picked(self, event: Options.Picked) -> None:
        self._prompt.mode = next(iter(event.answers), None)

    def on_options_typed(self, event: Options.Typed) -> None:
        self.add_to_note(event.text)
