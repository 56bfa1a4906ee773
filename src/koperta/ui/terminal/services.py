"""What every screen shares, and finds on `self.app`. Runs are not here, but are handed over."""

import time
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from koperta.approval.input_gate import InputGate
from koperta.masking import masked
from koperta.text import one_line
from koperta.ui.guide import Guide
from koperta.ui.keys import Keymap
from koperta.ui.render.rows import Row, row
from koperta.ui.terminal.textual_internals import TerminalApp

if TYPE_CHECKING:
    from koperta.review.saved.draft_saver import DraftSaver

_IGNORED = "Your keys were ignored: this screen was not listening. Pause, then go on."
_SHOWN_S = 6


class StatusText(Struct):
    text: str
    style: str
    expires: float | None  # It is None until the user is back to read it.


class StatusLine:
    """What koperta tells the user, one thing at a time, such as that a reply was sent."""

    def __init__(self, gate: InputGate) -> None:
        self._gate = gate
        self._latest: StatusText | None = None

    def say(self, text: str, style: str = "info", *, until_seen: bool = False) -> None:
        expires = None if until_seen else time.monotonic() + _SHOWN_S
        self._latest = StatusText(masked(text), style, expires)

    @property
    def latest(self) -> StatusText | None:
        if self._latest and time.monotonic() > (self._latest.expires or float("inf")):
            self._latest = None
        return self._latest

    def mark_seen(self) -> None:
        if self._latest and self._latest.expires is None:
            self._latest.expires = time.monotonic() + _SHOWN_S

    def rows(
        self, stale: StatusText | None = None, earlier: StatusText | None = None
    ) -> Iterator[Row]:
        """`stale` is left out, and `earlier` is marked as not being about this screen."""
        if self._gate.has_refused:
            yield row((_IGNORED, "warn"), hang=0)
        if (status := self.latest) and status is not stale:
            lead = "Earlier: " if status is earlier else ""
            yield row((lead + one_line(status.text, 600), status.style), hang=0)


class ServiceApp(TerminalApp):
    def __init__(self, read_only: bool, label: str, guide: Guide | None) -> None:
        super().__init__()
        self.read_only = read_only
        self.label = label  # The header shows it, as it does the name of a demo's scene.
        self.guide = guide
        self.keymap = Keymap()
        self.gate = InputGate()
        self.status = StatusLine(self.gate)

    @cached_property
    def drafts(self) -> "DraftSaver":
        from koperta.review.saved.draft_saver import DraftSaver  # "Launch" has no time for it.

        return DraftSaver()

    @property
    def saver(self) -> "DraftSaver | None":
        """A prompt or a review is read-only by having none."""
        return None if self.read_only else self.drafts
