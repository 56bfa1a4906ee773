"""A full-screen list or text, such as the timeline or one message."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from koperta.inbox.inbox import Inbox
from koperta.ui import keys
from koperta.ui.render.rows import Row, Subject, row
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.terminal.screen import BaseScreen
from koperta.ui.widgets.bar import Bar, BarItem, hint, plain_hint
from koperta.ui.widgets.line_view import LineView
from koperta.ui.widgets.loaders import RowLoader
from koperta.ui.widgets.pane import Builder, Choices, Label, Pane, set_border_titles

_REST_FACTOR = 50  # The pause after making the rows is this many times as long as that took.


class View(BaseScreen):
    """Its rows are made off the loop: see `RowLoader` for what that asks of a builder."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "close", show=False),
        *keys.bindings("raw", "copy", "prompt"),
    ]

    def __init__(
        self,
        inbox: Inbox,
        title: str,
        builders: Sequence[Builder],
        *,
        on_choose: Callable[[Subject], None] | None = None,
        on_copy: Callable[[Subject], None] | None = None,
    ) -> None:
        """With two `builders`, the key for raw JSON goes from one to the other."""
        super().__init__()
        self.start_at: Subject = None  # The cursor goes to its row, once that is made.
        self._inbox = inbox
        self._builders = list(builders)
        self._on_choose, self._on_copy = on_choose, on_copy
        self._pane = Choices("view", "panel") if on_choose else Pane("view", "panel")
        self._pane.show([row(("Reading…", "muted"))])
        set_border_titles(self._pane, title)
        self._loader = RowLoader(self._pane)
        self._status, self._bar = Label("status-line"), Bar("keys")
        self._built_at = 0.0

    def compose(self) -> ComposeResult:
        yield from (self._pane, self._status, self._bar)

    def on_mount(self) -> None:
        self.is_ready = True
        self.sync(is_tick=True)
        self.take_focus()
        before_next_key(self.app, self._go_to_start())

    async def _go_to_start(self) -> None:
        await self._loader.idle.wait()
        values = [item.value for item in self._pane.rows]
        if self.start_at is not None and self.start_at in values:
            self._pane.go_to(values.index(self.start_at), rows_above=4)

    def take_focus(self) -> None:
        self.set_focus(self._pane)

    def sync(self, is_tick: bool) -> None:
        loader, now = self._loader, time.monotonic()
        is_due = (
            loader.idle.is_set() and now >= self._built_at + _REST_FACTOR * loader.seconds_taken
        )
        if is_tick and is_due and self._builders:
            self._built_at = now
            loader.show(self._builders[0])
        self._status.show(self.status_rows())
        hints = [plain_hint("Esc", "Back", "screen.close")]
        hints += [plain_hint("Enter", "Open")] if self._on_choose else []
        hints += [hint(self.app.keymap, "raw")] if len(self._builders) > 1 else []
        hints += [hint(self.app.keymap, "copy")] if self._on_copy else []
        hints += self.own_hints()
        waiting = f"▲ {len(self._inbox.queue)} waiting"
        self._bar.show(
            hints, [hint(self.app.keymap, "prompt", waiting)] if self._inbox.queue else []
        )

    def status_rows(self) -> Iterable[Row]:
        return self.app.status.rows()

    def own_hints(self) -> list[BarItem]:
        """The keys that a subclass adds."""
        return []

    def on_resize(self) -> None:
        self.call_after_refresh(self._loader.refit)

    def action_close(self) -> None:
        if self.app.screen is self:
            self.app.pop_screen()

    async def action_prompt(self) -> None:
        await self.app.run_action("prompt")

    def action_raw(self) -> None:
        if len(self._builders) > 1:
            self._builders.reverse()
            self._loader.show(self._builders[0], from_top=True)

    def action_copy(self) -> None:
        if self._on_copy:
            self._on_copy(self._pane.value if isinstance(self._pane, Choices) else None)

    def on_line_view_chosen(self, event: LineView.Chosen) -> None:
        # The second of two clicks finds the view covered by what the first has opened.
        if self._on_choose and isinstance(event.view, Choices) and self.app.screen is self:
            self._on_choose(event.view.value)
