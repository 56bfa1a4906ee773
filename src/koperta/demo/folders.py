"""The demo's folders: a home of its own, and the projects that its agents work on."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from koperta import home
from koperta.errors import KopertaError
from koperta.git import running
from koperta.settings_file import settings_path
from koperta.system.programs import find_program

_MARKER = ".koperta-demo"
_HOME_VARIABLE = "KOPERTA_HOME"


@contextmanager
def sandbox() -> Iterator[Path]:
    """Yield a temporary folder, which meanwhile also holds koperta's rules, settings and state.

    The user's settings and themes are copied there, so that the demo has their keys and colours.
    """
    settings, themes = settings_path(), home.config_folder() / "themes"
    before = os.environ.get(_HOME_VARIABLE)
    with tempfile.TemporaryDirectory(prefix="koperta-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary).resolve()
        own_home = folder / "home"
        (own_home / themes.name).mkdir(parents=True)
        for file in (settings, *themes.glob("*.toml")):
            with suppress(OSError):
                shutil.copyfile(file, own_home / file.relative_to(settings.parent))
        os.environ[_HOME_VARIABLE] = str(own_home)
        try:
            yield folder
        finally:
            del os.environ[_HOME_VARIABLE]
            if before is not None:
                os.environ[_HOME_VARIABLE] = before


def claim(folder: Path) -> None:
    """Make sure that a folder is new, empty or an earlier demo's, and mark it as the demo's."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / _MARKER).exists() and any(folder.iterdir()):
        raise KopertaError(
            f"{folder} is not empty. The demo writes files, so give it a new folder."
        )
    (folder / _MARKER).touch()


def next_free(folder: Path, stem: str) -> Path:
    """The first of `stem1`, `stem2` and so on that is not in the folder yet."""
    paths = (folder / f"{stem}{number}" for number in count(1))
    return next(path for path in paths if not path.exists())


def write_files(project: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, "utf-8", newline="\n")


def has_git() -> bool:
    return find_program("git") is not None


def lay_out(project: Path, files: Mapping[str, str], branch: str = "main") -> None:
    """Write a project's files. In a new one, commit them, so that changes can be shown."""
    write_files(project, files)
    if (project / ".git").exists():
        return
    # Even with no git, this names the branch, and keeps runs out of any repository above.
    write_files(project, {".git/HEAD": f"ref: refs/heads/{branch}\n"})
    write_files(project, {".git/info/exclude": f"{_MARKER}\n"})  # No agent made this change.
    run_git(project, ["init"], ["add", "--force", *files], ["commit", "-m", "Start"])


def run_git(project: Path, *steps: list[str]) -> None:
    """Run git once for each step. The demo goes on without it if it fails or is missing."""
    # The user's own hooks, signing and repository must play no part.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    environment["GIT_CEILING_DIRECTORIES"] = str(project.resolve().parent)
    identity = ["-c", "user.name=koperta demo", "-c", "user.email=demo@koperta.invalid"]
    with suppress(running.GitFailed):
        for step in steps:
            running.run_git(project, [*identity, *step], environment)
