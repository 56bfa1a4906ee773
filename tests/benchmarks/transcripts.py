"""Measures how the length of a client's transcript bears on opening its conversation."""

import json
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from probe import Probe
from table import in_turns, report

from koperta.demo.agents.transcripts import ClaudeCodeLog

RECORDED = Path(__file__).parents[1] / "adapters" / "recorded" / "claude-code.jsonl"


def transcript(bench):
    paths = [_transcript(bench.folder / f"{size}.jsonl", size * 10**6) for size in (200, 1)]
    ours, theirs = in_turns(7, *(partial(_opening_time, bench, path) for path in paths))
    report("Opening a conversation with a 200 MB transcript", [ours], theirs, "1 MB", 1.5)


def _transcript(path, size):
    """The recorded conversation over and over, each time with other ids."""
    recorded = RECORDED.read_bytes()
    with path.open("wb") as file:
        while (place := file.tell()) < size:
            file.write(recorded.replace(b"toolu_", b"toolu_%d_" % place))
    ClaudeCodeLog(path).say("NEWEST")
    return path


def _opening_time(bench, path):
    """Seconds from the conversation's first hook until its newest words are on the terminal."""
    project, program = Path(tempfile.mkdtemp(dir=bench.folder)), bench.programs[0]
    event = {"hook_event_name": "UserPromptSubmit", "prompt": "Go on", "cwd": str(project)}
    event |= {"session_id": project.name, "transcript_path": str(path)}
    with Probe(program, project) as probe:
        probe.until("No messages yet")
        probe.rest(1.5)
        hook = (program, "hook", "claude-code", "--connected")
        subprocess.run(hook, input=json.dumps(event).encode(), check=True)
        recorded = time.perf_counter()
        return probe.until("NEWEST") - recorded
