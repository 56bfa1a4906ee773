"""A run's page, and what is sent from it unasked: a message, or a stop."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Literal

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from koperta.approval.reported import Words, require_timely
from koperta.control.steering import stop, tell
from koperta.errors import KopertaError
from koperta.inbox.one_run import waiting_in, worth_reading
from koperta.inbox.story import latest_in_story
from koperta.review.saved.drafts import Draft
from koperta.supervisor import steering
from koperta.supervisor.followed import FollowedRun
from koperta.text import editable
from koperta.threads import off_loop
from koperta.web import rendering
from koperta.web.following import Following
from koperta.web.parameters import body_of, device_of, number_in, run_of
from koperta.web.rendering import Context
from koperta.web.stream import Streams
from koperta.web.transcript_view import TranscriptView

_MESSAGES_AT_FIRST = 60
_MOST_MESSAGES = 2000
_MOST_REMEMBERED = 1000
_PURPOSES = {"message": "A message", "abort": "The reason for a stop"}

Kind = Literal["message", "abort"]


class _Saving(BaseModel):
    kind: Kind
    words: Words
    stamp: int
    """When the words were last changed. It tells the same words, sent again, from new ones."""


class _Sending(_Saving):
    stage: str
    clock: float


class _Dismissal(BaseModel):
    identity: str


class RunRoutes:
    def __init__(self, following: Following, streams: Streams) -> None:
        self._following = following
        self._streams = streams
        # The keys of these begin with the device, the run and the kind.
        self._drafts: dict[tuple[str, str, Kind], tuple[Draft, int]] = {}
        self._sendings: dict[tuple[str, str, Kind, int], asyncio.Task[str]] = {}
        self.routes = [
            Route("/runs/{run}", self.page),
            Route("/runs/{run}/stop", self.stop_page),
            Route("/runs/{run}/live", self.live),
            Route("/runs/{run}/save", self.save, methods=["POST"]),
            Route("/runs/{run}/send", self.send, methods=["POST"]),
            Route("/runs/{run}/dismiss", self.dismiss, methods=["POST"]),
        ]

    async def page(self, request: Request) -> Response:
        return await self._page(request, "run.html", "message")

    async def stop_page(self, request: Request) -> Response:
        return await self._page(request, "stop.html", "abort")

    async def _page(self, request: Request, template: str, kind: Kind) -> Response:
        run = await run_of(request, self._following)
        self._following.note_reading(run)
        self._drafts.pop((device_of(request).name, run.key, kind), None)
        draft, _ = await self._draft(request, run, kind)
        facts = {"kind": kind, "words": {"note": draft.note}}
        transcript = _transcript_of(request, run) if kind == "message" else None
        context = await self._context(request, run, transcript) | {"facts": facts}
        return rendering.page(template, context)

    async def _context(
        self, request: Request, run: FollowedRun, transcript: TranscriptView | None
    ) -> Context:
        if transcript:
            await transcript.update()
        count, messages = _count_in(request), run.state.messages
        has_earlier = transcript.has_earlier if transcript else len(messages) > count
        return {
            "following": self._following,
            "run": run,
            "steering": steering,
            "waiting": waiting_in(self._following.inbox, run),
            "messages": worth_reading(run, latest_in_story(run, count)),
            "count": count,
            "has_earlier": has_earlier and count < _MOST_MESSAGES,
            "transcript": transcript,
            "query": request.url.query,
        }

    async def live(self, request: Request) -> Response:
        run = await run_of(request, self._following)
        context = partial(self._context, request, run, _transcript_of(request, run))
        return self._streams.response(request, "run.html", context)

    async def _draft(self, request: Request, run: FollowedRun, kind: Kind) -> tuple[Draft, int]:
        """Return the draft, which the terminal shares, and the stamp of its words."""
        key = device_of(request).name, run.key, kind
        if key not in self._drafts:
            draft = await off_loop(self._following.drafts.load, run.key, "", kind)
            draft.asked = f"{_PURPOSES[kind]} · {run.label}"
            self._drafts.setdefault(key, (draft, 0))
        return self._drafts[key]

    async def _keep_note(self, request: Request, run: FollowedRun, body: _Saving) -> None:
        draft, stamp = await self._draft(request, run, body.kind)
        if body.stamp >= stamp:
            draft.note = editable(body.words.note)
            self._drafts[device_of(request).name, run.key, body.kind] = draft, body.stamp
            self._following.drafts.save(draft)

    async def save(self, request: Request) -> Response:
        run, body = await run_of(request, self._following), await body_of(request, _Saving)
        key = device_of(request).name, run.key, body.kind, body.stamp
        if sending := self._sendings.get(key):  # The page was reloaded before it heard of this.
            return rendering.json({"was_sent": True, "text": await asyncio.shield(sending)})
        await self._keep_note(request, run, body)
        await off_loop(self._following.drafts.flush)
        return rendering.json({"is_saved": not self._following.drafts.problem})

    async def send(self, request: Request) -> Response:
        run, body = await run_of(request, self._following), await body_of(request, _Sending)
        key = device_of(request).name, run.key, body.kind, body.stamp
        if key not in self._sendings:
            require_timely(time.time() - body.clock)
            forget = partial(self._sendings.pop, key, None)
            self._sendings[key] = asyncio.create_task(self._send(request, run, body, forget))
            if len(self._sendings) > _MOST_REMEMBERED:
                del self._sendings[next(iter(self._sendings))]
        return rendering.json({"text": await asyncio.shield(self._sendings[key])})

    async def _send(
        self, request: Request, run: FollowedRun, body: _Sending, forget: Callable[[], object]
    ) -> str:
        await self._keep_note(request, run, body)
        device, text = device_of(request).name, editable(body.words.note)
        try:
            send = tell if body.kind == "message" else stop
            outcome = await off_loop(send, run, body.stage, text, device)
        except KopertaError:
            forget()
            raise
        await self._keep_note(request, run, body.model_copy(update={"words": Words()}))
        return outcome

    async def dismiss(self, request: Request) -> Response:
        run, body = await run_of(request, self._following), await body_of(request, _Dismissal)
        inbox = self._following.inbox
        for trouble in inbox.troubles(run):
            if trouble.run.job is run.job and trouble.identity == body.identity:
                inbox.dismiss(trouble)
        return rendering.json({})


def _count_in(request: Request) -> int:
    return min(number_in(request, "last", _MESSAGES_AT_FIRST) or 1, _MOST_MESSAGES)


def _transcript_of(request: Request, run: FollowedRun) -> TranscriptView | None:
    unfolded = request.query_params.get("open", "")
    return TranscriptView(run, _count_in(request), unfolded) if run.kind.is_transcript else None
