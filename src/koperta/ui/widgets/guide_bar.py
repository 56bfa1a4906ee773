"""The guide's hint, above a screen, beside the key that leads to the other scene."""

from collections.abc import Iterator
from string import Formatter

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from koperta.ui.guide import SWITCH_KEY, Guide, Hint
from koperta.ui.keys import Keymap, shown_key
from koperta.ui.render.rows import row
from koperta.ui.widgets.bar import Bar, plain_hint
from koperta.ui.widgets.pane import Label


class GuideBar(Horizontal):
    def __init__(self, keymap: Keymap, guide: Guide) -> None:
        super().__init__(id="guide-bar")
        self._keymap = keymap
        self.guide = guide
        self._hint, self._switch = Label("hint"), Bar("switch")
        bar_item = plain_hint(shown_key(SWITCH_KEY), guide.other_scene, "app.switch_scene")
        self._switch.styles.width = bar_item.text.cell_len
        self._switch.show([bar_item])

    def compose(self) -> ComposeResult:
        yield from (self._hint, self._switch)

    def show(self, hint: Hint) -> None:
        badge = Text.assemble((f" {hint.badge} ", "accent.filled"), " ")
        indent = badge.cell_len
        news = [row(" " * indent, (hint.news, "ok"), hang=indent)] if hint.news else []
        self._hint.show([*news, row(badge, *self._with_keys(hint.advice), hang=indent)])

    def _with_keys(self, advice: str) -> Iterator[Text]:
        for words, action, _, _ in Formatter().parse(advice):
            yield Text(words)
            if action:
                key = shown_key(SWITCH_KEY) if action == "switch" else self._keymap.key(action)
                yield Text(key, "accent.strong")
