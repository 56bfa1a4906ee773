"""What koperta tells the user, one thing at a time, such as that a reply was sent."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from koperta.approval.input_gate import InputGate
from koperta.masking import masked
from koperta.text import one_line
from koperta.ui.render.rows import Row, row

_IGNORED = "Your keys were ignored: this screen was not listening. Pause, then go on."
_SHOWN_S = 6


@dataclass
class Remark:
    text: str
    style: str
    expires: float | None  # It is None until the user is back to read it.


class Remarks:
    def __init__(self, gate: InputGate) -> None:
        self._gate = gate
        self._latest: Remark | None = None

    def say(self, text: str, style: str = "info", *, until_seen: bool = False) -> None:
        expires = None if until_seen else time.monotonic() + _SHOWN_S
        self._latest = Remark(masked(text), style, expires)

    @property
    def latest(self) -> Remark | None:
        if self._latest and time.monotonic() > (self._latest.expires or float("inf")):
            self._latest = None
        return self._latest

    def mark_seen(self) -> None:
        if self._latest and self._latest.expires is None:
            self._latest.expires = time.monotonic() + _SHOWN_S

    def rows(self, stale: Remark | None = None, earlier: Remark | None = None) -> Iterator[Row]:
        """`stale` is left out, and `earlier` is marked as not being about this screen."""
        if self._gate.has_refused:
            yield row((_IGNORED, "warn"), hang=0)
        if (remark := self.latest) and remark is not stale:
            lead = "Earlier: " if remark is earlier else ""
            yield row((lead + one_line(remark.text, 600), remark.style), hang=0)
