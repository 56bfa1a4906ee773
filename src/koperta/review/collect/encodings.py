"""Finds the code page that is declared for a file which is not Unicode. Nothing is guessed.

Valid UTF-8 is always read as that, so no attribute that an agent writes can disguise its work.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from koperta import settings_file
from koperta.git.repository import Repository
from koperta.git.running import GitFailed
from koperta.text import is_code_page

_ATTRIBUTES = ("working-tree-encoding", "encoding")


def code_pages(root: Path, files: Mapping[str, list[bytes]]) -> dict[str, str]:
    """Give each file's code page, unless none is declared or its versions do not all fit it."""
    if not files:
        return {}
    attributes: Mapping[str, Mapping[str, str]] = {}
    with suppress(GitFailed):
        inside = [name for name in files if not name.startswith(("../", "/"))]
        attributes = Repository(root).attributes(inside)
    setting, found = settings_file.code_page(), {}
    for name, versions in files.items():
        given = (attributes.get(name, {}).get(key) for key in _ATTRIBUTES)
        declared = next((value for value in given if value not in (None, "set", "unset")), setting)
        if declared and is_code_page(declared) and all(_fits(v, declared) for v in versions):
            found[name] = declared
    return found


def _fits(data: bytes, code_page: str) -> bool:
    try:
        data.decode(code_page)
    except UnicodeError:
        return False
    return True
