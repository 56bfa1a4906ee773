"""A form: its questions one after another, and as the last step what will be sent."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.widget import Widget
from textual.widgets import TextArea

from koperta.review.saved.drafts import Draft
from koperta.text import one_line
from koperta.ui.prompt.layout import FieldLayout
from koperta.ui.prompt.options import Options, choice_marks
from koperta.ui.render.rows import Row, prose, row
from koperta.ui.widgets.fields import DraftChanged, text_field
from koperta.ui.widgets.pane import Label, Pane

_LONGEST_NAME = 60  # The last step cuts a question, but never an answer, to this many characters.


class Field(VerticalGroup):
    """One question. Its last choice is the user's own words."""

    def __init__(self, layout: FieldLayout, draft: Draft, is_read_only: bool, is_alone: bool):
        super().__init__()
        self._layout = layout
        self._draft = draft
        self._is_read_only = is_read_only
        self._is_marked = not (is_alone or is_read_only)
        self.question = question = layout.question
        self.asked = asked = question.text
        self._heading, self._own_mark = Label(), Label(classes="own-mark")
        self.options: Options | None = None
        if layout.offers:
            picked = draft.picked.get(asked, [])
            self.options = Options(layout.offers, picked, question.multiple, is_read_only)
            self.options.has_own_words = True
        if asked in draft.picked:
            # A pick that this version of the question no longer offers must not be sent unseen.
            draft.picked[asked] = self.options.picked if self.options else []
        invitation = "in your own words" if layout.offers else "your answer"
        self.free_text = text_field(draft.typed.get(asked, ""), invitation)
        self._show_marks()

    def compose(self) -> ComposeResult:
        yield self._heading
        if self.options:
            yield self.options
        if not self._is_read_only:
            with HorizontalGroup():
                if self.options:
                    yield self._own_mark
                yield self.free_text

    @property
    def entrance(self) -> Widget:
        """The part that takes the focus when the user comes to this question."""
        is_typed = self._has_own_answer and not (self.question.multiple or self._is_read_only)
        return self.options.list if self.options and not is_typed else self.free_text

    @property
    def _has_own_answer(self) -> bool:
        is_outranked = bool(self._draft.picked.get(self.asked)) and not self.question.multiple
        return bool(self._draft.typed.get(self.asked, "").strip()) and not is_outranked

    def choose_own_words(self) -> None:
        self.screen.set_focus(self.free_text)
        self._drop_single_pick()

    def confirm(self) -> None:
        """Take the choice that the cursor is on, unless several may be picked."""
        if self.options and self.options.list.has_focus:
            self.options.confirm()
        elif self.free_text.text.strip():
            self._drop_single_pick()
        if self.options:  # The send key may come before the list's own message does.
            self._draft.picked[self.asked] = self.options.picked

    def _drop_single_pick(self) -> None:
        if self.options and not self.question.multiple:
            self.options.clear()

    def _show_marks(self) -> None:
        rows = list(self._layout.heading)
        if self._is_marked:
            is_answered = bool(self._draft.answer_to(self.question))
            mark = ("  ✔", "ok") if is_answered else ("  ○ not answered", "warn")
            rows[0] = row(rows[0].text, mark, hang=0)
        self._heading.show(rows)
        is_own = self._has_own_answer
        digit, box = choice_marks(len(self._layout.offers), is_own, self.question.multiple)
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


class _LastStep(Pane):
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

    def __init__(
        self, layouts: Sequence[FieldLayout], question_count: int, draft: Draft, is_read_only: bool
    ) -> None:
        is_alone = question_count == 1
        self.fields = [Field(layout, draft, is_read_only, is_alone) for layout in layouts]
        self.last_step = _LastStep("last-step")
        self._draft, self._is_read_only = draft, is_read_only
        parts: list[Widget] = [*self.fields]
        if question_count > len(layouts):
            parts.append(rest := Label())
            rest.show(prose("Details lists more questions. Answer those in the note.", "warn"))
        if not is_read_only:
            parts.append(self.last_step)
            self.on_draft_changed()
        super().__init__(*parts)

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
    def _field(self) -> Field | None:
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
        if 0 <= place < len(self.fields):
            self.screen.set_focus(self.fields[place].entrance, scroll_visible=False)
            self.fields[place].scroll_visible(animate=False, top=self._is_tall(self.fields[place]))
        elif place == len(self.fields):
            self.screen.set_focus(self.last_step, scroll_visible=False)
            self.last_step.scroll_visible(animate=False, top=self._is_tall(self.last_step))
        else:
            chain = self.screen.focus_chain
            inside = [n for n, widget in enumerate(chain) if self in widget.ancestors]
            beyond = inside[-1] + 1 if step > 0 else inside[0] - 1
            self.screen.set_focus(chain[beyond % len(chain)])

    def _is_tall(self, part: Widget) -> bool:
        return part.outer_size.height > self.size.height

    def action_move(self, step: int) -> None:
        field = self._field
        if field and field.options and field.options.list.has_focus and step > 0:
            self.screen.set_focus(field.free_text)
        elif field and field.options and field.free_text.has_focus and step < 0:
            field.options.list.action_last()
            self.screen.set_focus(field.options.list)
        elif 0 <= self._place + step <= len(self.fields):
            self.action_step(step)

    def action_new_line(self) -> None:
        if field := self._field:
            field.free_text.insert("\n")


def _is_at_edge(field: Field | None, is_going_down: bool) -> bool:
    """Tell whether an arrow would leave the list or the text that has the focus."""
    if field is None:
        return not is_going_down
    if field.options and field.options.list.has_focus:
        choices = field.options.list
        return choices.highlighted == (choices.option_count - 1 if is_going_down else 0)
    text = field.free_text
    if is_going_down:
        return text.navigator.is_last_wrapped_line(text.cursor_location)
    return text.navigator.is_first_wrapped_line(text.cursor_location)
