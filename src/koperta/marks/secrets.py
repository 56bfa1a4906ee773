"""Finds secrets in text: keys by their well-known shapes, and variables by their names."""

import re
from collections.abc import Iterator

from koperta.marks.mark import Mark, Risk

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


def key_marks(text: str) -> Iterator[Mark]:
    """Marks for keys and passwords that are written out. The detail does not repeat them."""
    for found in _KEY.finditer(text):
        yield Mark(Risk.SECRETS, "holds what looks like a key or a password", found.span())


def variable_marks(command: str) -> Iterator[Mark]:
    """Marks for variables and flags whose names say that they hold a secret."""
    for found in _VARIABLE.finditer(command):
        yield Mark(Risk.SECRETS, f"uses {found[0].replace('{', '').rstrip('=')}", found.span())
