"""Keeps the checkpoints within their bounds, and frees those that are no longer wanted."""

import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from koperta import home
from koperta.checkpoints.model import Catalog
from koperta.checkpoints.objects import Objects
from koperta.checkpoints.series import Series, shelf
from koperta.errors import KopertaError, cause_of
from koperta.system import files, locks

KEPT_DAYS = 30
LARGEST_STORE = 2 * 2**30
_DAY_S = 86_400


def last_used(series: Series) -> float:
    """Reading a series does not count, so that looking at an old run does not keep it."""
    with suppress(KopertaError):
        if not series.requests() and (checkpoints := Catalog.of(series).checkpoints):
            return checkpoints[-1].time
    return (series.folder / "about.json").stat().st_mtime


def all_series() -> list[Series]:
    return [series for store in sorted(shelf().glob("*")) for series in Series.all_in(store)]


def remove(unwanted: Iterable[Series]) -> int:
    """Remove these series, and give the number of bytes that this frees. Raises KopertaError."""
    by_store: dict[Path, list[Series]] = {}
    for series in unwanted:
        by_store.setdefault(series.store, []).append(series)
    freed = 0
    for store, of_store in by_store.items():
        with _holding(store) as objects:
            freed += objects.size()
            for series in of_store:
                _remove_folder(series.folder)
            _collect(objects)
            freed -= objects.size()
    return max(0, freed)


def keep_within_bounds(current: Series) -> None:
    """Once a day, drop every project's old series. Drop more while this store is too large."""
    stamp = shelf() / "pruned"
    if not stamp.exists() or stamp.stat().st_mtime < time.time() - _DAY_S:
        stamp.touch()
        remove(s for s in all_series() if last_used(s) < time.time() - KEPT_DAYS * _DAY_S)
    if Objects(current.store).size() > LARGEST_STORE:
        with _holding(current.store) as objects:
            _shrink(objects, current)


def _shrink(objects: Objects, current: Series) -> None:
    """The oldest runs go first, half at a time, and then the middle of the current one."""
    others = [s for s in Series.all_in(current.store) if s.folder != current.folder]
    others.sort(key=last_used)
    _collect(objects)
    while (is_too_large := objects.size() > LARGEST_STORE * 3 // 4) and others:
        for _ in range((len(others) + 1) // 2):
            _remove_folder(others.pop(0).folder)
        _collect(objects)
    if is_too_large:
        catalog = Catalog.of(current)
        del catalog.checkpoints[1:-2]
        catalog.save(current)
        _collect(objects)


@contextmanager
def _holding(store: Path) -> Iterator[Objects]:
    try:
        with locks.holding(store / "lock", timeout=5):
            if any(map(locks.is_held, store.glob("series/*/lock"))):
                raise KopertaError("a checkpoint is being taken")
            yield Objects(store)
    except OSError as error:
        raise KopertaError(cause_of(error)) from None


def _collect(objects: Objects) -> None:
    """Delete every object that no series needs. Git is told which are needed through refs."""
    store = objects.folder
    needed = {name for series in Series.all_in(store) for name in _needed_by(Catalog.of(series))}
    if not (needed := needed - {""}):
        _remove_folder(store / "objects")
        files.remove(store / "HEAD")
        files.remove(store / "packed-refs")
        return
    for leftover in store.glob("series/*/index-*"):
        files.remove(leftover)
    lines = (f"{name} refs/kept/{name}\n" for name in sorted(needed))
    home.replace_file(store / "packed-refs", "".join(lines))
    objects.git("repack", "-a", "-d", "-q", "--window=0", "--no-write-bitmap-index")
    objects.git("prune", "--expire=now")


def _needed_by(catalog: Catalog) -> Iterator[str]:
    entries = [entry for undo in catalog.undos for two in undo.files.values() for entry in two]
    for checkpoint in filter(None, [*catalog.checkpoints, catalog.latest]):
        yield from (checkpoint.tree, checkpoint.modes)
        entries += checkpoint.extras.values()
    yield from (entry.blob for entry in entries if entry)


def _remove_folder(folder: Path) -> None:
    for path in folder.rglob("*"):
        with suppress(OSError):
            path.chmod(0o700)  # Git makes its objects read-only, and Windows then keeps them.
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)
