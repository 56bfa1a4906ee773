"""Finds the files that a checkpoint must add to those which its index already has.

A file is left out only if git ignored it when the run began, and still does. So a new ignore line
hides nothing.
"""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.objects import Objects
from koperta.checkpoints.run_files import run_file_test
from koperta.checkpoints.series import Series
from koperta.git.formats import join_records, split_records
from koperta.system.paths import folders_of

# These files of a series hold ignore rules.
FIRST_RULES = "first-rules"  # It has them all, as they were when the run began.
OUTER_RULES = "outer-rules"  # It has today's that are not in a `.gitignore` of the checkout.
_MOST_REPOSITORIES = 100
_MOST_IGNORED = 200  # A folder with more such files holds packages or a build, and is only listed.
_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
_PLACEHOLDER = ".koperta-placeholder"


class Listing:
    """One look at a checkout through one index. Every method may raise GitFailed."""

    def __init__(self, series: Series, objects: Objects, checkout: Checkout, index: Path) -> None:
        self._series, self._objects, self._checkout, self._index = series, objects, checkout, index
        self._is_of_a_run = run_file_test(series.root, series.run)
        self.worktrees: set[str] = set()
        self.repositories: list[str] = []  # These inner repositories were opened by this look.

    def git(self, *arguments: str, given: bytes = b"") -> bytes:
        return self._objects.git_in(self._checkout.root, self._index, *arguments, given=given)

    def indexed(self) -> list[str]:
        return split_records(self.git("ls-files", "-z"))

    def is_run_file(self, name: str) -> bool:
        return name.startswith(self._checkout.bare_prefix or ()) or self._is_of_a_run(name)

    def save_rules(self, rules: str, text: str) -> None:
        (self._series.folder / rules).write_bytes(text.encode("utf-8", "surrogateescape"))

    def new_files(self, rules: str) -> set[str]:
        """List what is neither in the index nor ignored."""
        while True:
            names = self._others(rules)
            folders = {name for name in names if name.endswith("/")}
            if not self._open_repositories(folders):
                return {name for name in names - folders if not self.is_run_file(name)}

    def unignored(self, rules: str, folders: list[str]) -> set[str]:
        """Pick from folders that the index lacks. Each name ends in a slash."""
        asked = {name for name in folders if not self.is_run_file(name)}
        return asked & self._others(rules, "--directory", "--", *asked) if asked else set()

    def _others(self, rules: str, *arguments: str) -> set[str]:
        options = [f"--exclude-from={(self._series.folder / rules).absolute()}"]
        options.append("--exclude=!.gitignore")  # One that ignores itself would hide its change.
        if rules == OUTER_RULES:
            options.append("--exclude-per-directory=.gitignore")
        return set(split_records(self.git("ls-files", "-z", "--others", *options, *arguments)))

    def tracked_within(self) -> list[str]:
        """List what the inner repositories track, which the outer one's rules may ignore."""
        root = self._checkout.root
        return [inner + n for inner in self.repositories for n in Checkout(root / inner).tracked()]

    def placeholders(self) -> list[str]:
        return [folder + _PLACEHOLDER for folder in self.repositories]

    def _open_repositories(self, folders: set[str]) -> bool:
        """Git looks into an inner repository only once the index has a name inside it."""
        root, inner = self._checkout.root, list[str]()
        for folder in sorted(folders - set(self.repositories)):
            if (root / folder).resolve() in self._checkout.worktrees:
                self.worktrees.add(folder[:-1])
            elif len(self.repositories) + len(inner) < _MOST_REPOSITORIES:
                inner.append(folder)
        self.repositories += inner
        if inner:
            lines = (f"100644 {_EMPTY_BLOB}\t{folder}{_PLACEHOLDER}" for folder in inner)
            self.git("update-index", "-z", "--replace", "--index-info", given=join_records(lines))
        return bool(inner)

    def bulk_folders(self, ignored: Collection[str], others: set[str]) -> dict[str, list[str]]:
        """Group newly ignored files by a folder that holds nothing else, where they are many."""
        if len(ignored) <= _MOST_IGNORED:
            return {}
        kept = (name for name in (*self.indexed(), *others) if not name.endswith(".gitignore"))
        mixed = {folder for name in kept for folder in folders_of(name)}
        groups = defaultdict(list)
        for name in sorted(ignored):
            groups[next((f for f in folders_of(name) if f not in mixed), "")].append(name)
        return {f: names for f, names in groups.items() if f and len(names) > _MOST_IGNORED}
