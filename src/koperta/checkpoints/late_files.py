"""Puts right what a look could not see for itself.

A look comes a moment after its request, and in a large project a good while after. And a file that
was ignored is first recorded only once something has written it.
"""

import os
import stat
from collections.abc import Collection
from contextlib import suppress

from koperta.checkpoints.calls import Call
from koperta.checkpoints.look import Look
from koperta.checkpoints.model import UNKNOWN, Checkpoint, Entry, Touch
from koperta.system.files import changed_at, status_of
from koperta.system.paths import folders_of


class EarlierVersions:
    """What is known of the versions that files had before a look."""

    def __init__(self, look: Look, calls: list[Call]) -> None:
        """`calls` are those that have begun since the look before."""
        self._look, self._series, self._objects = look, look.series, look.objects
        self._latest = look.catalog.latest
        self._found: dict[str, tuple[int, float] | None] = {}
        self._began: dict[str, float] = {}
        for call in calls:
            self._found = call.found | self._found
            self._began = dict.fromkeys(call.found, call.began) | self._began

    def touch_of(self, name: str, is_gone: bool) -> Touch:
        """Tell when a file changed that differs from the look before.

        A file that is gone, or has moved with its folder, has only the time of a folder above it.
        """
        after, root = self._latest.time if self._latest else 0.0, self._series.root
        status = None if is_gone else status_of(self._look.checkout.path_of(name))
        if status and changed_at(status) >= after and not stat.S_ISDIR(status.st_mode):
            return Touch(changed_at(status))
        above = (status_of(root / folder) for folder in reversed(["", *folders_of(name)]))
        times = (changed_at(status) for status in above if status)
        return Touch(next((time for time in times if time >= after), after), after)

    def backfill(self, now: Checkpoint) -> None:
        """Give every earlier checkpoint the ignored files that this look is the first to record."""
        if self._latest is None:
            return
        since, earlier = self._latest.time, dict[str, Entry | None]()
        # A call may also have removed such a file, and then its copy is all that there is.
        old = [n for n, was in self._found.items() if was and was[1] < since <= self._began[n]]
        missed = [n for n, entry in self._objects.entries(self._latest, old).items() if not entry]
        removed = {name for name in missed if not os.path.lexists(self._series.root / name)}
        surfaced = (self._look.surfaced & self._look.seen.keys()) | removed
        for name, entry in self._objects.entries(now, surfaced).items():
            if name in self._found:
                earlier[name] = self._copy(name)
            else:
                earlier[name] = entry if changed_at(self._look.seen[name]) < since else UNKNOWN
        if earlier := {name: earlier[name] for name in earlier if earlier[name]}:
            catalog = self._look.catalog
            catalog.checkpoints = [self._with(c, earlier) for c in catalog.checkpoints]
            catalog.latest = self._latest = self._with(self._latest, earlier)

    def as_it_was(self, now: Checkpoint, moment: float, late: Collection[str]) -> Checkpoint:
        """Take the changes that came after `moment` out of a look."""
        known: dict[str, Entry | None] = {}
        for name in (name for name in late if self._began.get(name, 0) >= moment):
            found = self._found[name]
            if found is None or (found[1] <= moment and self._copy(name) != UNKNOWN):
                known[name] = self._copy(name)
        seen = {n: s for n in late if (s := self._look.seen.get(n)) and changed_at(s) <= moment}
        for name, data in self._look.checkout.if_unedited(seen).items():
            known.setdefault(name, Entry(seen[name].st_mode, self._objects.put(data)))
        guessed = tuple(sorted(set(late) - known.keys()))
        guesses = self._guesses(now, guessed)
        guesses |= {name: UNKNOWN for name in guessed if name in seen and not guesses[name]}
        return now._replace(extras=now.extras | guesses | known, guessed=guessed)

    def first_touches(self, now: Checkpoint, moment: float) -> dict[str, Touch]:
        """With no look before it, find the files that have changed since `moment`."""
        look = self._look
        gone = (name for name in look.tracked if name not in look.seen)
        touches = {n: self.touch_of(n, True) for n in gone if not status_of(self._series.root / n)}
        touches = {name: touch._replace(after=moment) for name, touch in touches.items()}
        for name in look.seen:
            status = status_of(look.checkout.path_of(name))
            touches[name] = Touch(changed_at(status)) if status else Touch(now.time, moment)
        return {name: touch for name, touch in touches.items() if touch.time > moment}

    def _guesses(self, now: Checkpoint, names: Collection[str]) -> dict[str, Entry | None]:
        if self._latest:
            return self._objects.entries(self._latest, names)
        committed = self._look.checkout.committed(now.head, set(names)) if now.head else {}
        guesses: dict[str, Entry | None] = dict.fromkeys(names)
        modes = self._objects.modes(now)
        for name, (mode, data) in committed.items():
            if stat.S_ISREG(mode):
                mode = stat.S_IFREG | modes.of(name, bool(mode & stat.S_IXUSR))
            guesses[name] = Entry(mode, self._objects.put(data))
        # A commit that already has the late edit would hide it.
        read = self._objects.entries(now, committed)
        return guesses | {name: UNKNOWN for name in committed if guesses[name] == read[name]}

    def _copy(self, name: str) -> Entry | None:
        if (found := self._found[name]) is None:
            return None
        with suppress(OSError):
            return Entry(found[0], self._objects.put(self._series.copy_of(name).read_bytes()))
        return UNKNOWN

    def _with(self, checkpoint: Checkpoint, earlier: dict[str, Entry | None]) -> Checkpoint:
        if not checkpoint.tree:
            return checkpoint
        missing = (n for n, e in self._objects.entries(checkpoint, earlier).items() if e is None)
        return checkpoint._replace(extras=checkpoint.extras | {n: earlier[n] for n in missing})
