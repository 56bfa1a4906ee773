"""The file that holds a field's text while an outside editor has it.

It outlives koperta, and an editor that returns at once. Its name says what text it began with, so
that whoever finds it later can tell whether anything was written.
"""

import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from koperta import home
from koperta.review.file_text import as_text
from koperta.system import files

_NAME = re.compile(r"\w+\.(?P<kind>note|text)-(?P<began>\w+)-\w+\.md")


@dataclass(frozen=True)
class EditorFile:
    path: Path

    @classmethod
    def create(cls, beside: Path, text: str, *, is_note: bool) -> "EditorFile":
        """Write `text` to a new private file beside a draft. Raises OSError."""
        kind = "note" if is_note else "text"
        path = beside.with_suffix(f".{kind}-{_fingerprint(text)}-{secrets.token_hex(2)}.md")
        home.save_private(path, text)
        return cls(path)

    def changed_text(self) -> str | None:
        """Read what it holds now, or None if that is what it began with. Raises OSError."""
        text = as_text(self.path.read_bytes())
        if text is None:
            raise OSError(f"{self.path} is not a text file")
        text = text.replace("\r\n", "\n")
        name = _NAME.fullmatch(self.path.name)
        return None if name and name["began"] == _fingerprint(text) else text.removesuffix("\n")

    def continues_note(self, note: str) -> bool:
        """Tell whether its text can take the place of this note with nothing lost."""
        name = _NAME.fullmatch(self.path.name)
        if name is None:
            return True  # A file that release 0.1 left behind always continues a note.
        return name["kind"] == "note" and name["began"] == _fingerprint(note)

    def remove(self) -> None:
        with suppress(OSError):
            files.remove(self.path)


def _fingerprint(text: str) -> str:
    """Editors add a last line end, or change them all, when nothing else has changed."""
    plain = text.replace("\r\n", "\n").rstrip("\n")
    return hashlib.sha256(plain.encode("utf-8", "backslashreplace")).hexdigest()[:8]
