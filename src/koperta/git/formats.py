"""The forms in which git prints things, and reads them."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

LINK, SUBMODULE, FILE, EXECUTABLE = 0o120000, 0o160000, 0o100644, 0o100755

Git = Callable[..., bytes]  # It takes git's arguments, and its input as `given`.


class TreeEntry(NamedTuple):
    mode: int
    object_id: str


def split_records(output: bytes | str) -> list[str]:
    """Read what git prints under `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


def join_records(records: Iterable[str]) -> bytes:
    """Write what git reads under `-z`."""
    return os.fsencode("".join(f"{record}\0" for record in records))


def join_lines(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\n" for line in lines))


def parse_tree(output: bytes | str) -> dict[str, TreeEntry]:
    """Read what `ls-tree -z` prints."""
    entries = {}
    for record in split_records(output):
        details, _, name = record.partition("\t")
        mode, _, object_id = details.split()
        entries[name] = TreeEntry(int(mode, 8), object_id)
    return entries


def parse_worktrees(output: bytes | str) -> dict[Path, str]:
    """Read `worktree list --porcelain` as each checkout with its branch, the main one first."""
    found = {}
    for entry in filter(None, os.fsdecode(output).strip().split("\n\n")):
        fields = dict(line.partition(" ")[::2] for line in entry.split("\n"))
        branch = fields.get("branch", "").removeprefix("refs/heads/")
        found[Path(fields["worktree"]).resolve()] = branch
    return found


def read_sizes(git: Git, object_ids: Collection[str], *options: str) -> dict[str, int]:
    """An object that git does not have is left out."""
    if not object_ids:
        return {}
    listed = git("cat-file", "--batch-check", *options, given=join_lines(object_ids))
    rows = map(str.split, listed.decode().splitlines())
    return {words[0]: int(words[-1]) for words in rows if words[-1].isdecimal()}


def read_blobs(git: Git, object_ids: Collection[str]) -> dict[str, bytes]:
    """An object that git does not have is left out."""
    output = git("cat-file", "--batch", given=join_lines(object_ids)) if object_ids else b""
    position, blobs = 0, {}
    for object_id in object_ids:
        end = output.index(b"\n", position)
        size, position = output[position:end].rpartition(b" ")[2], end + 1
        if size.isdigit():
            blobs[object_id] = output[position : position + int(size)]
            position += int(size) + 1
    return blobs


def blob_id(data: bytes, algorithm: str = "sha1") -> str:
    digest = hashlib.new(algorithm, b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()
