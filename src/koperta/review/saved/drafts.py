"""What the user has typed and not sent, kept privately in their state folder.

Two apps may have one prompt open. Neither replaces or removes what the other has written since:
it moves on to a file of its own, beside the first.
"""

import copy
import secrets
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from koperta import home
from koperta.errors import KopertaError, explaining
from koperta.protocol.comments import Comment
from koperta.protocol.payload import Question
from koperta.review.saved.editor_files import EditorFile
from koperta.system import files

if TYPE_CHECKING:
    from koperta.protocol.answer import Answer

FORMAT = 1
_KEPT_DAYS = 30
_SHELF = "drafts"


@dataclass
class _Storage:
    """The file of a draft, as this app last knew it."""

    path: Path | None = None  # It is None until it differs from the prompt's first file.
    saved: float | None = None  # This is the time inside that file.
    is_written_here: bool = False


@dataclass(eq=False)
class Draft:
    run: str
    sender: str
    msg_id: str
    asked: str = ""
    note: str = ""
    comments: list[Comment] = field(default_factory=list)
    picked: dict[str, list[str]] = field(default_factory=dict)  # The keys are a form's questions.
    typed: dict[str, str] = field(default_factory=dict)  # This is its free text.
    edited: str = ""  # This is the user's own version of the command or plan.
    choice: str = ""  # This decision was selected, and holds only for `version`.
    version: str = ""
    saved: float = 0.0
    note_for: str = ""  # The note was typed under this decision, if under any.
    set_aside: dict[str, str] = field(default_factory=dict)  # These are other decisions' notes.

    def __post_init__(self) -> None:
        self._storage = _Storage()

    @property
    def first_path(self) -> Path:
        """Every other file of this prompt is beside it, and has a name that begins alike."""
        return home.state_file(_SHELF, self.run, self.sender, self.msg_id)

    @property
    def path(self) -> Path:
        return self._storage.path or self.first_path

    def value(self, question: str) -> str:
        parts = [*self.picked.get(question, ()), self.typed.get(question, "")]
        return ", ".join(part for part in parts if part.strip())

    def answer_to(self, question: Question) -> str:
        """Give what would be sent. Where one choice is allowed, a pick outranks typed words."""
        picks = self.picked.get(question.text)
        return picks[0] if picks and not question.multiple else self.value(question.text)

    @property
    def text(self) -> str:
        """It has every word of the draft, for reading and copying."""
        values = (f"{q}: {self.value(q)}" for q in {**self.picked, **self.typed} if self.value(q))
        comments = (str(comment) for comment in self.comments if comment.text.strip())
        parts = [self.note, *self.set_aside.values(), *values, *comments, self.edited]
        return "\n\n".join(part for part in parts if part.strip())

    def switch_note(self, decision: str) -> None:
        """Make `note` this decision's own, and set aside what was typed under another."""
        if self.note_for not in ("", decision):
            if self.note.strip():
                self.set_aside[self.note_for] = self.note
            self.note = ""
        self.note = "\n".join(filter(None, [self.set_aside.pop(decision, ""), self.note]))
        self.note_for = decision

    def forget(self, sent: "Answer") -> None:
        """Take out what this answer has delivered. Any other word stays."""
        if self.note == sent.text:
            self.note = ""
        if self.set_aside.get(sent.decision) == sent.text:
            del self.set_aside[sent.decision]
        if self.edited == sent.edited:
            self.edited = ""
        self.comments[:] = [comment for comment in self.comments if comment not in sent.comments]
        for question, value in sent.values.items():
            if self.value(question) == value:
                self.typed.pop(question, None)
        self.picked.clear()
        self.choice = ""

    def snapshot(self) -> "Draft":
        """Make a copy of the same file, which another thread can save while typing goes on."""
        twin = copy.copy(self)
        twin.comments, twin.typed = list(self.comments), dict(self.typed)
        twin.picked = {question: list(picks) for question, picks in self.picked.items()}
        twin.set_aside = dict(self.set_aside)
        return twin

    def save(self) -> None:
        """Write it, or remove its file if it is empty. Raises OSError."""
        if not self.text:
            self.discard()
            return
        if self.path.exists() and not self._is_as_last_known():
            self._storage.path = self.first_path.with_suffix(f".{secrets.token_hex(4)}.json")
        self.saved = time.time()
        home.save_record(self.path, FORMAT, asdict(self), durable=True)
        self._storage.saved, self._storage.is_written_here = self.saved, True

    def restore(self) -> None:
        """Save again what was typed here, if another app has replaced or removed it."""
        if self._storage.is_written_here and not self._is_as_last_known():
            self.save()

    def discard(self) -> None:
        self._storage.is_written_here = False
        if self._is_as_last_known():
            with suppress(OSError):
                files.remove(self.path)

    def remove(self) -> None:
        """Remove it at the user's word, unless it has changed since it was read."""
        with explaining("The draft cannot be removed"):
            is_left_in_editor = self.path.suffix == ".md"
            is_same = is_left_in_editor and EditorFile(self.path).changed_text() == self.note
            if not (is_same or self._is_as_last_known()):
                raise KopertaError("That draft has just changed, so it stays.")
            files.remove(self.path)

    def _is_as_last_known(self) -> bool:
        record = home.read_record(self.path, FORMAT)
        return record is not None and record.get("saved") == self._storage.saved


def load_draft(run: Path | str, sender: str, msg_id: str) -> Draft:
    """Read the newest draft for a prompt, with any note that an outside editor has left."""
    blank = Draft(str(run), sender, msg_id)
    folder, stem = blank.first_path.parent, blank.first_path.stem
    stored = filter(None, map(_read, folder.glob(f"{stem}*.json")))
    draft = max(stored, key=lambda candidate: candidate.saved, default=blank)
    for file in map(EditorFile, folder.glob(f"{stem}*.md")):
        with suppress(OSError):
            if file.continues_note(draft.note) and (text := file.changed_text()) is not None:
                draft.note = text
                draft.save()
                file.remove()
    return draft


def all_drafts() -> list[Draft]:
    """List every draft, and every text left in an outside editor, newest first."""
    folder = home.state_folder() / _SHELF
    drafts = list(filter(None, map(_read, folder.glob("*.json"))))
    for file in map(EditorFile, folder.glob("*.md")):
        with suppress(OSError):
            if text := file.changed_text():
                saved = file.path.stat().st_mtime
                drafts.append(Draft("", "", "", "Left in your editor", text, saved=saved))
                drafts[-1]._storage = _Storage(file.path)
    return sorted(drafts, key=lambda draft: -draft.saved)


def prune() -> None:
    """Remove old snapshots, receipts, marks and editors' files. Unsent words always stay."""
    folder, oldest = home.state_folder(), time.time() - _KEPT_DAYS * 86_400
    for pattern in ("snapshots/*", "receipts/*", "viewed/*", "countdowns/*", f"{_SHELF}/*.md"):
        for path in folder.glob(pattern):
            with suppress(OSError):
                is_old = path.stat().st_mtime < oldest
                if is_old and not (path.suffix == ".md" and EditorFile(path).changed_text()):
                    path.unlink()


def _read(path: Path) -> Draft | None:
    record = home.read_record(path, FORMAT) or {}
    try:
        record["comments"] = [Comment(**comment) for comment in record["comments"]]
        record.setdefault("note_for", record.get("choice", ""))  # Release 0.2 had no such field.
        draft = Draft(**record)
    except (KeyError, TypeError):
        return None
    draft._storage = _Storage(path, draft.saved)
    return draft
