"""A run's page, and what is sent from it unasked: a message, or a stop."""

import asyncio
import time
from functools import partial
from typing import Literal

from markupsafe import Markup
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from koperta.adapters.transcripts.entries import Call
from koperta.approval.reported import Words, require_timely
from koperta.control.steering import stop, tell
from koperta.errors import KopertaError
from koperta.inbox.one_run import waiting_in, worth_reading
from koperta.inbox.story import latest_in_story
from koperta.inbox.transcript import FollowedTranscript
from koperta.review.saved.drafts import Draft
from koperta.supervisor import delivery
from koperta.supervisor.followed import FollowedRun
from koperta.text import editable
from koperta.threads import off_loop
from koperta.web import rendering
from koperta.web.following import Following
from koperta.web.parameters import body_of, device_of, number_in, run_of
from koperta.web.rendering import Context
from koperta.web.stream import Streams

_MESSAGES_AT_FIRST = 60
_MOST_MESSAGES = 2000
_MOST_REMEMBERED = 1000
_MOST_STEPS = 20  # This bounds the reading for one update. The next goes on with it.
_PURPOSES = {"message": "A message", "abort": "The reason for a stop"}

Kind = Literal["message", "abort"]
_Key = tuple[str, str, Kind]  # These are the name of the device, the key of the run and the kind.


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


class _TranscriptView:
    """A conversation as one page follows it. It is rendered off the loop, when it has changed."""

    def __init__(self, run: FollowedRun, count: int, unfolded: str) -> None:
        """It shows the last `count` entries, and the work of the subagent whose key is given."""
        self.html = Markup()
        self.has_earlier = False
        self._transcript = FollowedTranscript(run)
        self._count = count
        self._transcript.toggle(Call(unfolded, 0, ""))

    async def update(self) -> None:
        transcript = self._transcript
        has_changed = await transcript.update()
        for _ in range(_MOST_STEPS):
            if transcript.page.has_earlier and len(transcript.page.entries) < self._count:
                has_changed |= await transcript.read_earlier()
            elif transcript.page.has_more_to_do:
                has_changed |= await transcript.update()
        if has_changed:
            page = transcript.page
            self.has_earlier = page.has_earlier or len(page.entries) > self._count
            context = {"page": page, "shown": page.entries[-self._count :], "count": self._count}
            self.html = Markup(await off_loop(rendering.render, "transcript.html", context))


class RunRoutes:
    def __init__(self, following: Following, streams: Streams) -> None:
        self._following = following
        self._streams = streams
        self._drafts: dict[_Key, tuple[Draft, int]] = {}
        self._sendings: dict[tuple[_Key, int], asyncio.Task[str]] = {}  # The number is the stamp.
        self.routes = [
            Route("/runs/{run}", partial(self.page, "run.html", "message")),
            Route("/runs/{run}/stop", partial(self.page, "stop.html", "abort")),
            Route("/runs/{run}/live", self.live),
            Route("/runs/{run}/save", self.save, methods=["POST"]),
            Route("/runs/{run}/send", self.send, methods=["POST"]),
            Route("/runs/{run}/dismiss", self.dismiss, methods=["POST"]),
        ]

    async def page(self, template: str, kind: Kind, request: Request) -> Response:
        run = await run_of(request, self._following)
        self._following.note_reading(run)
        self._drafts.pop(key := (device_of(request).name, run.key, kind), None)
        draft, _ = await self._draft(key, run)
        facts = {"kind": kind, "words": {"note": draft.note}}
        transcript = _transcript_of(request, run) if kind == "message" else None
        context = await self._context(request, run, transcript) | {"facts": facts}
        return rendering.page(template, context)

    async def _context(
        self, request: Request, run: FollowedRun, transcript: _TranscriptView | None
    ) -> Context:
        if transcript:
            await transcript.update()
        count, messages = _count_in(request), run.state.messages
        has_earlier = transcript.has_earlier if transcript else len(messages) > count
        return {
            "following": self._following,
            "run": run,
            "delivery": delivery,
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

    async def _draft(self, key: _Key, run: FollowedRun) -> tuple[Draft, int]:
        """Return the draft, which the terminal shares, and the stamp of its words."""
        if key not in self._drafts:
            _, _, kind = key
            draft = await off_loop(self._following.drafts.load, run.key, "", kind)
            draft.asked = f"{_PURPOSES[kind]} · {run.label}"
            self._drafts.setdefault(key, (draft, 0))
        return self._drafts[key]

    async def _keep_note(self, key: _Key, run: FollowedRun, note: str, stamp: int) -> None:
        draft, newest = await self._draft(key, run)
        if stamp >= newest:
            draft.note, self._drafts[key] = editable(note), (draft, stamp)
            self._following.drafts.save(draft)

    async def save(self, request: Request) -> Response:
        run, body = await run_of(request, self._following), await body_of(request, _Saving)
        key = device_of(request).name, run.key, body.kind
        if sending := self._sendings.get((key, body.stamp)):  # The page has not heard of it yet.
            return rendering.json({"was_sent": True, "text": await asyncio.shield(sending)})
        await self._keep_note(key, run, body.words.note, body.stamp)
        await off_loop(self._following.drafts.flush)
        return rendering.json({"is_saved": not self._following.drafts.problem})

    async def send(self, request: Request) -> Response:
        run, body = await run_of(request, self._following), await body_of(request, _Sending)
        key = device_of(request).name, run.key, body.kind
        if (key, body.stamp) not in self._sendings:
            require_timely(time.time() - body.clock)
            self._sendings[key, body.stamp] = asyncio.create_task(self._send(key, run, body))
            if len(self._sendings) > _MOST_REMEMBERED:
                del self._sendings[next(iter(self._sendings))]
        return rendering.json({"text": await asyncio.shield(self._sendings[key, body.stamp])})

    async def _send(self, key: _Key, run: FollowedRun, body: _Sending) -> str:
        await self._keep_note(key, run, body.words.note, body.stamp)
        device, _, _ = key
        send = tell if body.kind == "message" else stop
        try:
            outcome = await off_loop(send, run, body.stage, editable(body.words.note), device)
        except KopertaError:
            self._sendings.pop((key, body.stamp), None)  # The same words may be sent again.
            raise
        await self._keep_note(key, run, "", body.stamp)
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


def _transcript_of(request: Request, run: FollowedRun) -> _TranscriptView | None:
    unfolded = request.query_params.get("open", "")
    return _TranscriptView(run, _count_in(request), unfolded) if run.kind.is_transcript else None
