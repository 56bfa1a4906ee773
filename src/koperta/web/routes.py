"""All the routes, and those of the board, of pairing and of the page's own files."""

import hashlib
from functools import partial
from importlib import resources

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from koperta.inbox.inbox import Group
from koperta.threads import off_loop
from koperta.web import devices, rendering
from koperta.web.address import Address
from koperta.web.following import Following
from koperta.web.guard import Guard
from koperta.web.pairing import Pairing
from koperta.web.parameters import body_of, number_in
from koperta.web.prompt_routes import PromptRoutes
from koperta.web.rendering import Context
from koperta.web.run_routes import RunRoutes
from koperta.web.stream import Streams

_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript"}
_COOKIE_SECONDS = 400 * 86_400  # No browser keeps one longer.
_ROWS_AT_FIRST = {
    Group.NEEDS_YOU: 100,
    Group.WORKING: 30,
    Group.JUST_FINISHED: 10,
    Group.LEFT_OPEN: 5,
    Group.FINISHED: 5,
    Group.OLDER: 0,
}
_MOST_ROWS = 500


class _PairingCode(BaseModel):
    code: str


class _PairingRequest(_PairingCode):
    name: str


def make_app(following: Following, pairing: Pairing, address: Address, cookie: str) -> ASGIApp:
    streams = Streams(following)
    routes = [
        *_board_routes(following, streams),
        *_pairing_routes(pairing, address, cookie),
        *_file_routes(),
        *RunRoutes(following, streams).routes,
        *PromptRoutes(following, streams).routes,
    ]
    return Guard(Router(routes, redirect_slashes=False, default=_no_such_page), address, cookie)


async def _no_such_page(scope: Scope, receive: Receive, send: Send) -> None:
    raise HTTPException(404, "There is no such page.")


def _board_routes(following: Following, streams: Streams) -> list[Route]:
    inbox = following.inbox

    async def context(request: Request) -> Context:
        sections, rows = [], min(number_in(request, "rows"), _MOST_ROWS)
        for group, usual in _ROWS_AT_FIRST.items():
            entries, most = inbox.entries(group), max(rows, usual)
            for entry in entries[:most]:
                inbox.wake(entry.run)
            if entries:
                sections.append((group, entries[:most], len(entries)))
        inbox.measure_finished()
        more = min(rows * 3 or 50, _MOST_ROWS)
        return {"following": following, "sections": sections, "rows": rows, "more": more}

    async def page(request: Request) -> Response:
        return rendering.page("board.html", await context(request))

    async def live(request: Request) -> Response:
        return streams.response(request, "board.html", partial(context, request))

    async def count(request: Request) -> Response:
        async def context() -> Context:
            return {"following": following}

        return streams.response(request, "frame.html", context)

    return [Route("/", page), Route("/live", live), Route("/live/count", count)]


def _pairing_routes(pairing: Pairing, address: Address, cookie: str) -> list[Route]:
    async def page(request: Request) -> Response:
        """The code is the link's fragment, so a proxy logs none and a preview uses none up."""
        device = await off_loop(devices.find, request.cookies.get(cookie, ""))
        return rendering.page("pair.html", {"device": device})

    async def check(request: Request) -> Response:
        pairing.check((await body_of(request, _PairingCode)).code)
        return rendering.json({})

    async def pair(request: Request) -> Response:
        body = await body_of(request, _PairingRequest)
        name = devices.checked_name(body.name)
        pairing.redeem(body.code)
        if earlier := await off_loop(devices.find, request.cookies.get(cookie, "")):
            await off_loop(devices.revoke, earlier)  # Its browser is about to forget it.
        device, secrets = await off_loop(devices.add, name)
        pairing.report(f"Paired: {device.name}. If that was not you, see `koperta devices`.")
        response = rendering.json({"key": secrets.key})
        is_secure = address.is_secure(request.headers["origin"])
        # With `strict`, the link in a notification would arrive without the cookie.
        response.set_cookie(
            cookie, secrets.token, _COOKIE_SECONDS, secure=is_secure, httponly=True, samesite="lax"
        )
        return response

    return [
        Route("/pair", page),
        Route("/pair", pair, methods=["POST"]),
        Route("/pair/check", check, methods=["POST"]),
    ]


def _file_routes() -> list[Route]:
    """Each file is read now and gets a route of its own, so no request ever names a path."""

    def route(name: str, content: bytes) -> Route:
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "Cache-Control": "no-cache"}

        async def file(request: Request) -> Response:
            if request.headers.get("if-none-match") == headers["ETag"]:
                return Response(status_code=304, headers=headers)
            return Response(content, 200, headers, _MEDIA_TYPES[name.rpartition(".")[2]])

        return Route(f"/static/{name}", file)

    folder = resources.files("koperta.web") / "static"
    return [route(file.name, file.read_bytes()) for file in folder.iterdir()]
