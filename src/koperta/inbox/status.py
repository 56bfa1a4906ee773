"""Where one run stands, in full, as `koperta status --json` prints it."""

from typing import TypedDict

from koperta.masking import masked
from koperta.protocol import payload
from koperta.protocol.payload import Json
from koperta.run.prompts import PromptRecord
from koperta.run.units import State, Unit
from koperta.supervisor.followed import FollowedRun


class RunStatus(TypedDict):
    """Its texts are as the agents wrote them, so they are not yet safe to show."""

    project: str
    title: str | None
    request: str | None
    branch: str | None
    activity: str | None
    own_window: str | None
    state: State
    messages: int
    stages: list[Json]
    prompts: list[Json]
    abandoned: list[Json]
    open_requests: list[str]
    undelivered: list[Json]
    unreadable: list[Json]
    warnings: list[Json]


def status_of(run: FollowedRun) -> RunStatus:
    state = run.state
    doubts = [{"where": m.where, "why": why} for m in state.doubtful for why in m.warnings]
    return {
        "project": run.project_text,
        "title": state.own_name or state.title or None,
        "request": masked(state.request) or None,
        "branch": state.branch or None,
        "activity": run.activity or None,
        "own_window": question.text if (question := run.own_window_question) else None,
        "state": run.overall,
        "messages": len(state.messages),
        "stages": [_stage(run, stage) for stage in state.stages.values()],
        "prompts": [prompt_status(prompt) for prompt in run.open_prompts],
        "abandoned": [prompt_status(prompt) for prompt in run.abandoned],
        "open_requests": list(
            dict.fromkeys(request.id for request in state.open_requests.values())
        ),
        "undelivered": [
            {
                "msg_id": message.id,
                "corr_id": message.corr_id,
                "decision": reply.verdict.decision,
                "user_answer": reply.verdict.answer,
                "stage": reply.stage,
            }
            for message, reply in state.prompts.undelivered.items()
        ],
        "unreadable": [{"where": entry.where, "why": entry.why} for entry in run.unreadable],
        "warnings": doubts + [{"where": w.where, "why": w.why} for w in run.warnings()],
    }


def _stage(run: FollowedRun, stage: Unit) -> Json:
    return {
        "name": stage.name,
        "state": run.state_of(stage),
        "iteration": stage.iteration,
        "iterations": stage.iterations,
        "steps": [
            {"name": step.name, "state": run.state_of(step)} for step in stage.steps.values()
        ],
    }


def prompt_status(prompt: PromptRecord) -> Json:
    request = prompt.request
    return {
        "msg_id": request.id,
        "kind": prompt.kind,
        "from": request.sender.name,
        "text": request.text,
        "where": request.where,
        "questions": [
            {"question": question.text, "options": list(map(question.answer_for, question.options))}
            for question in payload.questions(request.payload, request.text)
        ],
    }
