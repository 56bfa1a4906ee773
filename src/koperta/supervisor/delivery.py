"""What a message or a stop can reach in a run, and when: for the app and the commands alike."""

from itertools import islice

from koperta.protocol.vocabulary import UNDO_LEAD
from koperta.run.prompts import Response
from koperta.run.units import ACTIVE, State, Unit
from koperta.supervisor.followed import FollowedRun
from koperta.text import one_line

_MOST_LISTENERS = 200


def stoppable_stages(run: FollowedRun) -> list[Unit]:
    """The stages that are at work or may be retried, the last heard first."""
    stages = run.state.stages.values()
    unfinished = [stage for stage in stages if run.state_of(stage) in (*ACTIVE, State.FAILED)]
    if not unfinished and run.host and run.host.overall in ACTIVE:
        # Between two stages, and after the last, its host can still be stopped.
        return [stage for stage in stages if stage.state is State.PENDING][:1] or list(stages)[-1:]
    return sorted(unfinished, key=lambda stage: -(stage.last_heard or 0))


def listening_units(run: FollowedRun) -> list[Unit]:
    """The stages and steps that a message can be for, besides the run as a whole."""
    at_work = (unit for unit in run.kind.parts(run.state) if run.state_of(unit) in ACTIVE)
    return list(islice(at_work, _MOST_LISTENERS))


def is_stopping(run: FollowedRun) -> bool:
    """Whether a stop has yet to take effect. A job's has, once its host is no longer at work."""
    return bool(run.state.prompts.aborts) and not (run.host and run.host.overall not in ACTIVE)


def when_delivered(run: FollowedRun, stage: str = "") -> str:
    """When a message will be delivered, as the end of "It will be delivered …". Safe to show."""
    if run.host:
        return when_delivered(run.host)
    return run.kind.when_delivered(run.state, run.absence, stage)


def when_message_arrives(run: FollowedRun, message: Response) -> str:
    """As `when_delivered`, for a message that was sent."""
    is_undo = message.verdict.answer.startswith(UNDO_LEAD)
    after_undo = (run.host or run).kind.undo_delivery if is_undo else ""
    return after_undo or when_delivered(run, message.stage)


def reply_outlook(run: FollowedRun) -> str:
    """Say when a reply will be delivered if the orchestrator is not waiting, or else nothing."""
    if not (run.host and (run.absence.agent or run.absence.resting_host)):
        return ""
    when = when_reply_arrives(run)
    return f"{run.host.agent_name} is not waiting. Your reply will be delivered {when}."


def when_reply_arrives(run: FollowedRun) -> str:
    """As `when_delivered`. Unlike a message, a reply does not set a stopped agent going."""
    is_stopped = run.absence.resting_host is State.ABORTED and not run.absence.agent
    return "when you next write to it" if is_stopped else when_delivered(run)


def stop_effect(run: FollowedRun) -> str:
    if run.host:
        return f"{run.host.agent_name} stops too. All that it may still do is record the stop."
    return run.kind.abort_effect


def stop_confirmation(run: FollowedRun, stage: str) -> str:
    if run.host:
        return f"Asked {one_line(stage, 60)} to stop, and {run.host.agent_name} with it."
    return run.kind.abort_confirmation(stage)


def delivery_note(run: FollowedRun, stage: str = "") -> str:
    return f"It will be delivered {when_delivered(run, stage)}."


def outlook(run: FollowedRun, stage: str = "") -> str:
    """As `delivery_note`, for a message that is yet to be sent."""
    if run.out_of_reach_since is not None:  # Nothing waits on the server.
        return f"This can be sent only once the relay on {run.machine} is back in reach."
    return delivery_note(run, stage)
