"""The list of a review's documents and changed files, folder by folder."""

from collections import Counter
from typing import NamedTuple

from rich.text import Text

from koperta.review.pages.page import Page
from koperta.ui.reader.contents import Contents
from koperta.ui.reader.file_words import file_facts, mark_of, path_text
from koperta.ui.render.rows import fitted, row
from koperta.ui.widgets.pane import Choices

_MARGIN_ROWS = 3


class _Heading(NamedTuple):
    text: str
    style: str


class FileList(Choices):
    """Its rows are made as they come into view, since there may be thousands."""

    marks_cursor_unfocused = True

    def __init__(self, contents: Contents) -> None:
        super().__init__("files")
        self._contents = contents
        self._items: list[Page | _Heading] = []
        self._comments: Counter[str] = Counter()

    @property
    def page(self) -> Page | None:
        """The page under the cursor. On a heading, it is the first below that."""
        return next((item for item in self._items[self.cursor :] if isinstance(item, Page)), None)

    def refill(self) -> None:
        """List the pages afresh, with the cursor on the one that is shown."""
        contents, self._items = self._contents, []
        self._comments = Counter(comment.file for comment in contents.comments)
        section, folder = None, ""
        for page in contents.pages:
            if page.change is None and not page.title:
                continue
            heading = self._section_of(page)
            if heading != section:
                section, folder = heading, ""
                self._items += [heading] if heading.text else []
            if page.change and (parent := page.name.rpartition("/")[0]) != folder:
                folder = parent
                self._items.append(_Heading(f"{folder or '.'}/", "muted"))
            self._items.append(page)
        self.repaint(items_changed=True)
        if contents.page in self._items and not (self.has_focus and contents.page is self.page):
            self.cursor = self._items.index(contents.page)
            self._keep_cursor_in_view()

    @property
    def is_beside(self) -> bool:
        """False where there is no room for both, so that it takes the page's place."""
        return not self.has_class("-alone")

    def on_resize(self) -> None:
        self._top = (0, 0)
        self._keep_cursor_in_view()

    def _keep_cursor_in_view(self) -> None:
        """Its headings above it stay in view too, and so do a few of the files to come."""
        index = self.cursor
        if self.size.height:
            with self.prevent(self.Moved):
                for place in (index + _MARGIN_ROWS, index - _MARGIN_ROWS, index):
                    self.go_to(place)

    def _section_of(self, page: Page) -> _Heading:
        files = self._contents.files
        if page.change is None:
            return _Heading("Documents", "bold")
        if page.change.is_incidental:
            return _Heading("Ignored, from commands", "bold")
        if page.change.is_foreign:
            is_outside = page.change.author == "outside"
            return _Heading(
                "Changed outside any call" if is_outside else "Changed by another", "bold"
            )
        if page.change.folded:
            return _Heading("Lock files and generated files", "bold")
        if self._contents.is_undeclared(page):
            return _Heading("Not declared by the agent", "warn.strong")
        return _Heading("Declared by the agent" if files and files.marks_undeclared else "", "bold")

    def item_count(self) -> int:
        return len(self._items)

    def item_rows(self, index: int, width: int) -> list[Text]:
        item = self._items[index]
        if isinstance(item, _Heading):
            return [Text.assemble((path_text(item.text, width), item.style))]
        facts = file_facts(item)
        if count := self._comments[item.name]:
            facts = Text.assemble((f"✎{count} ", "warn"), facts)
        name = item.name.rpartition("/")[2] if item.change else item.title
        style = "bad" if item.has_problem else "muted" if self._contents.is_viewed(item) else ""
        shown = (path_text(name, max(8, width - facts.cell_len - 3)), style)
        return fitted(row(mark_of(self._contents, item) or " ", " ", shown, right=facts), width)

    def action_move(self, step: int) -> None:
        beyond = range(self.cursor + step, self.item_count() if step > 0 else -1, step)
        self.go_to(
            next((i for i in beyond if isinstance(self._items[i], Page)), self.cursor + step)
        )
