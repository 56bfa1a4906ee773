"""Marks for a word that mixes scripts, as a host name with one Cyrillic letter does."""

import re
import unicodedata
from collections.abc import Iterator

from koperta.marks.mark import Mark, Risk

# These have letters that pass for each other's. Others, such as Han, often touch Latin words.
_LOOK_ALIKE = frozenset(
    {"LATIN", "CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE", "COPTIC", "LISU", "MATHEMATICAL"}
)
# A host counts as one word, since one of its labels may be wholly of look-alikes. The letter of an
# escape such as `\n` belongs to no word.
_WORD = re.compile(r"\\[nrt]|%[sd]|((?<=://)[\w.@-]+|[^\W_]+)")


def mixed_script_marks(text: str) -> Iterator[Mark]:
    if text.isascii():
        return
    for found in _WORD.finditer(text):
        word = found[1] or ""
        if word.isascii():
            continue
        scripts = {unicodedata.name(c, "").partition(" ")[0] for c in set(word) if c.isalpha()}
        if len(mixed := scripts & _LOOK_ALIKE) > 1:
            names = " and ".join(sorted(script.title() for script in mixed))
            yield Mark(Risk.MIXED_SCRIPTS, f"{word[:100]} has {names} letters", found.span())
