"""Chooses what a review compares the files with: checkpoints where it has them, and commits."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from koperta.checkpoints.changes import Changes, History
from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.model import GIT_FOLDER, Checkpoint, Period
from koperta.checkpoints.recorder import recording
from koperta.checkpoints.series import Series
from koperta.errors import KopertaError
from koperta.review.collect.bases import Start
from koperta.review.collect.committed import (
    about_unlisted,
    against_commits,
    against_later_commits,
    start_in_worktree,
)
from koperta.review.collect.declared import Declared
from koperta.review.collect.ignored import written_by_commands
from koperta.review.collect.kinds import sorted_by_kind
from koperta.review.collect.project import Project
from koperta.review.collect.recorded import RecordedFiles
from koperta.review.collect.versions import Pair, change_of
from koperta.review.collect.work import Work
from koperta.review.model import MOST_CHANGES, MOST_PERIODS, Base, Change, Comparison
from koperta.system.files import changed_at, status_of
from koperta.text import counted

_WAIT_S = 5
_NO_CHECKPOINT = "There is no checkpoint to compare with: {}. Earlier edits may be listed too."


def comparisons(
    project: Project, work: Work, declared: Declared, is_a_check: bool
) -> tuple[Comparison, ...]:
    """The one that a review opens on comes first."""
    # A run of stages may name a folder of another machine, and is then reviewed in its project.
    folder = work.state.folder if work.location.is_in_state_folder else ""
    if folder and not os.path.isdir(folder):
        gone = f"{folder}, where the agent worked, is gone."
        return (Comparison("start", f"since the {work.start.noun} began", remarks=(gone,)),)
    own, periods, failure = None, list[Comparison](), ""
    series = Series(work.location.project, work.location.path, project.root)
    if series.exists:
        try:
            with recording(series, _WAIT_S) as recorder:
                history = History(recorder, work.message_keys())
                recorded = _Recorded(history, project, work, declared)
                own, failure = recorded.own(is_a_check), recorded.failure
                periods = [] if is_a_check else list(recorded.others())
        except KopertaError as error:
            own, failure = None, str(error)
    if own and is_a_check:
        found = [own]
    elif own:
        commits = against_later_commits(project, work.start, declared)
        others = [*periods[:1], *commits, *periods[1:]]
        found = [own, *(c for c in others if c.base == "period" or _differ(c, own))]
    else:
        found = [*against_commits(project, work.start, declared, is_a_check), *periods]
        if failure:
            found[0] = _remarking(found[0], _NO_CHECKPOINT.format(failure))
    if project.root != work.location.project:
        found = [_remarking(c, f"The agent works in the worktree {project.root}") for c in found]
    return tuple(replace(c, changes=sorted_by_kind(c.changes, project)) for c in found)


def _remarking(comparison: Comparison, remark: str) -> Comparison:
    return replace(comparison, remarks=(*comparison.remarks, remark))


def _differ(one: Comparison, other: Comparison) -> bool:
    first, second = (
        {(c.name, c.old_text, c.text) for c in side.changes if c.status != "unchanged"}
        for side in (one, other)
    )
    return first != second


def _remarks(changes: Changes) -> Iterator[str]:
    if changes.brought:
        commits = counted(changes.commits_brought, "commit")
        files = counted(len(changes.brought), "file")
        yield f"Counted apart: a pull or a rebase brought {commits}, in {files}."
    if len(changes.files) > MOST_CHANGES:
        yield about_unlisted(len(changes.files) - MOST_CHANGES)


class _Recorded:
    def __init__(self, history: History, project: Project, work: Work, declared: Declared) -> None:
        self._history, self._project, self._work, self._declared = history, project, work, declared
        self._files = RecordedFiles(history, project)
        self._base = work.base_in(history)
        self._changes: Changes | None = None
        self.failure = self._base.problem if self._base else ""

    def own(self, is_a_check: bool) -> Comparison | None:
        """Compare with the start of the work under review, if that was recorded."""
        history, base, work, declared = self._history, self._base, self._work, self._declared
        if not (base and base.tree):
            return None
        self._changes = history.changes(base, stage=work.stage)
        changes = [*self._files.changes(self._changes.files, declared), *self._in_worktrees(base)]
        remarks = tuple(_remarks(self._changes))
        named = {name for change in changes for name in (change.name, change.old_name)}
        changes += self._files.unchanged([name for name in declared.changed if name not in named])
        if not is_a_check:
            written, unsearched = written_by_commands(history, self._project, base.time)
            changes += [c for c in written if c.name not in declared.changed]
            remarks += (unsearched,) if unsearched else ()
        title = f"since {work.stage or f'the {work.start.noun}'} began"
        listed = declared.completed(changes)
        return Comparison("start", title, changes=listed, remarks=remarks, checkpoint=base.number)

    def others(self) -> Iterator[Comparison]:
        """Yield the last turn or stage, the whole run, what was pulled, and the earlier ones."""
        history, work = self._history, self._work
        periods = [s for s in history.periods if s.start.tree and (s.end or s.start).tree]
        if self._changes and len(history.periods) == 1:
            periods = []
        compared = (
            self._over(period, "period", f"in {period.name}")
            for period in reversed(periods[-MOST_PERIODS:])
            if not (self._changes and work.stage and period.start == self._base and not period.end)
        )
        filled = [comparison for comparison in compared if comparison.changes]
        yield from filled[:1]
        start = replace(work, stage="").base_in(history) if work.stage else None
        if start and start.tree and start != self._base:
            yield self._over(Period("", start, None), "run", "since the run began")
        if self._changes and self._changes.brought:
            title = f"brought by {counted(self._changes.commits_brought, 'commit')} of others"
            yield Comparison("brought", title, changes=self._files.plain(self._changes.brought))
        yield from filled[1:]

    def _over(self, period: Period, base: Base, title: str) -> Comparison:
        found = self._history.changes(period.start, period.end, period.stage)
        number = period.start.number
        changes, remarks = self._files.changes(found.files, self._declared), tuple(_remarks(found))
        return Comparison(base, title, changes=tuple(changes), remarks=remarks, checkpoint=number)

    def _in_worktrees(self, base: Checkpoint) -> Iterator[Change]:
        """List the run's changes in other checkouts, and those in an inner one that no run has."""
        here = self._history.series
        everyone = Series.all_in(here.store)
        for series in everyone:
            if series.run == here.run and series.root != here.root and series.root.is_dir():
                yield from self._in_other_series(series, base.time)
        inner = {top for top in Checkout(here.root).worktrees if here.root in top.parents}
        for root in sorted(inner - {series.root for series in everyone}):
            yield from self._against_commit(root, base.time) if root.is_dir() else ()

    def _in_other_series(self, series: Series, since: float) -> list[Change]:
        with suppress(KopertaError), recording(series, 0) as recorder:
            history = History(recorder, None)
            if history.start and history.start.tree:
                return self._recorded_in(history, history.changes(history.start), since)
        return list(self._against_commit(series.root, since))

    def _recorded_in(self, history: History, changes: Changes, since: float) -> list[Change]:
        root = history.series.root
        prefix = self._prefix(root)
        files = RecordedFiles(history, self._project, prefix)
        changed = {n: c for n, c in changes.files.items() if not n.startswith(GIT_FOLDER)}
        if root == self._work.location.project:  # The person's own work goes on there.
            own = {name: c for name, c in changed.items() if not c.author.is_foreign}
            return files.changes(own, self._declared)
        found = {change.name: change for change in files.changes(changed, self._declared)}
        # A worktree's checkpoints begin with the first call there. Git knows what came before.
        for change in self._against_commit(root, since):
            is_recorded = change.name in found and found[change.name].old_text == change.old_text
            if not (is_recorded or change.name.removeprefix(prefix) in changes.brought):
                found[change.name] = change
        return list(found.values())

    def _against_commit(self, root: Path, since: float) -> Iterator[Change]:
        project, prefix = Project(self._work.location, root, self._project.room), self._prefix(root)
        start = start_in_worktree(project, Start(self._work.start.noun, saved=since))
        (comparison,) = against_commits(project, start, Declared(), is_a_check=True)
        if comparison.remarks:  # They say what could not be listed.
            yield change_of(Pair.remark_on(prefix.removesuffix("/"), " ".join(comparison.remarks)))
        for change in comparison.changes:
            status = status_of(root / change.name)
            if status is None or changed_at(status) >= since:
                name, old_name = prefix + change.name, change.old_name and prefix + change.old_name
                moved = replace(change, name=name, old_name=old_name, author="unknown")
                yield self._declared.marked(moved)

    def _prefix(self, root: Path) -> str:
        try:
            return f"{Path(os.path.relpath(root, self._project.root)).as_posix()}/"
        except ValueError:  # It is on another drive.
            return f"{root.as_posix()}/"
