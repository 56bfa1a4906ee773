"""Marks for what any text may hold: keys, variables with secrets in them, and look-alikes."""

import re
import unicodedata
from collections.abc import Iterator

from koperta.marks.mark import Mark, Risk
from koperta.marks.syntax import MAX_CHARACTERS

_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|AIza|npm_)[\w-]{20,}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|\bBearer [\w.~+/-]{16,}"
    r"|://[^\s/:@]{1,100}:[^\s/@$]{1,200}@"
)
_SECRET_NAME = (
    r"\w{0,40}(?:SECRET|TOKEN(?!S|IZE|_(?:COUNT|LIMIT))|PASSWORD|PASSWD"
    r"|CREDENTIAL|(?:API|ACCESS|PRIVATE)_?KEY)"
)
_VARIABLE = re.compile(
    rf"(?:\$\{{?|\$env:|%|\bprintenv +){_SECRET_NAME}\w*"
    rf"|(?<![\w-])(?:--)?{_SECRET_NAME}\w{{0,40}}=",
    re.IGNORECASE,
)
# These have letters that pass for each other's. Others, such as Han, often touch Latin words.
_LOOK_ALIKE = frozenset(
    {"LATIN", "CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE", "COPTIC", "LISU", "MATHEMATICAL"}
)
# A host counts as one word, since one of its labels may be wholly of look-alikes. The letter of an
# escape such as `\n` belongs to no word.
_WORD = re.compile(r"\\[nrt]|%[sd]|((?<=://)[\w.@-]+|[^\W_]+)")


def key_marks(text: str) -> Iterator[Mark]:
    """Marks for keys and passwords that are written out. The detail does not repeat them."""
    for found in _KEY.finditer(text[:MAX_CHARACTERS]):
        yield Mark(Risk.SECRETS, "holds what looks like a key or a password", found.span())


def variable_marks(command: str) -> Iterator[Mark]:
    """Marks for variables and flags whose names say that they hold a secret."""
    for found in _VARIABLE.finditer(command):
        yield Mark(Risk.SECRETS, f"uses {found[0].replace('{', '').rstrip('=')}", found.span())


def mixed_script_marks(text: str) -> Iterator[Mark]:
    if text.isascii():
        return
    for found in _WORD.finditer(text[:MAX_CHARACTERS]):
        word = found[1] or ""
        if word.isascii():
            continue
        scripts = {unicodedata.name(c, "").partition(" ")[0] for c in set(word) if c.isalpha()}
        if len(mixed := scripts & _LOOK_ALIKE) > 1:
            names = " and ".join(sorted(script.title() for script in mixed))
            yield Mark(Risk.MIXED_SCRIPTS, f"{word[:100]} has {names} letters", found.span())
