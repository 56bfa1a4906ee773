"""The form in which a client is given the person's words as real input."""

import re
import unicodedata

_LABEL = "Message: "
_HARMLESS_OPENINGS = "\"'`([*"
_QUITTING_WORDS = ("exit", "quit")
# Claude Code puts these around a long paste.
_PASTE_TAGS = r'</?pasted_content id="\w+">'


def as_input(text: str) -> str:
    """The person's words in a form that a client takes for words, pasted or as an argument.

    Both clients run `!ls` and `/clear`, some even after blanks, so such a text gets a label. The
    closing blank keeps `doctor` from being a subcommand, a last `@name` from opening a menu that
    takes the Enter, and a last backslash from continuing the line.
    """
    text = text.strip()
    is_plain = text[:1].isalnum() or text[:1] in _HARMLESS_OPENINGS
    return f"{text} " if is_plain and text.lower() not in _QUITTING_WORDS else f"{_LABEL}{text} "


def carries(request: str, text: str) -> bool:
    """Whether a client's request is these words, as `as_input` gave them."""
    return essence(request) == essence(as_input(text))


def essence(text: str) -> str:
    """Clients change tabs and line ends, join accents to letters, and drop what is invisible."""
    text = unicodedata.normalize("NFC", text)
    text = re.sub(_PASTE_TAGS, "", text)
    return "".join(letter for letter in text if letter.isprintable() and letter != " ")
