"""Hands keys and clicks to the app strictly one after another.

Textual sends each key to the focused widget at once and runs its binding later. In a burst, as
over ssh, `r` and then `Name` would be read as five commands, a send could overtake the text, and
the second of two clicks could reach a screen that the first has closed.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.errors import NoWidget
from textual.message_pump import MessagePump
from textual.widget import Widget
from textual.worker import Worker

from koperta import right_of_way
from koperta.approval.input_gate import REPEAT_GAP_S, WORD_GAP_S, may_be_held
from koperta.ui.terminal.screen import ready_screen
from koperta.ui.terminal.services import ServiceApp

KEY_WAIT_S = 1.0  # Keys queue this long behind work that one of them has started.
_REMOVED_AFTER_S = 0.5  # A widget that is silent for this long is taken to have been removed.
_BEFORE_NEXT_KEY = "before the next key"


class BetweenKeys(events.Event, bubble=False):
    """Post it to the app to have widgets replaced while no key is on its way to one of them."""

    def __init__(self, change: Callable[[], Awaitable[None]]) -> None:
        super().__init__()
        self.change = change


def in_background(
    node: DOMNode, work: Callable[[], Coroutine[None, None, object]]
) -> Worker[object]:
    """Start a task on the loop that no key waits for, and that ends with its widget.

    It takes a function, as a coroutine that is cancelled before it starts is never awaited.
    """
    return node.run_worker(work, description="in the background")


def before_next_key(app: App[Any], work: Awaitable[None]) -> None:
    """Start what a key has asked for. Later keys wait for it, for at most `KEY_WAIT_S`."""
    app.run_worker(work, group=_BEFORE_NEXT_KEY, description=_BEFORE_NEXT_KEY)


class Keyboard:
    def __init__(
        self,
        app: ServiceApp,
        deliver: Callable[[events.Event], Awaitable[None]],
        on_pause: Callable[[], None],
    ) -> None:
        """`on_pause` is called each time that all input so far has been dealt with."""
        self._app, self._deliver, self._on_pause = app, deliver, on_pause
        self._queue: asyncio.Queue[events.Event] = asyncio.Queue()
        self._keys_to_come: deque[events.Key] = deque()
        self._last_key: events.Key | None = None
        self._overdue: set[Worker[Any]] = set()
        self._unhandled = 0

    @property
    def is_busy(self) -> bool:
        return self._unhandled > 0

    def put(self, event: events.Event) -> None:
        if not self.is_busy:  # A key that queues must not hold up the work that it waits for.
            right_of_way.claim()
        self._unhandled += 1
        self._queue.put_nowait(event)
        if isinstance(event, events.Key):
            self._keys_to_come.append(event)

    async def settled(self) -> None:
        await self._queue.join()

    async def run(self) -> None:
        while True:
            event = await self._queue.get()
            if isinstance(event, BetweenKeys):
                await event.change()
            elif isinstance(event, events.Key) and await self._is_unmeant(event):
                self._app.gate.refuse(event.time, event.is_printable)
            else:
                await self._handle(event)
            self._unhandled -= 1
            if not self._unhandled:
                self._on_pause()
            self._queue.task_done()

    async def _is_unmeant(self, key: events.Key) -> bool:
        """Tell whether a key begins stray words, or is a deciding key that repeats by itself."""
        last, self._last_key = self._last_key, self._keys_to_come.popleft()
        if self._may_begin_words(key):
            following = await self._key_after(key, WORD_GAP_S)
            return following is not None and following.is_printable
        before = last.time if last and last.key == key.key else None
        screen = ready_screen(self._app)
        if may_be_held(key.time, before) and screen and screen.decides_on(key.key):
            following = await self._key_after(key, REPEAT_GAP_S)
            return following is not None and following.key == key.key
        return False

    def _may_begin_words(self, key: events.Key) -> bool:
        if not (key.is_printable and self._app.screen_stack):
            return False
        focused = self._app.focused
        is_at_a_field = focused is not None and focused.check_consume_key(key.key, key.character)
        return self._app.gate.may_begin_words(key.time, is_at_a_field)

    async def _key_after(self, key: events.Key, gap: float) -> events.Key | None:
        """Wait to see which key, if any, follows this one within `gap` seconds."""
        while not self._keys_to_come and time.perf_counter() < key.time + gap:
            await asyncio.sleep(0.01)
        # The loop may have been busy, so let in what the input thread has read meanwhile.
        await asyncio.sleep(0.005)
        await _drained(self._app)
        following = self._keys_to_come[0] if self._keys_to_come else None
        return following if following and following.time < key.time + gap else None

    async def _handle(self, event: events.Event) -> None:
        app = self._app
        pointed_at = self._widget_under(event)
        app.call_later(self._deliver, event)
        await _drained(app)
        await self._drain_from(pointed_at)
        if await self._finish_started_work():
            await self._drain_from(None)

    async def _drain_from(self, pointed_at: Widget | None) -> None:
        """The event bubbles up to the app, and what its action posts bubbles up after it."""
        app = self._app
        for node in pointed_at.ancestors_with_self if pointed_at else ():
            await _drained(node)
        for _ in range(2):
            if app.screen_stack:
                for node in (app.focused or app.screen).ancestors_with_self:
                    await _drained(node)

    async def _finish_started_work(self) -> bool:
        """Wait for what `before_next_key` has started. False if there was nothing."""
        workers = {w for w in self._app.workers if w.group == _BEFORE_NEXT_KEY}
        started, self._overdue = workers - self._overdue, workers
        deadline = time.perf_counter() + KEY_WAIT_S
        while any(not w.is_finished for w in started) and time.perf_counter() < deadline:
            screen = ready_screen(self._app)
            if self._keys_to_come and screen and screen.takes_at_once(self._keys_to_come[0].key):
                break
            await asyncio.sleep(0.002)
        return bool(started)

    def _widget_under(self, event: events.Event) -> Widget | None:
        if isinstance(event, events.MouseEvent):
            with suppress(NoWidget):
                return self._app.get_widget_at(event.x, event.y)[0]
        return None


async def _drained(node: MessagePump) -> None:
    done = asyncio.Event()
    if node.call_later(done.set):
        with suppress(TimeoutError):
            async with asyncio.timeout(None if isinstance(node, App) else _REMOVED_AFTER_S):
                await done.wait()
