"""Where the messages begin that arrived while the user was not looking, and what news they hold."""

import time
from collections.abc import Iterable

from msgspec import Struct, field

from koperta.inbox.news import News
from koperta.inbox.visit import Bookmark, UserActivity, Visit
from koperta.inbox.wording import is_by_rule
from koperta.protocol.message import Message
from koperta.supervisor.followed import FollowedRun


class _Line(Struct):
    """The line in one run's feed. It stays after it was seen, until a newer one replaces it."""

    counted: int  # This many messages have been taken into account.
    dead_pid: int = 0  # This client's death has been taken into account.
    first: int | None = None
    is_pending: bool = False  # The user has not yet had the chance to see what follows it.
    set_at: float = 0.0
    news: News = field(default_factory=News)
    was_missed: bool = False  # Some of the news came while the user was away.
    turn_end: Message | None = None  # This one lies below the line.

    def open(self) -> None:
        """Begin to gather news afresh, unless some is still unseen."""
        if not self.is_pending:
            self.first, self.is_pending, self.set_at = None, True, time.monotonic()
            self.news, self.was_missed, self.turn_end = News(), False, None


class Unseen:
    def __init__(self, visit: Visit | None, user: UserActivity) -> None:
        """Without a `visit`, all that is there at the start counts as seen."""
        self._user = user
        self._bookmarks = visit.bookmarks if visit else {}
        self._left_at = visit.left_at if visit else None
        self._started_at = time.time()
        self._lines: dict[FollowedRun, _Line] = {}
        self._at_start: set[FollowedRun] | None = None
        self._recent: dict[FollowedRun, None] = {}  # These have unseen messages that are fresh.
        self._unsaved: set[FollowedRun] = set()
        self._watched: FollowedRun | None = None
        self._watched_since = 0.0

    def update(self, changed: set[FollowedRun]) -> None:
        """Take in the new messages of these runs."""
        if self._at_start is None:
            self._at_start = set(changed)
        for run in changed:
            if not run.is_loaded:
                continue
            if run in self._lines:
                self._count_arrivals(run, self._is_watched(run), self._user.is_away)
            else:
                self._begin(run, was_there=run in self._at_start)

    def watch(self, run: FollowedRun | None, last_input: float) -> list[FollowedRun]:
        """Note whose newest messages the user has before them. Returns the runs now seen.

        A run counts as seen once a key is pressed while it shows, as a screen may have no reader.
        """
        watched = self._watched
        halves = [half for half in (watched, watched and watched.host) if half in self._lines]
        seen = [half for half in halves if half and self._has_been_seen(half, last_input)]
        if run is not watched:
            self._watched, self._watched_since = run, time.monotonic()
        return self.mark_seen(seen)

    def _is_watched(self, run: FollowedRun) -> bool:
        return self._watched is not None and self._watched.job is run.job

    def _has_been_seen(self, run: FollowedRun, last_input: float) -> bool:
        line = self._lines[run]
        return line.is_pending and last_input > max(line.set_at, self._watched_since)

    def mark_seen(self, runs: Iterable[FollowedRun]) -> list[FollowedRun]:
        halves = (half for run in runs for half in (run, run.host))
        seen = [half for half in halves if half and half in self._lines]
        for run in seen:
            self._lines[run].is_pending = False
            self._recent.pop(run, None)
            self._unsaved.add(run)
        return seen

    def dismiss_news(self) -> list[FollowedRun]:
        runs = self.recent
        for run in runs:
            self._lines[run].was_missed = False
        self.mark_seen([run for run in runs if not self.turn_end(run)])
        return runs

    def first(self, run: FollowedRun) -> Message | None:
        line, messages = self._lines.get(run), run.state.messages
        if line and line.first is not None and line.first < len(messages):
            first = messages[line.first]
            return run.state.stand_ins.get(first, first)
        return None

    def is_recent(self, run: FollowedRun) -> bool:
        """Whether it has unseen messages that came after the last visit."""
        return run in self._recent

    @property
    def recent(self) -> list[FollowedRun]:
        return list(self._recent)

    def was_missed(self, run: FollowedRun) -> bool:
        """Whether it has unseen news that came while the user was away."""
        return run in self._recent and self._lines[run].was_missed

    def turn_end(self, run: FollowedRun) -> Message | None:
        """The end of the turn at which the agent waits for the user, unless they have read it."""
        if run.host:  # A job's open prompt is what its host waits for, and has a row already.
            return None if run.open_prompts else self.turn_end(run.host)
        line = self._lines.get(run)
        is_unread = line and line.is_pending and line.turn_end and line.turn_end is run.turn_end
        return run.turn_end if is_unread else None

    def news_of(self, run: FollowedRun) -> News:
        """What happened below the run's line."""
        return self._lines[run].news if run in self._lines else News()

    def take_bookmarks(self) -> dict[str, Bookmark]:
        """The bookmarks that have moved since the last call, by the run's key."""
        runs, self._unsaved = self._unsaved, set()
        return {run.key: self._bookmark(run) for run in runs if run.is_loaded}

    def _bookmark(self, run: FollowedRun) -> Bookmark:
        line, messages = self._lines[run], run.state.messages
        count = line.first if line.is_pending and line.first is not None else line.counted
        count = min(count, len(messages))
        dead_pid = 0 if line.is_pending and line.news.is_cut_short else line.dead_pid
        return Bookmark(count, messages[count - 1].id if count else "", time.time(), dead_pid)

    def _begin(self, run: FollowedRun, was_there: bool) -> None:
        """Set the line of a run that has been read for the first time."""
        messages, bookmark = run.state.messages, self._bookmarks.get(run.key)
        has_changed = run.last_change > (self._left_at or self._started_at)
        if bookmark:
            count = bookmark.seen_count
            is_same_run = 0 < count <= len(messages) and messages[count - 1].id == bookmark.last_id
            line = _Line(count if is_same_run else 0, bookmark.dead_pid)
        elif has_changed and (self._left_at or not was_there):
            line = _Line(0)
        else:
            line = _Line(_count_before_turn_end(run), _dead_pid(run))
        self._lines[run] = line
        was_away = self._left_at is not None if was_there else self._user.is_away
        self._count_arrivals(run, self._is_watched(run) and not was_there, was_away)
        if self._left_at and not (has_changed or line.news.is_cut_short):
            self._recent.pop(run, None)  # The last visit has told of it already.
        if not bookmark:
            self._unsaved.add(run)

    def _count_arrivals(self, run: FollowedRun, is_watched: bool, is_away: bool) -> None:
        line, messages = self._lines[run], run.state.messages
        dead_pid = _dead_pid(run)
        if len(messages) != line.counted or dead_pid != line.dead_pid:
            self._unsaved.add(run)
        if line.is_pending or not is_watched:
            for index in range(line.counted, len(messages)):
                self._note_unseen(run, line, index, is_away)
            if dead_pid not in (0, line.dead_pid):
                line.open()
                line.news.is_cut_short = True
                line.was_missed |= is_away
                self._recent[run] = None
        line.counted, line.dead_pid = len(messages), dead_pid
        if not dead_pid:
            line.news.is_cut_short = False  # It has been resumed.

    def _note_unseen(self, run: FollowedRun, line: _Line, index: int, is_away: bool) -> None:
        message = run.state.messages[index]
        is_own = message.sender.is_user and not is_by_rule(message)
        if is_own or run.kind.is_bookkeeping(message):
            return
        line.open()
        if line.first is None:
            line.first = index
        is_news = line.news.add(message)
        line.was_missed |= is_news and is_away
        if message is run.state.turn_end:
            line.turn_end = message
        self._recent[run] = None


def _count_before_turn_end(run: FollowedRun) -> int:
    """Even on a first visit, an agent that waits for the user has something unread."""
    messages = run.state.messages
    return messages.index(run.turn_end) if run.turn_end else len(messages)


def _dead_pid(run: FollowedRun) -> int:
    """The client that has died in the middle of the run's turn, or 0."""
    return run.state.process[1] if run.is_cut_short and run.state.process else 0
