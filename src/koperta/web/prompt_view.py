"""One prompt that one device has open: what its page draws, and how it stands since."""

import asyncio
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Literal, NamedTuple

from koperta.approval.open_prompt import OpenPrompt, Sent
from koperta.approval.reported import ReportedPrompt
from koperta.approval.sheet import Sheet
from koperta.errors import KopertaError
from koperta.inbox.wording import word_for
from koperta.protocol.payload import OWN_KEY
from koperta.protocol.vocabulary import Decision
from koperta.review.model import REQUEST
from koperta.review.pages.changed_files import ChangedFiles, FileSet
from koperta.review.pages.documents import in_words
from koperta.review.pages.page import Page, PageMaker
from koperta.supervisor.steering import reply_outlook
from koperta.text import to_json
from koperta.web.devices import Device

CHUNK = 400  # The page gets this many lines at a time.
_LINES_AT_FIRST = 800
_COLOURING_S = 0.3  # After this long, what is left goes without colours.
_REST = 10  # The pause after a look at the documents is this many times as long as the look.


class Stretch(NamedTuple):
    """Lines that the page gets at once, or asks for when it is scrolled there."""

    start: int
    end: int
    is_sent: bool
    is_change: bool = False


class Part(NamedTuple):
    """A document or a changed file, which the page can fold."""

    number: int
    page: Page
    is_open: bool


class Files(NamedTuple):
    found: FileSet
    parts: list[Part]
    is_open: bool
    marks_undeclared: bool


class Layout(NamedTuple):
    digest: str
    sheet: Sheet
    stretches: list[Stretch]
    sections: list[Part | Files]
    pages: list[Page]  # A part's number is its place here.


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
            return Standing("sent", _about(self.sent, prompt))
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


def _about(sent: Sent, prompt: OpenPrompt) -> str:
    text = f"Sent: {word_for(sent.decision)}, to {prompt.record.request.sender.name}."
    if sent.decision is not Decision.ABORTED:
        text = f"{text} {reply_outlook(prompt.run)}".strip()
    if sent.rule_failure:
        return f"{text} The rule was not saved: {sent.rule_failure}"
    return f"{text} Allowed from now on: {sent.always.short_label}." if sent.always else text


class LayoutMaker:
    """Decides what is sent at once, and colours that. It blocks."""

    def __init__(self, view: PromptView) -> None:
        self._version, self._digest = view.prompt.version, view.reported.digest
        self._pages: list[Page] = []
        self._room = _LINES_AT_FIRST
        self._colour_until = time.monotonic() + _COLOURING_S

    def make(self) -> Layout:
        version, sheet = self._version, self._version.sheet
        if not sheet:
            sheet = Sheet()
            sheet.add_text(version.request.text.rstrip() or "It came with no text.", "main")
        for colour in sheet.colourings:
            if time.monotonic() < self._colour_until:
                colour()
        stretches = list(self._stretches(sheet))
        sections: list[Part | Files] = []
        for page in version.pages:
            sections += self._files(page) if isinstance(page, ChangedFiles) else [self._part(page)]
        if payload := version.review.payload:
            details = PageMaker().whole("", to_json(payload, indent=2), "json")
            details.title = "Details"
            is_the_askers = bool(payload.keys() - {OWN_KEY})
            says_it_all = bool(version.sheet or version.pages or version.model.questions)
            sections.append(self._part(details, may_open=is_the_askers and not says_it_all))
        return Layout(self._digest, sheet, stretches, sections, self._pages)

    def _stretches(self, sheet: Sheet) -> Iterator[Stretch]:
        start = 0
        for is_change, lines in groupby(sheet.files, bool):
            end = start + sum(1 for _ in lines)
            is_sent = self._room > 0 or (not is_change and end - start < 20)
            self._room -= min(end - start, CHUNK)
            yield Stretch(start, end, is_sent, is_change)
            start = end

    def _files(self, files: ChangedFiles) -> Iterator[Files]:
        for found in sorted(files.sets, key=lambda found: found is not files.current):
            is_open = found is files.current
            parts = [self._part(page, may_open=is_open) for page in found.pages]
            yield Files(found, parts, is_open, files.marks_undeclared)

    def _part(self, page: Page, may_open: bool = True) -> Part:
        is_open = may_open and self._room > 0 and not (page.change and page.change.folded)
        if is_open:
            self._room -= min(len(page.lines), CHUNK)
            if time.monotonic() < self._colour_until:
                page.colour()
        self._pages.append(page)
        return Part(len(self._pages) - 1, page, is_open)
