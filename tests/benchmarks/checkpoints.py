"""Measures of checkpoints, on a repository of 50,000 files."""

import json
import sys
import time
from functools import partial

from commands import command_time
from table import in_turns, report

from koperta.checkpoints.model import Catalog
from koperta.checkpoints.series import Series, store_of

FILES = 50_000


def source_file(project, number):
    return project / f"src/m{number // 1000}/p{number // 50}/f{number}.cs"


def large_repository(project, files=FILES):
    for number in range(files):
        path = source_file(project, number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"class C{number} {{}}\n" * 40)
    (project / ".gitignore").write_text("bin/\nobj/\n*.log\n")
    who = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")
    time.sleep(2)  # Git reads a file again while it is as new as the index.
    for words in (["init"], ["-c", "core.bigFileThreshold=0", "add", "."], ["commit", "-m", "all"]):
        command_time("git", *who, *words, cwd=project)


def await_checkpoints(project):
    while any(series.requests() for series in Series.all_in(store_of(project))):
        time.sleep(0.1)


def checkpoints(bench):
    project, program = bench.folder / "large", bench.programs[0]
    large_repository(project)
    python = partial(command_time, sys.executable, "-c", "import json, pathlib")

    def hook(name, **fields):
        event = {"session_id": "large", "cwd": str(project), "hook_event_name": name} | fields
        words = ("hook", "claude-code", "--connected", "--timeout", "5")
        return command_time(program, *words, input=json.dumps(event).encode(), cwd=project)

    began = time.perf_counter()
    first = hook("UserPromptSubmit", prompt="Go")
    (series,) = Series.all_in(store_of(project))
    assert series.requests(), "the hook waited for the first checkpoint"
    await_checkpoints(project)
    report(
        "The first request in 50,000 files",
        [first],
        time.perf_counter() - began,
        "its checkpoint",
        0.1,
    )

    def checkpoint():
        """It is timed from the request until the worker has saved it."""
        for number in range(0, FILES, FILES // 10):
            with open(source_file(project, number), "a") as file:
                file.write("// more\n")
        time.sleep(2)
        started = time.perf_counter()
        series.request("other", "timed")
        while series.requests():
            time.sleep(0.002)
        return time.perf_counter() - started

    def status():
        time.sleep(0.2)  # The worker has to end first.
        return command_time("git", "status", cwd=project)

    ours, theirs = in_turns(9, checkpoint, status)
    trees = [checkpoint.tree for checkpoint in Catalog.of(series).checkpoints]
    assert all(trees) and len(set(trees)) == len(trees), "a checkpoint missed the changes"
    report("A checkpoint of 50,000 files, ten changed", [ours], theirs, "`git status`", 3)

    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "t"}
    before, after, theirs = in_turns(
        21, partial(hook, "PreToolUse", **call), partial(hook, "PostToolUse", **call), python
    )
    report("The hook before a command", [before], theirs, "`import json, pathlib`", 3)
    report("The hook after a command", [after], theirs, "`import json, pathlib`", 3)
