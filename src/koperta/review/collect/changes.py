"""Every file that differs from a commit, whether or not the agent has named it."""

import os
from collections.abc import Iterator
from dataclasses import replace

from koperta.git.repository import Repository
from koperta.git.running import GitFailed, NoRepository
from koperta.git.working_tree import Differing, WorkingTree
from koperta.review.collect.bases import Start, commit_at, predates_history, start_commit
from koperta.review.collect.declared import (
    IGNORED,
    Declared,
    on_disk,
    remark_on,
    without_old_version,
)
from koperta.review.collect.project import Project
from koperta.review.collect.renames import with_renames
from koperta.review.collect.versions import Pair, Version, change_of, why_unread, with_code_pages
from koperta.review.model import MAX_BYTES, MOST_CHANGES, Base, Change, Comparison
from koperta.system.paths import folders_of
from koperta.text import counted

_MOST_REPOSITORIES = 100


def against_later_commits(project: Project, start: Start, declared: Declared) -> list[Comparison]:
    """Compare with the last commit and the branch's start, beside a checkpoint of the start."""
    finder = _Finder(project, start, declared)
    try:
        repository = Repository(project.root)
        bases = [Comparison("commit", "since the last commit", commit=repository.head)]
        if (fork := repository.branch_start()) not in ("", repository.head):
            bases.append(Comparison("branch", "since the branch began", commit=fork))
        return [finder.compare(repository, base) for base in bases if base.commit]
    except GitFailed:
        return []


def against_commits(
    project: Project, start: Start, declared: Declared, is_a_check: bool
) -> list[Comparison]:
    """Compare with the work's start, the last commit and the branch's start, where they differ."""
    finder = _Finder(project, start, declared)
    try:
        repository = Repository(project.root)
        since = f"since the {start.noun} began"
        is_all_new = bool(repository.head) and predates_history(repository, start)
        has_start = repository.head and not is_all_new
        began, why_not = start_commit(repository, start) if has_start else ("", "")
        bases = [
            Comparison("start", since, commit=began),
            Comparison("commit", "since the last commit", commit=repository.head),
        ]
        if not is_a_check:
            fork = repository.branch_start()
            bases.append(Comparison("branch", "since the branch began", commit=fork))
        known = [base for base in bases if base.commit]
        known = known or [Comparison("commit", "not yet committed")]
        if is_all_new:
            known.insert(0, Comparison("start", f"{since}, before the first commit"))
        found = {known[0].commit: finder.compare(repository, known[0], why_not, is_first=True)}
        for base in [] if is_a_check else known:
            if base.commit not in found:
                found[base.commit] = finder.compare(repository, base)
        return list(found.values())
    except GitFailed as failure:
        return [finder.without_git(failure)]


def about_unlisted(count: int) -> str:
    return f"{counted(count, 'more changed file')} cannot be listed: the limit is {MOST_CHANGES:,}."


class _Finder:
    def __init__(self, project: Project, start: Start, declared: Declared) -> None:
        self._project = project
        self._start = start
        self._declared = declared
        self._trees: dict[str, WorkingTree] = {}  # Each key is a folder, and ends in `/`.
        self._blobs: dict[str, bytes] = {}  # Most files are the same at each base.
        self._changes: dict[Pair, Change] = {}
        self._room = MOST_CHANGES
        self._unlisted = 0

    def compare(
        self, repository: Repository, empty: Comparison, doubt: str = "", is_first: bool = False
    ) -> Comparison:
        """`doubt` says why the base that was wanted could not be had."""
        remarks, self._unlisted = [doubt] if doubt else [], 0
        self._room = MOST_CHANGES - len(self._declared.outside) - len(self._declared.changed)
        pairs = with_renames(list(self._pairs(repository, "", empty.commit, empty.base)))
        pairs = with_code_pages(pairs, self._project.root)
        # That a declared file has not changed is news only against the base that it is about.
        kept = self._declared.changed if is_first else {}
        changes = [self._change(p) for p in pairs if not p.is_unchanged or p.name in kept]
        changes = [c for c in changes if c.status != "unchanged" or c.name in kept]
        if doubt:
            changes = [_doubted(change, self._start.noun) for change in changes]
        if self._unlisted:
            remarks.append(about_unlisted(self._unlisted))
        subject = repository.subject(empty.commit) if empty.commit else ""
        return replace(
            empty,
            subject=subject or "",
            changes=self._declared.completed(changes),
            remarks=tuple(remarks),
        )

    def without_git(self, failure: GitFailed) -> Comparison:
        why = f"It is shown in full: {failure}."
        names = self._declared.changed
        pairs = [without_old_version(self._project, name, why) for name in names]
        changes = list(map(self._change, with_code_pages(pairs, self._project.root)))
        is_plain = isinstance(failure, NoRepository)
        remark = f"{'Other changes' if names else 'Changes'} cannot be found: {failure}"
        remarks = () if is_plain and names else (f"{remark}." if is_plain else remark,)
        title = "with no git history" if is_plain else "that git could not compare"
        return Comparison(
            "commit", title, changes=self._declared.completed(changes), remarks=remarks
        )

    def _change(self, pair: Pair) -> Change:
        if pair not in self._changes:
            self._changes[pair] = self._declared.marked(change_of(pair))
        return self._changes[pair]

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
            if holder := self._repository_above(tree, name):
                inner.setdefault(holder, "")
            elif old := entries.get(name):
                same = on_disk(self._project, folder + name, old.mode)
                yield Pair(same, same, is_unchanged=True)
            else:
                ignored.append(name)
        others = [name for name in files if folder + name not in self._declared.changed]
        for name in others[max(0, self._room) :]:
            del files[name]
            self._unlisted += 1
        self._room -= len(others)
        yield from self._read(tree, folder, list(files.values()))
        yield from (without_old_version(self._project, folder + name, IGNORED) for name in ignored)
        for name, recorded in inner.items():
            yield from self._inner_pairs(tree, folder, name, recorded, base)

    def _repository_above(self, tree: WorkingTree, name: str) -> str:
        top = tree.repository.folder
        return next((f for f in folders_of(name) if os.path.lexists(top / f / ".git")), "")

    def _inner_pairs(
        self, outer: WorkingTree, folder: str, name: str, recorded: str, base: Base
    ) -> Iterator[Pair]:
        path, place = outer.repository.folder / name, folder + name
        if not (outer.is_real_folder(name) and os.path.lexists(path / ".git")):
            if (now := outer.staged(name)) != recorded:
                moved = f"{_moved(recorded, now)} Its files are not checked out."
                yield remark_on(place, moved if now else "This submodule is gone.")
            return
        try:
            if len(self._trees) > _MOST_REPOSITORIES and f"{place}/" not in self._trees:
                raise GitFailed(f"there are more than {_MOST_REPOSITORIES} repositories in here")
            repository = Repository(path)
            commit = recorded or self._own_base(repository, base)
            is_new = not recorded and bool(outer.staged(name))
            if is_new or (
                not recorded and base == "start" and self._is_fresh_clone(outer, repository)
            ):
                yield remark_on(place, f"This repository is new here, at {repository.head[:7]}.")
            if commit and repository.subject(commit) is None:
                raise GitFailed(f"its commit {commit[:7]} cannot be had")
            pairs = list(self._pairs(repository, f"{place}/", commit, base))
            yield from pairs
            if recorded not in ("", repository.head) and all(p.is_unchanged for p in pairs):
                yield remark_on(place, f"{_moved(recorded, repository.head)} No file differs.")
        except GitFailed as failure:
            why = f"The repository {place} cannot be compared: {failure}."
            yield remark_on(place, why)
            inside = (name for name in self._declared.changed if name.startswith(f"{place}/"))
            yield from (without_old_version(self._project, name, why) for name in inside)

    def _own_base(self, repository: Repository, base: Base) -> str:
        """Choose a base for an inner repository that the outer one records no commit of."""
        if base == "commit" or not self._start.has_time:
            return repository.head
        if began := commit_at(repository, self._start):
            return began
        # One that was made after the start has changed since it was cloned, or is new in full.
        oldest = repository.reflog[-1:]
        return next(("" if m.is_first_commit else m.commit for m in oldest), repository.head)

    def _is_fresh_clone(self, outer: WorkingTree, repository: Repository) -> bool:
        is_worktree = repository.shared_folder.resolve() == outer.repository.shared_folder.resolve()
        is_older = not repository.reflog or bool(commit_at(repository, self._start))
        return self._start.has_time and not is_worktree and not is_older

    def _read(self, tree: WorkingTree, folder: str, files: list[Differing]) -> Iterator[Pair]:
        repository, project = tree.repository, self._project
        attributes = repository.attributes([file.name for file in files])
        converted = tree.with_converted_line_ends([file.name for file in files if file.old])
        sizes = repository.sizes({file.old.object_id for file in files if file.old})
        # The declared files get the budget first, and each old version just after its new one.
        files.sort(key=lambda file: not self._declared.includes(folder + file.name))
        news, wanted = {}, set()
        for name, old, mode in files:
            new = None if mode is None else on_disk(self._project, folder + name, mode)
            news[name] = new and replace(new, object_id=tree.staged(name))
            size = sizes.get(old.object_id) if old else None
            is_small = size is not None and size <= MAX_BYTES
            if old and is_small and project.spend(old.object_id, sizes[old.object_id]):
                wanted.add(old.object_id)
        self._blobs |= repository.blobs(wanted - self._blobs.keys())
        for name, old, _ in files:
            given = attributes[name]
            data = self._blobs.get(old.object_id) if old else None
            problem = "" if data is not None or not old else why_unread(sizes.get(old.object_id))
            yield Pair(
                Version(folder + name, old.mode, data, problem, old.object_id) if old else None,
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
