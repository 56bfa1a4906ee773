"""Finds and opens the files that a message names, and only regular ones inside the project."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from koperta import settings_file
from koperta.checkpoints.run_files import run_file_test
from koperta.errors import cause_of
from koperta.git.repository import Repository
from koperta.git.running import GitFailed
from koperta.review.file_text import as_text, language_of
from koperta.review.model import BUDGET, MAX_BYTES, MISSING, Document
from koperta.store.location import Location
from koperta.system import files
from koperta.system.paths import name_key, native_path, path_within
from koperta.text import is_code_page

OUTSIDE = "is outside the project, so it was not opened."
_NOT_SEARCHED = re.compile(r"\..*|node_modules|bin|obj|__pycache__|venv|refactor-result[0-9]*")
_MOST_SEARCHED_ENTRIES = 50_000
_MOST_NAMESAKES = 5
_ENCODING_ATTRIBUTES = ("working-tree-encoding", "encoding")


class CannotOpen(Exception):
    """Its text completes a sentence that starts with the file's name."""


class Project:
    """One look at a run's project. It reads each file once, and so many bytes in all."""

    def __init__(self, location: Location, root: Path | None = None, budget: int = BUDGET) -> None:
        """`root` is the checkout that the agent works in, if that is not the project itself."""
        self.root = root or location.project
        self._location = location
        self.is_part_of_a_run = run_file_test(self.root, location.path)
        self._budget = budget
        self.room = budget
        self._paid_for: set[str] = set()
        self._folders: dict[str, str | None] = {}  # None marks one that leads out of the project.
        self._read: dict[str, bytes] = {}

    def names_for(self, written: str, *, may_search: bool = True) -> list[str] | None:
        """Find the files that a path from a message means. None means outside the project.

        Several if a bare name fits several files: to guess would show the wrong one.
        """
        name = written.replace("\\", "/")
        spellings = dict.fromkeys([name, *(unicodedata.normalize(f, name) for f in ("NFC", "NFD"))])
        inside = []
        for base in dict.fromkeys((self._location.home, self.root)):
            for spelling in spellings:
                inside.append(candidate := self._within(base, spelling))
                if candidate and os.path.lexists(os.path.join(self.root, candidate)):
                    return [candidate]
        if self._within(self.root, name) is None:
            return [] if name.startswith("../") and any(inside) else None
        if may_search and "/" not in name:
            return self._by_name.get(_key(name), [])[:_MOST_NAMESAKES]
        return []

    def name_of_missing(self, written: str) -> str:
        name = written.replace("\\", "/")
        return self._within(self.root, name) or name

    def open(self, written: str) -> list[Document]:
        """A link is opened as the file that it leads to, under that file's name."""
        names = self.names_for(written)
        if not names:
            problem = OUTSIDE if names is None else MISSING
            return [Document(written.replace("\\", "/")[:1000], problem=problem)]
        return [self._document(name) for name in names]

    def read(self, name: str) -> bytes:
        """Read a file's bytes, or where a link leads. Raises CannotOpen."""
        if name not in self._read:
            path = self.root / name
            try:
                if path.is_symlink():
                    return os.fsencode(os.readlink(path))
                data, _ = files.read_regular(path, min(MAX_BYTES, self.room))
            except files.TooLarge:
                raise CannotOpen(self._why_too_large(path)) from None
            except (FileNotFoundError, NotADirectoryError, ValueError):
                raise CannotOpen(MISSING) from None
            except OSError as error:
                raise CannotOpen(f"cannot be shown: {cause_of(error)}.") from None
            self.room -= len(data)
            self._read[name] = data
        return self._read[name]

    def spend(self, blob: str, size: int | None) -> bool:
        """Count a stored version against the budget, once, if it is there and fits."""
        if size is not None and blob not in self._paid_for and size <= min(MAX_BYTES, self.room):
            self._paid_for.add(blob)
            self.room -= size
        return size is not None and blob in self._paid_for

    @cached_property
    def repository(self) -> Repository:
        """Raises GitFailed."""
        return Repository(self.root)

    def attributes(self, names: Collection[str]) -> dict[str, dict[str, str]]:
        """Give git's attributes of each file. One that git cannot be asked about has none."""
        found: dict[str, dict[str, str]] = {name: {} for name in names}
        if inside := [name for name in names if not name.startswith(("../", "/"))]:
            with suppress(GitFailed):
                found |= self.repository.attributes(inside)
        return found

    def code_pages(self, garbled: Mapping[str, list[bytes]]) -> dict[str, str]:
        """Give each file's declared code page, if all of its versions fit it. None is guessed.

        Ask only about files that are not Unicode, so that no attribute can disguise valid UTF-8.
        """
        setting, found = settings_file.code_page() if garbled else "", {}
        for name, given in self.attributes(garbled).items():
            values = (given.get(key) for key in _ENCODING_ATTRIBUTES)
            declared = next((v for v in values if v not in (None, "set", "unset")), setting)
            if declared and is_code_page(declared):
                with suppress(UnicodeError):
                    for data in garbled[name]:
                        data.decode(declared)
                    found[name] = declared
        return found

    def _why_too_large(self, path: Path) -> str:
        if self.room >= MAX_BYTES or os.path.getsize(path) > MAX_BYTES:
            return "is larger than 5 MiB, so it is not shown."
        return f"is not shown: one review holds {self._budget / 2**20:g} MiB, and this one is full."

    def _within(self, base: Path, name: str) -> str | None:
        """Give the name in the project. Links are followed, except for one at the very end."""
        path = os.path.normpath(os.path.join(base, native_path(name)))
        if path == str(self.root):
            return "."
        parent, last = os.path.split(path)
        if parent not in self._folders:
            folder = path_within(Path(parent), self.root)
            self._folders[parent] = None if folder is None else _as_prefix(folder)
        lead = self._folders[parent]
        return None if lead is None else lead + last

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        seen = 0
        for folder, subfolders, names in os.walk(self.root):
            subfolders[:] = sorted(name for name in subfolders if not _NOT_SEARCHED.fullmatch(name))
            lead = _as_prefix(Path(folder).relative_to(self.root))
            for name in names:
                found.setdefault(_key(name), []).append(lead + name)
            seen += len(names) + 1
            if seen > _MOST_SEARCHED_ENTRIES:
                break
        return found

    def _document(self, name: str) -> Document:
        real = path_within(self.root / name, self.root)
        if real is None:
            return Document(name, problem=OUTSIDE)
        name = real.as_posix()
        if os.path.islink(self.root / name):
            return Document(name, problem="is a link that leads round in a circle.")
        try:
            data = self.read(name)
        except CannotOpen as problem:
            return Document(name, problem=str(problem))
        digest, text = hashlib.sha256(data).hexdigest(), as_text(data)
        if text is None:
            return Document(name, digest=digest, problem="is a binary file, so it is not shown.")
        is_garbled = text != as_text(data, errors="ignore")
        if is_garbled and (code_page := self.code_pages({name: [data]}).get(name)):
            text, is_garbled = data.decode(code_page), False
        return Document(name, text, digest, is_garbled=is_garbled, language=language_of(name))


def _as_prefix(folder: Path) -> str:
    return "".join(f"{part}/" for part in folder.parts)


def _key(name: str) -> str:
    return name_key(unicodedata.normalize("NFC", name))
