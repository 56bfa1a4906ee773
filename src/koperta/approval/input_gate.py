"""Decides which keys and clicks were meant for the picture that is on the screen.

It reads no clock. It is told, in seconds, when a key left the terminal and when a picture reached
it. When either is handled does not matter.

A letter that did nothing may have been `r` or `m`, typed without looking, and the letters of the
sentence that follows it would be commands. So after a lost letter, letters that come together are
taken for words and ignored, and a letter counts again only if it comes alone.
"""

import math
from collections.abc import Callable

QUIET_S = 0.4  # A picture that came by itself takes no key until there has been none for this long.
WORD_GAP_S = 0.7  # The letters of a sentence follow each other sooner than this.
REPEAT_GAP_S = 0.25  # A key that is held down repeats sooner than this.
_REPEAT_DELAY_S = 2.0  # A key that is held down begins to repeat sooner than this.
_THINKING_S = 10.0  # For this long after a lost letter, its sentence may still begin.
_THINKING_AT_A_FIELD_S = 1.5  # This is shorter, as in a field a second attempt is words too.


class InputGate:
    def __init__(self) -> None:
        self.has_focus: bool | None = None
        """It is None until the terminal says."""
        self.has_refused = False
        """Whether the last key or click was ignored."""
        self.pressed_at = -math.inf
        """The time of the key or click that is being handled."""
        self._awaited: object | None = None  # It stands for the change that is not yet painted.
        self._held_until = -math.inf
        self._focused_at = -math.inf
        self._letter_lost_at = -math.inf

    def hold(self) -> None:
        """Ignore input until the next picture has been painted and typing has paused."""
        self._awaited = object()

    @property
    def awaits_paint(self) -> bool:
        return self._awaited is not None

    def frame_sent(self) -> Callable[[float], None]:
        """Return what to call with the time at which this frame reaches the terminal.

        The screen may change again meanwhile, and this frame says nothing about that change.
        """
        shown = self._awaited

        def painted(painted_at: float) -> None:
            if shown is not None and shown is self._awaited:
                self._awaited = None
                self._held_until = max(self._held_until, painted_at + QUIET_S)

        return painted

    def is_holding(self, now: float) -> bool:
        return self.awaits_paint or now < self._held_until

    def admits(self, pressed_at: float, is_letter: bool = False) -> bool:
        """Judge a key, a paste or a click. One that is refused starts the pause again."""
        is_in_a_word = is_letter and pressed_at < self._letter_lost_at + WORD_GAP_S
        if is_in_a_word or self.is_holding(pressed_at):
            self.refuse(pressed_at, is_letter)
            return False
        self.has_refused, self.pressed_at = False, pressed_at
        if is_letter:
            self.end_sentence()
        return True

    def refuse(self, pressed_at: float, is_letter: bool = False) -> None:
        """Ignore what follows this key too, until typing pauses."""
        self.has_refused = True
        pause = WORD_GAP_S if is_letter else QUIET_S
        self._held_until = max(self._held_until, pressed_at + pause)
        if is_letter:
            self.lose_letter(pressed_at)

    def lose_letter(self, pressed_at: float) -> None:
        """Note that a letter did nothing, although its typist may think that it did."""
        self._letter_lost_at = pressed_at

    def end_sentence(self) -> None:
        self._letter_lost_at = -math.inf

    def may_begin_words(self, pressed_at: float, is_at_a_field: bool) -> bool:
        """Tell whether a letter must wait `WORD_GAP_S`, to show whether it comes alone."""
        since = pressed_at - self._letter_lost_at
        return WORD_GAP_S <= since < (_THINKING_AT_A_FIELD_S if is_at_a_field else _THINKING_S)

    def focus_changed(self, has_focus: bool, at: float) -> None:
        if has_focus:
            self._focused_at = at
        self.has_focus = has_focus

    def is_focusing_click(self, pressed_at: float) -> bool:
        """Tell whether a click only brought the window forward.

        Terminals report the focus just before that click, or just after it.
        """
        if self.has_focus is False:
            self.has_focus, self._focused_at = None, pressed_at
        return pressed_at < self._focused_at + QUIET_S


def may_be_held(pressed_at: float, before: float | None) -> bool:
    """Tell whether a key may be repeating by itself, given when it came last, with none between.

    A terminal reports no release. The first repeat comes as late as a second press might, and is
    known only by the next one, which follows within `REPEAT_GAP_S`.
    """
    return before is not None and pressed_at - before < _REPEAT_DELAY_S
