"""File names in a message's text."""

import re

# Naming one of these promises a document. Any other name may be prose, such as `Node.js`.
_DOCUMENT_SUFFIXES = (".md", ".markdown", ".txt", ".json")
_URL = re.compile(r"\w+://\S+")
_QUOTED = re.compile(r"""[`"'„“]([^`"'„“”\n]{1,250}\.[A-Za-z]\w{0,7})[`"'”]""")
_WORD = re.compile(r"(?:\b[A-Za-z]:(?=[\\/]))?[\w./\\-]+")
_FILE = re.compile(r".*\w\.[A-Za-z]\w{0,7}")
_SCANNED = 20_000  # characters


def mentioned_files(text: str) -> list[str]:
    """In order of appearance. A name with spaces counts only in quotes."""
    text = _URL.sub(" ", text[:_SCANNED])
    spaced = [name for name in _QUOTED.findall(text) if " " in name]
    words = (word.rstrip(".") for word in _WORD.findall(text))
    return list(
        dict.fromkeys([*spaced, *(w for w in words if len(w) < 300 and _FILE.fullmatch(w))])
    )


def promises_a_document(name: str) -> bool:
    return name.lower().endswith(_DOCUMENT_SUFFIXES) and " " not in name
