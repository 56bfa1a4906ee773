"""The part of the app that takes keys and clicks, and judges them by what had been painted."""

import math
from contextlib import ExitStack
from typing import Any

from textual import events
from textual.screen import Screen
from textual.worker import Worker

from koperta import right_of_way
from koperta.text import editable
from koperta.ui.guide import Guide
from koperta.ui.terminal.keyboard import BetweenKeys, Keyboard
from koperta.ui.terminal.screen import BaseScreen, ready_screen
from koperta.ui.terminal.services import ServiceApp
from koperta.ui.terminal.textual_internals import Frame

_QUEUED = events.Key | events.Paste | events.MouseDown | events.MouseUp | BetweenKeys


class InputApp(ServiceApp):
    """Textual's input thread stamps each event as it reads it, and that time is what counts."""

    def __init__(self, read_only: bool, label: str, guide: Guide | None) -> None:
        super().__init__(read_only, label, guide)
        self.keyboard = Keyboard(self, self._deliver, self._input_has_paused)
        self._screen_in_frames: Screen[Any] | None = None
        self._screen_painted_at = math.inf
        self._frame_hold, self.are_frames_held = ExitStack(), False
        self._is_focusing_click = False
        self._is_press_admitted = False

    def sync(self, is_tick: bool = False) -> None:
        """Bring the screens in line with the runs."""
        raise NotImplementedError

    def user_acted(self) -> None:
        """Take note of a key, a paste or a click that has been admitted."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self.run_worker(self.keyboard.run())

    def on_worker_state_changed(self, event: Worker.StateChanged) -> None:
        if event.worker.is_finished:
            self.sync()

    def hold_frames(self, longest_s: float) -> None:
        """Paint nothing until `release_frames`, any input, or `longest_s` seconds have passed.

        A screen that is about to go would only flash by, and delay the one that follows.
        """
        if self.screen is not self._screen_in_frames:
            self.gate.hold()  # The terminal still shows a screen that has gone.
        self._frame_hold.enter_context(self.batch_update())
        self._frame_hold.callback(self.set_timer(longest_s, self._paint_after_all).stop)
        self.are_frames_held = True

    def release_frames(self) -> None:
        if self.are_frames_held:
            self.are_frames_held = False
            self._frame_hold.close()
            if self.screen_stack:
                self.screen.refresh()

    def _paint_after_all(self) -> None:
        self.release_frames()
        self.sync()

    def frame_sent(self, frame: Frame) -> None:
        if not self.keyboard.is_busy:
            right_of_way.release()
        screen, gate = frame.screen, self.gate
        if screen is not self._screen_in_frames:
            self._screen_in_frames, self._screen_painted_at = screen, math.inf
            frame.when_painted(lambda at: self._screen_painted(screen, at))
        if isinstance(screen, BaseScreen):
            if not screen.is_settled:
                return
            screen.frame_sent(frame)
        if gate.awaits_paint:
            frame.when_painted(gate.frame_sent())

    def _screen_painted(self, screen: Screen[Any], painted_at: float) -> None:
        if screen is self._screen_in_frames:
            self._screen_painted_at = painted_at

    async def on_event(self, event: events.Event) -> None:
        gate = self.gate
        if isinstance(event, events.AppFocus | events.AppBlur):
            gate.focus_changed(isinstance(event, events.AppFocus), event.time)
        # A drag must not overtake the press that begins it.
        is_behind = isinstance(event, events.MouseEvent) and self.keyboard.is_busy
        is_input = isinstance(event, _QUEUED) or (is_behind and not isinstance(event, events.Click))
        if event.is_forwarded or not is_input:
            await super().on_event(event)
            return
        if isinstance(event, events.MouseDown):
            self._is_focusing_click = gate.is_focusing_click(event.time)
        if not (self._is_focusing_click and isinstance(event, events.MouseDown | events.MouseUp)):
            self.release_frames()
            self.keyboard.put(event)

    async def _deliver(self, event: events.Event) -> None:
        """Pass an event on to Textual, if it was meant for what is on the screen."""
        if not (self.screen_stack and self._admits(event)):
            return
        is_paging = isinstance(event, events.Key) and event.key in ("pageup", "pagedown")
        if is_paging and not isinstance(self.screen, BaseScreen):
            return  # Textual's palette crashes on these while its list is still filling.
        if isinstance(event, events.Paste):
            event.text = editable(event.text)
        if isinstance(event, events.Key | events.Paste):
            self.app_focus = True
            self._restore_focus()
        if isinstance(event, events.Key | events.Paste | events.MouseDown):
            self.user_acted()
            if screen := ready_screen(self):
                screen.before_input(event)
        await super().on_event(event)

    def _admits(self, event: events.Event) -> bool:
        gate = self.gate
        if isinstance(event, events.MouseUp):
            was_admitted, self._is_press_admitted = self._is_press_admitted, False
            return was_admitted and not gate.is_holding(event.time)
        if isinstance(event, events.MouseDown):
            # The second click of a pair was aimed at the screen that the first has just replaced.
            is_aimed = (
                self.screen is self._screen_in_frames and event.time > self._screen_painted_at
            )
            self._is_press_admitted = is_aimed and gate.admits(event.time)
            return self._is_press_admitted
        if not isinstance(event, events.Key):
            return isinstance(event, events.MouseEvent) or gate.admits(event.time)
        if event.key in self.keymap.names("send"):
            gate.end_sentence()
        return gate.admits(event.time, event.is_printable)

    def on_key(self, key: events.Key) -> None:
        """A letter that gets this far was taken by no field, so it is a command or it is lost."""
        if key.is_printable and key.key not in self.active_bindings:
            self.gate.lose_letter(key.time)

    def _input_has_paused(self) -> None:
        if self.gate.awaits_paint and self.screen_stack:
            self.screen.refresh()  # The change may have been to a screen that is covered.
        self.sync()

    def on_app_focus(self) -> None:
        self.call_after_refresh(self._restore_focus)

    def _restore_focus(self) -> None:
        if (screen := ready_screen(self)) and self.focused is None:
            screen.take_focus()
