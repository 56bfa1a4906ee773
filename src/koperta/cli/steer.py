"""`koperta tell` and `koperta abort`: words for a run that has not asked for any."""

from argparse import Namespace

from koperta.cli.output import say_outcome
from koperta.cli.sources import only_run
from koperta.control import steering
from koperta.errors import Closed, KopertaError
from koperta.protocol.address import address
from koperta.store.agents import require_person
from koperta.supervisor.delivery import stoppable_stages
from koperta.supervisor.followed import FollowedRun

_MOST_LISTED = 20


def tell(options: Namespace) -> None:
    require_person("tell")
    run = only_run(options)
    stage = _named_unit(run, options.stage) if options.stage else ""
    say_outcome(steering.tell(run, stage, options.text))


def abort(options: Namespace) -> None:
    require_person("abort")
    run = only_run(options)
    at_work = [stage.name for stage in stoppable_stages(run)]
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
    say_outcome(steering.stop(run, stage, options.message))


def _named_unit(run: FollowedRun, written: str) -> str:
    names = [unit.name for unit in run.state.stages.units()]
    if (name := address(written).name) not in names:
        raise KopertaError(f"This run has no stage {written}. It has: {_listed(names) or 'none'}.")
    return name


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_LISTED]) + (", …" if len(names) > _MOST_LISTED else "")
