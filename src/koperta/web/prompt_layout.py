"""What a prompt's page draws of one version, and which lines it gets at once."""

import time
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from koperta.approval.reported import drawn_digest
from koperta.approval.sheet import Sheet
from koperta.approval.version import PromptVersion
from koperta.protocol.payload import OWN_KEY
from koperta.review.pages.changed_files import ChangedFiles, FileSet
from koperta.review.pages.page import Page, PageMaker
from koperta.text import to_json

CHUNK = 400  # The page gets this many lines at a time.
_LINES_AT_FIRST = 800
_COLOURING_S = 0.3  # After this long, what is left goes without colours.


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


class LayoutMaker:
    """Decides what is sent at once, and colours that. It blocks."""

    def __init__(self, version: PromptVersion) -> None:
        self._version = version
        self._pages: list[Page] = []
        self._room = _LINES_AT_FIRST
        self._colour_until = time.monotonic() + _COLOURING_S

    def make(self) -> Layout:
        version, sheet = self._version, self._version.sheet
        if not sheet:
            sheet = Sheet()
            text = version.request.text.rstrip()
            sheet.add_text(text or "It came with no text.", "main" if text else "aside")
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
        return Layout(drawn_digest(version), sheet, stretches, sections, self._pages)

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
