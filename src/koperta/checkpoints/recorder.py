"""Takes a series' checkpoints, under its lock."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from koperta import home
from koperta.checkpoints.calls import Call, calls_of
from koperta.checkpoints.late_files import EarlierVersions
from koperta.checkpoints.look import Look
from koperta.checkpoints.model import Catalog, Checkpoint, Touch
from koperta.checkpoints.objects import Objects
from koperta.checkpoints.series import FORMAT, TURN, Kind, Series
from koperta.errors import KopertaError, cause_of
from koperta.git.running import GitFailed
from koperta.system import files, locks

MOST_CHECKPOINTS = 200
_MOST_TOUCHES = 100
_LONGEST_EDIT_S = 86_400  # An edit that has been open for longer is given up for lost.


@contextmanager
def recording(series: Series, timeout: float = 60) -> Iterator["Recorder"]:
    """Hold a series, with every request served. Raises KopertaError, whose text is a clause."""
    try:
        with ExitStack() as held:
            series.create()
            held.enter_context(locks.holding(series.folder / "lock", timeout))
            # Pruning holds this lock, and starts only while no series is held.
            with locks.holding(series.store / "lock", timeout):
                recorder = Recorder(series)
            recorder.serve_requests()
            yield recorder
    except locks.LockTimeout:
        raise KopertaError("the files are still being recorded") from None
    except OSError as error:
        raise KopertaError(f"{error.filename or 'a file'}: {cause_of(error)}") from None


class Recorder:
    """Every method may raise KopertaError or OSError."""

    def __init__(self, series: Series) -> None:
        self.series = series
        self.objects = Objects(series.store)
        self.objects.create()
        self.catalog = Catalog.of(series)

    def serve_requests(self) -> None:
        """One that fails is kept with its cause, which a review then gives."""
        for path in self.series.requests():
            asked = home.read_record(path, FORMAT)
            served = {c.message for c in self.catalog.checkpoints if c.message and c.tree}
            if asked and asked["message"] not in served:
                heading = asked["kind"], asked["label"], asked["message"]
                try:
                    self.keep(self.look(asked["time"], asked["head"]), *heading)
                except (KopertaError, OSError) as error:
                    cause = cause_of(error)
                    self.keep(Checkpoint(0, *heading, asked["time"], problem=cause), *heading)
            files.remove(path)

    def look(self, moment: float | None = None, head: str = "") -> Checkpoint:
        """Record the files as they are, or as they were at `moment`, when HEAD was `head`."""
        root = self.series.root
        if Path.home().resolve().is_relative_to(root) or root == Path(tempfile.gettempdir()):
            raise KopertaError(f"{root} holds more than one project, so it is not recorded")
        try:
            return self._look(moment, head)
        except GitFailed:
            # Git gives up if a file shrinks while it is read, or if the index is damaged.
            files.remove(self.series.folder / "index")
            return self._look(moment, head)

    def save(self) -> None:
        self.catalog.save(self.series)

    def keep(self, look: Checkpoint, kind: Kind, label: str, message: str = "") -> Checkpoint:
        """Make a look into a numbered checkpoint."""
        known = self.catalog.checkpoints
        if label == TURN and not message:
            turns = (c.label.split()[1] for c in known if c.label.startswith(f"{TURN} "))
            label = f"{TURN} {max(map(int, turns), default=0) + (kind == 'start')}"
        number = known[-1].number + 1 if known else 1
        known.append(look._replace(number=number, kind=kind, label=label, message=message))
        del known[1 : 1 + max(0, len(known) - MOST_CHECKPOINTS)]  # The run's start always stays.
        self.save()
        return known[-1]

    def _look(self, moment: float | None, head: str) -> Checkpoint:
        index = self.series.folder / f"index-{os.urandom(4).hex()}.tmp"
        try:
            checkpoint = self._look_with(index, moment, head)
            self.save()
            files.replace(index, self.series.folder / "index")
        except BaseException:
            self.catalog = Catalog.of(self.series)
            raise
        finally:
            files.remove(index)
        return checkpoint

    def _look_with(self, index: Path, moment: float | None, head: str) -> Checkpoint:
        series, catalog = self.series, self.catalog
        look = Look(series, catalog, self.objects, index)
        now = look.take({name for call in self._new_calls() for name in call.names or ()})
        calls = self._new_calls()  # More may have begun during the look.
        earlier = EarlierVersions(look, calls)
        earlier.backfill(now)
        if catalog.latest:
            changed = self.objects.difference(catalog.latest, now)
            own = {n for n, (_, new) in changed.items() if catalog.expected.pop(n, ()) == new}
            touches = {n: earlier.touch_of(n, new is None) for n, (_, new) in changed.items()}
            catalog.own_writes |= {name: touches.pop(name).time for name in own}
        else:
            touches = earlier.first_touches(now, moment) if moment else {}
        self._note_touches(touches)
        # A time in the future comes from another machine's clock, and says nothing.
        until = series.now()
        late = [name for name, touch in touches.items() if moment and moment < touch.time <= until]
        checkpoint = now
        if moment:
            if head and head != now.head:
                checkpoint = now._replace(head=head, last_move=look.checkout.move_to(head, moment))
            checkpoint = earlier.as_it_was(checkpoint, moment, late)._replace(time=moment)
        if catalog.latest is None:
            look.freeze_rules(checkpoint, late)
        catalog.latest = now
        self._forget_copies(calls, now.time)
        return checkpoint

    def _new_calls(self) -> list[Call]:
        """List the calls that no look has dealt with."""
        return calls_of(self.series)[self.catalog.calls_read :]

    def _forget_copies(self, calls: list[Call], began: float) -> None:
        """A call that had not ended when the look began is looked at again by the next."""
        is_open = (
            c.names and began - _LONGEST_EDIT_S < c.began and c.ended >= began for c in calls
        )
        count = next((number for number, flag in enumerate(is_open) if flag), len(calls))
        self.catalog.calls_read += count
        needed = {name for call in calls[count:] for name in call.found}
        for name in {name for call in calls[:count] for name in call.found} - needed:
            with suppress(OSError):
                files.remove(self.series.copy_of(name))

    def _note_touches(self, touches: dict[str, Touch]) -> None:
        for name, touch in touches.items():
            known = self.catalog.touches.setdefault(name, [])
            known.append(touch)
            if len(known) > _MOST_TOUCHES:
                known[:2] = [Touch(known[1].time, known[0].after or known[0].time)]
