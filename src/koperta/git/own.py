"""Runs the person's own git, with their settings and filters, to change a repository."""

import os
from collections.abc import Container, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from koperta.errors import KopertaError, explaining
from koperta.git.running import NO_REPLACING, own_environment
from koperta.system.programs import find_program, run_program

PATHS_ON_INPUT = ("--pathspec-from-file=-", "--pathspec-file-nul")
_NO_MONITOR = ("-c", "core.fsmonitor=false")  # The monitor is a hook that a setting names.
_MISSING = "git is not installed. Install it with `apt install git`, or from git-scm.com."


class GitRefused(KopertaError):
    """git ran, and failed. The text has its own words."""


def git(
    folder: Path,
    *arguments: str,
    given: bytes = b"",
    accepted: Container[int] = (0,),
    variables: Mapping[str, str] | None = None,
    with_hooks: bool = False,
) -> str:
    """Returns the output less its last line end. Raises on an exit code that is not accepted.

    A hook could do other than what the person was shown, and an agent may have planted it.
    """
    if not find_program("git"):
        raise KopertaError(_MISSING)
    with explaining("git cannot be run"), TemporaryDirectory() as empty:
        hooks = [] if with_hooks else ["-c", f"core.hooksPath={empty}", *_NO_MONITOR]
        environment = own_environment() | NO_REPLACING | dict(variables or {})
        done = run_program(["git", "-C", str(folder), *hooks, *arguments], given, env=environment)
    if done.returncode not in accepted:
        complaint = os.fsdecode(done.stderr or done.stdout).strip()
        raise GitRefused(f"git {arguments[0]} failed: {complaint[:1000]}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def is_on(folder: Path, setting: str) -> bool:
    return git(folder, "config", "--get", "--type=bool", setting, accepted=(0, 1)) == "true"


def commit_of(folder: Path, revision: str) -> str:
    """Empty if there is no such commit."""
    return git(folder, "rev-parse", "-q", "--verify", f"{revision}^{{commit}}", accepted=(0, 1))


def unnamed_commit(folder: Path, tree: str, parents: tuple[str, ...]) -> str:
    """One that no branch ever holds, and so needs neither the person's name nor their key."""
    nobody = {
        f"GIT_{role}_{part}": "koperta"
        for role in ("AUTHOR", "COMMITTER")
        for part in ("NAME", "EMAIL")
    }
    arguments = (*_as_parents(parents), "-m", "Kept by koperta", tree)
    return git(folder, "commit-tree", *arguments, variables=nobody)


def own_commit(folder: Path, tree: str, parents: tuple[str, ...], subject: str) -> str:
    """One in the person's name, and signed if their commits are."""
    signing = ["-S"] if is_on(folder, "commit.gpgSign") else []
    return git(folder, "commit-tree", *signing, *_as_parents(parents), "-m", subject, tree)


def _as_parents(commits: tuple[str, ...]) -> list[str]:
    return [word for commit in commits for word in ("-p", commit)]
