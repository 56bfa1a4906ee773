"""Writes recorded versions back into a checkout. Each file changes whole, or not at all."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.model import GIT_FOLDER, Entry
from koperta.checkpoints.objects import Objects
from koperta.checkpoints.run_files import UNDO_TEMPORARY
from koperta.system import files
from koperta.system.paths import folders_of

_READ_AT_ONCE = 50
Wanted = Mapping[str, Entry | None]


def obstacles(root: Path, wanted: Wanted) -> Iterator[str]:
    """Name what is not among the wanted files, and yet would have to go to make room for one."""
    for name, entry in wanted.items():
        if entry is None or name.startswith(GIT_FOLDER):
            continue
        for folder in folders_of(name):
            status = files.status_of(root / folder)
            if status and not stat.S_ISDIR(status.st_mode):
                if folder not in wanted:
                    yield folder
                break
        else:
            yield from (inner for inner in _files_in(root, name) if inner not in wanted)


def restore(
    root: Path, objects: Objects, wanted: Wanted, whole: Iterable[str], folders: Mapping[str, int]
) -> None:
    """Raises OSError.

    `whole` adds the files of an attempt that was killed, whose leftovers are cleared away.
    `folders` has the modes of those above them that are to exist. The others go once empty.
    """
    checkout = Checkout(root)
    names = [name for name in {*whole, *wanted} if not _is_behind_link(root, name)]
    for name in names:
        for place in (name, *folders_of(name)):
            with suppress(NotADirectoryError):
                _remove_leftover(checkout.path_of(place).with_name(UNDO_TEMPORARY))
        path = checkout.path_of(name)
        with suppress(NotADirectoryError):
            if name in wanted and not wanted[name] and (path.is_symlink() or not path.is_dir()):
                _make_writable(path)
                files.remove(path)
    above = {f for name in names if not name.startswith(GIT_FOLDER) for f in folders_of(name)}
    for folder in sorted(above - folders.keys(), reverse=True):
        with suppress(OSError):
            (root / folder).rmdir()
    written = [(name, entry) for name, entry in wanted.items() if entry]
    for start in range(0, len(written), _READ_AT_ONCE):
        batch = written[start : start + _READ_AT_ONCE]
        blobs = objects.read({entry.blob for _, entry in batch})
        for name, entry in batch:
            for folder in folders_of(name):
                if not (name.startswith(GIT_FOLDER) or (root / folder).is_dir()):
                    _make_folder(root / folder, folders.get(folder, 0o755))
            _write(checkout.path_of(name), entry, blobs[entry.blob])


def _is_behind_link(root: Path, name: str) -> bool:
    """Such a name has no file of its own, and what the link leads to must be left alone."""
    return any((root / folder).is_symlink() for folder in folders_of(name))


def _files_in(root: Path, name: str) -> Iterator[str]:
    for place, folders, names in os.walk(root / name) if not (root / name).is_symlink() else ():
        links = [folder for folder in folders if Path(place, folder).is_symlink()]
        inner = (Path(place, n) for n in (*names, *links) if n != UNDO_TEMPORARY)
        yield from (path.relative_to(root).as_posix() for path in inner)


def _make_folder(path: Path, mode: int) -> None:
    """It appears with its whole mode, which `mkdir` alone would cut down."""
    temporary = path.with_name(UNDO_TEMPORARY)
    temporary.mkdir(0o700)
    temporary.chmod(mode)
    temporary.rename(path)


def _remove_leftover(temporary: Path) -> None:
    if temporary.is_dir() and not temporary.is_symlink():
        temporary.rmdir()
    files.remove(temporary)


def _write(path: Path, entry: Entry, data: bytes) -> None:
    if path.is_dir() and not path.is_symlink():
        for place, _, _ in os.walk(path, topdown=False):
            os.rmdir(place)
    temporary = path.with_name(UNDO_TEMPORARY)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        if entry.is_link:
            temporary.symlink_to(os.fsdecode(data))
        else:
            with open(temporary, "xb", opener=partial(os.open, mode=0o600)) as file:
                file.write(data)
            temporary.chmod(stat.S_IMODE(entry.mode))
        _make_writable(path)
        files.replace(temporary, path)
    except OSError as error:
        error.filename = str(path)  # It would be the temporary file, or on a full disk None.
        raise
    finally:
        files.remove(temporary)


def _make_writable(path: Path) -> None:
    """Windows neither replaces nor removes a read-only file."""
    if not files.HAS_MODES and path.is_file() and not os.access(path, os.W_OK):
        path.chmod(0o666)
