"""The main screen: a frame around either the board of all runs, or the panels of one."""

from collections.abc import Awaitable
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from koperta.inbox.inbox import Entry
from koperta.inbox.search import Search
from koperta.inbox.troubles import RunMessage, Trouble
from koperta.protocol.message import Message
from koperta.run.query import Query
from koperta.run.units import Unit
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.ui import keys
from koperta.ui.board.board import Board
from koperta.ui.board.board_list import OlderRuns
from koperta.ui.main import frame
from koperta.ui.main.filter_field import FilterField
from koperta.ui.main.prompter import Prompter
from koperta.ui.main.run_keys import RunKeys
from koperta.ui.main.selection import Selection
from koperta.ui.run.conversation import ConversationPanel, text_to_copy
from koperta.ui.run.panels import NARROW, WIDE, RunPanels
from koperta.ui.terminal.keyboard import before_next_key
from koperta.ui.widgets import chrome
from koperta.ui.widgets.bar import Bar
from koperta.ui.widgets.guide_bar import GuideBar
from koperta.ui.widgets.line_view import LineView
from koperta.ui.widgets.pane import Choices, Label

if TYPE_CHECKING:
    from textual.widgets import Input

_PRESENT_S = 30  # For so long after a key, a terminal that reports no focus counts as watched.
_BREAKPOINTS = [(0, "-tiny"), (NARROW, "-narrow"), (WIDE, "-wide")]
_Body = Board | RunPanels | ConversationPanel | Label


class MainScreen(RunKeys):
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(*keys.GROUPS[keys.MAIN], *keys.GROUPS[keys.REPLAY]),
        Binding("escape", "back", show=False),
    ]

    def __init__(self, selection: Selection, prompter: Prompter) -> None:
        super().__init__(selection.inbox, prompter)
        self.HORIZONTAL_BREAKPOINTS = _BREAKPOINTS
        self._selection = selection
        self._search = Search(self._inbox)
        self._header, self._keys = chrome.Header(self._inbox), Bar("keys")
        self._guide = GuideBar()
        self._banner, self._news = Label("banner"), Label("news")
        self._status, self._empty = Label("status-line"), Label("empty")
        self._board = Board(self._inbox, self._search, selection.point_at)
        self._panels = RunPanels(self._inbox, self._search)
        self._conversation = ConversationPanel(self._inbox, prompter.open)
        self._body: _Body = self._empty
        self._filter = FilterField(self, above=self._status)
        self._has_chosen_body = False  # The app leaves the user's own choice alone.

    def compose(self) -> ComposeResult:
        # Textual sets this class only after the first frame, whose panels would then jump.
        self.add_class([name for least, name in _BREAKPOINTS if self.app.size.width >= least][-1])
        self.track_view()  # Without this, the first frame might show a run and the next the board.
        self._body = self._body_for(self._selection.shown_run)
        if self.app.guide:
            yield self._guide
        yield from (self._header, self._banner, self._news, self._body, self._status, self._keys)

    def on_mount(self) -> None:
        self.is_ready = True
        self.run_worker(self._search.work(self._show_again), description="the filter's search")
        self.take_focus()
        self.sync(is_tick=True)

    def take_focus(self) -> None:
        view = self._board.list if self._body is self._board else self._run_list
        self.set_focus(view if view.is_mounted else None)

    @property
    def _run_list(self) -> LineView:
        """The list of what has happened in the run that shows."""
        return self._conversation.entries if self._body is self._conversation else self._panels.feed

    def _go_to_message(self, message: Message | None) -> bool:
        is_conversation = self._body is self._conversation
        return (self._conversation if is_conversation else self._panels.feed).select(message)

    @property
    def is_typing(self) -> bool:
        return self._filter.is_typing

    @property
    def target_run(self) -> FollowedRun | None:
        return self._board.run if self._body is self._board else self._selection.run

    @property
    def target_stage(self) -> str:
        if self._body is self._panels:
            return self._panels.picked_stage
        entry = self._target_entry
        return entry.prompt.stage if entry and entry.prompt else ""

    @property
    def target_message(self) -> Message | None:
        if self._body is self._conversation and (run := self._conversation.run):
            return next(reversed(run.state.messages), None)
        if self._body is not self._board:
            return self._panels.feed.selected
        match self._board.list.selected:
            case RunMessage(_, message):
                return message
            case Entry(_, run, prompt):
                return prompt.request if prompt else next(reversed(run.state.messages), None)
        return None

    @property
    def _target_trouble(self) -> Trouble | None:
        if self._body is not self._board:
            return next(iter(self._inbox.troubles(self._selection.run)), None)
        return self._target_entry and self._target_entry.trouble

    @property
    def _target_entry(self) -> Entry | None:
        selected = self._board.list.selected
        return selected if self._body is self._board and isinstance(selected, Entry) else None

    def track_view(self) -> None:
        """Choose between the board and a run, and note what the user has before them."""
        selection = self._selection
        if selection.wants_board and not (selection.shows_board or self._is_user_settled()):
            selection.shows_board = True
            if self._body in (self._panels, self._conversation) and self.app.screen is self:
                self.app.gate.hold()
        elif selection.shows_board and selection.is_one_job and self._is_board_unasked():
            selection.shows_board, selection.chosen = False, None
            self.app.gate.hold()
        is_present = self._inbox.user.has_focus = self.app.gate.has_focus
        if is_present is None:
            is_present = self._inbox.user.acted_within(_PRESENT_S)
        shows_end = not (selection.shows_board or self._search.is_on) and self._run_list.is_at_end
        is_watching = is_present and shows_end and self.app.screen is self
        self._inbox.watch(selection.run if is_watching else None)

    def _is_board_unasked(self) -> bool:
        is_asked = self._has_chosen_body or self._search.is_on or self._filter.is_open
        return not is_asked and self.app.screen is self

    def _is_user_settled(self) -> bool:
        """Whether the user is at work in a run's panels, which a new run must not take away."""
        is_reading = self._search.is_on or self._filter.is_open or not self._run_list.is_at_end
        follows_stages = self._body is self._panels and self._inbox.user.has_acted
        return self._has_chosen_body or is_reading or follows_stages

    def sync(self, is_tick: bool) -> None:
        inbox, selection = self._inbox, self._selection
        if run := selection.shown_run:
            self._inbox.wake(run)
        self._show_body(self._body_for(run))
        if self._body is self._board:
            self._board.sync()
        elif run and self._body is self._panels:
            self._panels.sync(run)
        elif run and self._body is self._conversation:
            self._conversation.sync(run, self._search.text)
        else:
            self._empty.show(frame.empty_rows(inbox.supervisor, selection.run))
        if self.app.guide:
            self._guide.show(self.app.guide.on_main_screen(inbox.queue, run))
        self._header.sync(run)
        entry, shows_transcript = self._target_entry, self._body is self._conversation
        hints = frame.key_bar(
            selection, self.app.keymap, self.app.read_only, entry, shows_transcript
        )
        self._keys.show(*hints)
        self._status.show(self.app.status.rows())
        troubles = [] if selection.shows_board else inbox.troubles(run)  # The board lists them.
        dismiss_key = self.app.keymap.key("dismiss_banner")
        answer_key = "" if self.app.read_only else self.app.keymap.key("message")
        banner = partial(chrome.banner_rows, inbox, troubles, dismiss_key, answer_key)
        self._banner.show_built(banner)
        self._news.show(frame.news_rows(inbox, self.app.keymap, selection.shows_board))

    def _body_for(self, run: FollowedRun | None) -> _Body:
        if self._selection.shows_board and self._inbox.supervisor.runs:
            return self._board
        if run and self._shows_transcript(run):
            return self._conversation
        if run and run.is_loaded:
            has_content = run.state.messages or run.unreadable or self._inbox.queue
            return self._panels if has_content else self._empty
        is_read_again = run is self._panels.run and self._body is self._panels
        return self._panels if run and (run.preview or is_read_again) else self._empty

    def _shows_transcript(self, run: FollowedRun) -> bool:
        """The protocol's own view is asked for by its key, or by a filter on its fields."""
        is_raw = self._panels.shows_raw or Query(self._search.text).names_fields
        is_known = run.state.messages if run.is_loaded else run is self._conversation.run
        return run.kind.is_transcript and bool(is_known) and not is_raw

    def _show_body(self, body: _Body) -> None:
        if body is not self._body:
            self._body.display, body.display = False, True
            self._body = body
            self._focus_body()
            # Mounting all of them at the start would slow the benchmark's "Launch".
            if body.parent is None and self.is_attached:
                before_next_key(self.app, self._focus_after(self.mount(body, after=self._news)))

    def _focus_body(self) -> None:
        if not self._filter.is_open:
            self.take_focus()

    async def _focus_after(self, mounting: Awaitable[None]) -> None:
        await mounting
        self._focus_body()

    def _show_again(self) -> None:
        if self.is_ready and self.is_in_use:
            self.sync(is_tick=False)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_again)

    def _open_run(self, run: FollowedRun, message: Message | None = None) -> None:
        selection, self._has_chosen_body = self._selection, True
        selection.chosen, selection.shows_board = run, False
        selection.shows_host = run.job is not run
        self.sync(is_tick=False)
        self._go_to_message(None if self._body is self._conversation else message)

    @on(LineView.Chosen, "#board-list")
    def _open_row(self) -> None:
        match self._board.list.selected:
            case OlderRuns():
                self._board.toggle_older()
            case RunMessage(run, message):
                self._open_run(run, message)
            case Entry(_, run, prompt) if prompt:
                self.prompter.open(QueuedPrompt(run, prompt))
            case Entry(_, run):
                if self._search.is_on and not self._search.matches_in(run).messages:
                    self._search.set_text("")  # It was found by its name.
                self._open_run(run)

    @on(LineView.Chosen, "#body *, #calling")
    def _open_chosen(self, event: LineView.Chosen) -> None:
        run, message = self.target_run, self.target_message
        if not isinstance(event.view, Choices):
            self.views.open(RunMessage(run.owner_of(message), message) if run and message else None)
        elif isinstance(unit := event.view.value, Unit):
            term = f'stage:"{unit.name}"' if " " in unit.name else f"stage:{unit.name}"
            self._set_filter("" if self._search.text == term else term)
        else:
            self.views.open(event.view.value)

    def action_overview(self) -> None:
        run = self._selection.run
        if self._selection.shows_board and run:
            self._open_run(run)
        elif run:
            self._selection.shows_board = self._has_chosen_body = True
            self.sync(is_tick=False)
            self._board.list.select_run(run.job)

    def action_back(self) -> None:
        """Clear the filter, or else go to the screen that the app would begin with."""
        if self._filter.is_open or self._search.text:
            self.on_input_submitted()
            self._set_filter("")
        elif self._selection.shows_board != self._selection.wants_board:
            self.action_overview()

    def action_next_run(self, step: int = 1) -> None:
        run = self._selection.run
        current = set(self._inbox.current)
        every = self._inbox.supervisor.runs
        runs = [r for r in every if r.job in current or r is run or r.is_superseded]
        if run and len(runs) > 1:
            self._open_run(runs[(runs.index(run) + step) % len(runs)])

    def action_previous_run(self) -> None:
        self.action_next_run(-1)

    async def action_filter(self) -> None:
        if self._body is not self._empty:
            await self._filter.open(self._search.text)

    def on_input_changed(self, event: "Input.Changed") -> None:
        self._set_filter(event.value.strip())

    def on_input_submitted(self) -> None:
        if self._filter.is_open:
            self.take_focus()
            self._filter.close()

    def _set_filter(self, text: str) -> None:
        if text != self._search.text:
            self._search.set_text(text)
            self._board.list.release_cursor()
            self.sync(is_tick=False)

    def action_news(self) -> None:
        self.views.news(self._selection.run)

    def action_raw(self) -> None:
        run, message = self.target_run, self.target_message
        if self._body is not self._board:
            self._panels.shows_raw = not self._panels.shows_raw
            self.sync(is_tick=False)
        elif run and message:
            self.views.message(run, message, starts_raw=True)

    def action_copy(self) -> None:
        if self._body is not self._conversation:
            super().action_copy()
        elif entry := self._conversation.entries.selected_entry:
            self.views.copy(text_to_copy(entry))

    def action_unseen(self) -> None:
        """Go to the first unseen message: of the target run, or else of any that has one."""
        unseen, run = self._inbox.unseen, self.target_run
        if not (run and unseen.first(run)) or self._body is self._board:
            run = run if run in unseen.recent else next(iter(unseen.recent), None)
        if run and (self._body is self._board or run is not self._selection.run):
            self._open_run(run)
        if not (run and self._go_to_message(unseen.first(run))):
            self.app.status.say("No unseen message is in this list.")

    def action_dismiss_banner(self) -> None:
        """Dismiss the selected trouble or turn, or else the news."""
        inbox = self._inbox
        if trouble := self._target_trouble:
            inbox.dismiss(trouble)
        elif (entry := self._target_entry) and entry.turn_end:
            inbox.mark_read(entry.run)
        else:
            inbox.dismiss_news()
