"""Options to pick from by digit, key or click, with the preview of the one under the cursor."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.content import Content
from textual.css.styles import RulesMap
from textual.message import Message
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual
from textual.widgets import OptionList

from koperta.text import one_line
from koperta.ui.prompt.layout import Offer
from koperta.ui.render.rows import prose, row
from koperta.ui.widgets.pane import Pane

_DIGITS = "123456789"
_LONGEST = 2000  # A label or a description is cut to this many characters.
_LONGEST_IN_A_CROWD = 200  # This holds instead where there are more options than digits.


def choice_marks(index: int, is_picked: bool, is_multiple: bool) -> tuple[str, str]:
    """The digit of a choice, and its box."""
    boxes = ("[ ]", "[✔]") if is_multiple else ("( )", "(●)")
    return f"{_DIGITS[index] if index < len(_DIGITS) else ' '} ", boxes[is_picked]


class _Face(Visual):
    """A choice after its marks. Its words wrap under themselves, which leaves the marks clear."""

    def __init__(self, marks: Content, words: Content) -> None:
        self._marks, self._words = marks, words
        self._indent = marks.cell_length

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return self._indent + self._words.get_optimal_width(rules, container_width)

    def get_height(self, rules: RulesMap, width: int) -> int:
        return self._words.get_height(rules, self._room_in(width))

    def render_strips(
        self, width: int, height: int | None, style: Style, options: RenderOptions
    ) -> list[Strip]:
        marks = self._marks.render_strips(self._indent, 1, style, options)
        gutters = chain(marks, repeat(Strip.blank(self._indent, style.rich_style)))
        words = self._words.render_strips(self._room_in(width), height, style, options)
        return [Strip.join(parts) for parts in zip(gutters, words, strict=False)]

    def _room_in(self, width: int) -> int:
        return max(2, width - self._indent)  # A wide character takes two cells.


class _List(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "select", show=False)]


class Options(VerticalGroup):
    class Picked(Message):
        def __init__(self, answers: list[str]) -> None:
            super().__init__()
            self.answers = answers

    class Typed(Message):
        """Words were typed or pasted at the list. They are no string of commands.

        With no text, the digit after the last option has asked for the user's own words.
        """

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(
        self, offers: Sequence[Offer], picked: Sequence[str], is_multiple: bool, is_read_only: bool
    ) -> None:
        super().__init__()
        self._offers = offers
        self._is_multiple = is_multiple
        self._is_read_only = is_read_only
        self.picked = self._in_order(set(picked))
        self.list = _List(*map(self._face, range(len(offers))), compact=True)
        picks = (index for index, offer in enumerate(offers) if offer.answer in self.picked)
        self.list.highlighted = next(picks, 0)
        self.has_own_words = False  # A field under the list is one more choice.
        self._digits = ""  # These were typed just now, and may turn out to begin a number.
        self._preview: Pane | None = None
        if any(offer.option.preview for offer in offers):
            self._preview = Pane(classes="preview")
            self._preview.can_focus = False
            self._show_preview(0)

    def compose(self) -> ComposeResult:
        yield self.list
        if self._preview:
            yield self._preview

    def _in_order(self, answers: set[str]) -> list[str]:
        return list(dict.fromkeys(o.answer for o in self._offers if o.answer in answers))

    def _face(self, index: int) -> _Face:
        option, is_picked = self._offers[index].option, self._offers[index].answer in self.picked
        digit, box = choice_marks(index, is_picked, self._is_multiple)
        limit = _LONGEST if len(self._offers) <= len(_DIGITS) else _LONGEST_IN_A_CROWD
        style = "bold $success" if is_picked else ""
        description = f"  {one_line(option.description, limit)}".rstrip()
        return _Face(
            Content.assemble((digit, "bold $primary"), (f"{box} ", style)),
            Content.assemble((one_line(option.label, limit), style), (description, "$text-muted")),
        )

    def _show_preview(self, index: int) -> None:
        if self._preview:
            option = self._offers[index].option
            # It stands under the last option, so it must say whose it is.
            caption = row(("  ╭ ", "info"), (f"Preview of {one_line(option.label, 60)}", "muted"))
            lines = prose(option.preview.rstrip() or "It has none.")
            shown = (row(("  │ ", "info"), line.text, hang=4) for line in lines)
            self._preview.show([caption, *shown])

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        event.stop()
        self._show_preview(event.option_index)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self._toggle(event.option_index)

    def on_key(self, event: events.Key) -> None:
        character, digits, self._digits = event.character or "", self._digits, ""
        if self._is_read_only:
            return
        if event.key == "enter":
            event.stop()
            self.confirm()
        if not event.is_printable or (event.key == "space" and not digits):
            return
        event.stop()
        index = _DIGITS.find(character)
        if 0 <= index < len(self._offers):
            self.list.highlighted = index
            if self._is_multiple:
                self._toggle(index)
            else:
                self._digits = digits + character
                self.confirm()
        elif index == len(self._offers) and self.has_own_words:
            self.post_message(self.Typed(""))
        else:
            self.post_message(self.Typed(character if character.isalpha() else digits + character))

    def on_descendant_blur(self) -> None:
        self._digits = ""

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        if not self._is_read_only:
            self.post_message(self.Typed(event.text))

    def confirm(self) -> None:
        """Pick the option under the cursor, unless it would add to several that are picked."""
        index = self.list.highlighted or 0
        is_picked = self._offers[index].answer in self.picked
        if not (is_picked or (self._is_multiple and self.picked)):
            self._toggle(index)

    def clear(self) -> None:
        if self.picked:
            self.show_picked(set())
            self.post_message(self.Picked([]))

    def _toggle(self, index: int) -> None:
        before, answer = set(self.picked), self._offers[index].answer
        self.show_picked(before ^ {answer} if self._is_multiple else {answer} - before)
        self.post_message(self.Picked(self.picked))

    def show_picked(self, after: set[str]) -> None:
        before = set(self.picked)
        self.picked = self._in_order(after)
        for position, offer in enumerate(self._offers):
            if offer.answer in before ^ after:
                self.list.replace_option_prompt_at_index(position, self._face(position))
