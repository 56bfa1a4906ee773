"""What is stored of a series: its checkpoints, when each file changed, and what was undone."""

import json
import stat
from collections.abc import Iterable
from typing import Any, NamedTuple

from koperta import home
from koperta.checkpoints.series import FORMAT, Kind, Series
from koperta.errors import KopertaError

GIT_FOLDER = ".git/"  # Hooks and settings are named so, wherever a worktree really has them.


class Entry(NamedTuple):
    """One version of a file or a link."""

    mode: int  # It has every permission bit. It is 0 if the blob only describes the file.
    blob: str

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_kept(self) -> bool:
        return self.mode != 0


UNKNOWN = Entry(0, "")  # The file may have been there, but nothing recorded it.
Versions = tuple[Entry | None, Entry | None]  # None is a side on which there is no such file.


class Checkpoint(NamedTuple):
    number: int
    kind: Kind
    label: str  # It names the turn or the stage.
    message: str
    time: float
    head: str = ""
    tree: str = ""  # It is empty if the checkpoint has failed.
    problem: str = ""
    modes: str = ""  # A tree has only two modes, so this blob holds any others.
    # These outrank the tree. A tree cannot hold them, or it was read too late for them.
    extras: dict[str, Entry | None] = {}  # noqa: RUF012
    # Their earlier versions are a guess, so they are compared but never put back.
    guessed: tuple[str, ...] = ()
    worktrees: tuple[str, ...] = ()  # They lie inside the checkout, and are not recorded with it.
    last_move: str = ""  # This was the newest line of the reflog.


class Period(NamedTuple):
    """A turn or a stage, from the checkpoint at its start to the one at its end."""

    name: str  # It reads "turn 3", or is a stage's name.
    start: Checkpoint
    end: Checkpoint | None  # It is None while the work goes on.
    has_ended: bool = False  # It said so itself, and did not merely give way to the next.

    @property
    def stage(self) -> str:
        """It is empty for a turn, whose checkpoint no message has called for."""
        return self.name if self.start.message else ""


def periods_of(checkpoints: Iterable[Checkpoint]) -> list[Period]:
    periods: list[Period] = []
    for checkpoint in checkpoints:
        if checkpoint.kind == "start" and checkpoint.label:
            periods = [period._replace(end=period.end or checkpoint) for period in periods]
            periods.append(Period(checkpoint.label, checkpoint, None))
        elif checkpoint.kind == "end":
            fitting = [i for i, period in enumerate(periods) if period.name == checkpoint.label]
            for index in fitting[-1:]:
                periods[index] = periods[index]._replace(end=checkpoint, has_ended=True)
        elif checkpoint.kind == "result" and periods:
            last = periods[-1]
            if last.has_ended and last.name == checkpoint.label:  # It went on after an error.
                periods[-1] = last._replace(end=checkpoint)
    return periods


class Touch(NamedTuple):
    """A file was changed no later than `time`, and after `after` if that is all that is known."""

    time: float
    after: float | None = None


class Undo(NamedTuple):
    files: dict[str, Versions]  # Each has its version before the undo, and the one after.
    folders: dict[str, int]  # Their folders had these modes.
    label: str
    is_finished: bool


class Catalog:
    """All that a series knows. Only the holder of its lock saves it."""

    def __init__(self) -> None:
        self.checkpoints: list[Checkpoint] = []
        self.latest: Checkpoint | None = None  # The index stands at this look.
        self.touches: dict[str, list[Touch]] = {}
        self.undos: list[Undo] = []
        self.expected: dict[str, Entry | None] = {}  # An undo writes these, so they are no touch.
        self.own_writes: dict[str, float] = {}  # An undo last wrote each at this time.
        self.ignored: list[str] = []  # These are recorded although git ignores them.
        self.recent: list[str] = []  # The stat cache cannot vouch for these.
        self.unkept: list[str] = []  # These are among the extras, and not in the index.
        self.git_folders: list[str] = []  # These are of inner repositories, and end in a slash.
        self.outer_rules = ""
        self.have_rules_changed = False
        self.index_stamp = ""  # It tells when the project's own index has changed.
        self.calls_read = 0

    @classmethod
    def of(cls, series: Series) -> "Catalog":
        """Raises KopertaError, so that what cannot be read is never overwritten."""
        catalog, path = cls(), series.folder / "catalog.json"
        if not path.exists():
            return catalog
        stored: Any = home.read_record(path, FORMAT)
        try:
            stored = {"git_folders": []} | stored  # The first catalogs had none.
            vars(catalog).update({name: stored[name] for name in vars(catalog)})
            catalog.checkpoints = list(map(_checkpoint, stored["checkpoints"]))
            catalog.latest = stored["latest"] and _checkpoint(stored["latest"])
            catalog.touches = {n: [Touch(*t) for t in ts] for n, ts in stored["touches"].items()}
            catalog.undos = [_undo(*fields) for fields in stored["undos"]]
            catalog.expected = _entries(stored["expected"])
        except (KeyError, TypeError, ValueError, AttributeError):
            raise KopertaError(f"{path} is damaged, or from a later koperta") from None
        return catalog

    def is_inner_setting(self, name: str) -> bool:
        """Tell whether a file is a hook or a setting of an inner repository."""
        return name.startswith(tuple(self.git_folders))

    def save(self, series: Series) -> None:
        text = json.dumps({"format": FORMAT, **vars(self)})
        home.replace_file(series.folder / "catalog.json", text)


def _entry(fields: Any) -> Entry | None:
    return Entry(*fields) if fields else None


def _entries(stored: dict[str, Any]) -> dict[str, Entry | None]:
    return {name: _entry(fields) for name, fields in stored.items()}


def _checkpoint(fields: list[Any]) -> Checkpoint:
    read = Checkpoint(*fields)
    return read._replace(
        extras=_entries(read.extras), guessed=tuple(read.guessed), worktrees=tuple(read.worktrees)
    )


def _undo(files: dict[str, Any], *rest: Any) -> Undo:
    return Undo({name: (_entry(old), _entry(new)) for name, (old, new) in files.items()}, *rest)
