"""The main screen's body for one run: where it stands, what waits, and what just happened."""

from collections.abc import Iterator

from textual import on
from textual.app import ComposeResult

from koperta.inbox.inbox import Inbox
from koperta.inbox.search import Search
from koperta.inbox.story import Story
from koperta.inbox.wording import title_of
from koperta.protocol.message import Message, WholeMessage
from koperta.run.units import ACTIVE, State, Unit
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line
from koperta.ui.render.rows import Row, fitted, row
from koperta.ui.render.words import YOUR_TURN
from koperta.ui.run import messages
from koperta.ui.run.feed import Feed, Listing
from koperta.ui.run.stages import stage_rows
from koperta.ui.run.waiting import waiting_rows
from koperta.ui.widgets.holder import Holder
from koperta.ui.widgets.line_view import LineView
from koperta.ui.widgets.loaders import RowLoader
from koperta.ui.widgets.pane import Choices, Pane, set_border_titles

NARROW, WIDE = 64, 120  # From these widths the side panels stand in a row, and beside the feed.
_ROWS_MEASURED = 60


class RunPanels(Holder):
    def __init__(self, inbox: Inbox, search: Search) -> None:
        super().__init__(id="body")
        self.shows_raw = False
        self.run: FollowedRun | None = None
        self.feed = Feed("feed", "panel")
        self._inbox = inbox
        self._search = search
        self._story = Story()
        self._stages, self._waiting = Choices("stages", "panel"), Choices("waiting", "panel")
        self._side, self._detail = Holder(id="side"), Pane("detail", "panel")
        self._detail_loader = RowLoader(self._detail)
        self._side_height: int | None = None
        self._detail_of: tuple[Message | None, bool] | None = None
        self._detail_fate = (0, 0)

    def compose(self) -> ComposeResult:
        with self._side:
            yield from (self._stages, self._waiting)
        with Holder(id="messages"):
            yield from (self.feed, self._detail)

    @property
    def picked_stage(self) -> str:
        """The stage or step under the cursor, if the user is in that panel."""
        picked = self._stages.value if self._stages.has_focus else None
        return picked.name if isinstance(picked, Unit) else ""

    def sync(self, run: FollowedRun) -> None:
        if run is self.run and not (run.is_loaded or run.preview):
            return  # It is being read again, and would show a past that is about to be overtaken.
        self.run = run
        self.feed.follow(self._listing(run), self._inbox.unseen.first(run))
        set_border_titles(self._stages, run.kind.units_title)
        set_border_titles(self._waiting, "Waiting for you")
        self._stages.show_built(lambda width: self._stage_rows(run, width))
        self._waiting.show_built(lambda width: self._waiting_rows(run, width))
        self._waiting.set_class(bool(self._inbox.queue), "-calling")
        self._fit_side(run)
        self._show_selection()

    def _listing(self, run: FollowedRun) -> Listing:
        if not run.is_loaded:
            return Listing(run, run.preview, self.shows_raw, is_complete=False)
        if not self._search.is_on:
            told = run.state.messages if self.shows_raw else self._story.of(run)
            return Listing(run, told, self.shows_raw)
        matches = self._search.matches_in(run)
        return Listing(run, matches.messages, self.shows_raw, True, matches.is_complete)

    def _stage_rows(self, run: FollowedRun, width: int) -> Iterator[Row]:
        if run.is_loaded:
            yield from stage_rows(self._inbox, run, width)
        else:
            yield row(("Reading the run…", "muted"))

    def _waiting_rows(self, run: FollowedRun, width: int) -> list[Row]:
        inbox = self._inbox
        if not run.is_loaded:
            return [row(("Not known until it is read.", "muted"))]
        calm = "No question is open." if inbox.troubles(run) else "Nothing needs you."
        rows = list(waiting_rows(inbox, run, width))
        if run.host and run.host.turn_end and not run.open_prompts:
            key = (self.app.keymap.key("message"), "info.strong")
            rows.insert(0, row(YOUR_TURN.label, "  ", key, " Reply"))
        return rows or [row((calm, "muted"))]

    def _fit_side(self, run: FollowedRun) -> None:
        """Side by side, the two panels share a height. The stage at work stays in view."""
        is_side_by_side = NARROW <= self.app.size.width < WIDE
        height = (
            max(map(_height_of, (self._stages, self._waiting))) + 2 if is_side_by_side else None
        )
        if height != self._side_height:  # Setting it costs a layout, even to the same value.
            self._side.styles.height = self._side_height = height
        rows = enumerate(self._stages.rows)
        units = [(index, item.value) for index, item in rows if isinstance(item.value, Unit)]
        busy = [index for index, unit in units if run.state_of(unit) in (*ACTIVE, State.FAILED)]
        if busy and not self._stages.has_focus and self._stages.cursor != busy[-1]:
            self._stages.go_to(busy[-1])

    @on(LineView.Moved, "#feed")
    def _show_selection(self) -> None:
        feed, run, search = self.feed, self.run, self._search
        if run is None:
            return
        title = "Messages"
        if search.is_on:
            is_done = run.is_loaded and search.matches_in(run).is_complete
            found = f"{feed.item_count():,} found" if is_done else "searching…"
            title += f" · {one_line(search.text, 40)} · {found} · Esc clears"
            if len(self._inbox.supervisor.runs) > 1:
                title += f" · {self.app.keymap.key('overview')} in all runs"
        newer = feed.item_count() - 1 - feed.cursor
        set_border_titles(feed, title, "" if feed.is_at_end else f"{newer:,} newer · End follows")
        self._show_detail(run.owner_of(feed.selected) if feed.selected else run, feed.selected)

    def _show_detail(self, run: FollowedRun, message: Message | None) -> None:
        # What became of a prompt or a reply changes with later messages.
        has_fate = isinstance(message, WholeMessage)
        fate = (len(run.state.messages), len(run.abandoned)) if has_fate else (0, 0)
        is_another = (message, self.shows_raw) != self._detail_of
        if not is_another and fate == self._detail_fate:
            self._detail_loader.refit()
            return
        self._detail_of, self._detail_fate = (message, self.shows_raw), fate
        if message is None:
            set_border_titles(self._detail, "")
            nothing = [row(("No message matches.", "muted"))] if self._search.is_on else []
            self._detail_loader.show(lambda _: nothing)
            return
        reference = messages.reference_of(message)
        reference = reference if self.shows_raw else run.kind.protocol_detail(reference)
        set_border_titles(self._detail, title_of(run, message), reference)
        rows_of = messages.envelope_rows if self.shows_raw else messages.message_rows
        self._detail_loader.show(lambda width: rows_of(run, message, width), from_top=is_another)


def _height_of(pane: Pane) -> int:
    width = pane.text_width if pane.size.width else WIDE
    return sum(len(fitted(item, width)) for item in pane.rows[:_ROWS_MEASURED])
