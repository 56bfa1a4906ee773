"""A form: for each question its options, and always a field for free text."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalGroup, VerticalScroll
from textual.widget import Widget
from textual.widgets import TextArea

from koperta.review.saved.drafts import Draft
from koperta.ui.prompt.layout import FieldLayout
from koperta.ui.prompt.options import Options
from koperta.ui.render.rows import prose, row
from koperta.ui.widgets.fields import DraftChanged, text_field
from koperta.ui.widgets.pane import Label


class Field(VerticalGroup):
    def __init__(self, layout: FieldLayout, draft: Draft, is_read_only: bool, is_alone: bool):
        super().__init__()
        self._layout = layout
        self._draft = draft
        self._is_read_only = is_read_only
        self._is_marked = not (is_alone or is_read_only)
        self.asked = asked = layout.question.text
        self._heading = Label()
        self._options: Options | None = None
        if layout.offers:
            picked = draft.picked.get(asked, [])
            self._options = Options(layout.offers, picked, layout.question.multiple, is_read_only)
        if asked in draft.picked:
            # A pick that this version of the question no longer offers must not be sent unseen.
            draft.picked[asked] = self._options.picked if self._options else []
        invitation = "or in your own words" if layout.offers else "your answer"
        self.free_text = text_field(draft.typed.get(asked, ""), invitation)
        self._show_heading()

    def compose(self) -> ComposeResult:
        yield self._heading
        if self._options:
            yield self._options
        if not self._is_read_only:
            yield self.free_text

    def _show_heading(self) -> None:
        rows = list(self._layout.heading)
        if self._is_marked:
            is_answered = bool(self._draft.value(self.asked))
            mark = ("  ✔", "ok") if is_answered else ("  ○ not answered", "warn")
            rows[0] = row(rows[0].text, mark, hang=0)
        self._heading.show(rows)

    def _changed(self) -> None:
        self._show_heading()
        self.post_message(DraftChanged())

    def on_options_picked(self, event: Options.Picked) -> None:
        event.stop()
        self._draft.picked[self.asked] = event.answers
        self._changed()

    def on_options_typed(self, event: Options.Typed) -> None:
        event.stop()
        self.screen.set_focus(self.free_text)
        self.free_text.insert(event.text)

    def on_text_area_changed(self, event: TextArea.Changed) -> None:
        event.stop()
        self._draft.typed[self.asked] = event.text_area.text
        self._changed()

    def on_descendant_focus(self, _: events.DescendantFocus) -> None:
        if self.outer_size.height <= self.query_ancestor(FormView).size.height:
            self.scroll_visible(animate=False)


class FormView(VerticalScroll, can_focus=False):
    def __init__(
        self, layouts: Sequence[FieldLayout], question_count: int, draft: Draft, is_read_only: bool
    ) -> None:
        is_alone = question_count == 1
        self.fields = [Field(layout, draft, is_read_only, is_alone) for layout in layouts]
        parts: list[Widget] = [*self.fields]
        if question_count > len(layouts):
            parts.append(rest := Label())
            rest.show(prose("Details lists more questions. Answer those in the note.", "warn"))
        super().__init__(*parts)
