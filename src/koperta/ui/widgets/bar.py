"""One line of things to click: key hints, tabs or buttons.

It takes no focus, so no key can press a button by accident.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from koperta.ui.keys import KEYS, Keymap


class BarItem(NamedTuple):
    text: Text
    action: str = ""


def hint(keymap: Keymap, action: str, label: str = "", target: str = "screen") -> BarItem:
    label = label or KEYS[action].label
    return plain_hint(keymap.key(action), label, f"{target}.{action}" if target else action)


@lru_cache(maxsize=256)  # Each frame asks for all hints, which slows "Write to visible prompt".
def plain_hint(key: str, label: str, action: str = "") -> BarItem:
    return BarItem(Text.assemble(" ", (key, "info.strong"), f" {label} "), action)


class Bar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; }"

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._left: Sequence[BarItem] = ()
        self._right: Sequence[BarItem] = ()

    def show(self, left: Sequence[BarItem], right: Sequence[BarItem] = ()) -> None:
        """Where room is short, the left side gives way from its end."""
        if (left, right) != (self._left, self._right):
            self._left, self._right = left, right
            self.refresh()

    def _placed(self) -> list[BarItem]:
        room = self.size.width - sum(item.text.cell_len for item in self._right)
        placed: list[BarItem] = []
        for item in self._left:
            if item.text.cell_len > room:
                if room > 0 and not (placed and item.action):
                    cut = item.text.copy()
                    cut.truncate(room, overflow="ellipsis")
                    placed.append(BarItem(cut, item.action))
                    room -= cut.cell_len
                break
            placed.append(item)
            room -= item.text.cell_len
        return [*placed, BarItem(Text(" " * room)), *self._right]

    def render_line(self, y: int) -> Strip:
        line = Text.assemble(*(item.text for item in self._placed()))
        segments = Segment.adjust_line_length(list(line.render(self.app.console)), self.size.width)
        return Strip(Segment.apply_style(segments, self.rich_style))

    async def on_click(self, event: events.Click) -> None:
        edge = 0
        for item in self._placed():
            edge += item.text.cell_len
            if event.x < edge:
                if item.action and event.button == 1:
                    await self.app.run_action(item.action, self.query_ancestor(Widget))
                return
