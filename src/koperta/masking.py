"""Finds secrets in text, and masks them wherever a message's words leave the prompt.

Mask a text before it is cut short, as half a key no longer looks like one.
"""

import re
from collections.abc import Iterator

from koperta.text import one_line

MASK = "•••"

_LOOK_AHEAD = 2000  # A secret that a cut splits can still be told within this many characters.
_NAME_HINTS = ("secret", "token", "pass", "pwd", "credential", "key", "auth")
_NAME = (
    r"(?i:(?:secret|token|password|passwd|passphrase|credential(?:s(?!-))?|[_-]pass|[_-]pwd"
    r"|(?:api|access|private|secret|account|auth|master|signing|encryption|license)[_-]?key"
    r"|(?-i:_KEY|AUTH)|[_-]auth)(?:[_-]?(?:base|value|prod|live|dev|test|\d{1,2}))?)"
)
# A variable or a substitution is no secret, and to mask it would hide what a command runs.
_WORD = r"""(?![\w.]{1,60}+\()[^\s"'`$;&|<>()\\][^\s"'`;&|<>()\\]*+"""
_VALUE = (
    r"""(?:\\?"(?P<double>(?:[^"`$\\\n]|\$(?<!"\$)(?!\()|\\[^"\n])++)"""
    r"""|'(?P<single>[^'\n]++)"""
    rf"""|(?P<bare>{_WORD}))"""
)
# Each pattern's one group that takes part is the secret. It is compiled only for a text that holds
# one of its hints, since hooks mask a line before every call.
_SHAPES: tuple[tuple[tuple[str, ...], str], ...] = (
    (
        ("private key",),
        # Only what looks like a key's lines, so that a heading cannot hide the commands after it.
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----(?:\s|\\+[nr])*+("
        r"(?:(?:\s|\\+[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]++"
        r"|[A-Za-z0-9+/=]++(?=(?:\s|\\+[nr])*+(?:-----END|=))))++)",
    ),
    (
        (
            *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "xox", "xapp-", "sk-"),
            *("_live_", "k_test_", "whsec_", "aiza", "npm_", "hf_", "pypi-", "_v1_", "ya29."),
            *("akia", "asia", "eyj", "hvs.", "sg."),
        ),
        r"(?<![A-Za-z0-9])((?:gh[pousr]_|github_pat_|dckr_pat_|glpat-|xox[abeprs]-|xapp-|sk-"
        r"|[sr]k_(?:live|test)_|whsec_|AIza|pypi-Ag|do[opr]_v1_|ya29\.|hvs\.)[\w-]{16,}"
        r"|(?:npm|hf)_[A-Za-z0-9]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
        r"|(?<![_-])(?:eyJ|SG\.)[\w-]{8,}+\.[\w.-]{8,})",
    ),
    (("hooks",), r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]+)"),
    (("://",), r"://(?:[^\s/:@]{0,100}:(?!\$)([^\s/`(]{1,200})|([\w-]{20,200}))@"),
    (("key=", "sig"), r"(?i)[?&](?:key|sig|(?:x-\w+-)?signature)=([\w%.~+/=-]+)"),
    (
        ("authorization", "bearer"),
        r"(?i)authorization[\\\"']{0,2} ?[:=] ?[\\\"']{0,2}(?:bearer|basic|token|apikey|bot) "
        rf"({_WORD})|(?:authorization[\\\"']{{0,2}}: ?[\\\"']{{0,2}}|\bbearer )([\w.~+/=-]{{16,}})",
    ),
    (("cookie:",), r"""(?i)cookie: ?([\w.-]+=[^"'`$\n]+)"""),
    (_NAME_HINTS, rf"{_NAME}(?:=(?!=)| = (?=[\"'])|\\?[\"']: ?(?=\\?[\"'])){_VALUE}"),
    # After a colon there may be a mere sentence, so the value must have a digit, or be long.
    (
        _NAME_HINTS,
        rf"{_NAME}(?::| =|(?<=_key)|(?<=_authToken)) "
        rf"(?=[\"']|\S{{0,11}}\d|\S{{12}})(?=\S{{6}}){_VALUE}",
    ),
    (_NAME_HINTS, rf"(?<!\S)-[\w-]{{0,30}}?{_NAME} +(?!-){_VALUE}"),
    (("curl",), r"""\s(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])["']?[\w.@+-]{0,100}:""" + _VALUE),
    (
        ("mysql", "mariadb", "sshpass", "login", "redis-cli", "mongo"),
        r"(?:\b(?:mysql|mariadb)[^\n;|&]{0,200}? -p|\bredis-cli[^\n;|&]{0,200}? -a "
        rf"|\b(?:sshpass|login|mongo\w*)\b[^\n;|&]{{0,200}}? -p ?){_VALUE}",
    ),
)


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    lower = text.lower()
    for hints, pattern in _SHAPES:
        if any(hint in lower for hint in hints):
            yield from (found.span(found.lastindex or 0) for found in re.finditer(pattern, text))


def masked(text: str) -> str:
    """The text with whatever looks like a key, a token or a password replaced by `MASK`."""
    parts, done = [], 0
    for start, end in sorted(_secret_spans(text)):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def masked_start(text: str, limit: int) -> str:
    """Mask only as much as it takes to fill `limit` characters. What is left out becomes `…`."""
    start = masked(text[: limit + _LOOK_AHEAD])
    return f"{start[:limit]}…" if len(start) > limit or len(text) > limit + _LOOK_AHEAD else start


def masked_line(text: str, limit: int = 400) -> str:
    """As `one_line`, with the secrets masked."""
    return one_line(masked_start(text, limit), limit + 1)


def masked_json(value: object, name: str = "") -> object:
    """A JSON value with every text in it masked, and whole where its `name` is a secret's."""
    if isinstance(value, dict):
        return {masked(key): masked_json(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [masked_json(inner, name) for inner in value]
    if not (value and isinstance(value, str)):
        return value
    return MASK if re.search(rf"{_NAME}$|^(?i:authorization|cookie)$", name) else masked(value)
