"""Measures of the commands, the API and the hook, and of what waiting costs."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

from probe import Probe
from table import in_turns, report, report_share
from workload import approval, conversations

IDLE_SECONDS = 20
_PROGRESS = """
import koperta, statistics, sys, time
stage, times = koperta.Run(sys.argv[1]).stage("timed"), []
for _ in range(21):
    started = time.perf_counter()
    stage.progress("More")
    times.append(time.perf_counter() - started)
print(statistics.median(times))
"""


def command_time(*command, exits_with=0, **options):
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    assert subprocess.run(command, **quiet, **options).returncode == exits_with, command
    return time.perf_counter() - started


def status(bench):
    jq = partial(command_time, "jq", "-c", ".msg_id", bench.shared(100_000, ".jsonl").path)
    for store, suffix, limit in (("lines", ".jsonl", 1.25), ("files", "", 3)):
        path = bench.shared(100_000, suffix).path
        measures = [partial(command_time, p, "status", path, "--json") for p in bench.programs]
        *ours, theirs = in_turns(3, *measures, jq)
        report(f"`status` on 100,000 {store}", ours, theirs, "jq, lines", limit)


def writes(bench):
    def progress(program, run):
        script = [program.with_name("python"), "-c", _PROGRESS, run.path]
        return float(subprocess.check_output(script))

    def ask(program, run):
        words = ("ask", run.path, "--approval", "Go?", "--timeout", "0")
        return command_time(program, *words, exits_with=4)

    large, small = bench.fresh(50_000), bench.fresh(1000)
    os.sync()  # Or the first program's own `fsync` would wait for all those new files.
    for name, measure, rounds, limit in (
        ("`Stage.progress`", progress, 9, 2),
        ("`ask`", ask, 9, 1.3),
    ):
        on_large = [partial(measure, program, large) for program in bench.programs]
        *ours, theirs = in_turns(rounds, *on_large, partial(measure, bench.programs[0], small))
        report(f"{name} in a run of 50,000 files", ours, theirs, "1,000", limit)


def hook(bench):
    project, program = bench.folder / "hooked", bench.programs[0]
    project.mkdir()
    command_time(program, "init", "claude-code", "--write", cwd=project)
    settings = json.loads((project / ".claude/settings.json").read_bytes())
    (entry,) = settings["hooks"]["PostToolUse"][0]["hooks"]
    event = {"session_id": "s", "cwd": str(project), "hook_event_name": "PostToolUse"}
    event |= {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "t"}
    words = entry.get("args") or entry["command"].split()[1:]
    ours, theirs = in_turns(
        41,
        partial(command_time, program, *words, input=json.dumps(event).encode(), cwd=project),
        partial(command_time, sys.executable, "-c", "import json, pathlib"),
    )
    status = subprocess.run([program, "status", project], capture_output=True, check=True)
    assert b"messages" in status.stdout, "the hook recorded nothing"
    report("An activity hook", [ours], theirs, "`import json, pathlib`", 1.75)


def idle(bench):
    def shares(*words):
        """All the programs idle side by side, as they hardly touch the processor."""
        with ExitStack() as stack:
            probes = [stack.enter_context(Probe(program, *words)) for program in bench.programs]
            for probe in probes:
                probe.rest(2)
            probes[0].settle()
            before = [probe.cpu_seconds() for probe in probes]
            for _ in range(IDLE_SECONDS * 10):
                for probe in probes:
                    probe.rest(0.1 / len(probes))
            return [
                (p.cpu_seconds() - b) / IDLE_SECONDS for p, b in zip(probes, before, strict=True)
            ]

    report_share("Idle on 10,000 files", shares(bench.shared(10_000).path), 0.015)
    runs = [bench.fresh(200) for _ in range(20)]
    report_share("Idle with 20 runs", shares(*(run.path for run in runs)), 0.02)
    report_share("Idle with 2,000 runs", shares(conversations(bench.folder / "week", 2000)), 0.02)
    report_share("`ask` while it waits", shares("ask", runs[0].path, "--approval", "?"), 0.01)
    runs[1].add(approval(200, "q"))
    report_share("`wait` while it waits", shares("wait", runs[1].path), 0.01)
