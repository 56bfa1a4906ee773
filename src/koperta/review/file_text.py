"""A file's bytes as text: its encoding, its line ends and its language."""

import codecs
import json
from collections.abc import Iterator

NOT_UTF8 = (
    "This file is not UTF-8, and no code page that fits it is declared. To read it, put "
    'encoding = "cp1250", or whichever it is, in your settings.toml. Until then, its other bytes '
    "show as \\xNN."
)
_CHUNK_BYTES = 32_768  # Each bad byte is slow to decode, and one call holds the interpreter.
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_PLAIN = ("", "txt", "text", "log", "csv")


def as_text(data: bytes, errors: str = "backslashreplace") -> str | None:
    """Decode a file, or give None for binary data. A bad byte stays in sight as `\\x9c`."""
    if b"\0" in data and not (data.startswith(_UTF16_MARKS) or _is_unmarked_utf16(data)):
        return None
    chunks = (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))
    return "".join(codecs.iterdecode(chunks, json.detect_encoding(data), errors))


def _is_unmarked_utf16(data: bytes) -> bool:
    """Some Windows programs save so. Binary data has control characters when read that way."""
    encoding = json.detect_encoding(data)
    if encoding not in ("utf-16-le", "utf-16-be") or len(data) % 2 or len(data) < 4:
        return False
    # The last may be half a character.
    start = data[:_CHUNK_BYTES].decode(encoding, "replace")[:-1]
    return "\ufffd" not in start and "".join(start.split()).isprintable()


def language_of(name: str) -> str:
    """Name the language by the file's name: `cs`, `md`, or for a `Makefile`, `makefile`."""
    language = name.rpartition("/")[2].rpartition(".")[2].lower()
    return "" if language in _PLAIN else language


def split_lines(text: str) -> list[str]:
    """Split as editors and git do: a form feed or a lone CR is no line end."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def with_lf(text: str) -> str:
    """Prepare a text for splitting. If all of its lines end in a CR alone, they get an LF."""
    return text.removesuffix("\n").replace("\r", "\n") if _has_cr_line_ends(text) else text


def about_lone_crs(text: str) -> str:
    """Warn of such line ends, since a comment in a script would run on over all the rest."""
    warning = "Its lines end in CR alone, so git and many programs read it as one line."
    return warning if _has_cr_line_ends(text) else ""


def _has_cr_line_ends(text: str) -> bool:
    return text.find("\n", 0, -1) < 0 and "\r" in text.removesuffix("\r\n")


def about_line_ends(old: str, new: str, is_converted: bool = False) -> Iterator[str]:
    """Describe a change of line ends, which a diff of lines does not show."""
    before, after = _line_ends(old), _line_ends(new)
    if before and after and before != after and not is_converted:
        yield f"Its line ends have changed from {before} to {after}."
    elif before == after and old != new and old.replace("\r\n", "\n") == new.replace("\r\n", "\n"):
        yield "Some of its line ends have changed between LF and CRLF."
    was_ended, is_ended = (text.endswith(("\n", "\r")) for text in (old, new))
    if old and new and was_ended != is_ended:
        yield f"Its last line {'now has a' if is_ended else 'has lost its'} line end."


def _line_ends(text: str) -> str:
    ends, crlf = text.count("\n"), text.count("\r\n")
    if not ends:
        return "CR" if "\r" in text else ""
    return "LF" if not crlf else "CRLF" if crlf == ends else "a mix of LF and CRLF"
