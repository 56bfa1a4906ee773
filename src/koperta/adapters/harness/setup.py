"""Sets a project up for the harness: instructions that Claude Code loads, and the hooks."""

import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from koperta.adapters.coding import settings
from koperta.adapters.coding.agent import CodingAgent
from koperta.adapters.coding.events import Json
from koperta.adapters.harness.instructions import INSTRUCTIONS
from koperta.errors import KopertaError, cause_of, explaining
from koperta.home import replace_file
from koperta.system import files

RUNS_IN = "claude-code"
INSTRUCTIONS_FILE = Path(".claude", "rules", "koperta.md")
# The instructions have the model write texts and payloads into its run's folder.
_OWN_FOLDERS = ("Edit(/refactor-result*/**)",)
_STAMP = "<!-- Written by `koperta init harness`: {language}, hooks {hooks}, {checksum:08x} -->\n"
_READ_STAMP = re.compile(
    rf"<!-- Written by `koperta init harness`: ({'|'.join(INSTRUCTIONS)}), "
    r"hooks (added|found), ([0-9a-f]{8}) -->\n"
)


class _Written(NamedTuple):
    """What the file's first line says of an earlier set-up."""

    language: str
    has_added_hooks: bool
    text: str


def set_up(project: Path, agent: CodingAgent, language: str | None) -> bool:
    """Returns whether anything has changed. With no `language`, that of last time stays."""
    path, settings_path = project / INSTRUCTIONS_FILE, project / agent.settings_file
    before = _read(path)
    adds_hooks = not settings.hook_commands(settings_path, agent)
    has_changed = settings.change_settings(settings_path, agent, _with_harness)
    language = language or (before.language if before else "en")
    hooks = "added" if adds_hooks or (before and before.has_added_hooks) else "found"
    body = INSTRUCTIONS[language]
    text = _STAMP.format(language=language, hooks=hooks, checksum=_checksum(body)) + body
    if before and before.text == text:
        return has_changed
    with explaining(f"Cannot write {path}"):
        replace_file(path, text)
    return True


def take_down(project: Path, agent: CodingAgent) -> bool:
    """Returns whether anything has changed. Hooks that were there before the set-up stay."""
    path, settings_path = project / INSTRUCTIONS_FILE, project / agent.settings_file
    before = _read(path)
    change = _without_harness if before and before.has_added_hooks else _without_own_folders
    has_changed = settings.change_settings(settings_path, agent, change)
    try:
        if before:
            files.remove(path)
        if has_changed and not (
            settings.read_settings(settings_path) or settings_path.is_symlink()
        ):
            files.remove(settings_path)
    except OSError as error:
        raise KopertaError(f"Cannot remove {error.filename}: {cause_of(error)}.") from None
    with suppress(OSError):  # A folder that holds anything else stays.
        if before:
            path.parent.rmdir()
            path.parent.parent.rmdir()
    return has_changed or before is not None


def _with_harness(found: Json, agent: CodingAgent) -> Json:
    return settings.allowing(settings.with_koperta(found, agent), _OWN_FOLDERS)


def _without_own_folders(found: Json, agent: CodingAgent) -> Json:
    return settings.no_longer_allowing(found, _OWN_FOLDERS)


def _without_harness(found: Json, agent: CodingAgent) -> Json:
    return settings.without_koperta(_without_own_folders(found, agent), agent)


def _read(path: Path) -> _Written | None:
    """None if there is no such file. Raises KopertaError if it holds words of the user's."""
    try:
        text = path.read_text("utf-8-sig", "replace")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise KopertaError(f"Cannot read {path}: {cause_of(error)}.") from None
    stamp = _READ_STAMP.match(text)
    if stamp is None or int(stamp[3], 16) != _checksum(text[stamp.end() :]):
        raise KopertaError(
            f"{path} is not as koperta wrote it, so nothing was changed. "
            "Move your own words to another file beside it, delete it, and run this again."
        )
    return _Written(stamp[1], stamp[2] == "added", text)


def _checksum(body: str) -> int:
    """Git and editors change line ends and outer spaces, which is no edit."""
    return zlib.crc32(" ".join(body.split()).encode())
