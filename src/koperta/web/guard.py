"""What every request must pass, and what every response carries."""

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from koperta import log
from koperta.errors import KopertaError
from koperta.threads import off_loop
from koperta.web import devices
from koperta.web.address import Address
from koperta.web.pairing import BadCode
from koperta.web.rendering import refusal

KEY_HEADER = "Koperta-Key"
LONGEST_BODY = 2 * 1024 * 1024
_LONGEST_FROM_A_STRANGER = 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
NOT_PAIRED = (
    "This device is not paired. In the terminal where koperta serves, press Enter, "
    "and open the link that it shows."
)


class Guard:
    """It stands before all routes, so a new route is closed unless `_is_public` names it."""

    def __init__(self, app: ASGIApp, address: Address, cookie_name: str) -> None:
        self._app = app
        self._address = address
        self._cookie_name = cookie_name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        response: Response
        try:
            await self._admit(request)
            await self._app(scope, receive, send_with_headers)
            return
        except HTTPException as error:
            response = refusal(request, error.status_code, error.detail)
        except KopertaError as error:
            response = refusal(request, 403 if isinstance(error, BadCode) else 409, str(error))
        except Exception as error:
            log.fault("a request to the page failed", error)
            response = refusal(request, 500, f"koperta failed at this. See {log.path().name}.")
        if not has_begun:
            await response(scope, receive, send_with_headers)

    async def _admit(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        is_reading = request.method in ("GET", "HEAD")
        if not self._address.takes_host(host):
            raise HTTPException(421, "koperta does not serve this name. Give it as --public-url.")
        if (origin or not is_reading) and not self._address.takes_origin(origin or "", host):
            raise HTTPException(403, "Only koperta's own page may ask. A proxy needs --public-url.")
        if _is_public(request.scope["path"]):
            _limit_body(request, _LONGEST_FROM_A_STRANGER)
            return
        device = await off_loop(devices.find, request.cookies.get(self._cookie_name, ""))
        if not (device and (is_reading or device.has_key(request.headers.get(KEY_HEADER, "")))):
            raise HTTPException(401, NOT_PAIRED)
        _limit_body(request, LONGEST_BODY)
        request.state.device = device


def _is_public(path: str) -> bool:
    return path in ("/pair", "/pair/check") or path.startswith("/static/")


def _limit_body(request: Request, longest: int) -> None:
    """The server reads no more than the stated length, so checking that is enough."""
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "A request must state its length.")
    if int(request.headers.get("content-length", 0)) > longest:
        raise HTTPException(413, f"This is over {longest:,} bytes, which is too long to send.")
