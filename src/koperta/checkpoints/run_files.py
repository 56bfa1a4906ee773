"""Tells a run's own files, which are nobody's work, from the rest of a project."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from koperta import home
from koperta.system.paths import path_within

_BOOKKEEPING = r"\.koperta-head|\.[^/]*(?:lock|tmp)"
_MESSAGE = rf"(?:[^/]*\.json|{_BOOKKEEPING})"
_HARNESS_DOCUMENT = re.compile(
    rf"((?:.*/)?refactor-result(?:-test)?[0-9]*)/(?:.*\.(?:md|json|txt)|(?:.*/)?(?:{_BOOKKEEPING}))",
    re.IGNORECASE,
)
# The rules and settings at the top of `.koperta` are not a run, and a change to them matters.
_IN_OWN_FOLDER = (
    rf"(?:.*/)?\.koperta/(?:\.gitignore|[^/]*\.jsonl|[^/]+/(?:\.hooks/[^/]*|{_MESSAGE}))"
)
UNDO_TEMPORARY = ".koperta-undo.tmp"


def run_file_test(root: Path, run: Path) -> Callable[[str], bool]:
    """Make a test for names within `root`. A folder that is only named like a run hides nothing."""
    patterns = [_IN_OWN_FOLDER, rf"(?:.*/)?{re.escape(UNDO_TEMPORARY)}"]
    if (place := path_within(run, root)) is not None:
        folder = "".join(f"{re.escape(part)}/" for part in place.parts)
        beside = "".join(f"{re.escape(part)}/" for part in place.parts[:-1])
        patterns += [folder + _MESSAGE, rf"{beside}\.?{re.escape(place.name)}(?:\.[^/]*)?"]
    if state := path_within(home.state_folder(), root):
        patterns.append(f"{re.escape(state.as_posix())}/.*")
    own_files = re.compile("|".join(patterns), re.DOTALL)

    @cache
    def holds_messages(folder: str) -> bool:
        inner = (root / folder / name for name in ("komunikacja", "communication"))
        return run.parent == root / folder or any(map(os.path.isdir, inner))

    def is_run_file(name: str) -> bool:
        document = _HARNESS_DOCUMENT.fullmatch(name)
        return bool(own_files.fullmatch(name) or (document and holds_messages(document[1])))

    return is_run_file
