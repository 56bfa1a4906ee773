"""What a prompt's page draws of one version, and which lines it gets at once."""

import time
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from koperta.approval.version import PromptVersion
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


class Layout:
    """Making one decides what is sent at once, and colours that. It blocks."""

    def __init__(self, version: PromptVersion, digest: str) -> None:
        self.digest, self.sheet = digest, version.sheet
        self.sections: list[Part | Files] = []
        self.pages: list[Page] = []  # A part's number is its place here.
        self._room = _LINES_AT_FIRST
        self._colour_until = time.monotonic() + _COLOURING_S
        for colour in self.sheet.colourings:
            if time.monotonic() < self._colour_until:
                colour()
        self.stretches = list(self._stretches())
        for tab in version.pages:
            self.sections += (
                self._files(tab) if isinstance(tab, ChangedFiles) else [self._part(tab)]
            )
        if payload := version.review.payload:
            details = PageMaker().whole("", to_json(payload, indent=2), "json")
            details.title = "Details"
            is_all_there_is = version.has_details and not (version.pages or version.fields)
            self.sections.append(self._part(details, may_open=is_all_there_is))

    def _stretches(self) -> Iterator[Stretch]:
        start = 0
        for is_change, lines in groupby(self.sheet.file_of_line, bool):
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
        self.pages.append(page)
        return Part(len(self.pages) - 1, page, is_open)
