"""Fills a pane with rows that take long to make, or need the disk."""

import asyncio
import time
from functools import partial

from koperta.right_of_way import giving_way
from koperta.threads import off_loop
from koperta.ui.render.rows import Row
from koperta.ui.terminal.keyboard import in_background
from koperta.ui.widgets.pane import Builder, Pane


class RowLoader:
    """Calls a builder on the loop, where it may copy what changes, and draws its rows out off it.

    So whatever blocks belongs in the body of a generator. Only the newest request is carried out.
    """

    def __init__(self, pane: Pane) -> None:
        self.seconds_taken = 0.0
        self._idle = asyncio.Event()
        self._idle.set()
        self._pane = pane
        self._builder: Builder | None = None
        self._is_due = False
        self._from_top = False
        self._built_for = 0

    @property
    def is_busy(self) -> bool:
        return not self._idle.is_set()

    async def finished(self) -> None:
        await self._idle.wait()

    def show(self, builder: Builder, *, from_top: bool = False) -> None:
        self._builder, self._is_due = builder, True
        self._from_top |= from_top
        if not self.is_busy:
            self._idle.clear()
            in_background(self._pane, self._load)

    def refit(self) -> None:
        """Build again if the pane's width has changed."""
        if self._builder and self._built_for != self._pane.expected_width:
            self.show(self._builder)

    async def _load(self) -> None:
        try:
            while self._builder and (self._is_due or self._built_for != self._pane.expected_width):
                builder, self._is_due, self._built_for = (
                    self._builder,
                    False,
                    self._pane.expected_width,
                )
                started = time.monotonic()
                to_come = giving_way(builder(self._built_for))
                rows: list[Row] = await off_loop(partial(list, to_come))
                if builder is self._builder:
                    self._pane.show(rows)
                    if self._from_top:
                        self._pane.scroll_to_row(0, 0)
                    self._from_top = False
                self.seconds_taken = time.monotonic() - started
        finally:
            self._idle.set()
