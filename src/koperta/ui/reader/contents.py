"""What a reader holds and which part of it is shown, apart from how any of it is drawn."""

from collections.abc import Sequence

from koperta.protocol.comments import Comment
from koperta.review.pages.changed_files import ChangedFiles
from koperta.review.pages.page import Page
from koperta.review.saved.drafts import Draft

FORM, DETAILS, COMMENTS = "Form", "Details", "Comments"
Tab = Page | ChangedFiles | str
Stop = Page | str  # The key `]` stops at each tab, and within the changes at each file.


class Contents:
    def __init__(self, tabs: Sequence[Tab], draft: Draft) -> None:
        self._given = list(tabs)
        self._draft = draft
        self.files = next((tab for tab in tabs if isinstance(tab, ChangedFiles)), None)
        self.opened: set[str] = set()
        """The names of the pages that have been shown."""
        self.shown: Stop = self.stops[0]
        self.go_to(self.shown)

    @property
    def comments(self) -> list[Comment]:
        return self._draft.comments

    @property
    def tabs(self) -> list[Tab]:
        return [*self._given, COMMENTS] if self._draft.comments else self._given

    @property
    def stops(self) -> list[Stop]:
        return [stop for tab in self.tabs for stop in self.stops_of(tab)]

    @property
    def pages(self) -> list[Page]:
        return [stop for stop in self.stops if isinstance(stop, Page)]

    @property
    def page(self) -> Page | None:
        return self.shown if isinstance(self.shown, Page) else None

    @property
    def is_in_files(self) -> bool:
        return self.files is not None and self.shown in self.files.current.pages

    @property
    def pages_of_tab(self) -> list[Page]:
        """Every changed file if one is shown, or else the page that is."""
        if self.files and self.is_in_files:
            return self.files.current.pages
        return [self.page] if self.page else []

    def stops_of(self, tab: Tab) -> Sequence[Stop]:
        return tab.current.pages if isinstance(tab, ChangedFiles) else [tab]

    def go_to(self, stop: Stop) -> None:
        self.shown = stop
        if isinstance(stop, Page):
            self.opened.add(stop.name)

    def go_to_file(self, name: str) -> None:
        """Open at this file rather than at the first, if it is there."""
        if page := next((page for page in self.pages if name and page.name == name), None):
            self.opened.clear()
            self.go_to(page)

    def neighbour(self, step: int) -> Stop:
        stops = self.stops
        return stops[(stops.index(self.shown) + step) % len(stops) if self.shown in stops else 0]

    def file_beside(self, step: int) -> Page | None:
        """The changed file after the one that is shown, or before it."""
        pages = self.pages_of_tab
        index = pages.index(self.page) + step if self.page else -1
        return pages[index] if 0 <= index < len(pages) else None

    def is_unopened(self, page: Page) -> bool:
        """A file that is marked as viewed was opened before, in this very version."""
        return bool(page.name) and page.name not in self.opened and not self.is_viewed(page)

    @property
    def unopened(self) -> list[str]:
        """The names of the documents and the changed files that have not been on screen."""
        pages = [tab for tab in self._given if isinstance(tab, Page)]
        pages += self.files.sets[0].pages if self.files else []
        pages = [page for page in pages if not (page.change and page.change.is_incidental)]
        return list(dict.fromkeys(page.name for page in pages if self.is_unopened(page)))

    def is_viewed(self, page: Page) -> bool:
        return bool(self.files and page.change and self.files.viewed.has(page.change))

    def is_undeclared(self, page: Page) -> bool:
        is_marked = self.files is not None and self.files.marks_undeclared
        change = page.change
        return is_marked and change is not None and change.is_counted and not change.is_declared

    def next_unviewed(self) -> Page | None:
        pages = self.files.current.pages if self.files else []
        start = pages.index(self.page) + 1 if self.page and self.is_in_files else 0
        later = (page for page in [*pages[start:], *pages[:start]] if page is not self.shown)
        return next((page for page in later if page.change and not self.is_viewed(page)), None)

    def switch_base(self) -> Page:
        """Move on to the next base. Return its page for the file that is shown, or its first."""
        assert self.files is not None
        self.files.shown = (self.files.shown + 1) % len(self.files.sets)
        pages, name = self.files.current.pages, self.page.name if self.page else ""
        return next((page for page in pages if page.name == name), pages[0])
