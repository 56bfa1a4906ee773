"""Runs git, and words its failures."""

import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path

from koperta.errors import KopertaError, cause_of
from koperta.system.programs import NO_WINDOW, run_program

_TIMEOUT_S = 20
_LONGEST_COMMAND = 20_000  # Windows allows a command line little more.
_SETTINGS = ("core.fsmonitor=false", "log.showSignature=false")  # Both would start a program.
# `git replace` would pass one commit or file off as another.
NO_REPLACING = {"GIT_NO_REPLACE_OBJECTS": "1"}
_READ_ONLY = NO_REPLACING | {
    "GIT_NO_LAZY_FETCH": "1",  # A partial clone fetches through programs that it names.
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_OPTIONAL_LOCKS": "0",
    "LC_ALL": "C",
}
# A git hook that starts koperta sets these, and they would lead git to another repository.
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class GitFailed(KopertaError):
    """Its text completes "there is nothing to compare with: ..."."""


class NoRepository(GitFailed):
    pass


def ask_git(
    folder: Path, *arguments: str, given: bytes = b"", accepted: Container[int] = (0,)
) -> bytes:
    """Read from a project's repository, with none of its programs started. Raises GitFailed."""
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    environment = own_environment() | _READ_ONLY
    return run_git(folder, [*settings, *arguments], environment, given, accepted=accepted)


def try_git(folder: Path, *arguments: str) -> str:
    """Do as `ask_git` does, but give text, which is empty after a failure."""
    try:
        return ask_git(folder, *arguments).decode("utf-8", "replace").strip()
    except GitFailed:
        return ""


def own_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}


def run_git(
    folder: Path,
    arguments: Iterable[str],
    environment: Mapping[str, str],
    given: bytes = b"",
    timeout: float = _TIMEOUT_S,
    accepted: Container[int] = (0,),
) -> bytes:
    """Give git's output. Raises GitFailed, also on an exit code that is not accepted."""
    command = ["git", "-C", str(folder), *arguments]
    try:
        done = run_program(command, given, timeout, env=environment, creationflags=NO_WINDOW)
    except FileNotFoundError:
        raise NoRepository("git is not installed") from None
    except OSError as error:
        raise GitFailed(f"git cannot be run: {cause_of(error)}") from None
    if done.returncode not in accepted:
        raise _failure(folder, done.stderr.decode("utf-8", "replace"))
    return done.stdout


def in_batches(names: Iterable[str]) -> Iterator[list[str]]:
    """Split names into lists that each fit on a command line."""
    batch, length = list[str](), 0
    for name in names:
        batch.append(name)
        if (length := length + len(name) + 3) > _LONGEST_COMMAND:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch


def _failure(folder: Path, complaint: str) -> GitFailed:
    if "safe.directory" in complaint:
        cure = re.search(r"git config --global --add safe\.directory .*", complaint)
        how = cure[0] if cure else f"git config --global --add safe.directory {folder}"
        return GitFailed(
            f"git refuses a repository that is another user's. To trust it, run: {how}"
        )
    if "not a git repository" in complaint:
        return NoRepository("there is no git history")
    first_line = complaint.strip().partition("\n")[0]
    return GitFailed(f"git failed: {first_line[:300]}")
