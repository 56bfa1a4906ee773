"""Fills a widget with what takes long to make, or needs the disk."""

import asyncio
import time
from functools import partial

from textual.widget import Widget

from koperta.right_of_way import giving_way
from koperta.threads import off_loop
from koperta.ui.render.rows import Row
from koperta.ui.terminal.keyboard import in_background
from koperta.ui.widgets.pane import Builder, Pane


class Loader:
    """Calls `load` in the background, one call at a time. Requests made meanwhile count as one."""

    def __init__(self, widget: Widget) -> None:
        self.idle = asyncio.Event()
        self.idle.set()
        self._widget = widget
        self._is_due = False

    async def load(self) -> None:
        raise NotImplementedError

    def request(self) -> None:
        self._is_due = True
        if self.idle.is_set():
            self.idle.clear()
            in_background(self._widget, self._work)

    async def _work(self) -> None:
        try:
            while self._is_due:
                self._is_due = False
                await self.load()
        finally:
            self.idle.set()


class RowLoader(Loader):
    """Calls a builder on the loop, where it may copy what changes, and draws its rows out off it.

    So whatever blocks belongs in the body of a generator. Only the newest builder's rows show.
    """

    def __init__(self, pane: Pane) -> None:
        super().__init__(pane)
        self.seconds_taken = 0.0
        self._pane = pane
        self._builder: Builder | None = None
        self._from_top = False
        self._built_for = 0

    def show(self, builder: Builder, *, from_top: bool = False) -> None:
        self._builder = builder
        self._from_top |= from_top
        self.request()

    def refit(self) -> None:
        """Build again if the pane's width has changed."""
        if self._builder and self._built_for != self._pane.expected_width:
            self.request()

    async def load(self) -> None:
        assert self._builder
        builder, started = self._builder, time.monotonic()
        self._built_for = self._pane.expected_width
        rows: list[Row] = await off_loop(partial(list, giving_way(builder(self._built_for))))
        if builder is self._builder:
            self._pane.show(rows)
            if self._from_top:
                self._pane.scroll_to_row(0, 0)
            self._from_top = False
        self.seconds_taken = time.monotonic() - started
        self.refit()
