"""One look at a checkout: it brings a series' index up to date, and writes the tree."""

import os
import shutil
import stat
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.ignore_rules import joined_rules
from koperta.checkpoints.listing import FIRST_RULES, OUTER_RULES, Listing
from koperta.checkpoints.model import GIT_FOLDER, Catalog, Checkpoint, Entry
from koperta.checkpoints.objects import Modes, Objects
from koperta.checkpoints.series import LARGEST_FILE, Series
from koperta.checkpoints.unseen import Unseen, git_settings, has_git_name, is_repository
from koperta.errors import KopertaError
from koperta.git.formats import LINK, join_lines, join_records, split_records
from koperta.system import files
from koperta.system.paths import folders_of, path_within

MOST_FILES = 200_000
MOST_BYTES = 2**30
_MANY_FILES = 500  # So many are written as one pack, which is far quicker than a file for each.
_AS_ONE_PACK = ("-c", "core.bigFileThreshold=0", "-c", "pack.compression=1")
_RECENT_S = 1.5  # Git compares whole seconds, so it may miss a second change within one.
_EXCLUDE = ".git/info/exclude"
_NO_ID = "0" * 40


class Look:
    """It works on a copy of the index, so that being killed leaves the series as it was.

    `take` raises KopertaError or OSError. The last three attributes say what it has found.
    """

    def __init__(self, series: Series, catalog: Catalog, objects: Objects, index: Path) -> None:
        self.series, self.catalog, self.objects, self._index = series, catalog, objects, index
        self.checkout = Checkout(series.root)
        self._listing = Listing(series, objects, self.checkout, index)
        self.seen: dict[str, os.stat_result] = {}  # These were read, and had this status before.
        self.tracked: list[str] = []  # It stays empty if the project's index has not changed.
        self.surfaced: set[str] = set()  # Until now, an ignore line kept these out.

    def take(self, written: set[str]) -> Checkpoint:
        """`written` names the files that tool calls have written since the last look."""
        catalog, latest = self.catalog, self.catalog.latest
        now = Checkpoint(0, "other", "", "", self.series.now(), self.checkout.head)
        now = now._replace(last_move=self.checkout.last_move())
        edited, gone = self._edited() if latest else (set(), set())
        new, bulk = self._new_files(edited | gone, written)
        again = {name for name in (*catalog.recent, *catalog.unkept) if self._is_reachable(name)}
        self._read_statuses(edited | new | again)
        extras = self._extras(bulk)
        kept = [name for name in self.seen if name not in extras]
        if sum(self.seen[name].st_size for name in kept) > MOST_BYTES:
            raise KopertaError(f"the files to record take more than {MOST_BYTES >> 20:,} MiB")
        dropped = {*gone, *catalog.recent, *(edited - set(kept)), *self._listing.placeholders()}
        if latest is None:
            dropped |= self._borrow_index() - set(kept)
        now = now._replace(tree=self._write_tree(dropped, kept))
        empty, unseen = self._unseen(now, gone, bulk)
        extras |= self._refused_by_git(unseen, written)
        catalog.recent = [n for n in kept if files.changed_at(self.seen[n]) > now.time - _RECENT_S]
        catalog.unkept = [name for name in extras if name in self.seen and not self._is_gits(name)]
        modes, worktrees = self._modes(kept, gone, empty), tuple(sorted(self._listing.worktrees))
        return now._replace(modes=modes, extras=extras, worktrees=worktrees)

    def freeze_rules(self, first: Checkpoint, late: list[str]) -> None:
        """Keep the ignore rules as they were at the series' first checkpoint."""
        names = [name for name in self.seen if _is_ignore_file(name)]
        entries = {n: e for n, e in self.objects.entries(first, names).items() if e and e.is_kept}
        texts = self.objects.read({entry.blob for entry in entries.values()})
        rules = self.checkout.outer_rules(with_exclude=_EXCLUDE not in late)
        rules += joined_rules({name: texts[entry.blob] for name, entry in entries.items()})
        self._listing.save_rules(FIRST_RULES, rules)
        self.catalog.have_rules_changed = _EXCLUDE in late or any(map(_is_ignore_file, late))

    def _edited(self) -> tuple[set[str], set[str]]:
        """Ask git's stat cache which files may have changed, and which are gone."""
        assert self.catalog.latest is not None
        try:
            shutil.copy2(self.series.folder / "index", self._index)
        except FileNotFoundError:
            self._listing.git("read-tree", self.catalog.latest.tree)
        records = split_records(self._listing.git("diff-files", "-z", "--name-status"))
        found = dict(zip(records[1::2], records[::2], strict=True))
        gone = {name for name, letter in found.items() if letter == "D"}
        return found.keys() - gone, gone

    def _new_files(
        self, changed: set[str], written: set[str]
    ) -> tuple[set[str], dict[str, list[str]]]:
        """Give the files to add, and the newly ignored folders that are too large for that."""
        catalog, listing = self.catalog, self._listing
        outer, is_first = self.checkout.outer_rules(), catalog.latest is None
        then = set() if is_first else listing.new_files(FIRST_RULES)
        catalog.have_rules_changed |= not is_first and (
            outer != catalog.outer_rules or self._has_new_rules(changed | then)
        )
        catalog.outer_rules, now = outer, then
        if is_first or catalog.have_rules_changed:
            listing.save_rules(OUTER_RULES, outer)
            now = listing.new_files(OUTER_RULES)
        tracked = set(listing.tracked_within())
        if (stamp := self.checkout.index_stamp) != catalog.index_stamp:
            self.tracked, catalog.index_stamp = self.checkout.tracked(), stamp
            tracked |= set(self.tracked) - set(listing.indexed())
        tracked = set(filter(self._is_wanted, tracked - now))
        settings = set(self.checkout.ignorable_settings())
        forced = self._unrecorded((settings | written) - now - then - tracked)
        hidden = then - now - tracked
        named = hidden & (settings | written)
        bulk = listing.bulk_folders(hidden - named, now | named)
        hidden -= {name for names in bulk.values() for name in names}
        catalog.ignored = sorted({*catalog.ignored, *hidden, *forced, *bulk} - now)
        new = now | tracked | forced | hidden
        self.surfaced = set() if is_first else new - then - settings - set(catalog.unkept)
        return new, bulk

    def _unseen(
        self, now: Checkpoint, gone: set[str], bulk: Iterable[str]
    ) -> tuple[set[str], Unseen]:
        """Give the folders that the tree lacks, and the search for what git would not list.

        Only the folders that have changed since the last look are read.
        """
        root, latest = self.series.root, self.catalog.latest
        recorded = {"", *(f"{name}/" for name in self.objects.folders(now))}
        touched = _folders_above([*gone, *self.seen])
        empty = {*touched, *(self.objects.modes(latest).empty if latest else ())} - recorded
        empty = {name for name in empty if not self._is_gits(name) and self._is_plain_folder(name)}
        since = latest.time - 2 * _RECENT_S if latest else 0
        statuses = ((name, files.status_of(f"{root}/{name}")) for name in recorded | empty)
        changed = {n for n, s in statuses if n in touched or (s and files.changed_at(s) >= since)}
        apart = {f"{name}/" for name in (*bulk, *self._listing.worktrees)}
        apart |= {GIT_FOLDER} if self.checkout.has_git else set()
        unignored = partial(self._listing.unignored, FIRST_RULES if latest else OUTER_RULES)
        unseen = Unseen(root, recorded | empty | apart, unignored)
        unseen.search(changed - apart)
        return empty | unseen.folders, unseen

    def _refused_by_git(self, unseen: Unseen, written: set[str]) -> dict[str, Entry | None]:
        """Record new files in a plain `.git`, and the settings of newly found repositories."""
        root, known, before = self.series.root, self.catalog.git_folders, set(self.seen)
        # No search enters an ignored repository, but a call may have named a file in one.
        named = {f"{name.rpartition('/.git/')[0]}/" for name in written if "/.git/" in name}
        named = {n for n in named if self._is_reachable(n) and is_repository(root / n / ".git")}
        for inner in sorted((unseen.repositories | named) - {""}):
            if (folder := self.checkout.git_folder_of(inner)) and folder not in known:
                known.append(folder)
                if inner in named or any(name.startswith(inner) for name in self.surfaced):
                    settings = git_settings(self.checkout.path_of(folder))
                    self.surfaced |= {folder + name for name in settings}
        self._read_statuses(unseen.files - before)
        return {name: self._entry_of(name) for name in self.seen if name not in before}

    def _is_plain_folder(self, name: str) -> bool:
        """It is neither behind a link, nor a part of a repository's own data."""
        root = self.series.root
        named = (folder for folder in folders_of(name) if folder.lower().endswith(".git"))
        return (
            os.path.isdir(root / name)
            and path_within(root / name, root) == Path(name)
            and not any(is_repository(root / folder) for folder in named)
        )

    def _is_gits(self, name: str) -> bool:
        return self.checkout.has_git and name.startswith(GIT_FOLDER)

    def _has_new_rules(self, names: set[str]) -> bool:
        """A file that was only saved again is no reason to list the checkout twice from now on."""
        assert self.catalog.latest is not None
        before = self.objects.entries(self.catalog.latest, filter(_is_ignore_file, names))
        return any(self._entry_of(name) != entry for name, entry in before.items())

    def _unrecorded(self, names: set[str]) -> set[str]:
        latest = self.catalog.latest
        known = self.objects.entries(latest, names) if latest else {}
        return {name for name in names if known.get(name) is None and self._is_wanted(name)}

    def _is_wanted(self, name: str) -> bool:
        is_in_worktree = not self._listing.worktrees.isdisjoint(folders_of(name))
        is_apart = is_in_worktree or ".git" in name.split("/") or self._listing.is_run_file(name)
        return not is_apart and self._is_reachable(name)

    def _is_reachable(self, name: str) -> bool:
        """A file behind a link is not the checkout's."""
        root, folder = self.series.root, Path(name).parent
        return os.path.lexists(f"{root}/{name}") and path_within(root / folder, root) == folder

    def _read_statuses(self, names: set[str]) -> None:
        if len(names) > MOST_FILES:
            raise KopertaError(f"there are more than {MOST_FILES:,} files")
        paths = {name: f"{self.series.root}/{name}" for name in sorted(names)}
        settings = self.checkout.git_settings(self.catalog.git_folders)
        paths |= {name: str(self.checkout.path_of(name)) for name in settings}
        for name in (name for name in paths if name not in self.seen):
            status = files.status_of(paths[name])
            if status and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                self.seen[name] = status

    def _extras(self, bulk: dict[str, list[str]]) -> dict[str, Entry | None]:
        """Record what git refuses to have in an index, and describe what is too large to keep."""
        extras: dict[str, Entry | None] = {}
        root = self.series.root
        for name, status in self.seen.items():
            is_link = stat.S_ISLNK(status.st_mode)
            is_refused = has_git_name(name) or (is_link and ".gitmodules" in name.lower())
            is_readable = is_link or os.access(f"{root}/{name}", os.R_OK)
            if is_refused or status.st_size > LARGEST_FILE or not is_readable:
                extras[name] = self._entry_of(name)
        for folder, names in bulk.items():
            extras[folder] = Entry(0, self.objects.put(join_lines(names)))
        return extras

    def _entry_of(self, name: str) -> Entry | None:
        path = self.checkout.path_of(name)
        if (status := files.status_of(path)) is None:
            return None
        try:
            if stat.S_ISLNK(status.st_mode):
                return Entry(LINK, self.objects.put(os.fsencode(os.readlink(path))))
            data = files.read_regular(path, LARGEST_FILE)[0]
        except (OSError, files.TooLarge):
            stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(files.changed_at(status)))
            stamp += f".{status.st_mtime_ns % 10**9:09}"
            facts = f"{status.st_size:,} bytes, changed {stamp} UTC\n"
            return Entry(0, self.objects.put(facts.encode()))
        return Entry(status.st_mode, self.objects.put(data))

    def _borrow_index(self) -> set[str]:
        """Start from another run's stat cache, so that only a project's first run reads every file.

        Give the names that it has. Those that it cannot vouch for are taken out.
        """
        others = (s for s in Series.all_in(self.series.store) if s.root == self.series.root)
        indexes = {
            s: status.st_mtime for s in others if (status := files.status_of(s.folder / "index"))
        }
        for other in sorted(indexes, key=indexes.__getitem__)[-1:]:
            with suppress(OSError, KopertaError):
                shutil.copy2(other.folder / "index", self._index)
                since = indexes[other] - 2 * _RECENT_S
                doubtful = [name for name, s in self.seen.items() if files.changed_at(s) > since]
                self._remove({*doubtful, *Catalog.of(other).recent})
                return set(self._listing.indexed())
            self._index.unlink(missing_ok=True)
        return set()

    def _remove(self, names: set[str]) -> None:
        if names:
            lines = join_records(f"0 {_NO_ID}\t{name}" for name in sorted(names))
            self._listing.git("update-index", "-z", "--index-info", given=lines)

    def _write_tree(self, dropped: set[str], kept: list[str]) -> str:
        self._remove(dropped)
        if kept:
            settings = _AS_ONE_PACK if len(kept) > _MANY_FILES else ()
            command = ["update-index", "-z", "--add", "--remove", "--replace", "--stdin"]
            self._listing.git(*settings, *command, given=join_records(kept))
        return self._listing.git("write-tree").decode().strip()

    def _modes(self, kept: list[str], gone: set[str], empty: set[str]) -> str:
        if latest := self.catalog.latest:
            before = self.objects.modes(latest)
            modes = Modes(before.usual, {n: m for n, m in before.others.items() if n not in gone})
        else:
            plain = Counter(stat.S_IMODE(self.seen[name].st_mode) & 0o666 for name in kept)
            modes = Modes(plain.most_common(1)[0][0] if plain else 0o644)
        for name in kept:
            modes.note(name, self.seen[name].st_mode)
        modes.empty = sorted(empty)
        for folder in _folders_above([*kept, *empty]):
            if status := files.status_of(self.series.root / folder):
                modes.note(folder, status.st_mode)
        return self.objects.put_modes(modes)


def _folders_above(names: list[str]) -> set[str]:
    """Each ends in a slash. Many names share a parent, so each parent is split only once."""
    parents = {name.rpartition("/")[0] for name in names} - {""}
    return {f"{folder}/" for parent in parents for folder in folders_of(f"{parent}/")}


def _is_ignore_file(name: str) -> bool:
    return name == ".gitignore" or name.endswith("/.gitignore")
