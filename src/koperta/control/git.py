"""Runs the person's own git, with their settings, hooks and filters, to change a repository."""

import os
import subprocess
from collections.abc import Container, Mapping
from pathlib import Path

from koperta.errors import KopertaError, explaining
from koperta.system.git import own_environment
from koperta.system.programs import find_program

MISSING = "git is not installed. Install it with `apt install git`, or from git-scm.com."


class GitRefused(KopertaError):
    """git ran, and failed. The text has its own words."""


def git(
    folder: Path,
    *arguments: str,
    accepted: Container[int] = (0,),
    variables: Mapping[str, str] | None = None,
) -> str:
    """Returns the output less its last line end. Raises on an exit code that is not accepted."""
    program = find_program("git")
    if program is None:
        raise KopertaError(MISSING)
    with explaining("git cannot be run"):
        done = subprocess.run(
            [program, "-C", folder, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=own_environment() | dict(variables or {}),
        )
    if done.returncode not in accepted:
        complaint = os.fsdecode(done.stderr or done.stdout).strip()
        raise GitRefused(f"git {arguments[0]} failed: {complaint[:1000]}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def names(output: str) -> list[str]:
    """The items of an output that was asked for with `-z`."""
    return [name for name in output.split("\0") if name]


def commit_of(folder: Path, revision: str) -> str:
    """Empty if there is no such commit."""
    return git(folder, "rev-parse", "-q", "--verify", f"{revision}^{{commit}}", accepted=(0, 1))


def setting(folder: Path, *query: str) -> str:
    return git(folder, "config", "--get", *query, accepted=(0, 1))


def unnamed_commit(folder: Path, tree: str, parents: tuple[str, ...]) -> str:
    """One that no branch ever holds, and so needs neither the person's name nor their key."""
    nobody = {
        f"GIT_{role}_{part}": "koperta"
        for role in ("AUTHOR", "COMMITTER")
        for part in ("NAME", "EMAIL")
    }
    return git(
        folder, "commit-tree", *as_parents(parents), "-m", "Kept by koperta", tree, variables=nobody
    )


def as_parents(commits: tuple[str, ...]) -> list[str]:
    return [word for commit in commits for word in ("-p", commit)]
