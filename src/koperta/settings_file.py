"""The user's settings file, and the settings that commands need as well as the app."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from koperta import home
from koperta.masking import masked_line
from koperta.system.paths import user_path


def settings_path() -> Path:
    return home.config_folder() / "settings.toml"


def read_toml(path: Path) -> dict[str, Any]:
    """Raises OSError or ValueError."""
    return parse_toml(read_text(path))


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError. It quotes the line, as the cause is often a character that hides."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+), column \d+\)$", str(error))
        lines = text.replace("\r\n", "\n").split("\n")
        line = lines[int(place[1]) - 1 if place else -1]  # It names no line at the text's end.
        quoted = f": {masked_line(line, 80)}" if line.strip() else ""
        raise ValueError(f"{error}{quoted}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def read_text(path: Path) -> str:
    with suppress(UnicodeDecodeError):
        # UTF-16 with no mark, as `>>` appends it, passes for UTF-8 full of NULs.
        if "\0" not in (text := path.read_text("utf-8-sig")):
            return text
    raise ValueError("save it as UTF-8 (Windows PowerShell's > and >> write UTF-16)")


def notification_setting(key: str) -> object:
    """A value under `[notifications]`. None if it is not set, or the file cannot be read."""
    with suppress(OSError, ValueError):
        table = read_toml(settings_path()).get("notifications")
        return table.get(key) if isinstance(table, dict) else None
    return None


def code_page() -> str:
    """`encoding`, or nothing if it is not set. The app reports a faulty file by itself."""
    try:
        name = read_toml(settings_path()).get("encoding")
    except (OSError, ValueError):
        return ""
    return name if isinstance(name, str) else ""


def signing_key() -> Path | None:
    """`key` under `[signing]`. A relative path starts at the settings' own folder.

    Raises OSError or ValueError if the file is there but cannot be read.
    """
    try:
        table = read_toml(settings_path()).get("signing")
    except FileNotFoundError:
        return None
    key = table.get("key") if isinstance(table, dict) else None
    return settings_path().parent / user_path(key) if key and isinstance(key, str) else None
