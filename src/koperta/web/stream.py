"""Server-sent events that keep an open page up to date."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from koperta.threads import off_loop
from koperta.web import rendering
from koperta.web.devices import Device
from koperta.web.following import Following
from koperta.web.parameters import device_of

MOST_FOR_A_DEVICE = 8
_BEAT_S = 2.0  # A page that hears nothing for several beats knows that it is offline.
_LEAST_PAUSE_S = 0.02

MakeContext = Callable[[], Awaitable[rendering.Context]]


class Streams:
    def __init__(self, following: Following) -> None:
        self._following = following
        self._open: defaultdict[Path, list[object]] = defaultdict(list)  # The oldest is first.

    def response(self, request: Request, template: str, context: MakeContext) -> Response:
        """Follow a template's live regions, each time rendered with a fresh context."""
        headers = {"X-Accel-Buffering": "no"}  # Without it nginx would hold the events back.
        events = self._events(device_of(request), template, context)
        return StreamingResponse(events, headers=headers, media_type="text/event-stream")

    async def _events(
        self, device: Device, template: str, context: MakeContext
    ) -> AsyncIterator[str]:
        """A stream too many ends the oldest, which a phone has usually left without a word."""
        streams, this = self._open[device.path], object()
        streams.append(this)
        shown: dict[str, str] = {}
        sent_at = 0.0
        try:
            while this in streams[-MOST_FOR_A_DEVICE:] and not self._following.is_ending:
                updated, began = self._following.updated, time.monotonic()
                if await off_loop(device.is_revoked):
                    yield _event({"is_revoked": True})
                    return
                now = rendering.regions(template, await context())
                news = {name: html for name, html in now.items() if shown.get(name) != html}
                spent = time.monotonic() - began
                if news or began - sent_at >= _BEAT_S:
                    shown, sent_at = shown | news, began
                    yield _event({"regions": news, "clock": time.time()})
                    await asyncio.sleep(max(_LEAST_PAUSE_S, spent))  # A busy run must not hog it.
                await updated.wait()
        finally:
            streams.remove(this)


def _event(fields: dict[str, object]) -> str:
    return f"data: {json.dumps(fields)}\n\n"
