"""What a message or an abort can reach in a run, and when: for the app and the commands alike."""

from koperta.run.units import ACTIVE, State, Unit
from koperta.supervisor.followed import FollowedRun

_MOST_LISTENERS = 200


def abortable_stages(run: FollowedRun) -> list[Unit]:
    """The stages that are at work or may be retried, the last heard first."""
    stages = run.state.stages.values()
    unfinished = [stage for stage in stages if run.state_of(stage) in (*ACTIVE, State.FAILED)]
    return sorted(unfinished, key=lambda stage: -(stage.last_heard or 0))


def listening_units(run: FollowedRun) -> list[Unit]:
    """The stages and steps that a message can be for, besides the run as a whole."""
    at_work = (unit for unit in run.state.stages.units() if run.state_of(unit) in ACTIVE)
    # A conversation's own stage is the agent itself, who is the run as a whole.
    return [unit for unit in at_work if unit.parent or not run.agent_name][:_MOST_LISTENERS]


def when_heard(run: FollowedRun, stage: str = "") -> str:
    """When a message will be picked up, as the end of "It will hear this …". Safe to show."""
    return run.kind.when_heard(run.state, run.absence, stage)


def hearing(run: FollowedRun, stage: str = "") -> str:
    return f"It will hear this {when_heard(run, stage)}."


def outlook(run: FollowedRun, stage: str = "") -> str:
    """As `hearing`, for a message that is yet to be sent."""
    if run.out_of_reach_since is not None:  # Nothing waits on the server.
        return f"This can be sent only once the relay on {run.machine} is back in reach."
    return hearing(run, stage)
