"""Options to pick from by digit, key or click, with the preview of the one under the cursor."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.css.styles import RulesMap
from textual.message import Message
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual
from textual.widget import Widget
from textual.widgets import OptionList

from koperta.approval.open_prompt import OpenPrompt
from koperta.protocol.payload import Option
from koperta.text import one_line
from koperta.ui.render.rows import prose, row
from koperta.ui.widgets.fields import DraftChanged
from koperta.ui.widgets.pane import Label, set_border_titles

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


class Options(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "select", show=False)]

    @dataclass
    class Picked(Message):
        answers: list[str]

    @dataclass
    class Typed(Message):
        """Words were typed or pasted at the list. They are no string of commands.

        With no text, the digit after the last option has asked for the user's own words.
        """

        text: str

    def __init__(
        self,
        offered: Sequence[Option],
        answers: Sequence[str],
        picked: Iterable[str | None] = (),
        is_multiple: bool = False,
    ) -> None:
        """Each of the `answers` is what picking one of the options says."""
        self._offered, self._answers, self._is_multiple = offered, answers, is_multiple
        self.picked = self._in_order(set(picked))
        super().__init__(*map(self._face, range(len(offered))))
        self.highlighted = answers.index(self.picked[0]) if self.picked else 0
        self.is_read_only = False
        self.has_own_words = False  # A field under the list is one more choice.
        self._preview = Label(classes="preview") if any(o.preview for o in offered) else None
        self._show_preview(0)
        self._digits = ""  # These were typed just now, and may turn out to begin a number.

    @property
    def with_preview(self) -> list[Widget]:
        """What to mount."""
        return [self, self._preview] if self._preview else [self]

    def _in_order(self, picked: Container[str | None]) -> list[str]:
        return [answer for answer in dict.fromkeys(self._answers) if answer in picked]

    def _face(self, index: int) -> _Face:
        option, is_picked = self._offered[index], self._answers[index] in self.picked
        digit, box = choice_marks(index, is_picked, self._is_multiple)
        limit = _LONGEST if len(self._offered) <= len(_DIGITS) else _LONGEST_IN_A_CROWD
        style = "bold $success" if is_picked else ""
        description = f"  {one_line(option.description, limit)}".rstrip()
        return _Face(
            Content.assemble((digit, "bold $primary"), (f"{box} ", style)),
            Content.assemble((one_line(option.label, limit), style), (description, "$text-muted")),
        )

    def _show_preview(self, index: int) -> None:
        if self._preview:
            option = self._offered[index]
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
        if self.is_read_only:
            return
        if event.key == "enter":
            event.stop()
            self.confirm()
        if not event.is_printable or (event.key == "space" and not digits):
            return
        event.stop()
        index = _DIGITS.find(character)
        if 0 <= index < self.option_count:
            self.highlighted = index
            if self._is_multiple:
                self._toggle(index)
            else:
                self._digits = digits + character
                self.confirm()
        elif index == self.option_count and self.has_own_words:
            self.post_message(self.Typed(""))
        else:
            self.post_message(self.Typed(character if character.isalpha() else digits + character))

    def on_blur(self) -> None:
        self._digits = ""

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        if not self.is_read_only:
            self.post_message(self.Typed(event.text))

    def confirm(self) -> None:
        """Pick the option under the cursor, unless it would add to several that are picked."""
        index = self.highlighted or 0
        is_picked = self._answers[index] in self.picked
        if not (is_picked or (self._is_multiple and self.picked)):
            self._toggle(index)

    def clear(self) -> None:
        if self.picked:
            self.show_picked(set())
            self.post_message(self.Picked([]))

    def _toggle(self, index: int) -> None:
        before, answer = set(self.picked), self._answers[index]
        self.show_picked(before ^ {answer} if self._is_multiple else {answer} - before)
        self.post_message(self.Picked(self.picked))

    def show_picked(self, after: set[str]) -> None:
        before = set(self.picked)
        self.picked = self._in_order(after)
        for index, answer in enumerate(self._answers):
            if answer in before ^ after:
                self.replace_option_prompt_at_index(index, self._face(index))


class AlwaysList(Options):
    """What an Always may allow. One is picked at all times, and the pick moves with the cursor."""

    def __init__(self, prompt: OpenPrompt) -> None:
        self._prompt, self._choices = prompt, prompt.version.always_choices
        super().__init__([Option(c.label) for c in self._choices], [c.key for c in self._choices])
        self.id = "always"
        self.styles.min_height = self.option_count + 2  # The box makes room before any layout.

    def sync(self) -> None:
        always = self._prompt.always
        self.display = always is not None
        if always:
            self.show_picked({always.key})
            self.highlighted = self._choices.index(always)
            set_border_titles(self, "Allow from now on", always.remark)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if self._prompt.always and event.option_index == self.highlighted:
            self._toggle(event.option_index)

    def _toggle(self, index: int) -> None:
        self._prompt.always = self._choices[index]
        self.sync()
        self.post_message(DraftChanged())
