"""The one remark that koperta makes to the user at a time, such as that a reply was sent."""

import time
from dataclasses import dataclass

from koperta.masking import masked

_SECONDS_SHOWN = 6


@dataclass
class Remark:
    text: str
    style: str
    expires: float | None  # None until the user is back to read it


class StatusLine:
    def __init__(self) -> None:
        self._remark: Remark | None = None

    def say(self, text: str, style: str = "info", *, until_seen: bool = False) -> None:
        expires = None if until_seen else time.monotonic() + _SECONDS_SHOWN
        self._remark = Remark(masked(text), style, expires)

    @property
    def remark(self) -> Remark | None:
        if self._remark and time.monotonic() > (self._remark.expires or float("inf")):
            self._remark = None
        return self._remark

    def user_is_back(self) -> None:
        if self._remark and self._remark.expires is None:
            self._remark.expires = time.monotonic() + _SECONDS_SHOWN
