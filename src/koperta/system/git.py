"""Runs git, and words its failures."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from koperta.errors import KopertaError, cause_of
from koperta.system.programs import runnable

_TIMEOUT_S = 20
_SETTINGS = ("core.fsmonitor=false", "log.showSignature=false")  # Both would start a program.
_READ_ONLY = {
    "GIT_NO_LAZY_FETCH": "1",  # A partial clone fetches through programs that it names.
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_REPLACE_OBJECTS": "1",  # `git replace` would pass one commit off as another.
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
    folder: Path, *arguments: str, given: bytes = b"", may_find_none: bool = False
) -> bytes:
    """Read from a project's repository, with none of its programs started. Raises GitFailed."""
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    environment = own_environment() | _READ_ONLY
    return run_git(folder, [*settings, *arguments], environment, given, may_find_none=may_find_none)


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
    may_find_none: bool = False,
) -> bytes:
    """Give git's output. Raises GitFailed."""
    try:
        done = subprocess.run(
            runnable(["git", "-C", str(folder), *arguments]),
            input=given,
            capture_output=True,
            env=environment,
            timeout=timeout,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except FileNotFoundError:
        raise NoRepository("git is not installed") from None
    except subprocess.TimeoutExpired:
        raise GitFailed(f"git gave no answer in {timeout:g} seconds") from None
    except OSError as error:
        raise GitFailed(f"git cannot be run: {cause_of(error)}") from None
    if done.returncode and not (may_find_none and done.returncode == 1):
        raise _failure(folder, done.stderr.decode("utf-8", "replace"))
    return done.stdout


def split_records(output: bytes) -> list[str]:
    """Read what git prints under `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def join_records(records: Iterable[str]) -> bytes:
    """Write what git reads under `-z`."""
    return os.fsencode("".join(f"{record}\0" for record in records))


def split_objects(output: bytes) -> list[bytes | None]:
    """Read what `cat-file --batch` prints. None stands for an object that git does not have."""
    position, objects = 0, list[bytes | None]()
    while position < len(output):
        end = output.index(b"\n", position)
        size, position = output[position:end].rpartition(b" ")[2], end + 1
        objects.append(output[position : position + int(size)] if size.isdigit() else None)
        position += int(size) + 1 if size.isdigit() else 0
    return objects


def _failure(folder: Path, complaint: str) -> GitFailed:
    if "safe.directory" in complaint:
        cure = re.search(r"git config --global --add safe\.directory .*", complaint)
        how = cure[0] if cure else f"git config --global --add safe.directory {folder}"
        return GitFailed(
            f"git refuses a repository that is another user's. To trust it, run: {how}"
        )
    if "not a git repository" in complaint:
        return NoRepository("there is no git history")
    return GitFailed(f"git failed: {complaint.strip().partition(chr(10))[0][:300]}")
