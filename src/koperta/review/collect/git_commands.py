"""Works out what a command's `git add`, `git commit` and `git push` would take.

Git's own dry runs would start the repository's filters, hooks and remote helpers, so this reads the
command's words and asks git only for lists.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from koperta.git.formats import split_records
from koperta.git.repository import Repository
from koperta.git.running import GitFailed, ask_git, try_git
from koperta.git.working_tree import WorkingTree
from koperta.marks.programs import program_name
from koperta.marks.script import Script
from koperta.marks.syntax import SyntaxTree
from koperta.protocol.prompts import ToolCall
from koperta.review.model import GitPreview
from koperta.system.paths import native_path
from koperta.text import counted

_MOST_COMMANDS = 10
_MOST_LISTED = 40
_WORDS = {"A": "new", "D": "deleted"}
# Each of these options is followed by a value, which is no path.
_WITH_VALUE = {
    "add": ("", ("--chmod",)),
    "commit": (
        "mFCct",
        ("--message", "--file", "--author", "--date", "--fixup", "--squash", "--trailer"),
    ),
    "push": ("o", ("--push-option", "--repo", "--receive-pack", "--exec")),
}
_UNTOLD = {"-p", "--patch", "-i", "--interactive", "-e", "--pathspec-from-file"}


@dataclass
class _Command:
    verb: str
    folder: Path
    options: set[str] = field(default_factory=set)
    operands: list[str] = field(default_factory=list)

    def has(self, *options: str) -> bool:
        return not self.options.isdisjoint(options)


def git_previews(call: ToolCall, project: Path) -> tuple[GitPreview, ...]:
    """Each goes by the files as they are now, and by what earlier parts of the command stage."""
    if not (call.command and re.search(r"\b(?:add|stage|commit|push)\b", call.command)):
        return ()
    previews, checkouts = list[GitPreview](), dict[Path, _Checkout]()
    for command in list(_commands(call, project / native_path(call.folder or "")))[:_MOST_COMMANDS]:
        try:
            top = Path(ask_git(command.folder, "rev-parse", "--show-toplevel").decode().strip())
            if top not in checkouts:
                checkouts[top] = _Checkout(top)
            preview = checkouts[top].preview(command)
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


def _commands(call: ToolCall, folder: Path) -> Iterator[_Command]:
    is_powershell = call.tool.lower() in ("powershell", "pwsh", "cmd")
    folders: dict[tuple[int, ...], Path] = {(): folder}
    for invocation in Script(SyntaxTree(call.command or "", is_powershell)).invocations:
        words, subshell = [word.text for word in invocation.words], invocation.subshell
        here = folders[max((key for key in folders if subshell[: len(key)] == key), key=len)]
        if words[:1] in (["cd"], ["pushd"], ["Set-Location"]) and words[1:]:
            folders[subshell] = here / native_path(words[-1])
        elif words and program_name(words.pop(0)) == "git":
            while words and words[0].startswith("-"):
                option = words.pop(0)
                value = words.pop(0) if option in ("-C", "-c") and words else ""
                here = here / native_path(value) if option == "-C" else here
            verb = "add" if words[:1] == ["stage"] else "".join(words[:1])
            # Windows would log in to another host merely to look at a folder there.
            if verb in _WITH_VALUE and not str(here).startswith(("\\\\", "//")):
                yield _parsed(_Command(verb, here), words[1:])


def _parsed(command: _Command, words: list[str]) -> _Command:
    letters, names = _WITH_VALUE[command.verb]
    rest = iter(words)
    for word in rest:
        if word == "--":
            command.operands += rest
        elif word.startswith("--"):
            command.options.add(word.partition("=")[0])
            if word in names:
                next(rest, "")
        elif word.startswith("-"):
            for position, letter in enumerate(word[1:], 2):
                command.options.add(f"-{letter}")
                if letter in letters:
                    if position == len(word):
                        next(rest, "")
                    break
        else:
            command.operands.append(word)
    return command


class _Checkout:
    """A repository, as the command's earlier parts would leave it."""

    def __init__(self, top: Path) -> None:
        self._repository = repository = Repository(top)
        self._tree = WorkingTree(repository, lambda name: False)
        self._staged = self._tree.staged_changes()
        self._commits = 0  # The command itself makes these.

    def preview(self, command: _Command) -> GitPreview:
        is_computed = any(re.search(r"[$`]", word) for word in command.operands)
        if is_computed or (command.verb != "push" and command.has(*_UNTOLD)):
            return _untold(command)
        if command.verb == "push":
            return self._push(command)
        is_add = command.verb == "add"
        if is_add:
            is_all = command.has("-A", "--all", "-u", "--update")
            files = self._picked(command, is_all, not command.has("-u", "--update"))
        else:
            picked = self._picked(command, command.has("-a", "--all"), with_new=False)
            is_only = command.operands and not command.has("--include")
            matching = self._matching(command, False) if is_only else self._staged.keys()
            files = picked | {name: self._staged[name] for name in self._staged.keys() & matching}
        if not command.has("--dry-run", *["-n"] * is_add):
            rest = {name: word for name, word in self._staged.items() if name not in files}
            self._staged = self._staged | files if is_add else rest
            self._commits += not is_add
        heading = f"git {command.verb} takes {counted(len(files), 'file') if files else 'no file'}"
        heading += ", into the last commit" if command.has("--amend") else ""
        rows = [f"{_WORDS.get(files[name], 'changed'):<8}{name}" for name in sorted(files)]
        # A new file is the one that is most often taken by mistake, so it is never cut off first.
        return _listed(heading, sorted(rows, key=lambda row: not row.startswith("new")))

    def _picked(self, command: _Command, is_all: bool, with_new: bool) -> dict[str, str]:
        if not (command.operands or is_all):
            return {}
        names, unstaged = self._matching(command, with_new), self._tree.unstaged_changes()
        new = {name: "A" for name in names if with_new and not self._tree.staged(name)}
        return {name: unstaged[name] for name in names & unstaged.keys()} | new

    def _matching(self, command: _Command, with_new: bool) -> set[str]:
        ignoring = [] if command.has("-f", "--force") else ["--exclude-standard"]
        listing = ["ls-files", "-z", "--full-name", "--cached", *["--others"] * with_new, *ignoring]
        paths = command.operands or [":/"]
        found = set(split_records(ask_git(command.folder, *listing, "--", *paths)))
        gone = ("diff-index", "--cached", "-z", "--name-only", "HEAD", "--", *paths)
        staged = split_records(ask_git(command.folder, *gone)) if self._repository.head else []
        named = {self._from_top(command, path) for path in paths} & self._staged.keys()
        return found | named | set(staged if command.verb == "commit" else ())

    def _from_top(self, command: _Command, path: str) -> str:
        full, top = (command.folder / path).resolve(), self._repository.folder.resolve()
        return full.relative_to(top).as_posix() if full.is_relative_to(top) else path

    def _push(self, command: _Command) -> GitPreview:
        folder, (remote, *refspecs) = command.folder, command.operands or [""]
        branch = try_git(folder, "symbolic-ref", "--short", "-q", "HEAD")
        keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
        remote = remote or next(
            filter(None, (try_git(folder, "config", k) for k in keys)), "origin"
        )
        if command.has("-d", "--delete") or (refspecs and all(r[:1] == ":" for r in refspecs)):
            return GitPreview(
                f"git push deletes {', '.join(refspecs).replace(':', '')} on {remote}"
            )
        wide = ["--branches"] * command.has("--all", "--branches", "--mirror")
        wide += ["--tags"] * command.has("--tags", "--mirror")
        sources = self._sources(refspecs) or ["HEAD"] * (not wide)
        is_current = bool({"HEAD", branch} & set(sources)) or "--branches" in wide
        commits = ["(new)   the commit that this command makes"] * (self._commits * is_current)
        if not self._repository.head:  # The branch has no commit yet, so git cannot name it.
            sources = [source for source in sources if source not in ("HEAD", branch)]
        for source in sources:
            if not try_git(folder, "rev-parse", "-q", "--verify", "--end-of-options", source):
                return _untold(command, f"there is no branch or tag {source} here yet")
        if sources or wide:
            known = ("--not", f"--remotes={remote}", "--not", *wide, "--end-of-options", *sources)
            listing = ask_git(folder, "log", "--format=%h %s", "-n100000", *known, "--")
            commits += listing.decode("utf-8", "replace").split("\n")[:-1]
        count = counted(len(commits), "commit") if commits else "no commit"
        if not commits or try_git(folder, "rev-parse", f"--remotes={remote}"):
            heading = f"git push sends {count} that {remote} did not have when last fetched"
        else:
            heading = f"git push sends up to {count}: nothing was ever fetched from {remote}"
        return _listed(heading, commits)

    def _sources(self, refspecs: list[str]) -> list[str]:
        """Name what is pushed. `tag v1` is git's short form, and a `*` stands for many refs."""
        sources, rest = [], iter(refspecs)
        for spec in rest:
            source = next(rest, spec) if spec == "tag" else spec.lstrip("+").partition(":")[0]
            if "*" in source:
                refs = try_git(self._repository.folder, "for-each-ref", "--format=%(refname)")
                sources += [ref for ref in refs.split() if fnmatchcase(ref, source)] or [source]
            elif source:
                sources.append(source)
        return sources


def _untold(command: _Command, why: str = "") -> GitPreview:
    """An earlier part of the command may well make what is missing, so this is no failure."""
    heading = f"What git {command.verb} takes is known only when it runs"
    return GitPreview(f"{heading}: {why}." if why else f"{heading}.")


def _listed(heading: str, rows: list[str]) -> GitPreview:
    more = [f"and {len(rows) - _MOST_LISTED:,} more"] if len(rows) > _MOST_LISTED else []
    return GitPreview(heading, (*(row[:1000] for row in rows[:_MOST_LISTED]), *more))
