"""What has changed between two checkpoints of a run, and whose work that is."""

import math
from collections.abc import Container
from typing import NamedTuple

from koperta.checkpoints.authors import Author, Authors
from koperta.checkpoints.model import Catalog, Checkpoint, Entry, Versions, periods_of
from koperta.checkpoints.recorder import Recorder
from koperta.checkpoints.series import Series
from koperta.checkpoints.upstream import upstream_between


class RecordedChange(NamedTuple):
    old: Entry | None
    new: Entry | None
    author: Author
    is_guess: bool = False  # It changed while a checkpoint was being taken, so `old` may be wrong.


class Changes(NamedTuple):
    files: dict[str, RecordedChange]
    brought: dict[str, Versions]  # A pull or a rebase did this part.
    commits_brought: int


def checkpoints_of_run(catalog: Catalog, messages: Container[str] | None) -> list[Checkpoint]:
    """`messages` has the keys of a run's messages, and is None for a conversation.

    A checkpoint of any other message is from an earlier run that had the same folder.
    """
    known, keys = catalog.checkpoints, messages or ()
    stale = max((c.number for c in known if c.message and c.message not in keys), default=0)
    return [c for c in known if c.number > stale or c.message in keys]


class History:
    """A series as it stands now. Making one takes a look, and every method blocks."""

    def __init__(self, recorder: Recorder, messages: Container[str] | None) -> None:
        self.recorder, self.series, self.objects = recorder, recorder.series, recorder.objects
        self.now = recorder.look()
        self.catalog = recorder.catalog
        self.checkpoints = checkpoints_of_run(self.catalog, messages)
        self.periods = periods_of(self.checkpoints)
        self.authors = Authors(self.series, self.catalog, self.periods, messages is None)
        of_run = (s.root for s in Series.all_in(self.series.store) if s.run == self.series.run)
        self._checkouts = list(dict.fromkeys([self.series.root, *of_run]))

    @property
    def start(self) -> Checkpoint | None:
        return next((c for c in self.checkpoints if c.kind == "start"), None)

    def changes(self, old: Checkpoint, new: Checkpoint | None = None, stage: str = "") -> Changes:
        """Compare with `new`, or else with the files as they are now."""
        until, new = new.time if new else math.inf, new or self.now
        changed = self.objects.difference(old, new)
        upstream = upstream_between(self.objects, self._checkouts, old, new, changed)
        files, brought, guessed = {}, {}, {*old.guessed, *new.guessed}
        for name, (before, after) in changed.items():
            if (base := upstream.bases.get(name, before)) != before:
                brought[name] = before, base
            if base != after:
                author = self.authors.of(name, old.time, until, stage)
                files[name] = RecordedChange(base, after, author, name in guessed)
        files |= self._put_back_by_others(files, old, until, stage)
        return Changes(files, brought, upstream.commits if brought else 0)

    def _put_back_by_others(
        self, files: dict[str, RecordedChange], old: Checkpoint, until: float, stage: str
    ) -> dict[str, RecordedChange]:
        """A file is the run's own again once whoever edited it later has taken their edit back."""
        mixed = [name for name, change in files.items() if change.author is Author.MIXED]
        ends = [c for c in self.checkpoints if c.kind == "end" and old.time < c.time <= until]
        if not (mixed and ends and ends[-1].tree):
            return {}
        then = self.objects.entries(ends[-1], mixed)
        return {
            name: files[name]._replace(author=author)
            for name in mixed
            if then[name] == files[name].new
            if (author := self.authors.of(name, old.time, ends[-1].time, stage)).is_own
        }
