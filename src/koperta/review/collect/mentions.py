"""File names in a message's text and in its payload.

Nearly any character can be part of a path, so the text alone cannot say where a name begins. Each
reading is tried against the disk, the longest first. None begins after a slash, since the rest of
a path would name another file.
"""

import re
import unicodedata
from collections.abc import Callable, Container, Iterator
from urllib.parse import unquote

from koperta.protocol.payload import FOLDED_KEYS, OWN_KEY, Json
from koperta.system.programs import find_program

Exists = Callable[[str], bool]

# Naming one of these promises a document. Any other name may be prose, such as `Node.js`.
_DOCUMENT_SUFFIXES = (".md", ".markdown", ".txt", ".json")
_MOST_CHARACTERS = 20_000
_LONGEST_NAME = 300
_MOST_NAMES = 500
_MOST_VALUES = 10_000
_MOST_WORDS = 5  # A name in quotes may have more.
_MOST_WORDS_OF_A_PATH = 12
_SPECIAL = re.compile(
    r"\[[^\[\]\n]{0,300}\]\((?:<(?P<angled>[^<>\n]{1,300})>"
    r"|(?P<target>(?:[^\s()]|\([^\s()]{0,100}\)){1,300}))(?: +\"[^\"\n]{0,300}\")?\)(?![/\\])"
    r"|\bfile://(?P<file>[^\s<>\"`]+)"
    r"|\b[A-Za-z][A-Za-z0-9+]{0,20}://\S+"
    r"|`(?P<code>[^`\n]{1,300})`"
    r"|(?<!\w)[\"'„“‘«「『](?P<quoted>[^\"`„“”«»「」『』\n]{1,300}?)[\"'”“’»」』](?![A-Za-z])"
)
_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9_]{0,11}?(?=_*(?![A-Za-z0-9_/\\]|[.-][A-Za-z0-9]))")
_PLACE = re.compile(r"(?::[0-9]+(?:[:-][0-9]+)?|#[^/]*|\([0-9,]+\))$")
_WITHOUT_SUFFIX = re.compile(r".*[./\\].*|[A-Z][a-z]+file|README|LICEN[CS]E|CHANGELOG|CODEOWNERS")
_WORD = re.compile(r"[^\s|，。；、]+")
_OPENERS = "([{<*\"'„“‘«‹¿¡>-–—•"
_CLOSERS = ")]}>*\"'”’»›.,;:!?。，"
_SEPARATORS = ":=,;|(→—：，；、。（【《"
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


def promises_a_document(name: str) -> bool:
    return name.lower().endswith(_DOCUMENT_SUFFIXES)


def mentioned_files(text: str, exists: Exists) -> list[str]:
    """Find the files that a text names, and the documents that it names but are missing."""
    text, names, position = text[:_MOST_CHARACTERS], list[str](), 0
    for match in _SPECIAL.finditer(text):
        names += _in_prose(text[position : match.start()], exists)
        position = match.end()
        if target := match["angled"] or match["target"] or match["file"]:
            names += _linked(target, exists)
        elif quoted := match["code"] or match["quoted"]:
            names += _in_quotes(quoted.strip(), exists, is_code=bool(match["code"]))
    names += _in_prose(text[position:], exists)
    return list(dict.fromkeys(names))[:_MOST_NAMES]


def file_in_value(value: str, exists: Exists) -> list[str]:
    """Find the file that a payload's value leads to, if it is a link, or a path with a line."""
    link = _SPECIAL.fullmatch(value)
    target = (link and (link["angled"] or link["target"] or link["code"])) or value
    return [name for name in _linked(target, exists) if exists(name)]


def _linked(target: str, exists: Exists) -> list[str]:
    target = re.sub(r"^(?:file://)?(?:/(?=[A-Za-z]:))?", "", target).rstrip(".,;")
    if re.match(r"[A-Za-z][A-Za-z0-9+]+:(?![0-9])|#", target):
        return []
    bare = _PLACE.sub("", target).partition("?")[0]
    readings = [target, unquote(target), bare, unquote(bare)]
    return _first(readings, exists, otherwise=unquote(bare))


def _in_quotes(quoted: str, exists: Exists, is_code: bool) -> list[str]:
    name = _PLACE.sub("", quoted)
    if found := _first([quoted, name, unquote(name)], exists):
        return found
    words = name.split()
    is_command = is_code and len(words) > 1 and words[0].isalnum() and bool(find_program(words[0]))
    is_one_name = len(words) < _MOST_WORDS and not is_command
    suffixes = list(_SUFFIX.finditer(name))
    if is_one_name and len(suffixes) == 1 and suffixes[0].end() == len(name):
        return _first([], exists, otherwise=name)  # Its last word alone would be a namesake.
    return list(_in_prose(quoted, exists))


def _in_prose(text: str, exists: Exists) -> Iterator[str]:
    start = previous = 0
    for suffix in _SUFFIX.finditer(text):
        lead = text[max(start, suffix.end() - _LONGEST_NAME) : suffix.end()].rpartition("\n")[2]
        word = lead.split()[-1]
        # These open a name only as emphasis, which closes after it. Otherwise they are part of it.
        openers = _OPENERS + "".join(mark for mark in "_~" if text.startswith(mark, suffix.end()))
        readings = [name for words in _last_words(lead) for name in _readings(words, openers)]
        readings += [unquote(name) for name in readings if "%" in name]
        found = _first(readings, exists, otherwise=_likeliest(word, openers))
        # A name may hold one more suffix, as `Node.js plan.md` does. To allow any number is slow.
        start, previous = suffix.end() if found else previous, suffix.end()
        yield from found
    for word in _WORD.findall(text):  # Some names have no suffix, like `docker/Dockerfile`.
        name = _PLACE.sub("", word.rstrip(_CLOSERS))
        if len(name) < _LONGEST_NAME and not _SUFFIX.search(name):
            yield from _first([*filter(_WITHOUT_SUFFIX.fullmatch, _readings(name))], exists)


def _last_words(lead: str) -> Iterator[str]:
    """Yield each run of words that ends the text and might be one name, the longest first."""
    words = list(re.finditer(r"\S+", lead))[-_MOST_WORDS_OF_A_PATH:]
    for index, word in enumerate(words):
        if len(words) - index <= _MOST_WORDS or re.search(r"[/\\]", word[0]):
            yield lead[word.start() :]


def _readings(word: str, openers: str = _OPENERS) -> Iterator[str]:
    """Yield the text, and each end of it that starts in its first word where a name may begin."""
    first_part = re.split(r"[/\\\s]", word, maxsplit=1)[0]
    is_opening = True
    for index in range(max(1, len(first_part))):
        before = word[index - 1] if index else ""
        is_opening = is_opening and before in openers
        if is_opening or before in _SEPARATORS or before == "@" == word[0] or _is_unspaced(before):
            yield word[index:]


def _is_unspaced(letter: str) -> bool:
    """Tell whether the letter belongs to a script that puts no spaces between words."""
    return not letter.isascii() and unicodedata.name(letter, "").startswith(_UNSPACED_SCRIPTS)


def _likeliest(word: str, openers: str) -> str:
    """Choose what to call a file that is not there."""
    label = re.match(rf"[^/\\]+[{_SEPARATORS}](?![/\\])", word)
    name = word[label.end() :] if label else word
    return name if re.match(r"[(\[][^/\\]*[)\]][/\\.]", name) else name.lstrip(openers)


def _first(readings: list[str], exists: Exists, otherwise: str = "") -> list[str]:
    for name in dict.fromkeys(readings):
        if name and exists(name):
            return [name]
    is_named = not re.search(r"[*{}<>]|^\.\w+$", otherwise)  # A pattern names no file.
    return [otherwise] if promises_a_document(otherwise) and is_named else []


def files_in_sentences(body: Json, skipped: Container[str], exists: Exists) -> list[str]:
    """Find the files that a payload names among other words. A missing one is only prose."""
    values = (value[:_MOST_CHARACTERS] for value in _strings(body) if value not in skipped)
    sentences, length = [], 0
    for value in values:
        if length < _MOST_CHARACTERS and re.search(r"[./\\]\w", value):
            sentences.append(value)
            length += len(value)
    return list(filter(exists, mentioned_files("\n".join(sentences), exists)))


def payload_texts(body: Json) -> Iterator[str]:
    """Yield each key and value that is short enough to be a path, at any depth, in order."""
    return (text for text in _strings(body) if len(text) <= _LONGEST_NAME and "\n" not in text)


def _strings(body: Json) -> Iterator[str]:
    pending: list[object] = [{k: v for k, v in body.items() if k not in (*FOLDED_KEYS, OWN_KEY)}]
    for _ in range(_MOST_VALUES):
        if not pending:
            return
        value = pending.pop()
        if isinstance(value, dict):
            for key, inner in reversed(value.items()):
                pending += [inner, key] if "." in key else [inner]
        elif isinstance(value, list):
            pending += reversed(value[:_MOST_VALUES])
        elif isinstance(value, str) and value.strip():
            yield value.strip()
