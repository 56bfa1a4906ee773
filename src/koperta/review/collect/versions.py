"""The two versions of a changed file, and what to say about how they differ."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from koperta.git.formats import EXECUTABLE, FILE, LINK
from koperta.review.collect.project import CannotOpen, Project
from koperta.review.file_text import NOT_UTF8, about_line_ends, as_text
from koperta.review.model import MAX_BYTES, Change, Status
from koperta.right_of_way import give_way

IGNORED = "Git ignores this file, so there is no old version. It is shown in full."
# Git LFS, git-annex and git-crypt store these in place of a file.
_STAND_IN = re.compile(rb"version https://git-lfs|/annex/objects/|\0GITCRYPT\0")
# Git would strip any text from there, which could hide code, so only its own stamp counts.
_ID_STAMP = re.compile(rb"\$Id: (?:[0-9a-f]{40}|[0-9a-f]{64}) \$")
_ENCODINGS = {
    "utf-8-sig": "UTF-8 with a byte-order mark (BOM)",
    "utf-16-le": "UTF-16 with no byte-order mark",
    "utf-16-be": "UTF-16, big-endian, with no byte-order mark",
}
_SAMPLE_BYTES = 100_000


@dataclass(frozen=True)
class Version:
    name: str
    mode: int = FILE
    data: bytes | None = None
    problem: str = ""  # Where there is no data, it completes "The file ...".
    object_id: str = field(default="", compare=False)  # A new file has its staged id.
    code_page: str = ""  # It is declared, and the data are not Unicode.

    @classmethod
    def on_disk(cls, project: Project, name: str, mode: int) -> Self:
        try:
            return cls(name, mode, project.read(name))
        except CannotOpen as problem:
            return cls(name, mode, problem=str(problem))

    @classmethod
    def stored(cls, name: str, mode: int, blob: str, data: bytes | None, size: int | None) -> Self:
        """It is from a commit or a checkpoint. If it has no `data`, its size tells why."""
        if size is None:
            why = "is not in this clone"
        else:
            why = "is larger than 5 MiB" if size > MAX_BYTES else "does not fit in this review"
        return cls(name, mode, data, why if data is None else "", blob)

    @cached_property
    def text(self) -> str | None:
        """It is None if the file is binary, or could not be read."""
        if self.data is None:
            return None
        return self.data.decode(self.code_page) if self.code_page else as_text(self.data)

    @cached_property
    def is_garbled(self) -> bool:
        """Tell whether some bytes of its text are not Unicode."""
        text = self.text or ""
        is_suspect = not self.code_page and "\\x" in text
        return is_suspect and text != as_text(self.data or b"", errors="ignore")

    def read_as(self, code_page: str) -> Self:
        return replace(self, code_page=code_page) if self.is_garbled else self

    def sample(self) -> bytes:
        """Give its beginning, as UTF-8 if it is text, to judge whether it is like another file."""
        data = (self.data or b"")[:_SAMPLE_BYTES]
        text = as_text(data, errors="ignore")
        return data if text is None else text.encode("utf-8", "ignore")

    def sampled_lines(self) -> set[bytes]:
        return {line.strip() for line in self.sample().splitlines()} - {b""}


@dataclass(frozen=True)
class Pair:
    """A file at the base and on the disk. None is a side on which it does not exist."""

    old: Version | None
    new: Version | None
    unknown_because: str = ""  # This is a sentence, if there is no telling whether it existed.
    is_unchanged: bool = False  # Git would store it as it has, so both are the one on the disk.
    converts_line_ends: bool = False  # Git stores it with LF.
    converts_encoding: bool = False  # Git stores it as UTF-8.
    stamps_id: bool = False  # Git stores `$Id$`, and puts an object's id in it on the disk.
    filter_name: str = ""  # Git stores what this program of the repository's makes of it.

    @classmethod
    def without_old_version(cls, project: Project, name: str, why: str) -> Self:
        new = Version.on_disk(project, name, LINK if os.path.islink(project.root / name) else FILE)
        return cls.remark_on(name, f"{name} {new.problem}") if new.problem else cls(None, new, why)

    @classmethod
    def remark_on(cls, name: str, sentence: str) -> Self:
        return cls(None, Version(name), unknown_because=sentence)

    @property
    def name(self) -> str:
        version = self.new or self.old
        assert version is not None
        return version.name

    @property
    def garbled(self) -> list[bytes]:
        return [v.data for v in (self.old, self.new) if v and v.data and v.is_garbled]


def with_code_pages(pairs: list[Pair], project: Project) -> Iterator[Pair]:
    """Have each version that is not Unicode read in the code page that is declared for it."""
    declared = project.code_pages({pair.name: pair.garbled for pair in pairs if pair.garbled})
    for pair in pairs:
        if code_page := declared.get(pair.name):
            old, new = (v and v.read_as(code_page) for v in (pair.old, pair.new))
            pair = replace(pair, old=old, new=new)
        yield pair


def change_of(pair: Pair) -> Change:
    give_way()
    old, new = _as_checked_out(pair), pair.new
    digest = ""
    if new and new.data is not None and new.mode != LINK:
        digest = hashlib.sha256(new.data).hexdigest()
    is_stand_in = _is_stand_in(pair)
    if old and is_stand_in and f"oid sha256:{digest}\n".encode() in (old.data or b""):
        old = replace(old, data=new.data if new else None)  # LFS names these very bytes.
    elif old and is_stand_in:
        old = replace(old, data=None, problem="is kept outside git, which holds only a stand-in")
    pair = replace(pair, old=old)
    status = _status(pair)
    return Change(
        name=pair.name,
        status=status,
        old_text=None if pair.unknown_because else _text(old),
        text=_text(new),
        digest=digest,
        mode=new.mode if new else 0,
        old_name=old.name if old and status == "renamed" else "",
        remarks=tuple(_remarks(pair)),
    )


def _as_checked_out(pair: Pair) -> Version | None:
    """Give the old version the `$Id$` that git has filled in on the disk."""
    old, new = pair.old, pair.new
    if not (pair.stamps_id and old and old.data and new and new.data):
        return old
    stamp = _ID_STAMP.search(new.data)
    return replace(old, data=old.data.replace(b"$Id$", stamp[0])) if stamp else old


def _is_stand_in(pair: Pair) -> bool:
    old, new = pair.old, pair.new
    if old is None or old.data is None or (new and _STAND_IN.match(new.data or b"")):
        return False
    is_filtered = bool(pair.filter_name and new and new.data)
    if new and is_filtered and old.sampled_lines().isdisjoint(new.sampled_lines()):
        return True  # What the filter stored is nothing like the file.
    return bool(_STAND_IN.match(old.data))


def _status(pair: Pair) -> Status:
    old, new = pair.old, pair.new
    if pair.unknown_because:
        return "unknown"
    if pair.is_unchanged:
        return "unchanged"
    if old is None or new is None:
        return "new" if old is None else "deleted"
    if old.name != new.name:
        return "renamed"
    if pair.converts_encoding and old.mode == new.mode and _text(old) == _text(new) is not None:
        return "unchanged"
    if pair.stamps_id and pair.converts_line_ends and new.data:
        new = replace(new, data=new.data.replace(b"\r\n", b"\n"))
    return "unchanged" if old == new and old.data is not None else "changed"


def _text(version: Version | None) -> str | None:
    return "" if version is None else version.text


def _remarks(pair: Pair) -> Iterator[str]:
    old, new = pair.old, pair.new
    if pair.unknown_because:
        yield pair.unknown_because
    if old and old.problem and not pair.is_unchanged:
        yield f"The old version cannot be had: it {old.problem}."
    if new and new.problem:
        yield f"The file {new.problem}"
    yield from _about_kind(old, new)
    old_text, text = _text(old), _text(new)
    if new and new.data is not None and text is None:
        was = f" (it had {len(old.data):,})" if old and old.data and old.data != new.data else ""
        yield f"It is a binary file of {len(new.data):,} bytes{was}, so it is not shown."
    elif old and old.data is not None and old_text is None:
        yield f"The old version is a binary file of {len(old.data):,} bytes, so it is not shown."
    if new and new.is_garbled:
        yield NOT_UTF8
    if old and new and old.data and new.data and old_text is not None and text is not None:
        before, after = _encoding(old), _encoding(new)
        # Plain ASCII is in the declared code page as much as in UTF-8.
        fits_both = (old.code_page or new.code_page) and (old.data.isascii() or new.data.isascii())
        if before != after and not (pair.converts_encoding or fits_both):
            yield f"Its encoding has changed from {before} to {after}."
        if LINK not in (old.mode, new.mode):
            yield from about_line_ends(old_text, text, pair.converts_line_ends)
        if pair.filter_name and old.data != new.data:
            yield f"The old version is as git's filter {pair.filter_name} stored it."


def _about_kind(old: Version | None, new: Version | None) -> Iterator[str]:
    old_mode, mode = old and old.mode, new and new.mode
    if LINK in (old_mode, mode):
        target, old_target = (_text(version) for version in (new, old))
        if old_mode != LINK:
            yield f"It is {'now ' if old else ''}a link to {target}"
        elif mode != LINK:
            yield f"It was a link to {old_target}{', and is now a file' if new else ''}"
        elif target == old_target:
            yield f"It is a link to {target}"
        else:
            yield f"The link has changed: it led to {old_target}, and now leads to {target}"
    elif mode == EXECUTABLE != old_mode:
        yield "Its mode has changed: it is now executable." if old else "It is executable."
    elif (old_mode, mode) == (EXECUTABLE, FILE):
        yield "Its mode has changed: it is no longer executable."


def _encoding(version: Version) -> str:
    data = version.data or b""
    if version.code_page or version.is_garbled:
        return version.code_page or "a legacy code page"
    if data.startswith(b"\xfe\xff"):
        return "UTF-16, big-endian"
    detected = json.detect_encoding(data)
    return _ENCODINGS.get(detected, detected.upper())
