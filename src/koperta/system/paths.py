"""The user's folders, and paths however spelt: with `~`, a link, a short name or other case."""

import os
import re
import sys
from pathlib import Path

_IGNORES_CASE = sys.platform in ("win32", "darwin")  # Their usual file systems do.
# Git Bash, Cygwin and WSL spell a drive as a folder.
_DRIVE_AS_FOLDER = re.compile(r"/(?:cygdrive/|mnt/)?([a-zA-Z])(?:/|$)")
_LONG_DRIVE_PREFIX = re.compile(r"[\\/]{2}\?[\\/](?=[a-zA-Z]:)")  # It matches \\?\C:.


def native_path(written: str | os.PathLike[str]) -> Path:
    """The path as this system spells it. On Windows, Git Bash's `/c/shop` is `C:\\shop`."""
    text = os.fspath(written)
    if sys.platform == "win32":
        if drive := _DRIVE_AS_FOLDER.match(text.replace("\\", "/")):
            text = f"{drive[1].upper()}:/{text[drive.end() :]}"
        elif prefix := _LONG_DRIVE_PREFIX.match(text):
            text = text[prefix.end() :]
    return Path(text)


def user_path(written: str | os.PathLike[str]) -> Path:
    """A path that a person gave, with a leading `~` meaning their home folder.

    Not every shell expands it, and no settings file does.
    """
    path = native_path(written)
    # Windows would take any `~name` for someone's home, whether or not there is such a person.
    is_other_name = sys.platform == "win32" and path.parts[:1] != ("~",)
    if is_other_name or not os.fspath(written).startswith("~"):
        return path
    return Path(os.path.expanduser(path))


def user_state_folder(program: str) -> Path:
    if sys.platform == "linux":
        return _xdg_folder("XDG_STATE_HOME", "~/.local/state") / program
    import platformdirs

    return platformdirs.user_state_path(program, appauthor=False)


def user_config_folder(program: str) -> Path:
    if sys.platform == "linux":
        return _xdg_folder("XDG_CONFIG_HOME", "~/.config") / program
    import platformdirs

    return platformdirs.user_config_path(program, appauthor=False, roaming=True)


def _xdg_folder(variable: str, default: str) -> Path:
    """Importing platformdirs would add a third to the benchmark's "An activity hook"."""
    named = os.environ.get(variable, "").strip()
    return Path(named if os.path.isabs(named) else os.path.expanduser(default))


def folders_of(name: str) -> list[str]:
    """List the folders on the way to a name with forward slashes, the outermost first."""
    parts = name.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def name_key(name: str) -> str:
    """Equal for two file names that this system takes for one."""
    return name.lower() if _IGNORES_CASE else name


def true_name(path: Path) -> str:
    """The file's name as its folder lists it. A link keeps its own name."""
    try:
        names = os.listdir(path.parent)
        if path.name in names:
            return path.name
        wanted = path.lstat()
        alike = [name for name in names if name.lower() == path.name.lower()] or names
        return next(n for n in alike if os.path.samestat((path.parent / n).lstat(), wanted))
    except (OSError, ValueError, StopIteration):
        return path.name


def is_same_path(one: Path, other: Path) -> bool:
    """Whether both lead to one place, which need not exist yet."""
    return path_within(one, other) == Path()


def path_within(path: Path, folder: Path) -> Path | None:
    """Where `path` leads, relative to `folder`; None if that is outside it or cannot be known.

    Links are followed in both, and neither need exist. It is safe for a path from a message:
    one on another host is refused unseen, as Windows would log in there merely to resolve it.
    """
    try:
        path, real_folder = native_path(path), Path(os.path.realpath(folder))
        if _is_on_another_host(path, folder) and _is_on_another_host(path, real_folder):
            return None
        real = Path(os.path.realpath(path))
    except (OSError, ValueError):  # The name has a NUL, or is too long.
        return None
    if real.is_relative_to(real_folder):
        return real.relative_to(real_folder)
    # Resolving mends neither the letter case on macOS nor a folder that is mounted twice.
    above = next((p for p in (real, *real.parents) if _is_same_folder(p, real_folder)), None)
    return None if above is None else real.relative_to(above)


def _is_on_another_host(path: Path, folder: Path) -> bool:
    spelt = str(path).replace("/", "\\")
    is_remote = sys.platform == "win32" and spelt.startswith(("\\\\", "\\??\\"))
    return is_remote and (not path.drive or path.drive.lower() != folder.drive.lower())


def _is_same_folder(one: Path, other: Path) -> bool:
    try:
        first, second = one.stat(), other.stat()
    except (OSError, ValueError):
        return False
    # Some network drives give every file the number 0.
    return first.st_ino != 0 and os.path.samestat(first, second)
