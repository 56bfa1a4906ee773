"""A page with what works on it: its outline, its colours and its comments."""

from dataclasses import replace

from rich.text import Text
from textual import on
from textual.widgets import TextArea

from koperta.protocol.comments import Comment
from koperta.review.anchors import comment_on
from koperta.review.pages.diff import DiffLines
from koperta.review.pages.lines import Lines
from koperta.review.pages.page import Page
from koperta.review.saved.drafts import Draft
from koperta.text import one_line
from koperta.threads import off_loop
from koperta.ui.reader.document_view import DocumentView, place_of
from koperta.ui.render.rows import fitted, row
from koperta.ui.terminal.keyboard import in_background
from koperta.ui.widgets.fields import DraftChanged, set_text, text_field
from koperta.ui.widgets.holder import Holder
from koperta.ui.widgets.pane import Choices, set_border_titles


class Outline(Choices):
    """A page's headings or a diff's hunks. Rows are made only in view, as there may be many."""

    def __init__(self, view: DocumentView) -> None:
        super().__init__("outline")
        self._view = view

    def item_count(self) -> int:
        return len(self._view.lines.landmarks)

    def item_rows(self, index: int, width: int) -> list[Text]:
        lines = self._view.lines
        line = lines[lines.landmarks[index]]
        if isinstance(lines, DiffLines):
            return fitted(row((f"{line.number} ", "muted"), line.text.strip()[:200]), width)
        style = "bold" if line.level < 3 else ""
        return fitted(row(" " * (line.level - 1), (line.text[:200], style)), width)

    def open(self) -> None:
        here, landmarks = self._view.line_index, self._view.lines.landmarks
        self.display = True
        self.go_to(sum(index <= here for index in landmarks) - 1, rows_above=3)
        self.screen.set_focus(self)

    def on_line_view_moved(self) -> None:
        if landmarks := self._view.lines.landmarks:
            self._view.go_to_line(landmarks[self.cursor])


class PagePanel(Holder):
    def __init__(self, draft: Draft) -> None:
        self.view = DocumentView()
        self.outline = Outline(self.view)
        super().__init__(self.outline, self.view, id="page")
        self.open_comment: Comment | None = None
        """The comment that is being typed."""
        self._draft = draft
        self._page: Page | None = None  # It is None for the list of all comments.
        self._editor: TextArea | None = None
        self._has_all_colours: dict[Page, bool] = {}
        self._is_colouring = False

    @property
    def lacks_colours(self) -> bool:
        """Whether colouring the page met its bound."""
        return self._page is not None and not self._has_all_colours.get(self._page, True)

    def show(self, page: Page | None, lines: Lines) -> None:
        self._page = page
        self.view.show(lines, self._comments())
        self.outline.repaint(items_changed=True)
        if page and page not in self._has_all_colours and not self._is_colouring:
            self._is_colouring = True
            in_background(self, self._colour)

    def show_instead(self, lines: Lines) -> None:
        """Show another layout of the same page, at the same place in the file."""
        self.view.show_instead(lines)
        self.outline.repaint(items_changed=True)

    def _comments(self) -> list[Comment]:
        page = self._page
        return [c for c in self._draft.comments if page is None or c.file == page.name]

    async def _colour(self) -> None:
        """The text is shown at once, and its colours follow. Pages flicked past get none."""
        while (page := self._page) and page not in self._has_all_colours:
            self._has_all_colours[page] = await off_loop(page.colour)
            self.view.repaint(items_changed=True)
        self._is_colouring = False

    async def edit_comment(self) -> bool:
        """Open the comment under the cursor, or a new one. False if that line takes none."""
        view, page = self.view, self._page
        comment = view.comment if view.anchor_item is None else None
        if comment is None and page and page.name and (lines := view.lines_to_quote()):
            comment = comment_on(page.name, lines, page.text)
        if comment is None:
            return False
        if self._editor is None:
            self._editor = text_field(id="comment")
            await self.mount(self._editor)
        with self._editor.prevent(TextArea.Changed):
            set_text(self._editor, comment.text)
        set_border_titles(self._editor, f"Comment on {one_line(place_of(comment), 100)}")
        self.open_comment, self._editor.display = comment, True
        self.screen.set_focus(self._editor)
        if comment not in self._draft.comments:
            self._draft.comments.append(comment)
            view.show(view.lines, self._comments())
        self.call_after_refresh(view.reveal, comment)
        return True

    def close_comment(self) -> None:
        """Keep the comment that is being typed, unless it is empty."""
        if self.open_comment and self._editor:
            comment, self.open_comment, self._editor.display = self.open_comment, None, False
            if not comment.text.strip():
                self.replace_comment(comment, None)

    @on(TextArea.Changed, "#comment")
    def _comment_typed(self, event: TextArea.Changed) -> None:
        event.stop()
        if before := self.open_comment:
            self.open_comment = replace(before, text=event.text_area.text)
            self.replace_comment(before, self.open_comment)
            self.view.reveal(self.open_comment)

    def replace_comment(self, old: Comment, new: Comment | None) -> None:
        if old not in self._draft.comments:
            return  # The document has just changed, and this panel is about to be replaced.
        index = self._draft.comments.index(old)
        self._draft.comments[index : index + 1] = [new] if new else []
        self.view.show(self.view.lines, self._comments())
        self.post_message(DraftChanged())
