"""Makes real git repositories."""

import os
import shutil
import subprocess

import pytest

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
needs_sh = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
_SETTINGS = ("user.name=test", "user.email=test@example.invalid", "commit.gpgsign=false")


def git(folder, *arguments, date=None):
    options = [word for setting in _SETTINGS for word in ("-c", setting)]
    dates = {"GIT_COMMITTER_DATE": f"{int(date)} +0000"} if date else {}
    done = subprocess.run(
        ["git", "-C", folder, *options, *arguments],
        env=os.environ | dates,
        check=True,
        capture_output=True,
        encoding="utf-8",
    )
    return done.stdout.strip()


def commit(folder, date=None):
    """Commits all but the run's messages, in a new repository if need be. Returns the commit."""
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main", "--template=")
    git(folder, "add", "-A", "--", ".", ":!refactor-result1")
    git(folder, "commit", "--allow-empty", "-m", "work", date=date)
    return git(folder, "rev-parse", "HEAD")
