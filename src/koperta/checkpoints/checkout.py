"""What a checkpoint needs to know of the project's own repository, if it has one."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

from koperta.adapters.coding.agent import all_agents
from koperta.checkpoints.ignore_rules import rules_from_above
from koperta.checkpoints.model import GIT_FOLDER
from koperta.checkpoints.series import LARGEST_FILE
from koperta.checkpoints.unseen import git_settings, has_git_name
from koperta.git.formats import SUBMODULE, TreeEntry, split_records
from koperta.git.repository import IndexEntry, NoWorkingTree, ReflogEntry, Repository
from koperta.git.running import GitFailed
from koperta.system import files
from koperta.system.paths import path_within

_MOST_SETTINGS = 500

Answer = TypeVar("Answer")


class Checkout:
    """One look at a folder. Outside git, and where git fails, every answer is empty."""

    def __init__(self, root: Path) -> None:
        self.root = self.top = root
        self.prefix = self.bare_prefix = ""
        self._repository: Repository | None = None
        try:
            repository = Repository(root)
        except NoWorkingTree as bare:
            # It may lie in the folder, beside its worktrees, and is no work of anyone's.
            if inside := path_within(bare.shared_folder, root):
                self.bare_prefix = f"{inside.as_posix()}/"
        except GitFailed:
            pass
        else:
            self.prefix = repository.prefix
            self.top = root.parents[self.prefix.count("/") - 1] if self.prefix else root
            # A repository of the user's own settings often ignores all else, and is no project's.
            if not Path.home().is_relative_to(self.top):
                self._repository = repository

    @property
    def has_git(self) -> bool:
        return self._repository is not None

    @property
    def head(self) -> str:
        return self._repository.head if self._repository else ""

    @property
    def reflog(self) -> list[ReflogEntry]:
        return self._repository.reflog if self._repository else []

    def last_move(self) -> str:
        """Give the newest line of the reflog."""
        moves = self._repository.last_moves(1) if self._repository else []
        return moves[0].line if moves else ""

    def move_to(self, commit: str, before: float) -> str:
        """Find the line of the reflog by which HEAD had last come to a commit at that time."""
        return next((m.line for m in self.reflog if m.commit == commit and m.time <= before), "")

    @property
    def tracks_modes(self) -> bool:
        """Tell whether git heeds the executable bit on the disk."""
        return self._settings.get("core.filemode", "").lower() not in ("false", "no", "off", "0")

    @property
    def index_stamp(self) -> str:
        return str(self._repository and files.signature_of(self._repository.git_folder / "index"))

    def tracked(self) -> list[str]:
        """Files that a sparse checkout leaves out are not among them."""
        records = split_records(self._ask(lambda git: git.ask("ls-files", "-z", "-t"), b""))
        return [record[2:] for record in records if record[0] != "S" or self._has(record[2:])]

    def tree(self, commit: str) -> dict[str, TreeEntry]:
        return self._ask(lambda git: git.tree(commit), {})

    def committed(self, commit: str, names: Collection[str]) -> dict[str, tuple[int, bytes]]:
        """Give the mode and the bytes of each of these files that a commit has."""
        tree = self.tree(commit) if names else {}
        found = {n: tree[n] for n in names if n in tree and tree[n].mode != SUBMODULE}
        blobs = self._blobs({entry.object_id for entry in found.values()})
        return {name: (mode, blobs[blob]) for name, (mode, blob) in found.items() if blob in blobs}

    def if_unedited(self, seen: dict[str, os.stat_result]) -> dict[str, bytes]:
        """Give the bytes that files had when they were seen, where git's index vouches for them."""
        index: dict[str, IndexEntry] = self._ask(Repository.index, {}) if seen else {}
        vouched = {}
        for name in seen.keys() & index.keys():
            (_, blob), is_sparse, stamp = index[name]
            facts = int(seen[name].st_ctime), int(seen[name].st_mtime), seen[name].st_size
            if stamp and not is_sparse and (stamp.changed, stamp.modified, stamp.size) == facts:
                vouched[name] = blob
        blobs = self._blobs(set(vouched.values()))
        found = {name: blobs[blob] for name, blob in vouched.items() if blob in blobs}
        # Another size shows that git has converted the file.
        return {name: data for name, data in found.items() if len(data) == seen[name].st_size}

    def written_at(self, names: Collection[str]) -> dict[str, float]:
        """Tell when the staged version of each was written, where it has been on the disk."""
        index: dict[str, IndexEntry] = self._ask(Repository.index, {}) if names else {}
        stamps = {name: index[name].stamp for name in names if name in index}
        return {name: s.modified + s.nanoseconds / 1e9 for name, s in stamps.items() if s}

    def outer_rules(self, with_exclude: bool = True) -> str:
        """Join the ignore files that do not lie in the checkout, the weakest first."""
        if self._repository is None:
            return ""
        settings = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        own = self._settings.get("core.excludesfile") or Path(settings, "git", "ignore")
        above = [(self.top / own, self.prefix)]
        above += [(self.path_of(".git/info/exclude"), self.prefix)] if with_exclude else []
        parts = self.prefix.split("/")
        for depth in range(len(parts) - 1):
            above.append((self.top.joinpath(*parts[:depth], ".gitignore"), "/".join(parts[depth:])))
        return "".join(rules_from_above(_read(path), prefix) for path, prefix in above)

    def git_settings(self, inner: Iterable[str]) -> list[str]:
        """Name the hooks and settings of this repository, and those in the `inner` git folders."""
        folders = [GIT_FOLDER, *inner] if self.has_git else inner
        return [folder + name for folder in folders for name in git_settings(self.path_of(folder))]

    def git_folder_of(self, inner: str) -> str:
        """Name the git folder of an inner repository. It is empty if that lies elsewhere.

        A submodule's `.git` is a file that points to it. An agent can make that point anywhere.
        """
        path = self.root / inner / ".git"
        if os.path.isdir(path) and not os.path.islink(path):
            return f"{inner}.git/"
        target = path.parent / os.fsdecode(_read(path).removeprefix(b"gitdir:").strip())
        for prefix in (GIT_FOLDER, ""):
            place = path_within(target, self.path_of(prefix))
            if place and "modules" in place.parts and has_git_name(f"{prefix}{place.as_posix()}"):
                return f"{prefix}{place.as_posix()}/"
        return ""

    def ignorable_settings(self) -> list[str]:
        """Name the agents' settings and the hooks in the checkout, which git often ignores."""
        agents = all_agents()
        folders = [*(agent.settings_file.parent for agent in agents), self._hooks_folder]
        names = [name for agent in agents for name in agent.local_settings if self._has(name)]
        names += [f".koperta/{path.name}" for path in self.root.glob(".koperta/*.toml")]
        for folder in filter(None, folders):
            names += islice(self._files_under(folder), _MOST_SETTINGS)
        return names

    def is_hook(self, name: str) -> bool:
        folder = self._hooks_folder
        is_in_folder = bool(folder and Path(name).is_relative_to(folder))
        return name.startswith(".git/hooks/") or is_in_folder or name in self._linked_hooks

    def included_settings(self) -> set[str]:
        """Name the files in the checkout from which git reads settings."""
        listing = ("config", "-z", "--list", "--name-only", "--show-origin")
        origins = set(split_records(self._ask(lambda git: git.ask(*listing), b""))[::2])
        written = (origin.removeprefix("file:") for origin in origins if origin.startswith("file:"))
        return self._names_of(self.top / path for path in written)

    def path_of(self, name: str) -> Path:
        if not (self._repository and name.startswith(GIT_FOLDER)):
            return self.root / name
        is_shared = name != ".git/config.worktree"
        folder = self._repository.shared_folder if is_shared else self._repository.git_folder
        return folder / name.removeprefix(GIT_FOLDER)

    @cached_property
    def worktrees(self) -> list[Path]:
        return self._ask(Repository.worktrees, [])

    @cached_property
    def _settings(self) -> dict[str, str]:
        wanted = r"^core\.(excludesfile|filemode|hookspath)$"
        command = ("config", "-z", "--path", "--get-regexp", wanted)
        records = split_records(self._ask(lambda git: git.ask(*command), b""))
        return {key: value for key, _, value in (record.partition("\n") for record in records)}

    @cached_property
    def _hooks_folder(self) -> Path | None:
        """It is None unless git's settings put the hooks among the checkout's own files."""
        written = self._settings.get("core.hookspath")
        inside = path_within(self.top / written, self.root) if written else None
        if inside and inside.name == "_" and len(inside.parts) > 1:
            inside = inside.parent  # Husky has stubs there, which run the hooks one folder up.
        return inside if inside and inside.parts[:1] not in ((), (".git",)) else None

    @cached_property
    def _linked_hooks(self) -> set[str]:
        """A hook is often a link to one of the checkout's own scripts."""
        if not self.has_git:
            return set()
        written = self._settings.get("core.hookspath")
        folder = self.top / written if written else self.path_of(".git/hooks")
        return self._names_of(folder / name for name in files.names_in(folder))

    def _names_of(self, paths: Iterable[Path]) -> set[str]:
        """Links are followed, and what lies outside the checkout is left out."""
        places = (path_within(path, self.root) for path in paths)
        return {place.as_posix() for place in places if place}

    def _files_under(self, folder: Path) -> Iterator[str]:
        if path_within(self.root / folder, self.root) != folder:
            return
        for place, inner, names in os.walk(self.root / folder):
            inner[:] = sorted(set(inner) - {"worktrees", "node_modules", "__pycache__", ".git"})
            yield from (Path(place, name).relative_to(self.root).as_posix() for name in names)

    def _has(self, name: str) -> bool:
        return os.path.lexists(f"{self.root}/{name}")

    def _blobs(self, object_ids: set[str]) -> dict[str, bytes]:
        sizes: dict[str, int] = self._ask(lambda git: git.sizes(object_ids), {})
        small = [blob for blob in object_ids & sizes.keys() if sizes[blob] <= LARGEST_FILE]
        return self._ask(lambda git: git.blobs(small), {})

    def _ask(self, question: Callable[[Repository], Answer], otherwise: Answer) -> Answer:
        with suppress(GitFailed):
            return question(self._repository) if self._repository else otherwise
        return otherwise


def _read(path: Path) -> bytes:
    try:
        return files.read_regular(path, LARGEST_FILE)[0]
    except (OSError, ValueError, files.TooLarge):
        return b""
