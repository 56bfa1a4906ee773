"""Themes from data files, and the named styles that all text is drawn in."""

import re
from pathlib import Path
from typing import Any

from rich.theme import Theme as RichTheme
from textual.color import Color
from textual.theme import Theme

from koperta import home
from koperta.settings_file import read_toml

DEFAULT = "dark"
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the themes inside the package; a checkout has them at its top.
_BUILT_IN = (
    _PACKAGE / "themes" if (_PACKAGE / "themes").is_dir() else _PACKAGE.parents[1] / "themes"
)
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")


def user_theme_files() -> list[Path]:
    return sorted((home.config_folder() / "themes").glob("*.toml"))


def load_themes() -> tuple[dict[str, Theme], list[str]]:
    """The themes by name, and a sentence for each file that had to be left out."""
    built_in = {path.stem: read_toml(path) for path in sorted(_BUILT_IN.glob("*.toml"))}
    themes = {name: _theme(name, data["dark"], data["colors"]) for name, data in built_in.items()}
    faults = []
    for path in user_theme_files():
        try:
            data = read_toml(path)
            dark, colours = data.get("dark", True), data.get("colors")
            base = built_in["dark" if dark else "light"]["colors"]
            _check(path.stem, dark, colours, base)
            themes[path.stem] = _theme(path.stem, dark, base | colours)
        except (OSError, ValueError) as error:
            faults.append(f"The theme {path.name} is ignored: {error}.")
    return themes, faults


def _check(name: str, dark: object, colours: object, known: dict[str, str]) -> None:
    if not re.fullmatch(r"[\w .-]+", name):
        raise ValueError("its name may hold only letters, digits, spaces and - _ .")
    if not isinstance(dark, bool) or not isinstance(colours, dict):
        raise ValueError("it needs a [colors] table, and dark is true or false")
    for role, colour in colours.items():
        if role not in known:
            raise ValueError(f"{role} is none of {', '.join(known)}")
        if not (isinstance(colour, str) and _COLOUR.fullmatch(colour)):
            raise ValueError(f'{role} is not a colour like "#1c5bb8"')


def _theme(name: str, dark: bool, colours: dict[str, Any]) -> Theme:
    """All colours but two go by Textual's own names."""
    known = dict(colours)
    variables = {"border-blurred": known.pop("border"), "text-muted": known.pop("muted")}
    return Theme(name=name, dark=dark, panel=known["surface"], variables=variables, **known)


def text_styles(theme: Theme) -> RichTheme:
    paper = str(theme.background)

    def tint(colour: object, share: float) -> str:
        return f"on {Color.parse(paper).blend(Color.parse(str(colour)), share).hex}"

    inks = {
        "ok": theme.success,
        "bad": theme.error,
        "warn": theme.warning,
        "info": theme.primary,
        "accent": theme.accent,
        "muted": theme.variables["text-muted"],
        "faint": theme.variables["border-blurred"],
    }
    return RichTheme(
        {
            **{name: str(ink) for name, ink in inks.items()},
            **{f"{name}.strong": f"bold {ink}" for name, ink in inks.items()},
            **{f"{name}.filled": f"bold {paper} on {ink}" for name, ink in inks.items()},
            "button": f"{theme.foreground} {tint(theme.foreground, 0.16)}",
            "cursor": tint(theme.primary, 0.2),
            "selected": tint(theme.accent, 0.25),
            "added": tint(theme.success, 0.15),
            "removed": tint(theme.error, 0.15),
            "added.cursor": tint(theme.success, 0.25),
            "removed.cursor": tint(theme.error, 0.25),
            "added.word": f"bold {tint(theme.success, 0.4)}",
            "removed.word": f"bold {tint(theme.error, 0.4)}",
            "marked": f"bold underline {theme.error}",
            "comment": tint(theme.warning, 0.14),
        }
    )
