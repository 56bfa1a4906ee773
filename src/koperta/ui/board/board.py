"""The main screen's body for several runs: who needs the user, who works, who has finished."""

from collections.abc import Callable, Iterator

from rich.text import Text
from textual import on
from textual.app import ComposeResult

from koperta.inbox.inbox import Entry, Group, Inbox
from koperta.inbox.search import Search
from koperta.inbox.summary import has_timed_notes
from koperta.inbox.transcript import FollowedTranscript
from koperta.inbox.troubles import RunMessage
from koperta.supervisor.followed import FollowedRun
from koperta.text import counted, one_line
from koperta.ui.board.board_list import BoardList, Item, OlderRuns, SectionTitle
from koperta.ui.board.preview import preview_rows
from koperta.ui.board.rows import (
    SECTION_STYLES,
    age_text,
    entry_lines,
    layout_for,
    silent_for,
)
from koperta.ui.render.rows import fitted, row
from koperta.ui.run.feed_rows import entry_rows
from koperta.ui.run.transcript_loader import TranscriptLoader
from koperta.ui.widgets.holder import Holder
from koperta.ui.widgets.line_view import LineView
from koperta.ui.widgets.pane import Label, set_border_titles

_ROWS_MEASURED = 60  # The columns and the list's height go by these alone.
_LEAST_PREVIEW_ROWS = 5  # Its border counts too.
_TALL_ROWS = 34  # From this height the preview keeps its place, however long the list is.
_GAP = SectionTitle("", "")
_HITS_SHOWN_PER_RUN = 3
_MOST_REMEMBERED = 1000
_FRESH_FOR_S = 20  # Then a row is made again, as time alone can change its notes.


class Board(Holder):
    def __init__(
        self, inbox: Inbox, search: Search, on_select: Callable[[FollowedRun], None]
    ) -> None:
        super().__init__(id="board")
        self._inbox = inbox
        self._search = search
        self._on_select = on_select
        self._laid_out: dict[Entry, tuple[object, list[Text]]] = {}
        self.list = BoardList("board-list", self._lines_of)
        self._preview = Label("preview", "panel")
        self._transcripts = TranscriptLoader(self, inbox, self._show_preview)
        self._transcript: FollowedTranscript | None = None  # This is the selected conversation's.
        self._layout = layout_for(inbox, [], 78, 20)
        self._shows_older: bool | None = None  # It is None until the user says.
        self._listed_for: tuple[int, int, bool | None] | None = None
        self._previewed_for: tuple[object, ...] = ()
        self._list_height = 0

    def compose(self) -> ComposeResult:
        yield from (self.list, self._preview)

    @property
    def run(self) -> FollowedRun | None:
        """The run of the selected row."""
        selected = self.list.selected
        return selected.run if isinstance(selected, Entry | RunMessage) else None

    def toggle_older(self) -> None:
        if isinstance(older := self.list.selected, OlderRuns):
            self._shows_older = not older.is_open

    def sync(self) -> None:
        situation = (self._inbox.changes.version, self._search.version, self._shows_older)
        is_as_listed = situation == self._listed_for
        if is_as_listed:
            self.list.redraw_if_changed()
        else:
            self._listed_for = situation
            items = list(self._found() if self._search.is_on else self._sections())
            self._inbox.measure_finished()
            self._measure(items)
            self.list.show(self._spaced(items))
        self._share_height()
        # Reading a closed conversation at every tick would cost "Idle with 2,000 runs" a fifth.
        if is_as_listed and self._transcript and not self._transcript.may_grow:
            self._show_preview()
        else:
            self._show_selection()

    def on_resize(self) -> None:
        self._listed_for = None
        self.sync()

    def _sections(self) -> Iterator[Item]:
        inbox, is_empty = self._inbox, True
        for group, style in SECTION_STYLES.items():
            if entries := inbox.entries(group):
                is_empty = False
                yield SectionTitle(inbox.heading_of(group), style)
                yield from entries
        if older := inbox.older_count:
            is_open = is_empty if self._shows_older is None else self._shows_older
            yield OlderRuns(older, is_open)
            yield from inbox.entries(Group.OLDER) if is_open else ()

    def _found(self) -> Iterator[Item]:
        """The runs that match the filter, by their names or by their messages."""
        search, found = self._search, self._search.runs_found()
        outcome = (
            f"{counted(sum(map(len, found.values())), 'message')} in {counted(len(found), 'run')}"
        )
        if search.is_searching:
            outcome += ", searching…"
        yield SectionTitle(f"{one_line(search.text, 40)} · {outcome} · Esc clears", "info.strong")
        for run, hits in found.items():
            yield self._inbox.entry_of(run)
            yield from (RunMessage(run, message) for message in hits[-_HITS_SHOWN_PER_RUN:])

    def _measure(self, items: list[Item]) -> None:
        entries = [item for item in items[:_ROWS_MEASURED] if isinstance(item, Entry)]
        size = self.size if self.size.width else self.app.size
        self._layout = layout_for(self._inbox, entries, size.width - 2, size.height)

    def _spaced(self, items: list[Item]) -> list[Item]:
        """With a blank line between sections, if all still fits."""
        gaps = sum(isinstance(item, SectionTitle | OlderRuns) for item in items[1:_ROWS_MEASURED])
        room = self.size.height - gaps
        if (
            len(items) > room
            or sum(len(self._lines_of(i, self._layout.width)) for i in items) > room
        ):
            return items
        spaced = items[:1]
        for item in items[1:]:
            spaced += [_GAP, item] if isinstance(item, SectionTitle | OlderRuns) else [item]
        return spaced

    def _lines_of(self, item: Item, width: int) -> list[Text]:
        match item:
            case SectionTitle(text, style):
                return fitted(row((text, style)), width)
            case OlderRuns(hidden, is_open):
                label = f"{'▾' if is_open else '▸'} {counted(hidden, 'older run')}"
                return fitted(row((label, "muted")), width)
            case RunMessage(run, message):
                line = entry_rows(run, message, width)[0]
                return fitted(row("    ", line.text), width)
            case Entry():
                return self._entry_lines(item, width)

    def _entry_lines(self, entry: Entry, width: int) -> list[Text]:
        """Rows are remembered for the benchmark's "Idle with 2,000 runs"."""
        inbox, layout = self._inbox, self._layout._replace(width=width)
        inbox.wake(entry.run)
        if len(self._laid_out) > _MOST_REMEMBERED:
            self._laid_out = {}
        span = inbox.now() // _FRESH_FOR_S if has_timed_notes(entry) else 0
        situation = (layout, inbox.changes.version_of(entry.run), age_text(inbox, entry), span)
        if entry not in self._laid_out or self._laid_out[entry][0] != situation:
            self._laid_out[entry] = situation, entry_lines(inbox, entry, layout)
        return self._laid_out[entry][1]

    def _share_height(self) -> None:
        """The list takes what it needs, and the selected run's preview the rest, if any is left."""
        height = self.size.height
        needed = self.list.item_count() if self.list.size.width else 0
        if needed < height:
            needed = sum(map(self.list.row_count, range(needed)))
        if height >= _TALL_ROWS:
            needed = min(needed, height * 2 // 3)
        has_preview = needed > 0 and height - needed >= _LEAST_PREVIEW_ROWS
        list_height = needed if has_preview else height
        if list_height != self._list_height:  # Setting it costs a layout, even to the same value.
            self.list.styles.height = self._list_height = list_height
            self._preview.display = has_preview

    @on(LineView.Moved, "#board-list")
    def _show_selection(self) -> None:
        if run := self.run:
            self._on_select(run)
        self._transcript = None
        if self._preview.display:
            if run and run.is_loaded and run.kind.is_transcript:
                self._transcript = self._transcripts.follow(run)
            self._show_preview()

    def _show_preview(self) -> None:
        inbox, run = self._inbox, self.run
        page = self._transcript.page if self._transcript else None
        set_border_titles(self._preview, run.label if run else "")
        # In the middle of a resize the list may still be taller than the board.
        height = max(1, self.size.height - self._list_height - 2)
        now, age = inbox.now(), silent_for(inbox, run) if run else ""
        situation = (run, page, inbox.changes.version, height, age, now // _FRESH_FOR_S)
        if situation != self._previewed_for:
            self._previewed_for = situation
            self._preview.show_built(lambda width: preview_rows(inbox, run, page, width, height))
