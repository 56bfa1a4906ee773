"""The git object store that holds a project's checkpoints.

Git is given none of the project's or the user's settings. So it runs no hook or filter, converts no
line end, and stores each file byte for byte.
"""

import json
import os
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from koperta import home
from koperta.checkpoints.model import Checkpoint, Entry, Versions
from koperta.git.formats import (
    EXECUTABLE,
    FILE,
    LINK,
    blob_id,
    parse_tree,
    read_blobs,
    read_sizes,
    split_records,
)
from koperta.git.running import GitFailed, in_batches, run_git
from koperta.system.files import HAS_MODES
from koperta.system.paths import name_key

_TIMEOUT_S = 600
_CONFIG = f"""\
[core]
repositoryformatversion = 0
filemode = {HAS_MODES}
ignorecase = {name_key("A") == "a"}
protectNTFS = {not HAS_MODES}
protectHFS = false
longpaths = true
excludesFile =
attributesFile =
[index]
version = 4
skipHash = true
"""
_ATTRIBUTES = "* -text -ident !eol !filter !working-tree-encoding\n"


class Modes:
    """The permissions of files and folders. Only those that differ from the usual are listed."""

    def __init__(
        self, usual: int = 0o644, others: dict[str, int] | None = None, empty: Iterable[str] = ()
    ) -> None:
        self.usual, self.others = usual, others or {}
        self.empty = sorted(empty)  # The tree has no file in these folders. Each ends in a slash.

    def of(self, name: str, is_executable: bool) -> int:
        usual = self.usual | (self.usual & 0o444) >> 2 if is_executable else self.usual
        return self.others.get(name, usual)

    def note(self, name: str, mode: int) -> None:
        self.others.pop(name, None)
        permissions = stat.S_IMODE(mode)
        is_executable = bool(mode & stat.S_IXUSR) and (HAS_MODES or stat.S_ISDIR(mode))
        if not stat.S_ISLNK(mode) and permissions != self.of(name, is_executable):
            self.others[name] = permissions


class Objects:
    """Every method may raise GitFailed or OSError."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        inherited = {n: value for n, value in os.environ.items() if not n.startswith("GIT_")}
        self._environment = inherited | {
            "GIT_DIR": str(folder.absolute()),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_LITERAL_PATHSPECS": "1",
            "LC_ALL": "C",
        }
        self._modes: dict[str, Modes] = {"": Modes()}

    def create(self) -> None:
        if not (self.folder / "HEAD").exists():
            for name in ("objects", "refs"):
                (self.folder / name).mkdir(parents=True, exist_ok=True)
            home.replace_file(self.folder / "config", _CONFIG)
            home.replace_file(self.folder / "info" / "attributes", _ATTRIBUTES)
            home.replace_file(self.folder / "HEAD", "ref: refs/heads/none\n")

    def git(self, *arguments: str, given: bytes = b"") -> bytes:
        return run_git(self.folder, arguments, self._environment, given, _TIMEOUT_S)

    def git_in(self, root: Path, index: Path, *arguments: str, given: bytes = b"") -> bytes:
        """Run git on a checkout's files, with an index of koperta's own."""
        place = {"GIT_WORK_TREE": str(root), "GIT_INDEX_FILE": str(index.absolute())}
        return run_git(root, arguments, self._environment | place, given, _TIMEOUT_S)

    def put(self, data: bytes) -> str:
        blob = blob_id(data)
        if not (self.folder / "objects" / blob[:2] / blob[2:]).exists():
            self.git("hash-object", "-w", "--stdin", given=data)
        return blob

    def sizes(self, blobs: Collection[str]) -> dict[str, int]:
        return read_sizes(self.git, blobs)

    def read(self, blobs: Collection[str]) -> dict[str, bytes]:
        found = read_blobs(self.git, blobs)
        if any(blob not in found for blob in blobs):
            raise GitFailed(f"a file is missing from {self.folder}")
        return found

    def modes(self, checkpoint: Checkpoint) -> Modes:
        if (blob := checkpoint.modes) not in self._modes:
            self._modes[blob] = Modes(*json.loads(self.read([blob])[blob]))
        return self._modes[blob]

    def put_modes(self, modes: Modes) -> str:
        fields = [modes.usual, modes.others, modes.empty]
        blob = self.put(json.dumps(fields, sort_keys=True).encode())
        self._modes[blob] = modes
        return blob

    def entries(self, checkpoint: Checkpoint, names: Iterable[str]) -> dict[str, Entry | None]:
        found = {name: checkpoint.extras.get(name) for name in names}
        for batch in in_batches(name for name in found if name not in checkpoint.extras):
            tree = parse_tree(self.git("ls-tree", "-z", checkpoint.tree, "--", *batch))
            for name in tree.keys() & batch:
                found[name] = self._entry(checkpoint, name, *tree[name])
        return found

    def folders(self, checkpoint: Checkpoint) -> set[str]:
        return set(split_records(self.git("ls-tree", "-drz", "--name-only", checkpoint.tree)))

    def difference(self, old: Checkpoint, new: Checkpoint) -> dict[str, Versions]:
        """Give both versions of each file that differs."""
        found: dict[str, Versions] = {}
        command = ("diff-tree", "-r", "-z", old.tree, new.tree)
        records = split_records(self.git(*command)) if old.tree != new.tree else []
        for details, name in zip(records[::2], records[1::2], strict=True):
            old_mode, mode, old_blob, blob, _ = details[1:].split()
            found[name] = (
                old.extras.get(name, self._entry(old, name, int(old_mode, 8), old_blob)),
                new.extras.get(name, self._entry(new, name, int(mode, 8), blob)),
            )
        unlike = {name for name, _ in old.extras.items() ^ new.extras.items()}
        if old.modes != new.modes:
            modes = self.modes(old).others.items() ^ self.modes(new).others.items()
            unlike |= {name for name, _ in modes if not name.endswith("/")}
        before, after = (self.entries(side, unlike - found.keys()) for side in (old, new))
        found |= {name: (before[name], after[name]) for name in before}
        return {name: found[name] for name in sorted(found) if found[name][0] != found[name][1]}

    def size(self) -> int:
        total = 0
        for folder, _, names in os.walk(self.folder):
            for name in names:
                with suppress(OSError):
                    total += os.path.getsize(os.path.join(folder, name))
        return total

    def _entry(self, checkpoint: Checkpoint, name: str, mode: int, blob: str) -> Entry | None:
        if mode == LINK:
            return Entry(LINK, blob)
        if mode not in (FILE, EXECUTABLE):
            return None
        return Entry(stat.S_IFREG | self.modes(checkpoint).of(name, mode == EXECUTABLE), blob)
