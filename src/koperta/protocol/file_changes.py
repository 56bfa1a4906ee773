"""What a tool call would do to files, and which of its arguments say nothing more than that."""

from collections.abc import Iterable, Sequence
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from koperta.protocol.payload import Json


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Replacement(_Model):
    """One passage of a file, and what is to stand in its place."""

    old: str
    new: str
    everywhere: bool = False


class FileChange(_Model):
    """What a tool call would do to one file."""

    path: str
    content: str | None = None
    """The whole new text, for a write."""
    replacements: tuple[Replacement, ...] = ()
    replaced_as: Literal["claude-code"] | None = None
    """The client whose way of replacing holds. With none, the texts are taken as they are."""
    hunks: str = ""
    """The lines of a Codex patch that follow the file's heading."""
    deleted: bool = False
    moved_to: str | None = None
    folder_unknown: bool = False
    """The path is relative, and the asker cannot tell to what."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        """Only one of them could be drawn."""
        ways = (self.content is not None or self.replacements, self.hunks, self.deleted)
        if sum(map(bool, ways)) > 1:
            raise ValueError("A change is only one of an edit, a patch and a deletion.")
        return self

    @property
    def new_texts(self) -> list[str]:
        """All that the change may put into the file."""
        added = "\n".join(line[1:] for line in self.hunks.split("\n") if line.startswith("+"))
        return list(filter(None, [self.content, added, *(part.new for part in self.replacements)]))


def drawn_arguments(
    arguments: Json, texts: Iterable[str | None], changes: Sequence[FileChange]
) -> set[str]:
    """The names of the arguments that equal one of `texts`, or what `changes` hold.

    The asker names those that need no row of their own. Taken on trust, that would hide any.
    """
    contents = (change.content for change in changes if not change.replacements)
    drawn_texts = set(filter(None, [*texts, *contents]))
    names = {n for n, value in arguments.items() if isinstance(value, str) and value in drawn_texts}
    patch = arguments.get("patch")
    if changes and isinstance(patch, str) and patch.strip() == _as_patch(changes):
        names.add("patch")
    if len(changes) == 1:
        names |= _parts_of_edit(arguments, changes[0])
    return names


def _parts_of_edit(arguments: Json, change: FileChange) -> set[str]:
    parts: Json = {"file_path": change.path}
    if change.content is not None and not change.replacements:
        parts["content"] = change.content
    edits = list(map(_as_arguments, change.replacements))
    if len(edits) == 1:
        parts |= edits[0]
    names = {name for name, part in parts.items() if arguments.get(name) == part}
    given = arguments.get("edits")
    if edits and isinstance(given, list):
        whole = [{"replace_all": False} | e if isinstance(e, dict) else e for e in given]
        names |= {"edits"} if whole == edits else set()
    return names


def _as_arguments(part: Replacement) -> Json:
    return {"old_string": part.old, "new_string": part.new, "replace_all": part.everywhere}


def _as_patch(changes: Sequence[FileChange]) -> str:
    return "".join(["*** Begin Patch\n", *map(_as_section, changes), "*** End Patch"])


def _as_section(change: FileChange) -> str:
    if change.deleted:
        return f"*** Delete File: {change.path}\n"
    if change.content is not None and not change.replacements:
        lines = change.content.split("\n")[:-1]
        return f"*** Add File: {change.path}\n" + "".join(f"+{line}\n" for line in lines)
    move = "" if change.moved_to is None else f"*** Move to: {change.moved_to}\n"
    return f"*** Update File: {change.path}\n{move}{change.hunks}"
