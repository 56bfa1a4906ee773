"""A list in which the thing under the cursor can be removed."""

from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType

from koperta.errors import KopertaError
from koperta.threads import off_loop
from koperta.ui import keys
from koperta.ui.render.rows import Row, Subject, row
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.widgets.bar import BarItem, hint, plain_hint
from koperta.ui.widgets.pane import Choices
from koperta.ui.widgets.view import View


class Removal(NamedTuple):
    name: str
    carry_out: Callable[[], object]
    """It blocks, and may raise KopertaError."""


class RemovalView(View):
    """Removing takes two different keys, so that one that is held down removes nothing."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("delete,backspace", "remove", show=False),
        *keys.bindings("send"),
    ]
    _asked: Removal | None = None

    def removal_of(self, subject: Subject) -> Removal | None:
        raise NotImplementedError

    def own_hints(self) -> list[BarItem]:
        if self._asked:
            return [hint(self.app.keymap, "send", "Remove it")]
        has_any = any(self.removal_of(item.value) for item in self._pane.rows)
        can_remove = has_any and not self.app.read_only
        return [plain_hint("Del", "Remove", "screen.remove")] if can_remove else []

    def status_rows(self) -> Iterator[Row]:
        if self._asked is None:
            yield from super().status_rows()
            return
        keys_text = f"{self.app.keymap.key('send')} removes it, and Esc keeps it."
        yield row((f"Remove {self._asked.name}? {keys_text}", "warn"), hang=0)

    def action_remove(self) -> None:
        assert isinstance(self._pane, Choices)
        if self.app.read_only:
            self.app.status.say("This app is read-only.")
        elif removal := self.removal_of(self._pane.value):
            self._asked = removal
        else:
            self.app.status.say("Move to the one that you want to remove.")

    def action_close(self) -> None:
        if self._asked:
            self._asked = None
        else:
            super().action_close()

    def action_send(self) -> None:
        removal, self._asked = self._asked, None
        if removal:
            before_next_key(self.app, self._remove(removal))

    async def _remove(self, removal: Removal) -> None:
        try:
            await off_loop(removal.carry_out)
        except KopertaError as error:
            self.app.status.say(str(error), "bad")
        else:
            self.app.status.say(f"Removed {removal.name}.", "ok")
        self._loader.show(self._builders[0])
