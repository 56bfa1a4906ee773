"""Runs the HTTP server and the inbox on one loop, until told to stop."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from koperta.web.following import Following

MOST_CONNECTIONS = 128
_REQUEST_TIMEOUT_S = 30
_LAST_REQUESTS_S = 3


class _LimitedProtocol(H11Protocol):
    """uvicorn by itself keeps any number of connections that never finish a request."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()
        if len(self.connections) > MOST_CONNECTIONS:
            # The longest idle is closed, so that a crowd of those cannot keep a device out.
            own = (other for other in self.connections if isinstance(other, _LimitedProtocol))
            idle = [other for other in own if other._is_idle and not other.transport.is_closing()]
            min(idle, key=lambda other: other._idle_since).transport.abort()

    def on_response_complete(self) -> None:
        self._start_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    @property
    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete or self.cycle.more_body

    def _start_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._idle_since = self.loop.time()
        self._timer = self.loop.call_later(_REQUEST_TIMEOUT_S, self._end_if_idle)

    def _end_if_idle(self) -> None:
        if self._is_idle:
            self.transport.abort()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The command notes them itself.


async def serve(
    app: ASGIApp,
    following: Following,
    listener: socket.socket,
    tls: ssl.SSLContext | None,
    should_end: Callable[[], bool],
) -> None:
    # A stranger's broken request must not scroll the pairing link off the terminal.
    logging.getLogger("uvicorn.error").disabled = True
    config = uvicorn.Config(
        app,
        http=_LimitedProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_LAST_REQUESTS_S,
    )
    config.load()
    config.ssl = tls
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await following.work(lambda: should_end() or serving.done())
    finally:
        server.should_exit = True
        await serving
        following.stop()
