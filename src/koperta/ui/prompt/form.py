"""A form: its questions one after another, and as the last step what will be sent."""

from collections.abc import Iterator
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.widget import Widget
from textual.widgets import TextArea

from koperta.approval.form import Field
from koperta.approval.open_prompt import OpenPrompt
from koperta.text import one_line
from koperta.ui.prompt.options import Options, choice_marks
from koperta.ui.render.document import styled
from koperta.ui.render.rows import Row, prose, row
from koperta.ui.widgets.fields import DraftChanged, text_field
from koperta.ui.widgets.pane import Label, Pane

_LONGEST_NAME = 60  # The last step cuts a question, but never an answer, to this many characters.
_FREE_TEXT_ROWS = 3  # These are the field, a second line in it, and the gap below.


def _heading_rows(field: Field, request_text: str) -> Iterator[Row]:
    question = field.question
    if not field.title == question.text == request_text:
        yield from prose(field.title, "info.strong")
    if question.multiple:
        yield row(("Pick any number.", "muted"))
    if left_out := len(question.options) - len(field.options):
        yield from prose(f"Details lists {left_out:,} more options. Type one of those.", "warn")
    if field.excerpt.problem:
        yield from prose(field.excerpt.problem, "muted")
    for line in field.code:
        if line.number == field.excerpt.named:
            yield row((f"▶{line.number:>4} ", "warn.strong"), styled(line)[0], hang=6)
        else:
            yield row((f" {line.number:>4} ", "muted"), styled(line)[0])


class FieldView(VerticalGroup):
    """One question. Its last choice is the user's own words."""

    def __init__(self, field: Field, prompt: OpenPrompt) -> None:
        super().__init__()
        self._field, self._draft, self._is_read_only = field, prompt.draft, prompt.is_read_only
        self._is_marked = len(prompt.version.fields) > 1 and not prompt.is_read_only
        self.question = question = field.question
        self.asked = asked = question.text
        self._heading, self._own_mark = Label(), Label(classes="own-mark")
        self._heading_rows = list(_heading_rows(field, prompt.version.request.text))
        self.options: Options | None = None
        if field.options:
            picked = self._draft.picked.get(asked, [])
            self.options = Options(field.options, field.answers, picked, question.multiple)
            self.options.has_own_words, self.options.is_read_only = True, prompt.is_read_only
        if asked in self._draft.picked:
            # A pick that this version of the question no longer offers must not be sent unseen.
            self._draft.picked[asked] = self.options.picked if self.options else []
        invitation = "in your own words" if field.options else "your answer"
        self.free_text = text_field(self._draft.typed.get(asked, ""), invitation)
        self._show_marks()

    def compose(self) -> ComposeResult:
        yield self._heading
        if self.options:
            yield from self.options.with_preview
        if not self._is_read_only:
            text = self.free_text
            yield HorizontalGroup(self._own_mark, text) if self.options else text

    def reckon_height(self, width: int) -> int:
        """Count the rows that it will take, rather too many than too few."""

        def rows(length: int) -> int:
            return 1 + length * 5 // (4 * width)  # Wrapping at words wastes some of each row.

        options = self._field.options
        height = sum(rows(line.text.cell_len) for line in self._heading_rows)
        height += sum(rows(len(option.label) + len(option.description)) for option in options)
        previews = (1 + o.preview.count("\n") + rows(len(o.preview)) for o in options if o.preview)
        return height + max(previews, default=0) + _FREE_TEXT_ROWS

    @property
    def entrance(self) -> Widget:
        """The part that takes the focus when the user comes to this question."""
        is_typed = self._has_own_answer and not (self.question.multiple or self._is_read_only)
        return self.options if self.options and not is_typed else self.free_text

    @property
    def _has_own_answer(self) -> bool:
        is_outranked = bool(self._draft.picked.get(self.asked)) and not self.question.multiple
        return bool(self._draft.typed.get(self.asked, "").strip()) and not is_outranked

    def choose_own_words(self) -> None:
        self.screen.set_focus(self.free_text)
        self._drop_single_pick()

    def confirm(self) -> None:
        """Take the choice that the cursor is on, unless several may be picked."""
        if self.options and self.options.has_focus:
            self.options.confirm()
        elif self.free_text.text.strip():
            self._drop_single_pick()
        if self.options:  # The send key may come before the list's own message does.
            self._draft.picked[self.asked] = self.options.picked

    def _drop_single_pick(self) -> None:
        if self.options and not self.question.multiple:
            self.options.clear()

    def _show_marks(self) -> None:
        rows = list(self._heading_rows)
        if self._is_marked:
            is_answered = bool(self._draft.answer_to(self.question))
            mark = ("  ✔", "ok") if is_answered else ("  ○ not answered", "warn")
            rows[0] = row(rows[0].text, mark, hang=0)
        self._heading.show(rows)
        is_own = self._has_own_answer
        digit, box = choice_marks(len(self._field.options), is_own, self.question.multiple)
        self._own_mark.show([row((digit, "info.strong"), (box, "ok.strong" if is_own else ""))])

    def _changed(self) -> None:
        self._show_marks()
        self.post_message(DraftChanged())

    def on_options_picked(self, event: Options.Picked) -> None:
        event.stop()
        self._draft.picked[self.asked] = event.answers
        self._changed()

    def on_options_typed(self, event: Options.Typed) -> None:
        event.stop()
        self.choose_own_words()
        self.free_text.insert(event.text)

    def on_text_area_changed(self, event: TextArea.Changed) -> None:
        event.stop()
        self._draft.typed[self.asked] = event.text_area.text
        if event.text_area.text.strip():
            self._drop_single_pick()
        self._changed()

    def on_descendant_focus(self, _: events.DescendantFocus) -> None:
        if self.outer_size.height <= self.query_ancestor(FormView).size.height:
            self.scroll_visible(animate=False)


class LastStep(Pane):
    def on_key(self, event: events.Key) -> None:
        """Words that run on past the last question are no commands."""
        if event.is_printable:
            event.stop()
            self.post_message(Options.Typed(event.character or ""))


class FormView(VerticalScroll, can_focus=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys, action, show=False, priority=True)
        for keys, action in (
            ("enter", "confirm"),
            ("tab", "step(1)"),
            ("shift+tab", "step(-1)"),
            ("down", "move(1)"),
            ("up", "move(-1)"),
            ("ctrl+j,shift+enter", "new_line"),
        )
    ]

    def __init__(self, prompt: OpenPrompt) -> None:
        self.fields = [FieldView(field, prompt) for field in prompt.version.fields]
        self.last_step = LastStep("last-step")
        self._draft, self._is_read_only = prompt.draft, prompt.is_read_only
        parts: list[Widget] = [*self.fields]
        if len(prompt.model.questions) > len(self.fields):
            parts.append(rest := Label())
            rest.show(prose("Details lists more questions. Answer those in the note.", "warn"))
        if not prompt.is_read_only:
            parts.append(self.last_step)
            self.on_draft_changed()
        super().__init__(*parts)

    def reckon_height(self, width: int) -> int:
        """The last step has a heading, and a row for each answer."""
        return 1 + sum(field.reckon_height(width) + 1 for field in self.fields)

    def on_draft_changed(self) -> None:
        self.last_step.show(self._answer_rows())

    def _answer_rows(self) -> Iterator[Row]:
        yield row(("What will be sent", "muted.strong"))
        for field in self.fields:
            name = f"{one_line(field.asked, _LONGEST_NAME)}  " if len(self.fields) > 1 else ""
            answer = self._draft.answer_to(field.question)
            first, *more = prose(answer, "bold") if answer else prose("(no answer)", "warn")
            yield row("  ", name, first.text, hang=4)
            yield from (row("    ", line.text, hang=4) for line in more)

    @property
    def _place(self) -> int:
        """The number of the focused question. The last step comes after them all."""
        focused = self.screen.focused
        above = focused.ancestors if focused else []
        return next((n for n, field in enumerate(self.fields) if field in above), len(self.fields))

    @property
    def _field(self) -> FieldView | None:
        return next(iter(self.fields[self._place :]), None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Where it says no, the key goes to the list or the text that has the focus."""
        if action not in ("confirm", "step", "move", "new_line"):
            return True
        field = self._field
        if self._is_read_only:
            return False
        if action == "new_line":
            return field is not None and field.free_text.has_focus
        return action != "move" or _is_at_edge(field, is_going_down=parameters == (1,))

    def action_confirm(self) -> None:
        if field := self._field:
            field.confirm()
            self.on_draft_changed()
            self.action_step(1)

    def action_step(self, step: int) -> None:
        place = self._place + step
        if 0 <= place <= len(self.fields):
            part = [*self.fields, self.last_step][place]
            entrance = part.entrance if isinstance(part, FieldView) else part
            self.screen.set_focus(entrance, scroll_visible=False)
            part.scroll_visible(animate=False, top=part.outer_size.height > self.size.height)
        else:
            chain = self.screen.focus_chain
            inside = [n for n, widget in enumerate(chain) if self in widget.ancestors]
            beyond = inside[-1] + 1 if step > 0 else inside[0] - 1
            self.screen.set_focus(chain[beyond % len(chain)])

    def action_move(self, step: int) -> None:
        field = self._field
        if field and field.options and field.options.has_focus and step > 0:
            self.screen.set_focus(field.free_text)
        elif field and field.options and field.free_text.has_focus and step < 0:
            field.options.action_last()
            self.screen.set_focus(field.options)
        elif 0 <= self._place + step <= len(self.fields):
            self.action_step(step)

    def action_new_line(self) -> None:
        if field := self._field:
            field.free_text.insert("\n")


def _is_at_edge(field: FieldView | None, is_going_down: bool) -> bool:
    """Tell whether an arrow would leave the list or the text that has the focus."""
    if field is None:
        return not is_going_down
    if field.options and field.options.has_focus:
        return field.options.highlighted == (field.options.option_count - 1 if is_going_down else 0)
    text = field.free_text
    if is_going_down:
        return text.navigator.is_last_wrapped_line(text.cursor_location)
    return text.navigator.is_first_wrapped_line(text.cursor_location)
