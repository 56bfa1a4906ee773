"""The middle of a prompt: tabs for the form, the documents, the changes and the details."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.binding import BindingType
from textual.widgets import TextArea

from koperta.approval.run_actions import file_to_edit
from koperta.errors import KopertaError
from koperta.review.pages.page import DiffPage
from koperta.review.saved.drafts import Draft
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.local_run import LocalRun
from koperta.threads import off_loop
from koperta.ui import keys
from koperta.ui.reader.browser import Browser, PromptParts
from koperta.ui.reader.contents import DETAILS, FORM, Tab
from koperta.ui.reader.hints import form_hints, page_hints
from koperta.ui.reader.search import Hit, SearchField
from koperta.ui.terminal.editor import open_at_line
from koperta.ui.terminal.services import ServiceApp
from koperta.ui.widgets.bar import BarItem, hint, plain_hint
from koperta.ui.widgets.line_view import LineView

_COLUMNS_FOR_TWO_SIDES = 100
_COMMENTING = ("comment", "select", "block", "delete_comment")


class Reader(Browser):
    """A browser with the keys for reading: comments, search, hunks and viewed marks."""

    BINDINGS: ClassVar[list[BindingType]] = keys.bindings(*keys.GROUPS[keys.READER])
    app: ServiceApp

    def __init__(
        self,
        run: FollowedRun,
        draft: Draft,
        tabs: Sequence[Tab],
        parts: PromptParts | None = None,
        *,
        takes_comments: bool = True,
    ) -> None:
        super().__init__(draft, tabs, parts or PromptParts())
        self._run = run
        self._takes_comments = takes_comments and not self.app.read_only

    @property
    def is_commenting(self) -> bool:
        return self._panel.open_comment is not None

    @property
    def is_typing(self) -> bool:
        return self.is_commenting or (self._search is not None and self._search.has_focus)

    def sync(self) -> None:
        if not self.is_attached:
            return  # A new version has replaced this reader since the call was put off.
        is_typing = self.contents.shown == FORM or isinstance(self.screen.focused, TextArea)
        key = self.app.keymap.keys("next_page")[-1 if is_typing else 0]
        width = self.size.width or self.app.size.width
        self._bars.show(key, width)
        self._hints.display = self.contents.shown != DETAILS or len(self.contents.tabs) > 1
        status = self._search.status if self._search else ""
        status = status or ("too much to colour it all" if self._panel.lacks_colours else "")
        self._hints.show(self._hint_bar_items(), [BarItem(Text(status and f"{status} ", "muted"))])

    def _hint_bar_items(self) -> list[BarItem]:
        keymap, back = self.app.keymap, self.app.keymap.key("later")
        if comment := self._panel.open_comment:
            label = "Keep the comment" if comment.text.strip() else "No comment"
            return [plain_hint(back, label, "screen.later")]
        if self._search and self._search.display:
            return [plain_hint("Enter", "Stay here"), plain_hint(back, "Close")]
        if self.contents.shown == FORM:
            return form_hints(keymap, self.screen.focused)
        if isinstance(self.screen.focused, TextArea):
            return [plain_hint("Tab", "Leave the field"), hint(keymap, "editor")]
        if self._list.has_focus:
            viewed = [hint(keymap, "viewed", "Mark viewed", "")] * self.check_action("viewed", ())
            return [plain_hint("↑↓", "Choose"), plain_hint("Enter", "Read it"), *viewed]
        if self.contents.shown == DETAILS:
            return [hint(keymap, "raw")]
        usable = set(keys.GROUPS[keys.READER]) - self._barred_actions()
        if not (self._search and self._search.status):
            usable.discard("next_match")
        if not self._may_switch_sides:
            usable.discard("sides")
        return page_hints(keymap, self.contents, self._view, usable)

    @property
    def _may_switch_sides(self) -> bool:
        return self._has_two_sides or self.size.width >= _COLUMNS_FOR_TWO_SIDES

    def action_sides(self) -> None:
        if self._may_switch_sides:
            self._has_two_sides = not self._has_two_sides
            self._places.clear()
            self._lay_out_again()
        else:
            self.app.status.say("The terminal is too narrow for two sides.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in self._barred_actions()

    def _barred_actions(self) -> set[str]:
        """Name the reader's actions that would do nothing now."""
        contents, page = self.contents, self.contents.page
        if self.is_commenting or contents.shown in (FORM, DETAILS):
            return set(keys.GROUPS[keys.READER]) - {"next_page", "previous_page"}
        is_diff = isinstance(page, DiffPage) and not self._shows_raw
        is_possible = {
            **dict.fromkeys(_COMMENTING, self._takes_comments and self._panel.display),
            **dict.fromkeys(("base", "next_unviewed"), contents.files is not None),
            "viewed": page is not None and page.change is not None,
            "files": page is not None,
            "outline": self._panel.outline.item_count() > 0 and self._panel.display,
            "whole_file": is_diff,
            "white_space": contents.is_in_files,
            "open_line": isinstance(self._run, LocalRun) and bool(page and page.name),
            "sides": self._has_two_sides or is_diff,
        }
        return {action for action in is_possible if not is_possible[action]}

    def step_back(self) -> bool:
        """Leave the comment, search, list or selection. False if there was none to leave."""
        if self.is_commenting:
            self._panel.close_comment()
        elif self._search and self._search.display:
            self._search.display = False
        elif self._list.has_focus or self._panel.outline.has_focus:
            pass
        elif self._view.anchor_item is not None:
            self._view.toggle_selection()
        elif self._search and self._search.status:
            self._search.clear_status()
            self._view.mark("")
        else:
            return False
        self._focus(self.body)
        return True

    def action_select(self) -> None:
        self._view.toggle_selection()

    def action_block(self) -> None:
        self._view.select_block()

    @on(LineView.Chosen, "#document")
    async def _line_chosen(self) -> None:
        if isinstance(page := self.contents.page, DiffPage) and page.is_folded:
            self.action_whole_file()
        elif isinstance(page, DiffPage) and self._view.is_on_gap:
            page.open_gap(index := self._view.line_index)
            self._panel.show(page, page.lines)
            self._view.stay_at(index)
        elif self.check_action("comment", ()):
            await self.action_comment()

    async def action_comment(self) -> None:
        if not await self._panel.edit_comment():
            self.app.status.say("Move to a line of the document to comment on it.")

    def action_delete_comment(self) -> None:
        if comment := self._view.comment:
            self._panel.replace_comment(comment, None)

    def action_outline(self) -> None:
        if self._panel.outline.has_focus:
            self.step_back()
        else:
            self._panel.outline.open()

    def action_viewed(self) -> None:
        """Mark the file and go on to the next, or take the mark off again."""
        files, is_listing = self.contents.files, self._list.has_focus
        page = self._list.page if is_listing else self.contents.page
        if files and page and page.change:
            files.viewed.toggle(page.change)
            if not self.app.read_only:
                off_loop(files.viewed.save)
            self._list.repaint(items_changed=True)
            if not is_listing and self.contents.is_viewed(page):
                self.action_next_unviewed()

    def action_next_unviewed(self) -> None:
        if page := self.contents.next_unviewed():
            self._go_to(page)
        else:
            self.app.status.say("No other file is left to view.", "ok")

    def action_next_hunk(self, step: int = 1) -> None:
        """After a file's last hunk comes the next file's first."""
        if not self._view.go_to_landmark(step) and (following := self.contents.file_beside(step)):
            self._places.pop(following, None)
            self._go_to(following)
            if step < 0 and self._view.lines.landmarks:
                self._view.go_to_line(self._view.lines.landmarks[-1], rows_above=4)

    def action_previous_hunk(self) -> None:
        self.action_next_hunk(-1)

    async def action_white_space(self) -> None:
        if files := self.contents.files:
            await off_loop(files.compare_loosely)
            files.ignores_white_space = not files.ignores_white_space
            self._places.clear()
            self._lay_out_again()
            self.sync()

    async def action_open_line(self) -> None:
        page, lines, index = self.contents.page, self._view.lines, self._view.line_index
        if page and isinstance(self._run, LocalRun):
            number = next((line.number for line in lines[index : index + 50] if line.number), 1)
            try:
                open_at_line(self.app, await off_loop(file_to_edit, self._run, page.name), number)
            except KopertaError as error:
                self.app.status.say(str(error), "warn")

    def action_base(self) -> None:
        if self.contents.files and len(self.contents.files.sets) > 1:
            self._go_to(self.contents.switch_base())
        else:
            self.app.status.say("There is no other commit or earlier review to compare with.")

    async def action_search(self) -> None:
        if self._search is None:
            self._search = SearchField(self._show_match)
            await self.mount(self._search, before=self._hints)
        self._search.display = True
        self._focus(self._search)

    def on_input_changed(self) -> None:
        self.action_next_match(skip_current=False)

    def on_input_submitted(self) -> None:
        self.step_back()

    def action_next_match(self, step: int = 1, skip_current: bool = True) -> None:
        """Among the changes, a search goes through every file."""
        pages, page = self.contents.pages_of_tab, self.contents.page
        if self._search and page:
            self._view.mark(self._search.value)
            start = Hit(pages.index(page), self._view.line_index + step * skip_current)
            self._search.find([self._lines_of(page) for page in pages], start, step)

    def action_previous_match(self) -> None:
        self.action_next_match(-1)

    def _show_match(self, hit: Hit | None) -> None:
        pages = self.contents.pages_of_tab
        if hit and hit.page < len(pages):
            if pages[hit.page] is not self.contents.shown:
                self._go_to(pages[hit.page], focus=self.screen.focused)
            self._view.go_to_line(hit.line, rows_above=2)
        self.sync()
