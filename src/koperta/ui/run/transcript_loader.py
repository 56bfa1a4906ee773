"""Keeps the transcript that a widget shows up to date, off the loop."""

from collections.abc import Callable

from textual.widget import Widget

from koperta.inbox.inbox import Inbox
from koperta.inbox.transcript import FollowedTranscript
from koperta.review.pages.markdown import markdown_lines
from koperta.supervisor.followed import FollowedRun
from koperta.threads import off_loop
from koperta.ui.widgets.loaders import Loader

_MOST_KEPT = 8  # So many stay in memory, so that going back to one shows it at once.


class TranscriptLoader(Loader):
    def __init__(self, widget: Widget, inbox: Inbox, on_change: Callable[[], None]) -> None:
        super().__init__(widget)
        self.wants_earlier: Callable[[], bool] = lambda: False
        self._inbox = inbox
        self._on_change = on_change
        self._shown: FollowedTranscript | None = None
        self._kept: dict[FollowedRun, FollowedTranscript] = {}

    def follow(self, run: FollowedRun, query: str = "") -> FollowedTranscript:
        """Give the transcript as far as it is read, and have what is new read soon."""
        shown = self._shown
        if not (shown and (shown.run, shown.query) == (run, query)):
            shown = None if query else self._kept.pop(run, None)
            shown = self._shown = shown or FollowedTranscript(run, query, bool(self._inbox.player))
            if not query:
                self._kept = dict([*self._kept.items(), (run, shown)][-_MOST_KEPT:])
        self.request()
        return shown

    async def load(self) -> None:
        shown = self._shown
        assert shown
        if not shown.page.is_read:
            await off_loop(markdown_lines, "")  # Its first use is too slow for the loop.
        goes_back = shown.page.has_earlier and self.wants_earlier()
        has_changed = await (shown.read_earlier() if goes_back else shown.update())
        if has_changed and shown is self._shown:
            self._on_change()
        wants_more = shown.page.has_earlier and self.wants_earlier()
        if self._widget.display and (shown.page.has_more_to_do or wants_more):
            self.request()
