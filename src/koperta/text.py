"""Makes untrusted text safe to show, and easy to search."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

# These are compiled at their first use, which the benchmark's "An activity hook" seldom reaches.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]"
# Anything but Latin letters and everyday signs. Only text with such a character needs `_hidden`.
_UNCOMMON = r"[^\t\n -~\xa1-\xac\xae-\u02ff\u2010-\u2027\u2030-\u205e\u2190-\u27ff]"
_LINE_END = r"\r\n?"
_ACCENT = r"[\u0300-\u036f]"
_RAW_IN_JSON = r"[\x7f-\x9f\ud800-\udfff]"
PIECE_LENGTH = 2000  # Wrapping a longer line at once would stall the screen.

SPELT_OUT = re.compile(r"<U\+[0-9A-F]{4,6}>|[\u2400-\u241f]")  # `visible` puts these in.


@cache
def _hidden() -> "regex.Pattern[str]":
    """Match a character that a terminal would obey, hide, or draw like an ordinary space.

    `re` knows no Unicode properties, and `regex` is slow to import, so this waits until needed.
    """
    import regex

    return regex.compile(
        r"""
        (?! [\t\n\x20] | (?<=[\p{Emoji}--\p{ASCII}]) \N{VARIATION SELECTOR-16} )
        (?: [\p{Other}\p{Separator}\p{Default_Ignorable_Code_Point}]
          # Unicode files these two under symbols, though they have no ink.
          | [\N{BRAILLE PATTERN BLANK}\N{MUSICAL SYMBOL NULL NOTEHEAD}]
          # These take no room of their own, so they must sit on a letter that they belong to.
          | \p{Mark} (?<! \p{Letter} \p{Mark}{1,4} )
          | [\p{Hangul_Syllable_Type=V}\p{Hangul_Syllable_Type=T}] (?<! \p{Hangul} . )
        )
        """,
        regex.VERSION1 | regex.VERBOSE,
    )


def _spelt_out(character: str) -> str:
    code = ord(character)
    return chr(0x2400 + code) if code < 0x20 else f"<U+{code:04X}>"


def _without_hidden(text: str, spell: Callable[[str], str]) -> str:
    if text.isascii():
        return text if text.isprintable() else re.sub(_CONTROL, lambda match: spell(match[0]), text)
    if not re.search(_UNCOMMON, text):
        return text
    return _hidden().sub(lambda match: spell(match[0]), text)


def visible(text: str) -> str:
    """Spell out every character that could hide, or pass for another. Line ends stay."""
    return _without_hidden(text.replace("\r\n", "\n"), _spelt_out).expandtabs(4)


class StandIns:
    """Spells out the hidden characters of a text that is to be edited, and puts them back after."""

    def __init__(self) -> None:
        self._characters: dict[str, str] = {}  # The keys are stand-ins.

    def spell(self, text: str) -> str:
        # What only looks like a stand-in has its first character spelt out, to tell the two apart.
        text = SPELT_OUT.sub(lambda match: self._stand_in(match[0][0]) + match[0][1:], text)
        return _without_hidden(text, self._stand_in)

    def restore(self, text: str) -> str:
        """Undo `spell`. A stand-in that it has never given stays as it was typed."""
        return SPELT_OUT.sub(lambda match: self._characters.get(match[0], match[0]), text)

    def _stand_in(self, character: str) -> str:
        stand_in = _spelt_out(character)
        self._characters[stand_in] = character
        return stand_in


def one_line(text: str, limit: int = 400) -> str:
    """Make text visible and put it on one line, cut after `limit` characters."""
    line = " ".join(visible(text[:limit]).split())
    return line + "…" if len(text) > limit else line


def pieces(text: str) -> list[str]:
    return [text[start : start + PIECE_LENGTH] for start in range(0, len(text) or 1, PIECE_LENGTH)]


def editable(text: str) -> str:
    """Pasted text as a field may hold it: unchanged but for line ends and control characters."""
    return re.sub(_CONTROL, lambda match: _spelt_out(match[0]), re.sub(_LINE_END, "\n", text))


def is_code_page(name: str) -> bool:
    """Tell whether this names an encoding in which plain ASCII reads as it is."""
    plain = bytes(range(32, 127)) + rb" \u0041 +AEE-"
    try:
        return "escape" not in name.lower() and plain.decode(name) == plain.decode("ascii")
    except (LookupError, ValueError):
        return False


def search_form(text: str) -> str:
    """Drop case and accents, so that `zazolc` finds `Zażółć`."""
    if text.isascii():
        return text.lower()
    # Unicode does not take the stroke of ł for an accent.
    return re.sub(_ACCENT, "", unicodedata.normalize("NFKD", text.casefold())).replace("ł", "l")


def words_in(*values: object) -> str:
    """All the keys and values in these pieces of JSON, in search form and without escapes."""
    words, pending = [], list(values)
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [*item, *item.values()]
        elif isinstance(item, list):
            pending += item
        elif item is not None:
            words.append(str(item))
    return search_form("\n".join(words))


def to_json(value: object, indent: int | None = None) -> str:
    """JSON with its letters as they are, that is safe to encode as UTF-8 and to print."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(_RAW_IN_JSON, lambda match: f"\\u{ord(match[0]):04x}", text)


def duration(seconds: float) -> str:
    whole = max(0, int(seconds))
    if whole < 60:
        return f"{whole}s"
    if whole < 600:
        return f"{whole // 60}m{whole % 60:02}s"
    if whole < 3600:
        return f"{whole // 60}m"
    if whole < 172_800:
        return f"{whole // 3600}h{whole // 60 % 60:02}m"
    return f"{whole // 86_400}d"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 10) -> str:
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
