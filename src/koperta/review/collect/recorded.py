"""Turns what checkpoints have recorded into a review's changes."""

import stat
from collections.abc import Collection, Mapping
from dataclasses import replace

from koperta.checkpoints.authors import Author
from koperta.checkpoints.changes import History, RecordedChange
from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.model import GIT_FOLDER, UNKNOWN, Entry, Versions
from koperta.checkpoints.series import LARGEST_FILE
from koperta.checkpoints.unseen import has_git_name
from koperta.git.formats import EXECUTABLE, FILE, LINK
from koperta.marks import Risk
from koperta.review.collect.declared import Declared, in_order
from koperta.review.collect.project import Project
from koperta.review.collect.renames import with_renames
from koperta.review.collect.versions import IGNORED, Pair, Version, change_of, with_code_pages
from koperta.review.model import MOST_CHANGES, Change

_GUESSED = "It changed while a checkpoint was being taken, so its old version is a guess."
_NOT_KEPT = f"It is not kept: it cannot be read, or is larger than {LARGEST_FILE >> 20} MiB."
_GIT_NAME = "Git never shows or commits this file, since a part of its path is named like .git."
_BULK = (
    "A new ignore line covers this folder. It has too many files to keep, so these are its names."
)


class RecordedFiles:
    """Reads the versions of one series within a review's budget. Raises KopertaError."""

    def __init__(self, history: History, project: Project, prefix: str = "") -> None:
        """`prefix` leads to the series' checkout, if that is not the one under review."""
        self._history, self._project, self._prefix = history, project, prefix
        self._ignored = set(history.catalog.ignored)
        self._checkout = Checkout(history.series.root)
        self._blobs: dict[str, bytes] = {}
        self._sizes: dict[str, int] = {}

    def changes(self, files: Mapping[str, RecordedChange], declared: Declared) -> list[Change]:
        """Past the limit, ignored files and those of others are the first to be left out."""

        def rank(name: str) -> tuple[bool, bool, bool]:
            is_quiet = not declared.includes(self._prefix + name)
            return is_quiet, files[name].author.is_foreign, name in self._ignored

        names = sorted(files, key=rank)[:MOST_CHANGES]
        self._read([entry for name in names for entry in files[name][:2] if entry])
        pairs = with_renames([self._pair(name, files[name]) for name in names])
        changes = (self._change(pair, files) for pair in with_code_pages(pairs, self._project))
        return list(map(declared.marked, changes))

    def plain(self, versions: Mapping[str, Versions]) -> tuple[Change, ...]:
        """List differences that are nobody's work, such as what an undo would do."""
        files = {name: RecordedChange(*two, Author.UNKNOWN) for name, two in versions.items()}
        return in_order(replace(change, author="") for change in self.changes(files, Declared()))

    def unchanged(self, names: Collection[str]) -> list[Change]:
        """List files that the agent has declared, although they are as they were."""
        inside = [name for name in names if not name.startswith(("../", "/"))]
        entries = self._history.objects.entries(self._history.now, inside)
        self._read([entry for entry in entries.values() if entry])
        pairs = [
            Pair(same, same, is_unchanged=True)
            if (same := self._version(name, entries.get(name)))
            else Pair.without_old_version(self._project, name, IGNORED)
            for name in names
        ]
        changes = map(change_of, with_code_pages(pairs, self._project))
        return [replace(change, is_declared=True) for change in changes]

    def _read(self, entries: list[Entry]) -> None:
        objects, blobs = self._history.objects, [entry.blob for entry in entries if entry.blob]
        self._sizes |= objects.sizes(set(blobs) - self._sizes.keys())
        wanted = {blob for blob in blobs if self._project.spend(blob, self._sizes.get(blob))}
        self._blobs |= objects.read(wanted - self._blobs.keys())

    def _version(self, name: str, entry: Entry | None) -> Version | None:
        if entry is None:
            return None
        mode = LINK if entry.is_link else EXECUTABLE if entry.mode & stat.S_IXUSR else FILE
        data, size = self._blobs.get(entry.blob), self._sizes.get(entry.blob, 0)
        return Version.stored(self._prefix + name, mode, entry.blob, data, size)

    def _pair(self, name: str, file: RecordedChange) -> Pair:
        old, new = self._version(name, file.old), self._version(name, file.new)
        if new and new.problem:
            new = replace(new, problem=f"{new.problem}, so it is not shown.")
        if file.old == UNKNOWN:
            why = "No earlier version of it was recorded, so it is shown in full."
            return Pair(None, new or Version(self._prefix + name), unknown_because=why)
        return Pair(old, new)

    def _change(self, pair: Pair, files: Mapping[str, RecordedChange]) -> Change:
        change, name = change_of(pair), pair.name.removeprefix(self._prefix)
        file, source = files[name], files.get(change.old_name.removeprefix(self._prefix))
        author = file.author if not source or source.author is file.author else Author.UNKNOWN
        old, new, remarks = (source or file).old, file.new, list(change.remarks)
        if not all(entry is None or entry.is_kept or entry == UNKNOWN for entry in (old, new)):
            is_file = name in self._history.catalog.unkept or "changed " in (change.old_text or "")
            remarks = [_NOT_KEPT if is_file else _BULK]
        elif name in self._ignored:
            remarks.append("Git ignores this file.")
        if old and new and old.is_kept and new.is_kept and not (old.is_link or new.is_link):
            before, after = stat.S_IMODE(old.mode), stat.S_IMODE(new.mode)
            if (before ^ after) & ~0o111 or (before != after and not (before ^ after) & 0o100):
                remarks.append(f"Its permissions have changed from {before:o} to {after:o}.")
        is_gits = self._checkout.has_git and name.startswith(GIT_FOLDER)
        is_gits |= self._checkout.is_hook(name) or self._history.catalog.is_inner_setting(name)
        if is_hidden := has_git_name(name) and not is_gits:
            remarks.append(_GIT_NAME)
        ignored = "ignored" if is_hidden or name in self._ignored else ""
        return replace(
            change,
            status="changed" if change.status == "unchanged" else change.status,
            remarks=(*remarks, _GUESSED) if file.is_guess else tuple(remarks),
            author=author.value,
            warning=Risk.GIT_SETTINGS.value if is_gits else ignored,
            blob=new.blob if new else "",
        )
