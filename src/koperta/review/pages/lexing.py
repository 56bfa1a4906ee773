"""The program that runs Pygments for `syntax.py`: a line of JSON in, a line of JSON out.

It imports nothing of koperta's, so that it starts quickly. It ends with its input, after a while
with nothing to do, or when a text takes too long.
"""

import faulthandler
import json
import sys
import time
from functools import cache

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class, get_all_lexers
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType, is_token_subtype

_IDLE_SECONDS = 60
_KINDS = {
    Comment: "comment",
    Keyword: "keyword",
    String: "string",
    Number: "number",
    Name.Function: "name",
    Name.Class: "name",
    Name.Tag: "name",
}

Spans = list[tuple[int, int, str]]  # Each has a start, an end and a kind.


def main() -> None:
    # This timer needs no interpreter, so it also ends a pattern that would never return.
    faulthandler.dump_traceback_later(_IDLE_SECONDS, exit=True)
    for request in sys.stdin:
        language, lines, seconds, deadline = json.loads(request)
        faulthandler.dump_traceback_later(deadline, exit=True)
        print(json.dumps(_spans(language, lines, seconds)), flush=True)
        faulthandler.dump_traceback_later(_IDLE_SECONDS, exit=True)


def _spans(language: str, lines: list[str], seconds: float) -> list[Spans]:
    """Lex as many lines as fit in that much processor time."""
    lexer = _lexer(language)
    if lexer is None:
        return [[] for _ in lines]
    found: list[Spans] = [[]]
    column, stop_at = 0, time.process_time() + seconds
    for _, token, value in lexer.get_tokens_unprocessed("\n".join(lines) + "\n"):
        kind = _kind(token)
        for number, part in enumerate(value.split("\n")):
            if number:
                found.append([])
                column = 0
            if kind and part:
                found[-1].append((column, column + len(part), kind))
            column += len(part)
        if "\n" in value and time.process_time() > stop_at:
            break
    return found[:-1][: len(lines)]


@cache
def _kind(token: _TokenType) -> str:
    return next((kind for family, kind in _KINDS.items() if is_token_subtype(token, family)), "")


@cache
def _lexer(language: str) -> Lexer | None:
    """Find a lexer by a fence's word, such as `python`, or by a file's extension."""
    known = list(get_all_lexers(plugins=False))
    by_alias = [name for name, aliases, _, _ in known if language in aliases]
    by_suffix = [name for name, _, patterns, _ in known if f"*.{language}" in patterns]
    lexer_class = find_lexer_class((by_alias or by_suffix or [""])[0])
    return lexer_class() if lexer_class else None


if __name__ == "__main__":
    main()
