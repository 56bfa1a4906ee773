"""`koperta status` and `koperta check`."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from koperta.cli.output import Exit, if_printable, say, say_json
from koperta.cli.sources import read_runs
from koperta.errors import KopertaError
from koperta.home import OWN_FOLDER
from koperta.inbox.status import prompt_status, status_of
from koperta.journal.discovery import is_unmade_run
from koperta.masking import masked_line
from koperta.protocol.brief import in_brief
from koperta.protocol.payload import Json
from koperta.run.findings import Finding
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.local_run import LocalRun
from koperta.supervisor.places import project_around, read_path
from koperta.supervisor.sources import AllProjectsSource, dormancy_cutoff
from koperta.supervisor.supervisor import Supervisor
from koperta.text import counted, one_line


def status(options: Namespace) -> None:
    runs = _runs_for_status(options)
    dormant = [run.path_text for run in runs if run.is_dormant]
    shown = [run for run in runs if not run.is_dormant]
    if options.json:
        reports = [_report(run, options.path) for run in shown]
        say_json({"runs": reports} | ({"folded": dormant} if options.all else {}), indent=2)
    elif runs:
        parts = ["\n".join(_lines(run, options.path)) for run in shown]
        if dormant:
            old = counted(len(dormant), "old conversation")
            parts.append(f"{old} not shown; see koperta prune.")
        say("\n\n".join(parts))
    elif options.all:
        say("No run yet in any project in which a hook, `koperta ask` or the app has run.")
    else:
        place = options.path.resolve() if isinstance(options.path, Path) else options.path
        say(f"No run in {one_line(str(place))} yet.")


def _runs_for_status(options: Namespace) -> list[FollowedRun]:
    """Old conversations are left dormant, but for a program that asks about one place."""
    if options.all == (options.path is not None):
        raise KopertaError("status takes either a PATH or --all.")
    if options.all:
        supervisor = Supervisor([AllProjectsSource(dormant_before=dormancy_cutoff())])
        supervisor.refresh()
        return supervisor.runs
    if isinstance(options.path, Path) and is_unmade_run(options.path):
        return []  # The orchestrator asks before its first dispatch too.
    if options.json or not isinstance(options.path, Path):
        return read_runs(options.path).runs
    options.path = project_around(options.path)
    runs = read_path(options.path, dormancy_cutoff()).runs
    if len(runs) == 1:
        runs[0].refresh()  # It may be the very run that was asked about.
    return runs


def check(options: Namespace) -> int:
    runs = Supervisor.read(options.path).runs
    if not runs:
        raise KopertaError(f"There is no run to check in {options.path.resolve()}.")
    findings = [
        {"run": _shown_path(run, options.path), **finding._asdict()}
        for run in runs
        for finding in (*run.findings(), *_signature_faults(run, options.signers))
    ]
    with if_printable():
        if options.json:
            say_json({"findings": findings}, indent=2)
        else:
            _print_findings(findings, runs)
    return Exit.NO if findings else Exit.OK


def _signature_faults(run: FollowedRun, signers: Path | None) -> Iterable[Finding]:
    if signers is None:
        return ()
    from koperta.journal.signatures import signature_faults
    from koperta.signing.openssh import Signers

    paths = [run.path_text]
    if isinstance(run, LocalRun) and run.location.is_in_state_folder:
        # A conversation may have been signed for while it still lay in its project.
        paths.append(f"{run.project_text}/{OWN_FOLDER}/{run.name}")
    return signature_faults(run.journal.with_unvouched(), paths, Signers(signers))


def _print_findings(findings: list[Json], runs: list[FollowedRun]) -> None:
    for found in findings:
        place = found["where"] if len(runs) == 1 else f"{found['run']}/{found['where']}"
        say(masked_line(f"{place}: {found['code']}: {found['why']}", 2000))
    messages = counted(sum(len(run.state.messages) for run in runs), "message")
    say(f"{counted(len(findings), 'finding') if findings else 'No findings'} in {messages}.")


def _shown_path(run: FollowedRun, asked: Path | None) -> str:
    """Relative to a project that was asked about; else in full."""
    if asked is None or not isinstance(run, LocalRun):
        return run.path_text
    path, project = run.location.path, asked.resolve()
    return (path.relative_to(project) if project in path.parents else path).as_posix()


def _report(run: FollowedRun, asked: Path | None) -> Json:
    remote = {"machine": run.machine, "out_of_reach_since": run.out_of_reach_since}
    host = run.hosted_by and _shown_path(run.hosted_by, asked)
    return {
        "path": _shown_path(run, asked),
        "hosted_by": host,
        **(remote if run.machine else {}),
        **status_of(run),
    }


def _lines(run: FollowedRun, asked: Path | None) -> Iterator[str]:
    report = _report(run, asked)
    place = ":".join(filter(None, [report.get("machine"), report["path"]]))
    yield one_line(f"{place}: {report['state']}, {counted(report['messages'], 'message')}")
    for fact in ("title", "branch", "activity", "hosted_by"):
        if report[fact]:
            yield f"  {fact.replace('_', ' ') + ':':<9} {one_line(report[fact])}"
    if report["own_window"]:
        yield f"  {masked_line(report['own_window'], 2000)}"
    for stage in report["stages"]:
        loop = f"iteration {stage['iteration']}" if stage["iteration"] is not None else ""
        loop += f" of {stage['iterations']}" if loop and stage["iterations"] else ""
        yield f"  {one_line(stage['name']):<24} {stage['state']:<11} {loop}".rstrip()
        if run.host and (remark := run.remark_of(run.state.stages[stage["name"]])):
            yield f"    {one_line(remark)}"
        for step in stage["steps"]:
            yield f"    {one_line(step['name']):<22} {step['state']}"
    for title, records in (("Waiting for you", run.open_prompts), ("Abandoned", run.abandoned)):
        if records:
            yield f"{title}:"
        for record in records:
            prompt: Json = prompt_status(record) | {"text": in_brief(record.request)}
            yield "  " + one_line("{msg_id} ({kind}, from {from}): {text}".format_map(prompt), 2000)
            for number, field in enumerate(prompt["questions"], 1):
                choices = f" [{' | '.join(field['options'])}]" if field["options"] else ""
                yield f"    {number}. {masked_line(field['question'] + choices)}"
    for title, key, form in (
        ("Not delivered yet", "undelivered", "{msg_id} for {stage}: {user_answer}"),
        ("Unreadable", "unreadable", "{where}: {why}"),
        ("Warnings", "warnings", "{where}: {why}"),
    ):
        if report[key]:
            yield f"{title}:"
        items = (item | {"stage": item.get("stage") or "the run"} for item in report[key])
        yield from ("  " + masked_line(form.format_map(item), 2000) for item in items)
