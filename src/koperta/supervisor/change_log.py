"""Which runs have changed, for any number of readers."""

from collections.abc import Iterable
from itertools import takewhile

from koperta.supervisor.followed import FollowedRun


class ChangeLog:
    """A reader keeps only the version that it has seen, so one that goes away leaves nothing."""

    def __init__(self) -> None:
        self.version = 0
        self._changed_in: dict[FollowedRun, int] = {}  # The last to change comes last.

    def note(self, runs: Iterable[FollowedRun]) -> None:
        for run in runs:
            self.version += 1
            self._changed_in.pop(run, None)
            self._changed_in[run] = self.version

    def version_of(self, run: FollowedRun) -> int:
        return self._changed_in.get(run, 0)

    def since(self, version: int) -> set[FollowedRun]:
        """Return the runs that have changed after that version. With 0 that is all of them."""
        newest_first = reversed(self._changed_in)
        return set(takewhile(lambda run: self._changed_in[run] > version, newest_first))


class ChangeReader:
    """One reader's place in a log."""

    def __init__(self, log: ChangeLog) -> None:
        self._log = log
        self._seen = 0

    def take(self) -> set[FollowedRun]:
        """Return the runs that are new or have changed since this reader last asked."""
        changed, self._seen = self._log.since(self._seen), self._log.version
        return changed
