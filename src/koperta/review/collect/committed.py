"""Lists every file that differs from a commit. `recorded.py` does so for a checkpoint."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from koperta.git.repository import Repository
from koperta.git.running import GitFailed, NoRepository
from koperta.git.working_tree import Differing, WorkingTree
from koperta.review.collect.bases import Start, commit_at, predates_history, start_commit
from koperta.review.collect.declared import Declared
from koperta.review.collect.project import Project
from koperta.review.collect.renames import with_renames
from koperta.review.collect.versions import IGNORED, Pair, Version, change_of, with_code_pages
from koperta.review.model import MOST_CHANGES, Base, Change, Comparison
from koperta.system.paths import folders_of
from koperta.text import counted

_MOST_REPOSITORIES = 100


def against_later_commits(project: Project, start: Start, declared: Declared) -> list[Comparison]:
    """Compare with the last commit and the branch's start, beside a checkpoint of the start."""
    try:
        return _Finder(project, start, declared).compare_with_later(other_than="")
    except GitFailed:
        return []


def against_commits(
    project: Project, start: Start, declared: Declared, is_a_check: bool
) -> list[Comparison]:
    """Compare with the work's start, the last commit and the branch's start, where they differ."""
    finder = _Finder(project, start, declared)
    try:
        first = finder.compare(*_first_base(project.repository, start), is_first=True)
        return [first] if is_a_check else [first, *finder.compare_with_later(first.commit)]
    except GitFailed as failure:
        return [finder.without_git(failure)]


def start_in_worktree(project: Project, start: Start) -> Start:
    """A worktree that was made after the start begins at the commit that it first had."""
    with suppress(GitFailed):
        if (moves := project.repository.reflog) and not commit_at(project.repository, start):
            return replace(start, commit=moves[-1].commit)
    return start


def about_unlisted(count: int) -> str:
    return f"{counted(count, 'more changed file')} cannot be listed: the limit is {MOST_CHANGES:,}."


def _first_base(repository: Repository, start: Start) -> tuple[Comparison, str]:
    """Give the work's start, or else the last commit with a sentence on why."""
    since = f"since the {start.noun} began"
    if not repository.head:
        return Comparison("commit", "not yet committed"), ""
    if predates_history(repository, start):
        return Comparison("start", f"{since}, before the first commit"), ""
    began, why_not = start_commit(repository, start)
    if began:
        return Comparison("start", since, commit=began), ""
    return Comparison("commit", "since the last commit", commit=repository.head), why_not


class _Finder:
    def __init__(self, project: Project, start: Start, declared: Declared) -> None:
        self._project, self._start, self._declared = project, start, declared
        self._trees: dict[str, WorkingTree] = {}  # Each key is a folder, and ends in `/`.
        self._blobs: dict[str, bytes] = {}  # Most files are the same at each base.
        self._changes: dict[Pair, Change] = {}
        self._room = MOST_CHANGES  # Below zero, it counts the files that cannot be listed.

    def compare_with_later(self, other_than: str) -> list[Comparison]:
        head, fork = self._project.repository.head, self._project.repository.branch_start()
        bases = [Comparison("commit", "since the last commit", commit=head)]
        if fork != head:
            bases.append(Comparison("branch", "since the branch began", commit=fork))
        return [self.compare(base) for base in bases if base.commit not in ("", other_than)]

    def compare(self, empty: Comparison, doubt: str = "", is_first: bool = False) -> Comparison:
        """`doubt` says why the base that was wanted could not be had."""
        repository, declared = self._project.repository, self._declared
        self._room = max(0, MOST_CHANGES - len(declared.outside) - len(declared.changed))
        pairs = with_renames(list(self._pairs(repository, "", empty.commit, empty.base)))
        # That a declared file has not changed is news only against the base that it is about.
        kept = declared.changed if is_first else {}
        changes = self._changes_of([p for p in pairs if not p.is_unchanged or p.name in kept])
        changes = [c for c in changes if c.status != "unchanged" or c.name in kept]
        remarks = [about_unlisted(-self._room)] if self._room < 0 else []
        if doubt:
            remarks.insert(0, doubt)
            changes = [_doubted(change, self._start.noun) for change in changes]
        subject = (empty.commit and repository.subject(empty.commit)) or ""
        listed = declared.completed(changes)
        return replace(empty, subject=subject, changes=listed, remarks=tuple(remarks))

    def without_git(self, failure: GitFailed) -> Comparison:
        why = f"It is shown in full: {failure}."
        names = self._declared.changed
        changes = self._declared.completed(self._changes_of(self._shown_in_full(names, why)))
        is_plain = isinstance(failure, NoRepository)
        remark = f"{'Other changes' if names else 'Changes'} cannot be found: {failure}"
        remarks = () if is_plain and names else (f"{remark}." if is_plain else remark,)
        title = "with no git history" if is_plain else "that git could not compare"
        return Comparison("commit", title, changes=changes, remarks=remarks)

    def _shown_in_full(self, names: Iterable[str], why: str) -> list[Pair]:
        return [Pair.without_old_version(self._project, name, why) for name in names]

    def _changes_of(self, pairs: list[Pair]) -> list[Change]:
        pairs = list(with_code_pages(pairs, self._project))
        for pair in pairs:
            if pair not in self._changes:
                self._changes[pair] = self._declared.marked(change_of(pair))
        return [self._changes[pair] for pair in pairs]

    def _pairs(
        self, repository: Repository, folder: str, commit: str, base: Base
    ) -> Iterator[Pair]:
        """Walk one repository and those inside it. `folder` is its place in the project."""
        if folder not in self._trees:
            is_left_out = self._project.is_part_of_a_run
            self._trees[folder] = WorkingTree(repository, lambda name: is_left_out(folder + name))
        tree, entries = self._trees[folder], repository.tree(commit)
        inner = tree.inner_repositories(commit)
        files = {file.name: file for file in tree.differing(commit)}
        named = [n.removeprefix(folder) for n in self._declared.changed if n.startswith(folder)]
        ignored = []
        for name in named:
            if name in files or name in inner:
                continue
            above = (f for f in folders_of(name) if os.path.lexists(repository.folder / f / ".git"))
            if holder := next(above, ""):
                inner.setdefault(holder, "")
            elif old := entries.get(name):
                same = Version.on_disk(self._project, folder + name, old.mode)
                yield Pair(same, same, is_unchanged=True)
            else:
                ignored.append(folder + name)
        others = [name for name in files if folder + name not in self._declared.changed]
        for name in others[max(0, self._room) :]:
            del files[name]
        self._room -= len(others)
        yield from self._read(tree, folder, list(files.values()))
        yield from self._shown_in_full(ignored, IGNORED)
        for name, recorded in inner.items():
            yield from self._inner_pairs(tree, folder, name, recorded, base)

    def _inner_pairs(
        self, outer: WorkingTree, folder: str, name: str, recorded: str, base: Base
    ) -> Iterator[Pair]:
        path, place = outer.repository.folder / name, folder + name
        if not (outer.is_real_folder(name) and os.path.lexists(path / ".git")):
            if (now := outer.staged(name)) != recorded:
                moved = f"{_moved(recorded, now)} Its files are not checked out."
                yield Pair.remark_on(place, moved if now else "This submodule is gone.")
            return
        try:
            if len(self._trees) > _MOST_REPOSITORIES and f"{place}/" not in self._trees:
                raise GitFailed(f"there are more than {_MOST_REPOSITORIES} repositories in here")
            inner = Repository(path)
            commit = recorded or self._own_base(inner, base)
            if not recorded and (outer.staged(name) or self._is_fresh_clone(outer, inner, base)):
                yield Pair.remark_on(place, f"This repository is new here, at {inner.head[:7]}.")
            if commit and inner.subject(commit) is None:
                raise GitFailed(f"its commit {commit[:7]} cannot be had")
            pairs = list(self._pairs(inner, f"{place}/", commit, base))
            yield from pairs
            if recorded not in ("", inner.head) and all(p.is_unchanged for p in pairs):
                yield Pair.remark_on(place, f"{_moved(recorded, inner.head)} No file differs.")
        except GitFailed as failure:
            why = f"The repository {place} cannot be compared: {failure}."
            yield Pair.remark_on(place, why)
            inside = (name for name in self._declared.changed if name.startswith(f"{place}/"))
            yield from self._shown_in_full(inside, why)

    def _own_base(self, repository: Repository, base: Base) -> str:
        """Choose a base for an inner repository that the outer one records no commit of."""
        if base == "commit" or not self._start.has_time:
            return repository.head
        if began := commit_at(repository, self._start):
            return began
        # One that was made after the start has changed since it was cloned, or is new in full.
        oldest = repository.reflog[-1:]
        return next(("" if m.is_first_commit else m.commit for m in oldest), repository.head)

    def _is_fresh_clone(self, outer: WorkingTree, inner: Repository, base: Base) -> bool:
        if base != "start" or not self._start.has_time:
            return False
        is_worktree = inner.shared_folder.resolve() == outer.repository.shared_folder.resolve()
        return bool(inner.reflog) and not (is_worktree or commit_at(inner, self._start))

    def _read(self, tree: WorkingTree, folder: str, files: list[Differing]) -> Iterator[Pair]:
        repository, project = tree.repository, self._project
        attributes = repository.attributes([file.name for file in files])
        converted = tree.with_converted_line_ends([file.name for file in files if file.old])
        sizes = repository.sizes({file.old.object_id for file in files if file.old})
        # The declared files get the budget first, and each old version just after its new one.
        files.sort(key=lambda file: not self._declared.includes(folder + file.name))
        news, wanted = {}, set()
        for name, old, mode in files:
            new = None if mode is None else Version.on_disk(self._project, folder + name, mode)
            news[name] = new and replace(new, object_id=tree.staged(name))
            if old and project.spend(old.object_id, sizes.get(old.object_id)):
                wanted.add(old.object_id)
        self._blobs |= repository.blobs(wanted - self._blobs.keys())
        for name, old, _ in files:
            given, before = attributes[name], None
            if old:
                data, size = self._blobs.get(old.object_id), sizes.get(old.object_id)
                before = Version.stored(folder + name, *old, data, size)
            yield Pair(
                before,
                news[name],
                converts_line_ends=name in converted,
                converts_encoding=bool(old) and "working-tree-encoding" in given,
                stamps_id=given.get("ident") == "set",
                filter_name=given.get("filter", "").replace("unset", "")[:100] if old else "",
            )


def _moved(old_commit: str, commit: str) -> str:
    return f"This submodule moved from {old_commit[:7] or 'nothing'} to {commit[:7]}."


def _doubted(change: Change, noun: str) -> Change:
    """A file that is as in the last commit may still have been changed, and committed."""
    if change.status != "unchanged":
        return change
    remark = f"It has no uncommitted edit. Its version from before the {noun} cannot be had."
    return replace(change, status="unknown", old_text=None, remarks=(remark, *change.remarks))
