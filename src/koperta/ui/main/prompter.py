"""Opens the prompt whose turn it is by the inbox's order, but never over a field in use."""

import time
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from koperta.errors import KopertaError
from koperta.inbox.troubles import Trouble
from koperta.supervisor.queue import QueuedPrompt
from koperta.threads import off_loop
from koperta.ui.main.selection import Selection
from koperta.ui.terminal.input_app import InputApp
from koperta.ui.terminal.keyboard import KEY_WAIT_S, before_next_key, in_background
from koperta.ui.terminal.screen import BaseScreen

if TYPE_CHECKING:
    from koperta.approval.open_prompt import OpenPrompt

STILL_READING = "The messages are still being read. Try again in a moment."
_SCREEN_MODULE = "koperta.ui.prompt.screen"


class Prompter:
    def __init__(self, app: InputApp, selection: Selection) -> None:
        self._app = app
        self._inbox = selection.inbox
        self._selection = selection
        self._order = self._inbox.order
        self._last: OpenPrompt | None = None
        self._last_screen: BaseScreen | None = None
        self._is_opening = False
        self._is_imported = False

    def pop_up(self, is_wanted: bool) -> None:
        """Open the prompt that is due, if the settings want that and now is a good moment."""
        if self._last and self._last_screen and self._last_screen.is_ready:
            self._order.note_opened(self._last.item)  # It may have moved on to another version.
        is_on_board = self._selection.shows_board
        item = self._order.due(is_reading=self._inbox.is_reading, is_on_board=is_on_board)
        if self._app.read_only or not is_wanted or self._is_opening:
            return
        if item and self._has_room(by_itself=True):
            self._is_opening = True
            self._app.hold_frames(KEY_WAIT_S)
            in_background(self._app, partial(self._open, item, by_itself=True))

    def open_next(self) -> None:
        if item := self._order.after_last(self._selection.run):
            self.open(item)
        else:
            self._app.status.say(STILL_READING if self._inbox.is_reading else "No prompt is open.")

    def open(self, item: QueuedPrompt) -> None:
        if self._is_opening:
            self._app.status.say("A prompt is being opened…")
        elif self._has_room(by_itself=False):
            self._is_opening = True
            before_next_key(self._app, self._open(item, by_itself=False))

    async def _open(self, item: QueuedPrompt, *, by_itself: bool) -> None:
        began = time.perf_counter()
        # Keys wait only so long. Those that were meant for the prompt must not act here.
        impatience = self._app.set_timer(0.9 * KEY_WAIT_S, partial(self._say_slow, by_itself))
        try:
            prompt = await self._read(item)
        except KopertaError as error:
            self._order.note_opened(item)
            self._app.status.say(f"A prompt cannot be opened: {error}", "bad", until_seen=True)
            return
        finally:
            impatience.stop()
            self._is_opening = False
            self._app.release_frames()
        is_surprise = by_itself or time.perf_counter() - began > 0.9 * KEY_WAIT_S
        if self._app.is_running and prompt.still_open() and self._has_room(is_surprise):
            self._show(prompt, is_surprise)

    def _say_slow(self, by_itself: bool) -> None:
        if not by_itself:
            self._app.status.say("Opening the prompt…")
            self._app.gate.hold()
            self._app.screen.refresh()

    async def _read(self, item: QueuedPrompt) -> "OpenPrompt":
        if not self._is_imported:
            await off_loop(import_module, _SCREEN_MODULE)
            self._is_imported = True
        from koperta.approval.open_prompt import OpenPrompt

        return await OpenPrompt.open(item, self._app.saver)

    def _show(self, prompt: "OpenPrompt", is_surprise: bool) -> None:
        from koperta.ui.prompt.screen import PromptScreen

        self._last = prompt
        self._order.note_opened(prompt.item)
        if is_surprise:
            self._app.gate.hold()
        else:
            prompt.seen.start_again(settling=0)
        self._last_screen = PromptScreen(self._inbox, prompt, self._troubles)
        self._app.push_screen(self._last_screen)

    def _troubles(self) -> list[Trouble]:
        return self._inbox.troubles(self._selection.run)

    def _has_room(self, by_itself: bool) -> bool:
        screens = self._app.screen_stack
        own = [screen for screen in screens if isinstance(screen, BaseScreen)]
        is_free = len(own) == len(screens) and all(screen.yields_to_prompts for screen in own)
        return is_free and not (by_itself and own[-1].is_typing)
