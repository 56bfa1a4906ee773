"""`koperta tell` and `koperta abort`: words for a run that has not asked for any."""

from argparse import Namespace
from pathlib import Path

from koperta.cli.output import Exit, if_printable, say
from koperta.cli.sources import project_around, read_runs_to_answer
from koperta.control import steering
from koperta.errors import Closed, KopertaError
from koperta.protocol.address import address
from koperta.store.agents import require_person
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.steering import abortable_stages
from koperta.text import one_line

_MOST_LISTED = 20


def tell(options: Namespace) -> int:
    require_person("tell")
    run = only_run(options)
    stage = _named_unit(run, options.stage) if options.stage else ""
    outcome = steering.tell(run, stage, options.text)
    with if_printable():
        say(outcome)
    return Exit.OK


def abort(options: Namespace) -> int:
    require_person("abort")
    run = only_run(options)
    at_work = [stage.name for stage in abortable_stages(run)]
    if options.stage:
        stage = _named_unit(run, options.stage)
        if (whole := address(stage).stage) != stage:
            raise KopertaError(f"{stage} is a step. Only its whole stage, {whole}, can be aborted.")
        if stage not in at_work:
            raise Closed(f"{stage} is not at work, so there is nothing to abort.")
    elif not at_work:
        raise Closed("No stage is at work, so there is none to abort.")
    elif len(at_work) > 1:
        raise KopertaError(f"Name the stage with --stage. At work: {_listed(at_work)}.")
    else:
        stage = at_work[0]
    outcome = steering.stop(run, stage, options.message)
    with if_printable():
        say(outcome)
    return Exit.OK


def only_run(options: Namespace) -> FollowedRun:
    """The run that PATH means. It never guesses, as the wrong agent would act on the words."""
    if isinstance(options.path, Path):
        options.path = project_around(options.path)
    runs = read_runs_to_answer(options).runs
    current = [run for run in runs if run.job is run and not run.is_superseded] or runs
    place = options.path.resolve() if isinstance(options.path, Path) else options.path
    if not current:
        raise KopertaError(f"There is no run in {place}.")
    if len(current) > 1:
        lines = [
            "  " + one_line(f"{run.argument} ({run.overall}) {run.state.title}", 600)
            for run in current[:_MOST_LISTED]
        ]
        heading = f"{place} holds {len(current):,} runs, so nothing was sent. Name one:"
        raise KopertaError("\n".join([heading, *lines]))
    return current[0]


def _named_unit(run: FollowedRun, written: str) -> str:
    names = [unit.name for unit in run.state.stages.units()]
    if (name := address(written).name) not in names:
        raise KopertaError(f"This run has no stage {written}. It has: {_listed(names) or 'none'}.")
    return name


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + (", …" if len(names) > _MOST_LISTED else "")
