"""The parts that dialogs are made of."""

import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from koperta.errors import KopertaError
from koperta.review.saved.drafts import Draft
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line
from koperta.threads import off_loop
from koperta.ui.keys import KEYS, Keymap, bindings
from koperta.ui.render.rows import Row, row
from koperta.ui.terminal.input_app import InputApp
from koperta.ui.terminal.keyboard import KEY_WAIT_S
from koperta.ui.terminal.screen import BaseScreen
from koperta.ui.widgets.bar import Bar, BarItem
from koperta.ui.widgets.pane import Label, set_border_titles

_AT_ONCE_S = 0.1  # A sending that is done by then needs no picture of its own.


def button(
    keymap: Keymap, action: str, label: str = "", style: str = "button", key: str = ""
) -> list[BarItem]:
    key = key or keymap.key(action)
    face = Text.assemble(" ", (key, "bold"), f" {label or KEYS[action].label} ")
    face.stylize_before(style)
    return [BarItem(Text(" ")), BarItem(face, f"screen.{action}")]


class Dialog(BaseScreen, ModalScreen[None]):
    app: InputApp
    yields_to_prompts = False
    keeps_drafts = True

    def __init__(self) -> None:
        super().__init__()
        self.problem = ""  # It says why the last attempt to send failed.
        self.is_busy = False  # While it is true, the send key does nothing.
        self._earlier_status = status = self.app.status.latest
        self._stale_status = status if status and status.expires else None
        self._keys_wait_until = 0.0

    def status_rows(self) -> Iterator[Row]:
        unsaved = self.app.drafts.problem if self.keeps_drafts else ""
        for problem in filter(None, (self.problem, unsaved)):
            yield row(("✖ " + one_line(problem, 600), "bad.strong"), hang=2)
        # "Sent" from the last prompt would read as if this one were answered.
        yield from self.app.status.rows(self._stale_status, self._earlier_status)

    def decides_on(self, key: str) -> bool:
        return key in self.app.keymap.names("send")

    @contextmanager
    def reporting_failure(self, lead: str = "Nothing was sent: ") -> Iterator[None]:
        """Say why the block has failed: here, or after `lead` wherever the user has gone."""
        try:
            yield
        except KopertaError as error:
            self.is_busy = False
            if self.is_ready:
                self.problem = str(error)
                self.sync(is_tick=False)
            else:
                self.app.status.say(f"{lead}{error}", "bad", until_seen=True)

    def save(self, draft: Draft) -> None:
        """Have the draft saved soon. If that fails, the status rows say so."""
        self.problem = ""
        if not self.app.read_only:
            self.app.drafts.save(draft)

    async def in_turn(self, run: FollowedRun, sending: Awaitable[None]) -> None:
        """Send to a run, for `before_next_key`. No key waits for a lock or for a relay."""
        began = time.perf_counter()
        if await off_loop(run.can_write_at_once):
            self._keys_wait_until = began + KEY_WAIT_S
            self.app.hold_frames(_AT_ONCE_S)
            try:
                await sending
            finally:
                self.app.release_frames()
        else:
            self._keys_wait_until = 0.0
            self.app.run_worker(sending, description="a slow sending")

    def close_after_sending(self) -> None:
        if self.is_ready and time.perf_counter() > self._keys_wait_until:
            self.app.gate.hold()  # Keys no longer wait, so to them it closes by itself.
        self.close()

    def close(self) -> None:
        """Also closes whatever lies on top, and does nothing the second time."""
        self.is_ready = False
        # Textual would move the focus and restyle for it, which "Send key to reply" waits for.
        self.set_reactive(Dialog.focused, None)
        while self in self.app.screen_stack:
            self.app.pop_screen()


class SmallDialog(Dialog):
    """A box that ends in a status and two buttons: one to close it, and one to go ahead."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("send", "later")

    def __init__(self, title: str, *body: Widget, classes: str = "-message") -> None:
        """The last widget of the `body` gets the focus."""
        super().__init__()
        self._first_focus = body[-1]
        self._status, self._buttons = Label("status"), Bar("buttons")
        self._box = Vertical(*body, self._status, self._buttons, id="box", classes=classes)
        set_border_titles(self._box, title)

    def compose(self) -> ComposeResult:
        yield self._box

    def on_mount(self) -> None:
        self.is_ready = True
        self.take_focus()
        self.sync(is_tick=True)

    def take_focus(self) -> None:
        self.set_focus(self._first_focus)

    def show_footer(self, label: str, style: str = "info.filled", key: str = "") -> None:
        close = button(self.app.keymap, "later", "Close")
        self._status.show(self.status_rows())
        self._buttons.show([], [*close, *button(self.app.keymap, "send", label, style, key)])

    def action_later(self) -> None:
        if not self.is_busy:
            self.close()
