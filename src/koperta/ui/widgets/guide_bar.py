"""The guide's hint, above a screen, beside the key that leads to the other scene."""

from collections.abc import Iterator
from string import Formatter

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from koperta.ui.guide import SWITCH_KEY, Hint
from koperta.ui.keys import shown_key
from koperta.ui.render.rows import row
from koperta.ui.terminal.services import ServiceApp
from koperta.ui.widgets.bar import Bar, plain_hint
from koperta.ui.widgets.pane import Label


class GuideBar(Horizontal):
    """Mount it only if the app has a guide."""

    app: ServiceApp

    def __init__(self) -> None:
        super().__init__(id="guide-bar")
        self._hint = Label("hint")

    def compose(self) -> ComposeResult:
        assert self.app.guide
        item = plain_hint(shown_key(SWITCH_KEY), self.app.guide.other_scene, "app.switch_scene")
        switch = Bar("switch")
        switch.styles.width = item.text.cell_len
        switch.show([item])
        yield from (self._hint, switch)

    def show(self, hint: Hint) -> None:
        badge = Text.assemble((f" {hint.badge} ", "accent.filled"), " ")
        indent = badge.cell_len
        news = [row(" " * indent, (hint.news, "ok"), hang=indent)] if hint.news else []
        self._hint.show([*news, row(badge, *self._with_keys(hint.advice), hang=indent)])

    def _with_keys(self, advice: str) -> Iterator[Text]:
        for words, action, _, _ in Formatter().parse(advice):
            yield Text(words)
            if action:
                key = shown_key(SWITCH_KEY) if action == "switch" else self.app.keymap.key(action)
                yield Text(key, "accent.strong")
