"""Which runs a koperta app is showing to someone right now.

A hook asks this before it waits for an answer, since with nobody watching it would only hang the
agent. Each app keeps a note of its paths in the state folder, and holds a lock beside the note.
The system frees the lock however the app ends, so a note that was left behind tells only when
its app ended.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from koperta import home
from koperta.system import locks

SHELF = "watchers"
RESTART_S = 10  # An app that has ended may be back within this many seconds.
_FORMAT = 1


@contextmanager
def watching(paths: Iterable[Path], everything: bool = False, page_url: str = "") -> Iterator[None]:
    """Count as watching the runs that `paths` mean, or all runs, until the block ends.

    `page_url` is where `serve` shows them. Raises OSError if the state folder cannot be written.
    """
    folder = home.state_folder() / SHELF
    home.make_private_folder(folder)
    _clear_stale_notes()
    note = folder / f"{os.getpid()}-{os.urandom(4).hex()}.json"
    content = {
        "everything": everything,
        "page_url": page_url,
        "paths": [str(_run_or_project(path)) for path in paths],
    }
    with ExitStack() as stack:
        stack.callback(_note_leaving, note)
        # The lock comes first, so that no other app takes a new note for a stale one.
        stack.enter_context(locks.holding(_lock_of(note), timeout=5))
        home.save_record(note, _FORMAT, content)
        yield


def is_watched(project: Path, run_path: Path | None = None) -> bool:
    """Whether a running app shows the project's runs, or at least the run at `run_path`."""
    return any(_is_live(note) for note in _notes_on(project, run_path))


def has_just_left(project: Path, run_path: Path | None = None) -> bool:
    """Whether such an app has ended within the last `RESTART_S` seconds."""
    return any(_is_fresh(note) for note in _notes_on(project, run_path))


def _notes_on(project: Path, run_path: Path | None) -> Iterator[Path]:
    places = {project.resolve(), project.resolve() / home.OWN_FOLDER}
    if run_path is not None:
        places.add(run_path.resolve())
    return (note for note in home.records_on(SHELF) if _covers(note, places))


def _is_live(note: Path) -> bool:
    try:
        return locks.is_held(_lock_of(note))
    except OSError:
        return False


def _is_fresh(note: Path) -> bool:
    try:
        return abs(time.time() - note.stat().st_mtime) < RESTART_S
    except OSError:
        return False


def _note_leaving(note: Path) -> None:
    """The note stays, with the time of leaving as its own. The next app clears it away."""
    with suppress(OSError):
        os.utime(note)


def page_url(project: Path, run_path: Path) -> str:
    """Where a running `koperta serve` shows this run. Empty if none does."""
    notes = filter(_is_live, _notes_on(project, run_path))
    urls = ((home.read_record(note, _FORMAT) or {}).get("page_url") for note in notes)
    return str(next(filter(None, urls), ""))


def _run_or_project(path: Path) -> Path:
    """A message file stands for the run that it is in."""
    is_message_file = path.suffix.lower() == ".json" and not path.is_dir()
    return (path.parent if is_message_file else path).resolve()


def _covers(note: Path, places: set[Path]) -> bool:
    """False wherever it cannot be known, since an agent must not wait for nobody."""
    try:
        content = home.read_record(note, _FORMAT) or {}
        return bool(content["everything"]) or any(Path(p) in places for p in content["paths"])
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _lock_of(note: Path) -> Path:
    """A file of its own, because Windows lets nobody read a file that is locked."""
    return note.with_suffix(".lock")


def _clear_stale_notes() -> None:
    for note in home.records_on(SHELF):
        with suppress(OSError):
            if not (locks.is_held(_lock_of(note)) or _is_fresh(note)):
                _lock_of(note).unlink(missing_ok=True)
                note.unlink()
