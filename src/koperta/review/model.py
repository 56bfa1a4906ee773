"""All that a review shows from the disk and from git, as plain data.

It is gathered in one go, and pages are built from it with no further I/O. So what is shown is
what an approval's digests stand for, and a run on another machine can send it as JSON.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from itertools import chain
from typing import Literal

from koperta.errors import KopertaError
from koperta.marks import Mark
from koperta.protocol.message import WholeMessage, digest_of
from koperta.text import to_json

FORMAT = 1
REQUEST = "the request"
MISSING = "is missing: there is no such file in the project."
MAX_BYTES = 5 * 1024 * 1024  # This bounds one file.
BUDGET = 48 * 1024 * 1024  # This bounds the bytes of all the files in one review.
MOST_DOCUMENTS = 1000
MOST_CHANGES = 5000
MOST_PERIODS = 50  # A review offers this many of the latest turns or stages.
_LONGEST_JSON = 2 * BUDGET
_LONGEST_TEXT = 16 * 1024 * 1024  # A plan inside a message may be as long as the message.

Base = Literal["start", "run", "period", "brought", "commit", "branch", "reviewed", "undo"]
Status = Literal["changed", "new", "deleted", "renamed", "unchanged", "unknown"]


@dataclass(frozen=True)
class Document:
    """A file or a plan that is put up to be read whole."""

    name: str  # It is a path in the project, with forward slashes, or `payload.<key>`.
    text: str = ""
    digest: str = ""
    problem: str = ""  # Where there is no text, it completes a sentence that starts with the name.
    is_garbled: bool = False  # Some bytes are not Unicode, as in a legacy code page.
    language: str = ""  # It is `md`, `json`, or another file extension.


@dataclass(frozen=True)
class Change:
    """One file, as it was at the base and as it is."""

    name: str
    status: Status
    old_text: str | None = None  # It is empty for a new file, and None if it cannot be shown.
    text: str | None = None  # It is empty for a deleted file, and None if it cannot be shown.
    digest: str = ""  # Only a regular file that could be read has one.
    mode: int = 0  # It is as git would record it.
    old_name: str = ""  # Only a renamed file has one.
    remarks: tuple[str, ...] = ()  # These sentences say what the lines do not show.
    is_declared: bool = False  # The agent has named it.
    # It is a `checkpoints.Author`, or empty. More may become known of it while the file stays.
    author: str = field(default="", compare=False)
    warning: str = ""  # This label asks for a second look, as "git's settings" does.
    folded: str = ""  # It says why few would read the file, as "a lock file" does.
    is_incidental: bool = False  # It is ignored output of a command, which no yes covers.
    blob: str = ""  # A checkpoint has this version under this id.

    @property
    def is_foreign(self) -> bool:
        return self.author in ("other", "outside")

    @property
    def is_counted(self) -> bool:
        """The review, the board and the report all count these as the run's work."""
        return not (self.is_foreign or self.is_incidental)


@dataclass(frozen=True)
class Comparison:
    """The files that differ from one base."""

    base: Base
    title: str  # It completes "3 files ...", as "since the stage began" does.
    commit: str = ""
    subject: str = ""  # This is the first line of that commit's message.
    changes: tuple[Change, ...] = ()
    remarks: tuple[str, ...] = ()  # These sentences say what could not be known or listed.
    checkpoint: int = 0  # The base is this checkpoint, and not a commit.


@dataclass(frozen=True)
class Excerpt:
    """The lines around a `file:line` that a question is about."""

    place: str
    first: int = 0  # This is the number of the first of `lines`.
    named: int = 0
    lines: tuple[str, ...] = ()
    problem: str = ""  # It is a sentence, if there are no lines.
    name: str = ""  # The lines are from this file.


@dataclass(frozen=True)
class Passage:
    before: str
    after: str


@dataclass(frozen=True)
class ProposedFile:
    """One file of a tool call, before and after it."""

    name: str  # It is relative to the project where it lies inside, else as the call has it.
    passages: tuple[Passage, ...] = ()
    is_whole: bool = True  # If so, its one passage is the file, and not what the call quotes.
    remarks: tuple[str, ...] = ()  # These sentences say what the lines do not show.
    digest: str = ""  # It covers the bytes that are there now.


@dataclass(frozen=True)
class GitPreview:
    """What one `git add`, `git commit` or `git push` in a command would take."""

    name: str  # It is a heading, such as "git add takes 3 files".
    lines: tuple[str, ...] = ()


@dataclass(frozen=True)
class Material:
    documents: tuple[Document, ...] = ()
    comparisons: tuple[Comparison, ...] = ()  # The one to open comes first.
    # A reply is about the first comparison's changes. If not, they are only for reference.
    covers_changes: bool = False
    excerpts: tuple[Excerpt, ...] = ()
    budget: int = BUDGET  # A second look must have the same, to find the same.
    proposed: tuple[ProposedFile, ...] = ()  # This is what a tool call would make of each file.
    marks: tuple[Mark, ...] = ()  # These deserve a second look in a tool call.
    git_previews: tuple[GitPreview, ...] = ()

    @property
    def changes(self) -> tuple[Change, ...]:
        return self.comparisons[0].changes if self.comparisons else ()

    @property
    def covered_changes(self) -> tuple[Change, ...]:
        return tuple(c for c in self.changes if self.covers_changes and not c.is_incidental)

    @property
    def digests(self) -> dict[str, str]:
        """These cover the files whose text is shown. A request's own covers plans inside it."""
        shown = {d.name: d.digest for d in self.documents if d.digest and not d.problem}
        shown |= {file.name: file.digest for file in self.proposed if file.digest}
        changes = self.covered_changes
        return shown | {c.name: c.digest for c in changes if c.digest and c.text is not None}

    @property
    def texts(self) -> dict[str, str]:
        """A later version is compared with these, by name."""
        shown = {d.name: d.text for d in self.documents if not d.problem}
        if self.comparisons:
            shown[self.listing_name] = to_json({c.name: [c.mode, c.digest] for c in self.changes})
        return {c.name: c.text for c in self.changes if c.text is not None} | shown

    @property
    def listing_name(self) -> str:
        """`texts` has the list of the changes under this name, which no file can have."""
        first = self.comparisons[0]
        base = f"checkpoint {first.checkpoint}" if first.checkpoint else first.commit
        return f"/changes since {base}"

    def present_text(self, name: str) -> str | None:
        """Give the text that a file has now, if any part of the review shows that."""
        present = (c for c in self.comparisons if c.base not in ("period", "brought"))
        texts = (change.text for c in present for change in c.changes if change.name == name)
        return next(chain((d.text for d in self.documents if d.name == name), texts), None)

    @property
    def _covered(self) -> list[Document | Change | ProposedFile | GitPreview]:
        return [*self.documents, *self.covered_changes, *self.proposed, *self.git_previews]

    def names_changed_in(self, later: "Material") -> list[str]:
        """Compare what a reply is about. A file that has appeared or gone counts too."""
        now, before = later._covered, self._covered
        differing = set(now).symmetric_difference(before)
        return list(dict.fromkeys(item.name for item in [*now, *before] if item in differing))

    def to_json(self) -> str:
        return to_json({"format": FORMAT, **asdict(self)})


class Review:
    """It does no I/O: the material comes from `FollowedRun.review_material`."""

    def __init__(self, request: WholeMessage, material: Material) -> None:
        self.request = request
        self.material = material
        self.payload = request.payload

    @property
    def digests(self) -> dict[str, str]:
        """A reply records these, of the files that were shown."""
        return self.material.digests

    @cached_property
    def version(self) -> str:
        """It differs whenever what a yes would cover does."""
        changes: list[list[object]] = [
            [c.name, c.status, c.mode, c.digest, c.remarks] for c in self.material.covered_changes
        ]
        # A move's remark is all that tells of a file that has appeared at its target.
        changes += [[file.name, file.remarks] for file in self.material.proposed if file.remarks]
        changes += [[preview.name, preview.lines] for preview in self.material.git_previews]
        return digest_of([self.request.digest, self.digests, *changes])

    @cached_property
    def texts(self) -> dict[str, str]:
        """A later version is compared with these, by name."""
        return self.material.texts | {REQUEST: to_json(self.request.fields, indent=2)}

    def excerpt(self, place: str) -> Excerpt:
        """Give the lines around a question's `file:line`, if it has any."""
        return next((e for e in self.material.excerpts if e.place == place), Excerpt(place))


def read_material(data: bytes | str) -> Material:
    """Read `Material.to_json`, which may have passed through others' hands. Raises KopertaError."""
    if len(data) > _LONGEST_JSON:
        raise KopertaError(f"The documents take more than {_LONGEST_JSON >> 20} MiB.")
    try:
        stored = json.loads(data)
        if not isinstance(stored, dict) or stored.pop("format", None) != FORMAT:
            raise KopertaError("The documents are in a format that this koperta cannot read.")
        material = _validator()(stored)
    except (ValueError, RecursionError) as error:
        raise KopertaError("The documents are damaged, and cannot be read.") from error
    if not _is_within_limits(material):
        raise KopertaError("The documents are more, or longer, than a review may hold.")
    return material


@cache
def _validator() -> Callable[[object], Material]:
    """It is made once, and only when needed, as that takes longer than reading most materials."""
    from pydantic import TypeAdapter

    return TypeAdapter(Material).validate_python


def _is_within_limits(material: Material) -> bool:
    comparisons, excerpts = material.comparisons, material.excerpts
    changes = [change for comparison in comparisons for change in comparison.changes]
    texts = [document.text for document in material.documents]
    texts += [text or "" for change in changes for text in (change.old_text, change.text)]
    words = [word for d in material.documents for word in (d.name, d.problem, d.language)]
    words += [word for c in changes for word in (c.name, c.old_name, " ".join(c.remarks))]
    words += [word for c in comparisons for word in (c.title, c.subject, " ".join(c.remarks))]
    words += [word for e in excerpts for word in (e.problem, "\n".join(e.lines))]
    words += [word for c in changes for word in (c.author, c.warning, c.folded)]
    words += [word for preview in material.git_previews for word in (preview.name, *preview.lines)]
    texts += [text for f in material.proposed for p in f.passages for text in (p.before, p.after)]
    return (
        len(material.documents) <= MOST_DOCUMENTS + 1
        and len(excerpts) <= MOST_DOCUMENTS
        and len(comparisons) <= MOST_PERIODS + 5
        and all(len(comparison.changes) <= MOST_CHANGES for comparison in comparisons)
        and all(len(text) <= max(_LONGEST_TEXT, 4 * MAX_BYTES) for text in texts)
        and all(len(word) <= 20_000 for word in words)
    )
