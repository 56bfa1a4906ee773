"""Applies an edit to a file's text, as Claude Code does."""

import re
from collections.abc import Sequence

from koperta.protocol.file_changes import Replacement

_STRAIGHT = str.maketrans("“”‘’", "\"\"''")
_BEFORE_OPENING = " \t\n\r([{—–"


def mixes_line_ends(text: str) -> bool:
    return 0 < text.count("\r\n") < text.count("\n")


def edited(text: str, replacements: Sequence[Replacement], longest: int) -> str | None:
    """The text that Claude Code writes. None unless each edit fits in exactly one way.

    If the file `mixes_line_ends`, the result has the right lines, but not their ends.
    """
    is_crlf = "\r\n" in text
    text = text.replace("\r\n", "\n")
    for replacement in replacements:
        result = _replaced(text, replacement, longest)
        if result is None:
            return None
        text = result
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if is_crlf else text


def _replaced(text: str, replacement: Replacement, longest: int) -> str | None:
    old, new = replacement.old, replacement.new
    if not old:
        return None if text.removeprefix("\ufeff").strip() else new
    if old not in text:
        start = text.translate(_STRAIGHT).find(old.translate(_STRAIGHT))
        if start < 0:
            return None
        old = text[start : start + len(old)]
        new = _curled_like(old, new)
    count = text.count(old)
    if count > 1 and not replacement.everywhere:
        return None
    if len(text) + count * (len(new) - len(old)) > longest:
        return None
    if not new and not old.endswith("\n") and f"{old}\n" in text:
        old += "\n"
    return text.replace(old, new)


def _curled_like(old: str, new: str) -> str:
    """Curl those kinds of quote in `new` that are curly in `old`."""
    for straight, opening, closing in ('"“”', "'‘’"):
        if opening in old or closing in old:
            opens = f"(?<![^{re.escape(_BEFORE_OPENING)}]){straight}"
            new = re.sub(opens, opening, new).replace(straight, closing)
    return new
