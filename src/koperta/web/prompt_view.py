"""One prompt that one device has open, and how it stands since its page was drawn."""

import asyncio
import secrets
import time
from contextlib import suppress
from typing import Literal, NamedTuple

from koperta.approval.open_prompt import OpenPrompt, Sent
from koperta.approval.reported import ReportedPrompt
from koperta.errors import KopertaError
from koperta.review.model import REQUEST
from koperta.review.pages.documents import in_words
from koperta.web.devices import Device
from koperta.web.prompt_layout import Layout

_REST = 10  # The pause after a look at the documents is this many times as long as the look.


class Standing(NamedTuple):
    state: Literal["open", "changed", "closed", "sent"]
    text: str = ""


class PromptView:
    def __init__(self, prompt: OpenPrompt, device: Device) -> None:
        self.id = secrets.token_hex(8)
        self.device = device
        self.prompt = prompt
        self.reported = ReportedPrompt(prompt, device.name)
        self.layout: Layout | None = None
        self.stamp = 0
        """That of the newest words, so that older ones which arrive late are dropped."""
        self.sent: Sent | None = None
        self._looking: asyncio.Task[None] | None = None
        self._next_look = time.monotonic() + 1

    def standing(self, drawn: str) -> Standing:
        """Say how the prompt stands for a page that has drawn this digest."""
        prompt = self.prompt
        if self.sent:
            return Standing("sent", prompt.describe(self.sent))
        if prompt.is_sending or not prompt.run.is_loaded:
            return Standing("open")
        if prompt.still_open() is None and (why := prompt.why_gone()):
            return Standing("closed", f"Closed: {why}.")
        if drawn != self.reported.digest:
            names = ", ".join(map(in_words, prompt.changed_names[:20] or [REQUEST]))
            return Standing("changed", f"Changed while open: {names}. Nothing was sent.")
        return Standing("open")

    def look_for_changes(self) -> None:
        """Begin a look at the request and its documents, if one is due."""
        current = self.prompt.still_open()
        is_due = current is not self.prompt.record or time.monotonic() >= self._next_look
        is_free = self._looking is None or self._looking.done()
        if current and is_due and is_free and not self.sent:
            self._looking = asyncio.create_task(self._look())

    async def _look(self) -> None:
        began = time.monotonic()
        with suppress(KopertaError):  # Sending looks again, and then says what is wrong.
            await self.prompt.follow()
        self._next_look = began + max(0.9, _REST * (time.monotonic() - began))
