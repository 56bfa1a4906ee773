"""Measures how the length of a client's transcript bears on opening its conversation."""

import json
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from probe import Probe
from table import in_turns, report

from koperta.demo.agents.transcripts import ClaudeCodeLog

RECORDED = Path(__file__).parents[1] / "adapters" / "recorded" / "claude-code.jsonl"


def transcript(bench):
    paths = [long_transcript(bench, megabytes) for megabytes in (200, 1)]
    ours, theirs = in_turns(7, *(partial(_opening_time, bench, path) for path in paths))
    report("Opening a conversation with a 200 MB transcript", [ours], theirs, "1 MB", 1.5)


@cache
def long_transcript(bench, megabytes):
    """The recorded conversation over and over, each time with other ids."""
    path, recorded = bench.folder / f"{megabytes}.jsonl", RECORDED.read_bytes()
    with path.open("wb") as file:
        while (place := file.tell()) < megabytes * 10**6:
            file.write(recorded.replace(b"toolu_", b"toolu_%d_" % place))
    ClaudeCodeLog(path).say("NEWEST")
    return path


def run_hook(program, project, name, **fields):
    """Tell koperta of an event in the one conversation of a project, as Claude Code would."""
    event = {"hook_event_name": name, "cwd": str(project), "session_id": project.name} | fields
    hook = (program, "hook", "claude-code", "--connected")
    subprocess.run(hook, input=json.dumps(event).encode(), check=True)


@contextmanager
def new_conversation(bench, transcript):
    """An app that was idle, just after the first hook of a conversation with this transcript."""
    project, program = Path(tempfile.mkdtemp(dir=bench.folder)), bench.programs[0]
    with Probe(program, project) as probe:
        probe.until("No messages yet")
        probe.rest(1.5)
        run_hook(program, project, "UserPromptSubmit", prompt="Go", transcript_path=str(transcript))
        yield probe


def _opening_time(bench, path):
    """Seconds from the conversation's first hook until its newest words are on the terminal."""
    with new_conversation(bench, path) as probe:
        recorded = time.perf_counter()
        return probe.until("NEWEST") - recorded
