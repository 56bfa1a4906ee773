"""The user's settings file. A fault in it costs only the setting concerned, and is reported."""

from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from textual.theme import Theme

from koperta import home
from koperta.inbox.ntfy import URL_FORM, is_topic_url
from koperta.settings_file import read_text, read_toml, settings_path
from koperta.system.files import signature_of
from koperta.text import is_code_page
from koperta.ui.keys import binding_fault
from koperta.ui.themes import load_themes, user_theme_files

DESKTOP_STYLES = ("auto", "osc9", "osc777", "osc99", "off")
_KINDS = {
    ("theme", ""): "a name in quotes",
    ("prompts", "popup"): "true or false, with no quotes",
    ("notifications", "bell"): "true or false, with no quotes",
    ("notifications", "silence_minutes"): "a number above 0, with no quotes",
    ("signing", "key"): "a path in quotes",
}


class Settings(Struct):
    theme: str = "dark"
    popup: bool = True
    silence_minutes: float = 5
    bell: bool = True
    desktop: str = "auto"
    command: list[str] = []
    keys: dict[str, str] = {}
    faults: list[str] = []


def load_settings() -> Settings:
    settings, path = Settings(), settings_path()
    try:
        written = read_toml(path)
    except FileNotFoundError:
        return settings
    except (OSError, ValueError) as error:
        settings.faults.append(f"{path} is ignored: {error}")
        return settings
    for name, value in written.items():
        entries = value.items() if isinstance(value, dict) else [("", value)]
        for key, inner in entries:
            if fault := _apply(settings, name, key, inner, value):
                settings.faults.append(
                    f"{path.name}: {name}{key and '.'}{key} is ignored: {fault}."
                )
    return settings


def _apply(settings: Settings, table: str, key: str, value: Any, siblings: Any) -> str:
    match table, key, value:
        case "theme", "", str():
            settings.theme = value
        case "prompts", "popup", bool():
            settings.popup = value
        case "notifications", "bell", bool():
            settings.bell = value
        case "notifications", "silence_minutes", int() | float() if value > 0 and value is not True:
            settings.silence_minutes = value
        case "notifications", "desktop", _:
            if value not in DESKTOP_STYLES:
                return f"it is one of {', '.join(DESKTOP_STYLES)}"
            settings.desktop = value
        case "notifications", "command", _:
            if not (isinstance(value, list) and all(isinstance(word, str) for word in value)):
                return "it is a list of a program and its arguments, as no shell runs it"
            settings.command = value
        case "notifications", "ntfy", _:
            if not (value == "" or is_topic_url(value)):
                return f"it is {URL_FORM}"
        case "encoding", "", _:  # It is read whenever a file needs it.
            if not (isinstance(value, str) and is_code_page(value)):
                return 'it is the name of a code page, such as "cp1250"'
        case "signing", "key", str():
            pass  # It is read whenever something is sent, by commands too.
        case "keys", _, str():
            bound = siblings.items() if isinstance(siblings, dict) else ()
            wanted = {name: str(keys).replace(" ", "") for name, keys in bound}
            if fault := binding_fault(key, value.replace(" ", ""), wanted):
                return fault
            settings.keys[key] = wanted[key]
        case "keys", _, _ if key:
            return 'it is keys in quotes, such as "ctrl+s,f2"'
        case _:
            wanted_kind = _KINDS.get((table, key))
            return f"it is {wanted_kind}" if wanted_kind else "there is no such setting"
    return ""


def remember_theme(name: str) -> None:
    """Keeps the rest of the file, comments included. Raises OSError or ValueError."""
    import tomlkit

    path = settings_path()
    document = tomlkit.parse(read_text(path) if path.exists() else "")
    document["theme"] = name
    home.replace_file(path, tomlkit.dumps(document))


class Configuration(NamedTuple):
    settings: Settings
    themes: dict[str, Theme]
    faults: list[str]  # Each thing that had to be left out has a sentence.
    signatures: dict[Path, int | None]


def read_configuration(known: Configuration | None = None) -> Configuration:
    """Read the settings and the themes, unless their files are as in `known`. Blocks."""
    signatures = {path: signature_of(path) for path in (settings_path(), *user_theme_files())}
    if known and known.signatures == signatures:
        return known
    settings, (themes, theme_faults) = load_settings(), load_themes()
    return Configuration(settings, themes, settings.faults + theme_faults, signatures)
