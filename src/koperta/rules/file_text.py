"""Reads the text of a file of rules, with nothing that is slow to import."""

from pathlib import Path

from koperta.errors import KopertaError, cause_of

MAX_CHARACTERS = 1_000_000


class FaultyRules(KopertaError):
    """A file of rules cannot be used, so none of its rules decides anything."""


def read_text(path: Path) -> str:
    """The file's text, which is empty if there is no file. Raises FaultyRules."""
    text: str | None
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise FaultyRules(f"{path} cannot be read: {cause_of(error)}.") from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:  # UTF-16 with no mark, which `>>` appends, has NULs.
        raise FaultyRules(f"{path} is not UTF-8, which TOML must be. Save it as that.")
    if len(text) > MAX_CHARACTERS:
        raise FaultyRules(f"{path} is longer than {MAX_CHARACTERS:,} characters.")
    return text
