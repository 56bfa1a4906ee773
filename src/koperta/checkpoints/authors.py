"""Who changed a file, judged by whose tool call or stage was running at the time of the change."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from itertools import accumulate

from koperta.checkpoints.calls import Call, calls_of
from koperta.checkpoints.model import Catalog, Period, Touch
from koperta.checkpoints.series import Series
from koperta.store import hosting

_LONGEST_CALL_S = 3600  # A conversation that was last heard of before this is not read.


class Author(StrEnum):
    AGENT = "agent"  # A call of this conversation changed it.
    STAGE = "stage"  # It changed while the stage ran, and nobody else is known to have done it.
    OTHER = "other"  # Another conversation or stage changed it.
    OUTSIDE = "outside"  # No call was running, so it was most likely the person.
    MIXED = "mixed"  # This run changed it, and so did somebody else.
    UNKNOWN = "unknown"

    @property
    def is_own(self) -> bool:
        return self in (Author.AGENT, Author.STAGE)

    @property
    def is_foreign(self) -> bool:
        return self in (Author.OTHER, Author.OUTSIDE)


class _Calls:
    """The calls of one conversation, arranged to be looked up by time and by name."""

    def __init__(self, calls: list[Call]) -> None:
        commands = sorted((c for c in calls if c.names is None), key=lambda call: call.began)
        self._starts = [call.began for call in commands]
        self._ends = list(accumulate((call.ended for call in commands), max))
        self._sure_ends = list(accumulate((c.ended if c.is_certain else 0 for c in commands), max))
        self.began = min((call.began for call in calls), default=math.inf)
        self.was_editing = cache(self._was_editing)
        self.naming: defaultdict[str, list[Call]] = defaultdict(list)
        for call in calls:
            for name in call.names or ():
                self.naming[name].append(call)

    def wrote(self, name: str, start: float, end: float) -> bool:
        calls = self.naming.get(name, ())
        return any(c.is_certain and c.began <= end and start <= c.ended for c in calls)

    def ran(self, start: float, end: float, for_certain: bool = True) -> bool:
        """Tell whether a command was running at any time between these two."""
        count = bisect_right(self._starts, end)
        return count > 0 and (self._sure_ends if for_certain else self._ends)[count - 1] >= start

    def _was_editing(self, time: float) -> bool:
        return any(self.wrote(name, time, time) for name in self.naming)

    def may_have_written(self, name: str, start: float, end: float) -> bool:
        is_named = any(c.began <= end and start <= c.ended for c in self.naming.get(name, ()))
        return is_named or self.ran(start, end, for_certain=False)


class Authors:
    """Making one reads the calls of every conversation in the same checkout."""

    def __init__(
        self, series: Series, catalog: Catalog, periods: list[Period], is_conversation: bool
    ) -> None:
        self._catalog, self._periods, self._is_conversation = catalog, periods, is_conversation
        self._own = _Calls(calls_of(series))
        first = catalog.checkpoints[0].time if catalog.checkpoints else 0.0
        others = [s for s in Series.all_in(series.store) if s.root == series.root]
        self._hosts, self._others = list[_Calls](), list[_Calls]()
        for other in others:
            if other.folder != series.folder and _has_calls_since(other, first):
                is_host = hosting.run_of(other.run) == series.run
                (self._hosts if is_host else self._others).append(_Calls(calls_of(other)))
        self._author_of = cache(self._judge)

    def of(self, name: str, after: float, until: float = math.inf, stage: str = "") -> Author:
        """Sum up a file's changes between two times. With `stage`, only that one's are its own."""
        touches = [*self._catalog.touches.get(name, ()), *self._found_by_calls(name)]
        found = {self._author_of(name, t, stage) for t in touches if after <= t.time <= until}
        if len(found) == 1:
            return found.pop()
        if any(author.is_foreign for author in found):
            is_all_foreign = all(author.is_foreign for author in found)
            return Author.OTHER if is_all_foreign else Author.MIXED
        return Author.UNKNOWN

    @property
    def has_commands(self) -> bool:
        return any(calls.ran(0, math.inf) for calls in (self._own, *self._hosts))

    def was_written_by_call(self, time: float) -> bool:
        """Tell whether a command of this run, or of the conversation behind it, was running."""
        return any(calls.ran(time, time) for calls in (self._own, *self._hosts))

    def is_agents_write(self, name: str, time: float) -> bool:
        """Tell whether a call of this conversation is known to have written a file at that time."""
        return self._author_of(name, Touch(time), "") is Author.AGENT

    def _found_by_calls(self, name: str) -> Iterable[Touch]:
        """A look sees only a file's last change. Calls that name the file tell of earlier ones."""
        undone = self._catalog.own_writes.get(name, 0.0)
        found = (call.found.get(name) for call in self._own.naming.get(name, ()))
        times = [facts[1] for facts in found if facts]
        for calls in (self._own, *self._others):
            times += (call.ended for call in calls.naming.get(name, ()) if call.has_succeeded)
        return [Touch(time) for time in times if time > undone]

    def _judge(self, name: str, touch: Touch, stage: str) -> Author:
        # Some file systems count in steps of up to two seconds.
        time, end = touch.time, touch.time + 2 * touch.time.is_integer()
        start = time if touch.after is None else touch.after
        if self._own.wrote(name, start, end):
            return Author.AGENT
        if any(calls.wrote(name, start, end) for calls in self._others):
            return Author.OTHER
        suspects = [calls for calls in self._others if calls.may_have_written(name, start, end)]
        if not self._is_conversation:
            # Where a conversation runs the stages, its calls tell what is their work.
            hosts = [calls for calls in self._hosts if calls.began <= start]
            if not hosts or any(calls.may_have_written(name, start, end) for calls in hosts):
                return self._stage_author(time, stage, is_shared=bool(suspects))
        elif self._own.may_have_written(name, start, end):
            # The time of a removal is that of its folder, which any later call may have moved on.
            is_sure = self._own.ran(time, end) or (start < time and self._own.was_editing(time))
            return Author.AGENT if is_sure and not suspects else Author.UNKNOWN
        if suspects:
            return Author.OTHER if any(c.ran(time, end) for c in suspects) else Author.UNKNOWN
        return Author.OUTSIDE

    def _stage_author(self, time: float, stage: str, is_shared: bool) -> Author:
        running = {
            period.name
            for period in self._periods
            if period.start.time <= time <= (period.end.time if period.end else math.inf)
            or (period.name == stage and not period.has_ended and period.start.time <= time)
        }
        if not self._periods or (stage in running if stage else running):
            is_alone = not (is_shared or (stage and running - {stage}))
            return Author.STAGE if is_alone else Author.UNKNOWN
        return Author.OTHER if running or is_shared else Author.OUTSIDE


def _has_calls_since(series: Series, time: float) -> bool:
    try:
        return series.calls_file.stat().st_mtime >= time - _LONGEST_CALL_S
    except OSError:
        return False
