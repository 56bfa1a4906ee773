"""What a checkpoint needs to know of the project's own repository, if it has one."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from koperta.checkpoints.ignore_rules import rules_from_above
from koperta.checkpoints.model import GIT_FOLDER
from koperta.checkpoints.series import LARGEST_FILE
from koperta.store import files
from koperta.store.checkout import head_of
from koperta.system.git import GitFailed, ask_git, split_objects, split_records, try_git
from koperta.system.paths import path_within

_GIT_SETTINGS = ("config", "info/exclude", "info/attributes")
_AGENT_SETTINGS = (".mcp.json", "CLAUDE.local.md", "AGENTS.override.md")
_AGENT_FOLDERS = (".claude", ".codex")
_MOST_SETTINGS = 500
_STAMP = re.compile(
    rb"H (\d+) (\w+) 0\t([^\0]*)\0  ctime: (\d+):\d+\n  mtime: (\d+):\d+\n.*\n.*\n  size: (\d+)"
)


class Checkout:
    """One look at a folder. Outside git, and where git fails, every answer is empty."""

    def __init__(self, root: Path) -> None:
        self.root = root
        asked = ("--is-inside-work-tree", "--git-dir", "--git-common-dir", "--show-prefix")
        is_near_git = any(os.path.lexists(place / ".git") for place in (root, *root.parents))
        answers = [*(try_git(root, "rev-parse", *asked) if is_near_git else "").split("\n"), ""]
        self.prefix = answers[3] if answers[0] == "true" else ""
        self.top = root.parents[self.prefix.count("/") - 1] if self.prefix else root
        # A repository of the user's own settings often ignores all else, and is no project's.
        self.has_git = answers[0] == "true" and not Path.home().is_relative_to(self.top)
        # A bare repository may lie in the folder, beside its worktrees, and is no work of anyone's.
        inside = path_within(root / answers[2], root) if answers[0] == "false" else None
        self.bare_prefix = inside and f"{inside.as_posix()}/"
        self._git_folder = root / answers[1] if self.has_git else None
        self.shared_folder = root / answers[2] if self.has_git else None

    @cached_property
    def head(self) -> str:
        if not self.has_git:
            return ""
        return head_of(self.root).commit or try_git(
            self.root, "rev-parse", "-q", "--verify", "HEAD"
        )

    def reflog(self, most: int = 20_000) -> list[str]:
        """Each line has a commit, `HEAD@{seconds}` and what was done. The newest comes first."""
        shape = (f"-n{most}", "--date=unix", "--format=%H %gd %gs")
        return self._ask("log", "-g", *shape, "HEAD", "--").decode("utf-8", "replace").splitlines()

    def move_to(self, commit: str, before: float) -> str:
        """Find the line of the reflog by which HEAD had last come to a commit at that time."""
        moves = (re.match(rf"{commit} \S*@\{{(\d+)\}}.*", line) for line in self.reflog())
        return next((move[0] for move in moves if move and int(move[1]) <= before), "")

    @property
    def index_stamp(self) -> str:
        return str(self._git_folder and files.signature_of(self._git_folder / "index"))

    def tracked(self) -> list[str]:
        """Files that a sparse checkout leaves out are not among them."""
        records = split_records(self._ask("ls-files", "-z", "-t"))
        return [record[2:] for record in records if record[0] != "S" or self._has(record[2:])]

    def committed(self, commit: str, names: Collection[str]) -> dict[str, tuple[int, bytes]]:
        """Give the mode and the bytes of each of these files that a commit has."""
        found = {}
        for record in split_records(self._ask("ls-tree", "-rlz", commit) if names else b""):
            details, _, name = record.partition("\t")
            mode, kind, blob, size = details.split()
            if name in names and kind == "blob" and size.isdecimal() and int(size) <= LARGEST_FILE:
                found[name] = int(mode, 8), blob
        given = "".join(f"{blob}\n" for _, blob in found.values()).encode()
        contents = split_objects(self._ask("cat-file", "--batch", given=given) if given else b"")
        pairs = zip(found.items(), contents, strict=False)
        return {name: (mode, data) for (name, (mode, _)), data in pairs if data is not None}

    def if_unedited(self, seen: dict[str, os.stat_result]) -> dict[str, bytes]:
        """Give the bytes that files had when they were seen, where git's index vouches for them."""
        found: dict[str, bytes] = {}
        listing = self._ask("ls-files", "-z", "-t", "--stage", "--debug") if seen else b""
        for _, blob, name, *numbers in _STAMP.findall(listing):
            if status := seen.get(os.fsdecode(name)):
                stamp = [int(status.st_ctime), int(status.st_mtime), status.st_size]
                if list(map(int, numbers)) == stamp:
                    data = self._ask("cat-file", "blob", blob.decode())
                    found |= {os.fsdecode(name): data} if len(data) == status.st_size else {}
        return found

    def outer_rules(self, with_exclude: bool = True) -> str:
        """Join the ignore files that do not lie in the checkout, the weakest first."""
        if self.shared_folder is None:
            return ""
        settings = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        own = self._settings.get("core.excludesfile") or Path(settings, "git", "ignore")
        above = [(self.top / own, self.prefix)]
        above += [(self.shared_folder / "info/exclude", self.prefix)] * with_exclude
        parts = self.prefix.split("/")
        for depth in range(len(parts) - 1):
            above.append((self.top.joinpath(*parts[:depth], ".gitignore"), "/".join(parts[depth:])))
        return "".join(rules_from_above(_read(path), prefix) for path, prefix in above)

    def git_settings(self) -> Iterator[str]:
        """Name the files that make git run a program or overlook a file, if they exist."""
        if self.shared_folder is not None:
            hooks = sorted(f"hooks/{name}" for name in files.names_in(self.shared_folder / "hooks"))
            for name in [*_GIT_SETTINGS, "config.worktree", *hooks[:_MOST_SETTINGS]]:
                if not name.endswith(".sample") and os.path.lexists(
                    self.path_of(GIT_FOLDER + name)
                ):
                    yield GIT_FOLDER + name

    def ignorable_settings(self) -> list[str]:
        """Name the agents' settings and the hooks in the checkout, which git often ignores."""
        folders = [*map(Path, _AGENT_FOLDERS), *filter(None, [self._hooks_folder])]
        names = [name for name in _AGENT_SETTINGS if self._has(name)]
        names += [f".koperta/{path.name}" for path in self.root.glob(".koperta/*.toml")]
        for folder in folders:
            names += islice(self._files_under(folder), _MOST_SETTINGS)
        return names

    def is_hook(self, name: str) -> bool:
        folder = self._hooks_folder
        return name.startswith(".git/hooks/") or bool(folder and Path(name).is_relative_to(folder))

    def path_of(self, name: str) -> Path:
        folder = self._git_folder if name == ".git/config.worktree" else self.shared_folder
        if folder and name.startswith(GIT_FOLDER):
            return folder / name.removeprefix(GIT_FOLDER)
        return self.root / name

    @cached_property
    def worktrees(self) -> list[Path]:
        lines = os.fsdecode(self._ask("worktree", "list", "--porcelain")).split("\n")
        return [Path(line[9:]).resolve() for line in lines if line.startswith("worktree ")]

    @cached_property
    def _settings(self) -> dict[str, str]:
        wanted = r"^core\.(excludesfile|hookspath)$"
        records = split_records(self._ask("config", "-z", "--path", "--get-regexp", wanted))
        return {key: value for key, _, value in (record.partition("\n") for record in records)}

    @cached_property
    def _hooks_folder(self) -> Path | None:
        """It is None unless git's settings put the hooks among the checkout's own files."""
        written = self._settings.get("core.hookspath")
        inside = path_within(self.top / written, self.root) if written else None
        return inside if inside and inside.parts[:1] not in ((), (".git",)) else None

    def _files_under(self, folder: Path) -> Iterator[str]:
        if path_within(self.root / folder, self.root) != folder:
            return
        for place, inner, names in os.walk(self.root / folder):
            inner[:] = sorted(set(inner) - {"worktrees", "node_modules", "__pycache__", ".git"})
            yield from (Path(place, name).relative_to(self.root).as_posix() for name in names)

    def _has(self, name: str) -> bool:
        return os.path.lexists(f"{self.root}/{name}")

    def _ask(self, *arguments: str, given: bytes = b"") -> bytes:
        with suppress(GitFailed):
            return ask_git(self.root, *arguments, given=given) if self.has_git else b""
        return b""


def _read(path: Path) -> bytes:
    try:
        return files.read_regular(path, LARGEST_FILE)[0]
    except (OSError, ValueError, files.TooLarge):
        return b""
