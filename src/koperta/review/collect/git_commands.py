"""Works out what a command's `git add`, `git commit` and `git push` would take.

Git's own dry runs would start the repository's filters, hooks and remote helpers, so this reads the
command's words and asks git only for lists.
"""

import os
import re
from itertools import islice
from pathlib import Path

from koperta.git.formats import split_records
from koperta.git.repository import Repository
from koperta.git.running import GitFailed, ask_git
from koperta.git.working_tree import WorkingTree
from koperta.protocol.prompts import ToolCall
from koperta.review.collect.git_push import push_preview
from koperta.review.collect.git_words import GitCommand, commands_in
from koperta.review.model import GitPreview
from koperta.text import counted

_MOST_COMMANDS = 10
_MOST_LISTED = 40
_WORDS = {"A": "new", "D": "deleted"}
_UNTOLD = {"-p", "--patch", "-i", "--interactive", "-e", "--pathspec-from-file"}


def git_previews(call: ToolCall, project: Path) -> tuple[GitPreview, ...]:
    """Each goes by the files as they are now, and by what earlier parts of the command stage."""
    if not (call.command and re.search(r"\b(?:add|stage|commit|push)\b", call.command)):
        return ()
    previews, areas = list[GitPreview](), dict[Path, _StagingArea]()
    for command in islice(commands_in(call, project), _MOST_COMMANDS):
        if not command.is_foreseeable:
            previews.append(GitPreview(f"{command.untold}."))
            continue
        try:
            top = Path(ask_git(command.folder, "rev-parse", "--show-toplevel").decode().strip())
            if top not in areas:
                areas[top] = _StagingArea(top)
            preview = areas[top].preview(command)
            if previews and _repeats_the_add(preview, previews[-1]):
                previews.pop()
            previews.append(preview)
        except (GitFailed, ValueError) as failure:
            why = failure if os.path.isdir(command.folder) else "its folder is not there yet"
            previews.append(GitPreview(f"What git {command.verb} takes cannot be told: {why}."))
    return tuple(previews)


def _repeats_the_add(preview: GitPreview, before: GitPreview) -> bool:
    """A commit that takes just what the `git add` before it did needs no second list."""
    is_pair = before.name.startswith("git add") and preview.name.startswith("git commit")
    return is_pair and preview.lines == before.lines


class _StagingArea:
    """A repository's index, as the command's earlier parts would leave it."""

    def __init__(self, top: Path) -> None:
        self._repository = repository = Repository(top)
        self._tree = WorkingTree(repository, lambda name: False)
        self._staged = self._tree.staged_changes()
        self._commits = 0  # The command itself makes these.

    def preview(self, command: GitCommand) -> GitPreview:
        is_computed = any(re.search(r"[$`]", word) for word in command.operands)
        if is_computed or (command.verb != "push" and command.has(*_UNTOLD)):
            return GitPreview(f"{command.untold}.")
        if command.verb == "push":
            return _listed(*push_preview(command, bool(self._repository.head), self._commits))
        is_add = command.verb == "add"
        if is_add:
            is_all = command.has("-A", "--all", "-u", "--update")
            files = self._picked(command, is_all, not command.has("-u", "--update"))
        else:
            picked = self._picked(command, command.has("-a", "--all"), with_new=False)
            is_only = command.operands and not command.has("--include")
            matching = self._matching(command, False) if is_only else self._staged.keys()
            files = picked | {name: self._staged[name] for name in self._staged.keys() & matching}
        if not (command.has("--dry-run") or (is_add and command.has("-n"))):
            rest = {name: word for name, word in self._staged.items() if name not in files}
            self._staged = self._staged | files if is_add else rest
            self._commits += not is_add
        heading = f"git {command.verb} takes {counted(len(files), 'file') if files else 'no file'}"
        heading += ", into the last commit" if command.has("--amend") else ""
        rows = [f"{_WORDS.get(files[name], 'changed'):<8}{name}" for name in sorted(files)]
        # A new file is the one that is most often taken by mistake, so it is never cut off first.
        return _listed(heading, sorted(rows, key=lambda row: not row.startswith("new")))

    def _picked(self, command: GitCommand, is_all: bool, with_new: bool) -> dict[str, str]:
        if not (command.operands or is_all):
            return {}
        names, unstaged = self._matching(command, with_new), self._tree.unstaged_changes()
        new = {name: "A" for name in names if with_new and not self._tree.staged(name)}
        return {name: unstaged[name] for name in names & unstaged.keys()} | new

    def _matching(self, command: GitCommand, with_new: bool) -> set[str]:
        listing = ["ls-files", "-z", "--full-name", "--cached"]
        listing += ["--others"] if with_new else []
        listing += [] if command.has("-f", "--force") else ["--exclude-standard"]
        paths = command.operands or [":/"]
        found = set(split_records(ask_git(command.folder, *listing, "--", *paths)))
        gone = ("diff-index", "--cached", "-z", "--name-only", "HEAD", "--", *paths)
        staged = split_records(ask_git(command.folder, *gone)) if self._repository.head else []
        named = {self._from_top(command, path) for path in paths} & self._staged.keys()
        return found | named | set(staged if command.verb == "commit" else ())

    def _from_top(self, command: GitCommand, path: str) -> str:
        full, top = (command.folder / path).resolve(), self._repository.folder.resolve()
        return full.relative_to(top).as_posix() if full.is_relative_to(top) else path


def _listed(heading: str, rows: list[str]) -> GitPreview:
    more = [f"and {len(rows) - _MOST_LISTED:,} more"] if len(rows) > _MOST_LISTED else []
    return GitPreview(heading, (*(row[:1000] for row in rows[:_MOST_LISTED]), *more))
