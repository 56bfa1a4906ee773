"""The main screen's body for several runs: who needs the user, who works, who has finished."""

from collections.abc import Iterator

from rich.text import Text
from textual import on
from textual.app import ComposeResult

from koperta.inbox.roster import Entry, Group
from koperta.inbox.troubles import RunMessage
from koperta.supervisor.followed import FollowedRun
from koperta.text import counted, one_line
from koperta.ui.board.board_list import BoardList, Fold, Item, SectionTitle
from koperta.ui.board.preview import preview_rows
from koperta.ui.board.row_cache import FRESH_FOR, BoardRows
from koperta.ui.board.rows import HEADINGS, layout_for, silent_for
from koperta.ui.change_sizes import ChangeSizes
from koperta.ui.gists import Gists
from koperta.ui.render.rows import fitted, row
from koperta.ui.run.feed_rows import plain_row
from koperta.ui.search import Search
from koperta.ui.session import Session
from koperta.ui.widgets.holder import Holder
from koperta.ui.widgets.line_view import LineView
from koperta.ui.widgets.pane import Label, set_border_titles

_MEASURED = 60  # rows from which the columns and the list's height are worked out
_LEAST_PREVIEW = 5  # lines, with its border
_TALL = 34  # lines from which the preview keeps its place however long the list is
_GAP = SectionTitle("", "")
_HITS_SHOWN = 3  # of one run


class Board(Holder):
    def __init__(self, session: Session, search: Search, gists: Gists, sizes: ChangeSizes) -> None:
        super().__init__(id="board")
        self._session = session
        self._search = search
        self._sizes = sizes
        self._rows = BoardRows(session, gists, sizes)
        self.list = BoardList("board-list", self._lines_of)
        self._preview = Label("preview", "panel")
        self._layout = layout_for(session, [], 78, 20)
        self._shows_older: bool | None = None  # None until the user says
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
        if isinstance(fold := self.list.selected, Fold):
            self._shows_older = not fold.is_open

    def sync(self) -> None:
        situation = (self._session.roster.version, self._search.version, self._shows_older)
        if situation == self._listed_for:
            self.list.redraw_if_changed()
        else:
            self._listed_for = situation
            items = list(self._found() if self._search.is_on else self._sections())
            self._sizes.want(e.run for e in self._session.roster.entries(Group.JUST_FINISHED))
            self._measure(items)
            self.list.show(self._spaced(items))
        self._share_height()
        self._show_selection()

    def on_resize(self) -> None:
        self._listed_for = None
        self.sync()

    def _sections(self) -> Iterator[Item]:
        roster, is_empty = self._session.roster, True
        for group, heading in HEADINGS.items():
            if entries := roster.entries(group):
                is_empty = False
                yield SectionTitle(*heading)
                yield from entries
        if older := roster.older_count:
            is_open = is_empty if self._shows_older is None else self._shows_older
            yield Fold(older, is_open)
            yield from roster.entries(Group.OLDER) if is_open else ()

    def _found(self) -> Iterator[Item]:
        """The runs that match the filter, by their names or by their messages."""
        session, search = self._session, self._search
        found: list[Item] = []
        messages = runs = 0
        for run in sorted(session.supervisor.runs, key=lambda run: -run.last_change):
            session.roster.unfold(run)
            hits = search.matches_in(run).messages
            if hits or search.matches_name(f"{run.label} {run.state.branch}"):
                messages, runs = messages + len(hits), runs + 1
                found.append(session.roster.entry_of(run))
                found += (RunMessage(run, message) for message in hits[-_HITS_SHOWN:])
        outcome = f"{counted(messages, 'message')} in {counted(runs, 'run')}"
        if search.is_searching or session.supervisor.progress is not None:
            outcome += ", searching…"
        yield SectionTitle(f"{one_line(search.text, 40)} · {outcome} · Esc clears", "info.strong")
        yield from found

    def _measure(self, items: list[Item]) -> None:
        entries = [item for item in items[:_MEASURED] if isinstance(item, Entry)]
        size = self.size if self.size.width else self.app.size
        self._layout = layout_for(self._session, entries, size.width - 2, size.height)

    def _spaced(self, items: list[Item]) -> list[Item]:
        """With a blank line between sections, if all still fits."""
        gaps = sum(isinstance(item, SectionTitle | Fold) for item in items[1:_MEASURED])
        room = self.size.height - gaps
        if (
            len(items) > room
            or sum(len(self._lines_of(i, self._layout.width)) for i in items) > room
        ):
            return items
        spaced = items[:1]
        for item in items[1:]:
            spaced += [_GAP, item] if isinstance(item, SectionTitle | Fold) else [item]
        return spaced

    def _lines_of(self, item: Item, width: int) -> list[Text]:
        match item:
            case SectionTitle(text, style):
                return fitted(row((text, style)), width)
            case Fold(hidden, is_open):
                label = f"{'▾' if is_open else '▸'} {counted(hidden, 'older run')}"
                return fitted(row((label, "muted")), width)
            case RunMessage(run, message):
                line = plain_row(message, run.is_conversation, width)
                return fitted(row("    ", line.text), width)
            case Entry():
                self._session.roster.unfold(item.run)
                return self._rows.lines_of(item, self._layout._replace(width=width))

    def _share_height(self) -> None:
        """The list takes what it needs, and the selected run's preview the rest, if any is left."""
        height = self.size.height
        needed = self.list.item_count() if self.list.size.width else 0
        if needed < height:
            needed = sum(map(self.list.row_count, range(needed)))
        if height >= _TALL:
            needed = min(needed, height * 2 // 3)
        has_preview = needed > 0 and height - needed >= _LEAST_PREVIEW
        list_height = needed if has_preview else height
        if list_height != self._list_height:  # setting it costs a layout, even to the same value
            self.list.styles.height = self._list_height = list_height
            self._preview.display = has_preview

    @on(LineView.Moved, "#board-list")
    def _show_selection(self) -> None:
        session, run = self._session, self.run
        if run and session.shows_board:
            session.chosen = run
        if not self._preview.display:
            return
        set_border_titles(self._preview, run.label if run else "")
        height = self.size.height - self._list_height - 2
        now, age = session.now(), silent_for(session, run) if run else ""
        situation = (run, session.roster.version, height, age, now // FRESH_FOR)
        if situation != self._previewed_for:
            self._previewed_for = situation
            self._preview.show_built(lambda width: preview_rows(session, run, width, height))
