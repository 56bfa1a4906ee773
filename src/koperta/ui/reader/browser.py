"""Shows one of a reader's tabs or files at a time, with the lists that there is room for."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.widget import Widget

from koperta.review.model import REQUEST, Review
from koperta.review.pages.lines import Lines
from koperta.review.pages.page import DiffPage, Page
from koperta.review.saved.drafts import Draft
from koperta.ui.reader.contents import COMMENTS, DETAILS, FORM, Contents, Stop, Tab
from koperta.ui.reader.contents_bars import ContentsBars
from koperta.ui.reader.file_list import FileList
from koperta.ui.reader.file_words import end_of_file
from koperta.ui.reader.page_panel import PagePanel
from koperta.ui.reader.search import SearchField
from koperta.ui.render.data import data_rows
from koperta.ui.render.rows import Row, row
from koperta.ui.run.messages import raw_rows
from koperta.ui.widgets.bar import Bar
from koperta.ui.widgets.holder import Holder
from koperta.ui.widgets.line_view import LineView
from koperta.ui.widgets.pane import Pane

_ROOM_FOR_A_LIST = 116  # From this many columns, the files or the outline stand beside the page.
_MANY_DOCUMENTS = 6
_USUAL_WIDTH = 76


class PromptParts(NamedTuple):
    """What a prompt has beside its pages."""

    form: Widget | None = None
    review: Review | None = None  # Its request is shown as the details.
    iteration: int | None = None  # A document opens at the section for it.


class Browser(Holder):
    def __init__(self, draft: Draft, tabs: Sequence[Tab], parts: PromptParts) -> None:
        super().__init__(id="reader")
        self.contents = Contents(tabs, draft)
        self._form, self._review, self._iteration = parts
        self._payload_rows = lru_cache(1)(partial(data_rows, self._review and self._review.payload))
        self._places: dict[Stop, int] = {}
        self._shows_raw = self._has_two_sides = False
        self._panel, self._pane, self._hints = PagePanel(draft), Pane("details"), Bar("hints")
        self._list, self._view = FileList(self.contents), self._panel.view
        self._bars = ContentsBars(self.contents, self._list)
        self._view.go_beyond = self._read_on
        self._search: SearchField | None = None

    def compose(self) -> ComposeResult:
        # Each widget delays the first frame, so those that can never show are not mounted.
        has_pages = any(tab not in (FORM, DETAILS) for tab in self.contents.tabs)
        yield self._bars.tabs
        if has_pages:
            yield from self._bars.about_pages
        with Holder(id="pages"):
            if has_pages:
                yield from (self._list, self._panel)
            yield from filter(None, (self._pane, self._form))
        yield self._hints

    @property
    def detail_rows(self) -> int:
        return len(self._payload_rows(_USUAL_WIDTH))

    def _details(self, width: int) -> Iterable[Row]:
        if self._review and self._shows_raw:
            return raw_rows(self._review.texts[REQUEST])
        return self._payload_rows(width) or [row(("The payload is empty.", "muted"))]

    def sync(self) -> None:
        """Bring the rows above and below the page up to date."""
        raise NotImplementedError

    def on_mount(self) -> None:
        self._show()

    def on_resize(self) -> None:
        self._arrange()
        self.call_after_refresh(self.sync)

    @property
    def body(self) -> Widget:
        """Where the focus goes."""
        shown = self.contents.shown
        parts = self._form.query(Widget) if self._form and shown == FORM else ()
        field = next((part for part in parts if part.can_focus), None)
        return field or (self._pane if shown in (DETAILS, FORM) else self._view)

    def show_form(self) -> None:
        self._go_to(FORM)

    def _lines_of(self, page: Page | None) -> Lines:
        if isinstance(page, DiffPage):
            page.show_two_sides(self._has_two_sides)
            files = self.contents.files
            page.ignore_white_space(files is not None and files.ignores_white_space)
        return Lines() if page is None else page.source if self._shows_raw else page.lines

    def _show(self) -> None:
        shown, page = self.contents.shown, self.contents.page
        self._pane.display = shown == DETAILS
        if self._form:
            self._form.display = shown == FORM
        self._view.footer = end_of_file(self.contents)
        self._panel.show(page, self._lines_of(page))
        if shown == DETAILS:
            self._pane.show_built(self._details, from_top=True)
        elif shown in self._places:
            self._view.go_to_line(self._places[shown], rows_above=2)
        elif page:
            self._view.open_at(0 if self._shows_raw else page.section_of(self._iteration))
        self._list.refill()
        self._arrange()
        self.sync()

    def _arrange(self, wanted: Widget | None = None) -> None:
        """Show the lists that there is room for, and any that has the focus or is to get it."""
        contents, panel, focused = self.contents, self._panel, wanted or self.screen.focused
        is_wide = self.app.size.width >= _ROOM_FOR_A_LIST
        has_many = contents.is_in_files or len(contents.pages) >= _MANY_DOCUMENTS
        stays = is_wide and contents.page is not None and has_many and not self._has_two_sides
        self._list.display = stays or focused is self._list
        self._list.set_class(not is_wide, "-alone")
        is_covered = self._list.display and not is_wide
        panel.display = (contents.page is not None or contents.shown == COMMENTS) and not is_covered
        is_worth_it = panel.outline.item_count() > 3 and not isinstance(contents.page, DiffPage)
        panel.outline.display = focused is panel.outline or (is_wide and is_worth_it and not stays)

    def _go_to(self, stop: Stop, focus: Widget | None = None) -> None:
        self._panel.close_comment()
        if self._search and focus is not self._search:
            self._search.display = False
        self._places[self.contents.shown] = self._view.line_index
        self.contents.go_to(stop)
        self._show()
        self._focus(focus or self.body)

    def _read_on(self, step: int) -> None:
        """The changed files read as one text: past the end of one lies the next."""
        if page := self.contents.file_beside(step):
            self._places.pop(page, None)
            self._go_to(page)
            if step < 0:
                self._view.go_to(self._view.item_count())

    def _focus(self, widget: Widget) -> None:
        self._arrange(widget)
        self.screen.set_focus(widget, scroll_visible=False)

    def on_descendant_blur(self) -> None:
        self._arrange()

    def action_show_tab(self, index: int) -> None:
        tabs = self.contents.tabs
        self._go_to(self.contents.stops_of(tabs[index % len(tabs)])[0])

    def action_show_stop(self, index: int) -> None:
        stops = self.contents.stops
        self._go_to(stops[index % len(stops)])

    def action_next_page(self, step: int = 1) -> None:
        if self._search:
            self._search.clear_status()
        self._go_to(self.contents.neighbour(step))

    def action_previous_page(self) -> None:
        self.action_next_page(-1)

    def toggle_raw(self) -> None:
        self._shows_raw = not self._shows_raw
        self._places.clear()
        if self.contents.page:
            self._lay_out_again()
        else:
            self._show()

    def _lay_out_again(self) -> None:
        self._panel.show_instead(self._lines_of(self.contents.page))
        self._arrange()

    def on_draft_changed(self) -> None:
        self._list.refill()

    def action_files(self) -> None:
        self._focus(self.body if self._list.has_focus else self._list)

    @on(LineView.Moved, "#files")
    def _file_pointed_at(self) -> None:
        # Where the list covers the page, a file that is passed over has not been opened.
        if self._panel.display and (page := self._list.page) and page is not self.contents.shown:
            self._go_to(page, focus=self._list)

    @on(LineView.Chosen, "#files,#outline")
    def _leave_list(self, event: LineView.Chosen) -> None:
        if event.view is self._list and self._list.page:
            self._go_to(self._list.page)
        self._focus(self._view)

    def action_whole_file(self) -> None:
        if isinstance(page := self.contents.page, DiffPage):
            page.toggle_whole()
            self._lay_out_again()
