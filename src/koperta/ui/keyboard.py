"""Hands keys to the app strictly one after another.

Textual sends each key to the focused widget at once and runs its binding later. In a burst, as
over ssh, `r` and then `Name` would be read as five commands, and a send could overtake the text.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

_GONE = 0.5  # seconds after which a widget is taken to have been removed


class Keyboard:
    def __init__(
        self,
        app: App[Any],
        deliver: Callable[[events.Event], Awaitable[None]],
        on_idle: Callable[[], None],
    ) -> None:
        self._on_idle = on_idle
        self._app = app
        self._deliver = deliver
        self._queue: asyncio.Queue[events.Event] = asyncio.Queue()

    def put(self, event: events.Event) -> None:
        self._queue.put_nowait(event)

    async def settled(self) -> None:
        await self._queue.join()

    async def run(self) -> None:
        app = self._app
        while True:
            event = await self._queue.get()
            app.call_later(self._deliver, event)
            await _drained(app)
            # The key bubbles up to the app, and what its action posts bubbles up after it.
            for _ in range(2):
                for node in (app.focused or app.screen).ancestors_with_self:
                    await _drained(node)
            if self._queue.empty():
                self._on_idle()
            self._queue.task_done()


async def _drained(node: MessagePump) -> None:
    done = asyncio.Event()
    if node.call_later(done.set):
        with suppress(TimeoutError):
            async with asyncio.timeout(None if isinstance(node, App) else _GONE):
                await done.wait()
