"""The committed version of a file.

koperta takes the blob and compares by itself. `git diff` would run the repository's clean
filters, whatever its flags, and might show other bytes than those whose digest is signed.
"""

import os
import subprocess
from pathlib import Path

from koperta.review.project import MAX_BYTES, as_text

_TIMEOUT = 5


def is_repository(folder: Path) -> bool:
    return _git(folder, "rev-parse", "--is-inside-work-tree") == b"true\n"


def committed_text(folder: Path, name: str) -> str | None:
    """None if HEAD has no such text file."""
    blob = f"HEAD:./{name}"
    size = _git(folder, "cat-file", "-s", blob)
    data = _git(folder, "cat-file", "blob", blob) if size and int(size) <= MAX_BYTES else None
    return None if data is None else as_text(data)


def _git(folder: Path, *arguments: str) -> bytes | None:
    # A partial clone would otherwise fetch a missing blob, through programs that it names.
    offline = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
    try:
        return subprocess.run(
            ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | offline,
            timeout=_TIMEOUT,
            check=True,
        ).stdout
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
