"""Reads what a request carries. Anything that does not fit is refused, and never quoted."""

import json
from typing import TypeVar

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from koperta.supervisor.followed import FollowedRun
from koperta.web.devices import Device
from koperta.web.following import Following

Body = TypeVar("Body", bound=BaseModel)


async def body_of(request: Request, model: type[Body]) -> Body:
    try:
        return model.model_validate(json.loads(await request.body()))
    except (ValueError, RecursionError, ClientDisconnect):
        raise HTTPException(400, "koperta cannot read this request. Reload the page.") from None


def number_in(request: Request, name: str, default: int = 0) -> int:
    text = request.query_params.get(name, "")
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 10 else default


def device_of(request: Request) -> Device:
    device: Device = request.state.device
    return device


async def run_of(request: Request, following: Following) -> FollowedRun:
    run = await following.run_named(request.path_params["run"])
    if run is None:
        raise HTTPException(404, "This server follows no such run.")
    if not run.is_loaded:
        raise HTTPException(503, "The run is still being read. Try again in a moment.")
    return run
