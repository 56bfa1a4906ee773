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


class Spot(NamedTuple):
    text: Text
    action: str = ""


def hint(keymap: Keymap, action: str, label: str = "", target: str = "screen") -> Spot:
    label = label or KEYS[action].label
    return plain_hint(keymap.key(action), label, f"{target}.{action}" if target else action)


@lru_cache(maxsize=256)  # every screen asks for all of its hints at each key and each second
def plain_hint(key: str, label: str, action: str = "") -> Spot:
    return Spot(Text.assemble(" ", (key, "info.strong"), f" {label} "), action)


class Bar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; }"

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._left: Sequence[Spot] = ()
        self._right: Sequence[Spot] = ()

    def show(self, left: Sequence[Spot], right: Sequence[Spot] = ()) -> None:
        """Where room is short, the left side gives way from its end."""
        if (left, right) != (self._left, self._right):
            self._left, self._right = left, right
            self.refresh()

    def _placed(self) -> list[Spot]:
        room = self.size.width - sum(spot.text.cell_len for spot in self._right)
        placed: list[Spot] = []
        for spot in self._left:
            if spot.text.cell_len > room:
                if room > 0 and not (placed and spot.action):
                    cut = spot.text.copy()
                    cut.truncate(room, overflow="ellipsis")
                    placed.append(Spot(cut, spot.action))
                    room -= cut.cell_len
                break
            placed.append(spot)
            room -= spot.text.cell_len
        return [*placed, Spot(Text(" " * room)), *self._right]

    def render_line(self, y: int) -> Strip:
        line = Text.assemble(*(spot.text for spot in self._placed()))
        segments = Segment.adjust_line_length(list(line.render(self.app.console)), self.size.width)
        return Strip(Segment.apply_style(segments, self.rich_style))

    async def on_click(self, event: events.Click) -> None:
        edge = 0
        for spot in self._placed():
            edge += spot.text.cell_len
            if event.x < edge:
                if spot.action and event.button == 1:
                    await self.app.run_action(spot.action, self.query_ancestor(Widget))
                return
