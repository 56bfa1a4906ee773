"""`koperta status` and `koperta check`."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from koperta.cli.output import Exit, say
from koperta.errors import KopertaError
from koperta.protocol import payload
from koperta.protocol.payload import Json
from koperta.run.prompts import Prompt
from koperta.run.units import Unit
from koperta.store.discovery import existing_runs
from koperta.store.followed import FollowedRun
from koperta.text import counted, one_line, to_json


def read_runs(path: Path) -> list[FollowedRun]:
    return [FollowedRun.read(location) for location in existing_runs(path)]


def status(options: Namespace) -> int:
    reports = [_report(run, options.path) for run in read_runs(options.path)]
    if options.json:
        say(to_json({"runs": reports}, indent=2))
    elif reports:
        say("\n\n".join("\n".join(_lines(report)) for report in reports))
    else:
        say(f"No run in {one_line(str(options.path.resolve()))} yet.")
    return Exit.OK


def check(options: Namespace) -> int:
    runs = read_runs(options.path)
    if not runs:
        raise KopertaError(f"There is no run to check in {options.path.resolve()}.")
    findings = [
        {"run": _shown_path(run, options.path), **finding._asdict()}
        for run in runs
        for finding in run.findings()
    ]
    if options.json:
        say(to_json({"findings": findings}, indent=2))
    else:
        for found in findings:
            place = found["where"] if len(runs) == 1 else f"{found['run']}/{found['where']}"
            say(one_line(f"{place}: {found['code']}: {found['why']}", 2000))
        messages = counted(sum(len(run.state.messages) for run in runs), "message")
        say(f"{counted(len(findings), 'finding') if findings else 'No findings'} in {messages}.")
    return Exit.NO if findings else Exit.OK


def _shown_path(run: FollowedRun, asked: Path) -> str:
    """Relative to a project that was asked about; else in full."""
    path, project = run.location.path, asked.resolve()
    return (path.relative_to(project) if project in path.parents else path).as_posix()


def _report(run: FollowedRun, asked: Path) -> Json:
    state = run.state
    doubts = [{"where": m.where, "why": why} for m in state.doubtful for why in m.warnings]
    return {
        "path": _shown_path(run, asked),
        "state": state.overall,
        "messages": len(state.messages),
        "stages": [_stage(stage) for stage in state.stages.stages.values()],
        "prompts": [_prompt(prompt) for prompt in state.prompts.open.values()],
        "abandoned": [_prompt(prompt) for prompt in state.prompts.abandoned],
        "open_requests": list(state.open_requests),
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
        "unreadable": [{"where": entry.where, "why": entry.why} for entry in run.unreadable()],
        "warnings": doubts + [{"where": w.where, "why": w.why} for w in run.warnings()],
    }


def _stage(stage: Unit) -> Json:
    return {
        "name": stage.name,
        "state": stage.state,
        "iteration": stage.iteration,
        "iterations": stage.iterations,
        "steps": [{"name": step.name, "state": step.state} for step in stage.steps.values()],
    }


def _prompt(prompt: Prompt) -> Json:
    request = prompt.request
    return {
        "msg_id": request.id,
        "kind": prompt.kind,
        "from": request.sender.name,
        "text": request.text,
        "where": request.where,
        "questions": [
            {"question": question.text, "options": [option.label for option in question.options]}
            for question in payload.questions(request.payload, request.text)
        ],
    }


def _lines(report: Json) -> Iterator[str]:
    yield one_line(f"{report['path']}: {report['state']}, {counted(report['messages'], 'message')}")
    for stage in report["stages"]:
        loop = f"iteration {stage['iteration']}" if stage["iteration"] is not None else ""
        loop += f" of {stage['iterations']}" if loop and stage["iterations"] else ""
        yield f"  {one_line(stage['name']):<24} {stage['state']:<11} {loop}".rstrip()
        for step in stage["steps"]:
            yield f"    {one_line(step['name']):<22} {step['state']}"
    for title, key in (("Waiting for you", "prompts"), ("Abandoned", "abandoned")):
        if report[key]:
            yield f"{title}:"
        for prompt in report[key]:
            yield "  " + one_line("{msg_id} ({kind}, from {from}): {text}".format_map(prompt), 2000)
            for number, field in enumerate(prompt["questions"], 1):
                choices = f" [{' | '.join(field['options'])}]" if field["options"] else ""
                yield f"    {number}. {one_line(field['question'] + choices)}"
    for title, key, form in (
        ("Not yet picked up", "undelivered", "{msg_id} for {stage}: {user_answer}"),
        ("Unreadable", "unreadable", "{where}: {why}"),
        ("Warnings", "warnings", "{where}: {why}"),
    ):
        if report[key]:
            yield f"{title}:"
        yield from ("  " + one_line(form.format_map(item), 2000) for item in report[key])
