"""Undoing, redoing and committing a run's changes: what would happen, and then doing it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from koperta.checkpoints import commit, undo
from koperta.checkpoints.changes import History, checkpoints_of_run
from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.model import GIT_FOLDER, Catalog, Checkpoint, Versions
from koperta.checkpoints.pruning import last_used
from koperta.checkpoints.recorder import recording
from koperta.checkpoints.series import Series, store_of
from koperta.checkpoints.undo import Refused
from koperta.errors import KopertaError
from koperta.protocol.answer import Answer
from koperta.protocol.vocabulary import UNDO_LEAD
from koperta.review.collect.bases import checkout_holding
from koperta.review.collect.project import Project
from koperta.review.collect.recorded import RecordedFiles
from koperta.review.collect.work import work_behind
from koperta.review.model import Base, Change, Comparison
from koperta.run.units import ACTIVE
from koperta.supervisor.local_run import LocalRun
from koperta.supervisor.places import name_one, project_around, read_path
from koperta.system.paths import path_within
from koperta.text import counted, listed

_MOST_TOLD = 100
_AT_WORK = "is still at work. Wait for it, or stop it first."


@dataclass(frozen=True)
class Preview:
    title: str  # It reads "Undo turn 3", for one.
    comparison: Comparison  # It has what would change. With no changes there is nothing to do.
    left: dict[str, str]  # These files stay as they are, each for a reason that follows its name.
    nothing: str  # It is the sentence for when there is nothing to do.


class RunActions:
    """Every method blocks, and may raise KopertaError. Each `do` follows its own preview."""

    def __init__(self, run: LocalRun) -> None:
        self._run = run
        root = checkout_holding(run.location.project, run.state.folder)
        self.series = Series(run.location.project, run.location.path, root)
        self._undo: undo.Plan | None = None
        self._renames = 0  # The plan has two names for each, and its preview shows one file.
        self._commit: Preview | None = None

    def checkpoints(self) -> list[Checkpoint]:
        return checkpoints_of_run(Catalog.of(self.series), self._message_keys())

    def can_redo(self) -> bool:
        try:
            return bool(Catalog.of(self.series).undos)
        except KopertaError:
            return False

    def preview_undo(self, to: str = "") -> Preview:
        """Undo the last turn or stage, or all since the checkpoint with this number or name."""
        self._require_idle()
        with self._history() as history:
            if to:
                base = _named(history, to)
                plan = undo.plan_undo(history, base, f"all since checkpoint {base.number}")
            elif history.periods:
                # A stage that was started again has several periods, and is undone whole.
                last = history.periods[-1].name
                *_, period = takewhile(lambda p: p.name == last, reversed(history.periods))
                plan = undo.plan_undo(history, period.start, period.name, period.stage)
            else:
                plan = undo.plan_undo(history, _named(history, "start"), "the run")
            return self._preview(history, "Undo", plan)

    def preview_undo_file(self, change: Change, checkpoint: int) -> Preview:
        """Put one file back to a checkpoint, if it is still as the person has it before them."""
        self._require_idle()
        with self._history() as history:
            now = history.objects.entries(history.now, [change.name])[change.name]
            if change.name.startswith("../") or change.is_incidental:
                raise Refused(f"No checkpoint of this checkout has {change.name}.")
            if (now.blob if now else "") != change.blob:
                raise Refused(f"{change.name} is no longer as it is shown here.")
            base, names = _named(history, str(checkpoint)), {change.name, change.old_name}
            return self._preview(
                history, "Undo", undo.plan_undo(history, base, change.name, only=names)
            )

    def preview_redo(self) -> Preview:
        self._require_idle()
        with self._history() as history:
            return self._preview(history, "Redo", undo.plan_redo(history))

    def do_undo(self) -> str:
        """Carry out the undo or the redo, tell the agent, and give a sentence on what was done."""
        assert self._undo is not None
        self._run.refresh()
        self._require_idle()
        with self._history() as history:
            undo.carry_out(history, plan := self._undo)
        if not plan.files:
            return ""
        files = counted(len(plan.files) - self._renames, "file")
        done = f"{'Undid' if plan.base else 'Redid'} {plan.label}: {files}."
        try:
            self._run.send("", Answer.message(_notice(plan)))
        except KopertaError as error:
            return f"{done} The agent could not be told: {error}"
        return f"{done} The agent is told when it next works."

    def preview_commit(self) -> Preview:
        with self._history() as history:
            self._commit, _ = self._plan_commit(history)
        return self._commit

    def do_commit(self, message: str, is_on_terminal: bool) -> str:
        if not message.strip():
            raise KopertaError("A commit needs a message.")
        with self._history() as history:
            now, plan = self._plan_commit(history)
        if self._commit and (
            moved := set(now.comparison.changes) ^ set(self._commit.comparison.changes)
        ):
            names = listed(sorted({change.name for change in moved}))
            raise Refused(f"Nothing was committed: {names} changed while you were looking.")
        made = commit.commit(Checkout(self.series.root), plan, message, is_on_terminal)
        return f"Committed {counted(len(plan.files), 'file')} as {made[:7]}."

    def _plan_commit(self, history: History) -> tuple[Preview, commit.CommitPlan]:
        start = _named(history, "start")
        plan, changes = commit.plan_commit(history, start), history.changes(start).files
        versions = {name: (changes[name].old, changes[name].new) for name in plan.files}
        comparison = self._comparison(history, versions, "start", "to commit", plan.left)
        nothing = "This run has no change of its own left to commit."
        return Preview("Commit", comparison, plan.left, nothing), plan

    def _preview(self, history: History, verb: str, plan: undo.Plan) -> Preview:
        self._undo = plan
        comparison = self._comparison(history, plan.files, "undo", "would change", plan.left)
        self._renames = sum(change.status == "renamed" for change in comparison.changes)
        nothing = f"There is nothing to {verb.lower()} in {plan.label}."
        return Preview(f"{verb} {plan.label}", comparison, plan.left, nothing)

    def _comparison(
        self,
        history: History,
        files: dict[str, Versions],
        base: Base,
        title: str,
        left: dict[str, str],
    ) -> Comparison:
        recorded = RecordedFiles(history, Project(self._run.location, self.series.root))
        reasons = dict.fromkeys(left.values())
        remarks = (
            f"Left, as it {why}: {listed(n for n in left if left[n] == why)}" for why in reasons
        )
        changes = recorded.plain(files)
        return Comparison(base, title, changes=changes, remarks=tuple(remarks))

    @contextmanager
    def _history(self) -> Iterator[History]:
        if not self.series.exists:
            raise Refused(
                "This run has no checkpoints. They are taken by the hooks, `send` and the API, "
                "and by the app for messages that arrive while it is open."
            )
        with ExitStack() as stack:
            try:
                history = History(stack.enter_context(recording(self.series)), self._message_keys())
            except KopertaError as error:
                raise KopertaError(f"No checkpoint can be taken: {error}.") from None
            yield history

    def _message_keys(self) -> set[str] | None:
        run = self._run
        return work_behind(None, run.state, run.location, run.kind).message_keys()

    def _require_idle(self) -> None:
        run = self._run
        for stage in run.state.stages.values():
            if run.state_of(stage) in run.kind.writing_states:
                raise Refused(f"{run.kind.worker.format(stage=stage.name)} {_AT_WORK}")
        if run.host and run.host.activity:
            raise Refused(f"The agent that runs the stages {_AT_WORK}")


def run_to_act_on(path: Path) -> LocalRun:
    """Take the run with the latest checkpoint, unless another is still open beside it. Blocks."""
    path = project_around(path)
    runs = [run for run in read_path(path).runs if isinstance(run, LocalRun)]
    if not runs:
        raise KopertaError(f"There is no run in {path.resolve()}.")
    times = {run: _last_recorded(run) for run in runs}
    for job, host in [(run, run.host) for run in runs if isinstance(run.host, LocalRun)]:
        # They are one job. Its stages are meant, unless the agent has since had other turns.
        turns = (c.time for c in RunActions(host).checkpoints() if c.kind == "start")
        times[host if times[job] >= max(turns, default=0) else job] = 0
    latest = max(runs, key=times.__getitem__)
    if rivals := [run for run in runs if run is not latest and times[run] and _is_open(run)]:
        raise name_one(f"{path.resolve()} holds several open runs.", [latest, *rivals])
    latest.refresh()
    return latest


def _last_recorded(run: LocalRun) -> float:
    everyone = Series.all_in(store_of(run.location.project))
    return max((last_used(s) for s in everyone if s.run == run.location.path), default=0)


def _is_open(run: LocalRun) -> bool:
    is_alive = run.state.process is not None and not run.absence.agent
    return not run.is_superseded and (is_alive or run.overall in ACTIVE)


def file_to_edit(run: LocalRun, name: str) -> Path:
    """Find the file behind a page of a review. It blocks, and raises KopertaError."""
    root = checkout_holding(run.location.project, run.state.folder)
    path = Checkout(root).path_of(name)
    # A page may bear any name that a message gave, and such a file was not opened for it either.
    is_inside = any(path_within(path, top) is not None for top in (root, *Checkout(root).worktrees))
    if not ((is_inside or name.startswith(GIT_FOLDER)) and path.is_file()):
        raise KopertaError("This is not a file in the project, so there is nothing to edit.")
    return path


def describe(checkpoint: Checkpoint) -> str:
    label = checkpoint.label or "the run"
    words = {"start": f"{label} began", "end": f"{label} ended", "result": f"a result of {label}"}
    return words.get(checkpoint.kind, label)


def _named(history: History, name: str) -> Checkpoint:
    """A checkpoint goes by its number, or by the turn or stage that began with it."""
    starts = {
        c.label.replace(" ", ""): c for c in reversed(history.checkpoints) if c.kind == "start"
    }
    known = starts | {str(checkpoint.number): checkpoint for checkpoint in history.checkpoints}
    known |= {"start": history.start} if history.start else {}
    checkpoint = known.get(name.strip().replace(" ", ""))
    if checkpoint is None:
        what = "of its start" if name == "start" else f"{name}. `koperta undo --list` lists them"
        raise KopertaError(f"This run has no checkpoint {what}.")
    if not checkpoint.tree:
        raise Refused(f"Checkpoint {checkpoint.number} failed: {checkpoint.problem}.")
    return checkpoint


def _notice(plan: undo.Plan) -> str:
    what = f"I undid {plan.label}" if plan.base else f"I took back my undo of {plan.label}"
    files = [
        f"- {name} ({'restored' if new else 'removed'})" for name, (_, new) in plan.files.items()
    ]
    more = [f"- and {len(files) - _MOST_TOLD:,} more"] * (len(files) > _MOST_TOLD)
    lead = (
        f"{UNDO_LEAD} {what}. These files have changed on disk, so read them again before you edit:"
    )
    return "\n".join([lead, *files[:_MOST_TOLD], *more])
