"""A prompt's page: opening it, more of its lines, its draft, and its answer."""

import secrets
import time

from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from koperta.approval.open_prompt import LONG_CHANGE, OpenPrompt, Unread
from koperta.approval.reported import Act, ReportedPrompt, Words, require_timely
from koperta.errors import Changed, Closed, KopertaError
from koperta.inbox.links import prompt_id
from koperta.review.pages.page import DiffPage
from koperta.run.prompts import PromptRecord
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.threads import off_loop
from koperta.web import rendering
from koperta.web.devices import Device
from koperta.web.following import Following
from koperta.web.parameters import body_of, device_of, number_in, run_of
from koperta.web.prompt_layout import CHUNK, Layout
from koperta.web.rendering import Context
from koperta.web.stream import Streams

_MOST_VIEWS = 12  # Each may hold a whole review. A page whose view has gone opens it again.


class _Saving(BaseModel):
    words: Words
    stamp: int
    digest: str


class _Sending(_Saving):
    act: Act
    clock: float
    """The server's own time, as the page last heard it."""


class PromptView(ReportedPrompt):
    """One prompt that one device has open."""

    def __init__(self, prompt: OpenPrompt, device: Device) -> None:
        super().__init__(prompt, device.name)
        self.id, self.device = secrets.token_hex(8), device
        self.layout: Layout | None = None
        self.stamp = 0
        """That of the newest words, so that older ones which arrive late are dropped."""


class PromptRoutes:
    def __init__(self, following: Following, streams: Streams) -> None:
        self._following = following
        self._streams = streams
        self._views: dict[str, PromptView] = {}  # The last to be used comes last.
        self.routes = [
            Route("/runs/{run}/prompts/{prompt}", self.page),
            Route("/views/{view}/live", self.live),
            Route("/views/{view}/lines", self.lines),
            Route("/views/{view}/save", self.save, methods=["POST"]),
            Route("/views/{view}/send", self.send, methods=["POST"]),
        ]

    async def page(self, request: Request) -> Response:
        run = await run_of(request, self._following)
        record = _record_named(run, request.path_params["prompt"])
        if record is None or run.why_closed(record):
            return await self._closed_page(run, record)
        # The view that saw the last version knows what has changed since.
        view = self._find(request, request.query_params.get("after", ""))
        if not (view and view.prompt.record is record and not view.sent):
            prompt = await OpenPrompt.open(QueuedPrompt(run, record), self._following.drafts)
            view = PromptView(prompt, device_of(request))
            self._keep(view)
        while not (view.layout and view.layout.digest == view.digest):
            view.layout = await off_loop(Layout, view.prompt.version, view.digest)
        context = self._context(view, view.layout.digest) | _drawn(view, view.layout)
        return rendering.page("prompt.html", context)

    async def _closed_page(self, run: FollowedRun, record: PromptRecord | None) -> Response:
        draft = None
        if request := record and record.request:
            load = self._following.drafts.load
            draft = await off_loop(load, run.key, request.sender.name, request.id)
        context = {"following": self._following, "run": run, "record": record, "draft": draft}
        return rendering.page("closed.html", context)

    def _context(self, view: PromptView, drawn: str) -> Context:
        prompt, inbox = view.prompt, self._following.inbox
        return {
            "following": self._following,
            "view": view,
            "prompt": prompt,
            "run": prompt.run,
            "request": prompt.record.request,
            "standing": view.standing(drawn),
            "countdown": inbox.supervisor.rules.countdown(prompt.run, prompt.record.request),
            "others": [item for item in inbox.queue if item.prompt is not prompt.record],
        }

    async def live(self, request: Request) -> Response:
        view, drawn = self._view(request), request.query_params.get("digest", "")

        async def context() -> Context:
            self._keep(view)
            view.look_for_changes()
            return self._context(view, drawn)

        return self._streams.response(request, "prompt.html", context)

    async def lines(self, request: Request) -> Response:
        layout = self._view(request).layout
        if not layout or layout.digest != request.query_params.get("digest"):
            raise Changed("It has changed since this page drew it.")
        start, number = number_in(request, "start"), number_in(request, "part", -1)
        context: Context = {"start": start, "chunk": CHUNK, "page": None, "sheet": layout.sheet}
        if number < 0:
            context["end"] = min(number_in(request, "end"), len(layout.sheet))
        elif number < len(layout.pages):
            page = layout.pages[number]
            if "whole" in request.query_params and isinstance(page, DiffPage):
                page.toggle_whole()
            await off_loop(page.colour)
            context |= {"page": page, "number": number}
        else:
            raise HTTPException(404, "The prompt has no such part.")
        return rendering.html(await off_loop(rendering.render, "more_lines.html", context))

    async def save(self, request: Request) -> Response:
        view, drafts = self._view(request), self._following.drafts
        is_taken = self._take_words(view, await body_of(request, _Saving))
        await off_loop(drafts.flush)
        return rendering.json({"is_saved": is_taken and not drafts.problem})

    def _take_words(self, view: PromptView, body: _Saving) -> bool:
        prompt, inbox = view.prompt, self._following.inbox
        inbox.user.note_input()
        prompt.take_from_rules(inbox.supervisor.rules)
        if body.stamp < view.stamp or view.sent or prompt.is_sending:
            return False
        view.stamp = body.stamp
        view.take(body.words, body.digest)
        return True

    async def send(self, request: Request) -> Response:
        view, body = self._view(request), await body_of(request, _Sending)
        view.stamp = min(view.stamp, body.stamp)  # What is sent is what this page shows.
        self._take_words(view, body)
        outcome, status = {}, 200
        try:
            require_timely(time.time() - body.clock)
            if not view.sent:
                view.sent = await view.send(body.act)
                if view.sent.always:
                    self._following.inbox.supervisor.rules.take_in_new_rules()
        except KopertaError as error:
            outcome, status = {"text": str(error), "is_unread": isinstance(error, Unread)}, 409
            if isinstance(error, Changed | Closed):
                await view.prompt.follow_refusal()
        regions = rendering.regions("prompt.html", self._context(view, body.act.digest))
        return rendering.json(outcome | {"regions": regions}, status)

    def _find(self, request: Request, name: str) -> PromptView | None:
        view = self._views.get(name)
        return view if view and view.device.path == device_of(request).path else None

    def _view(self, request: Request) -> PromptView:
        if view := self._find(request, request.path_params["view"]):
            return view
        raise HTTPException(410, "Not sent: this page is out of date, and must be opened again.")

    def _keep(self, view: PromptView) -> None:
        self._views.pop(view.id, None)
        self._views[view.id] = view
        if len(self._views) > _MOST_VIEWS:
            del self._views[next(iter(self._views))]


def _record_named(run: FollowedRun, name: str) -> PromptRecord | None:
    records = reversed(run.state.prompts.all.values())
    return next((record for record in records if prompt_id(record.request) == name), None)


def _drawn(view: PromptView, layout: Layout) -> Context:
    """What the page draws once, and what its script is told."""
    prompt, version = view.prompt, view.prompt.version
    return {
        "version": version,
        "layout": layout,
        "chunk": CHUNK,
        "may_skip": prompt.seen.change_lines > LONG_CHANGE,
        "facts": {
            "view": f"/views/{view.id}",
            "digest": layout.digest,
            "words": view.words,
            "textToEdit": prompt.stand_ins.spell(version.editable_text),
            "questions": [[field.question.text, field.answers] for field in version.fields],
            "modes": [mode.label for mode in version.modes],
            "takesNotes": prompt.model.takes_notes,
            "lineCount": len(version.lines_to_see),
        },
    }
