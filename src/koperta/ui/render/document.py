"""The lines of a document, styled. Only those in view are ever asked for."""

import re
from functools import lru_cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype
from pygments.util import ClassNotFound
from rich.text import Text

from koperta.review.lines import Line
from koperta.review.markdown import EMPHASIS

_CHUNK = 60  # lines lexed together, so that most block comments and strings are seen whole
_LONGEST_LEXED = 400
_TOKENS = (
    (Comment, "muted"),
    (Keyword, "accent"),
    (String, "ok"),
    (Number, "warn"),
    (Name.Function, "info"),
    (Name.Class, "info"),
    (Name.Tag, "info"),
)
_STYLES = {
    "quote": "italic",
    "html": "warn",
    "rule": "muted",
    "fence": "muted",
    "remark": "muted.strong",
    "said": "warn",
    "gap": "muted",
}
_LEAD = re.compile(r"\s*(?:(?:•|[0-9]+[.)]|▎+) +)?")
_MARKED = re.compile(r"(?P<info>\w+://[^\s)>]+)|(?P<warn><!--.*?(?:-->|$))|(?P<muted>[│┼─▎•]+)")
_SPELT_OUT = re.compile(r"<U\+[0-9A-F]{4,6}>|[\u2400-\u241f]")


def styled(lines: list[Line], index: int) -> tuple[Text, int]:
    """The line, and the indent of its continuation rows."""
    line = lines[index]
    if line.language and len(line.text) <= _LONGEST_LEXED and (lexer := _lexer(line.language)):
        start = index - index % _CHUNK
        chunk = tuple(
            other.text
            if other.language == line.language and len(other.text) <= _LONGEST_LEXED
            else ""
            for other in lines[start : start + _CHUNK]
        )
        text = _highlighted(lexer, chunk)[index - start].copy()
    elif line.role in ("text", "quote", "table", "heading"):
        text = _emphasised(line.text)
        text.highlight_regex(_MARKED)
    else:
        text = Text(f"⋯ {line.text}" if line.role == "gap" else line.text)
    if line.role == "heading":
        text.stylize(("accent.strong", "info.strong", "bold")[min(max(line.level, 1), 3) - 1])
    elif line.role == "data":
        text.stylize("info", 0, line.level)
    elif line.role == "table" and line.level:
        text.stylize("bold")
    elif line.role in _STYLES:
        text.stylize_before(_STYLES[line.role])
    text.highlight_regex(_SPELT_OUT, "bad.filled")
    lead = _LEAD.match(text.plain)
    return text, line.level + 1 if line.role == "data" else lead.end() if lead else 0


def _emphasised(source: str) -> Text:
    text, position = Text(), 0
    for match in EMPHASIS.finditer(source):
        text.append(source[position : match.start()])
        if match[1]:
            text.append(match[1], "accent")
        else:
            text.append(Text.assemble(_emphasised(match[2]), style="bold"))
        position = match.end()
    return text.append(source[position:])


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


@lru_cache(maxsize=32)
def _highlighted(lexer: Lexer, chunk: tuple[str, ...]) -> list[Text]:
    """Only styles are taken from the lexer, so it cannot change what the reviewer reads."""
    source = "\n".join(chunk) + "\n"
    text = Text(source)
    for start, token, value in lexer.get_tokens_unprocessed(source):
        if style := next((style for kind, style in _TOKENS if is_token_subtype(token, kind)), None):
            text.stylize(style, start, start + len(value))
    return list(text.split("\n", allow_blank=True))
