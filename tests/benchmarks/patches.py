"""Measures how the number of a patch's hunks bears on the time that its preview takes."""

import gc
import time
from functools import partial

from table import in_turns, report

from koperta.adapters.coding.agent import load_agent
from koperta.adapters.coding.events import read_event
from koperta.approval.call_sheet import call_sheet
from koperta.review.collect.proposed import proposed_files
from koperta.review.model import BUDGET, Material

_LINES_PER_HUNK = 20


def patch(bench):
    gc.set_threshold(15_000, 60, 100)  # The preview runs here, and not under koperta's `main`.
    for few in (100, 400):
        previews = (partial(_preview_time, *_patched(bench, hunks)) for hunks in (10 * few, few))
        ours, theirs = in_turns(9, *previews)
        report(f"A patch of {10 * few:,} hunks", [ours], theirs, f"{few} hunks", 12)


def _patched(bench, hunks):
    """A project with one file, and a patch that changes it all the way through.

    The patch leaves out the file's trailing spaces, so each hunk fails to fit at the first try.
    """
    project = bench.folder / f"{hunks} hunks"
    project.mkdir()
    count = hunks * _LINES_PER_HUNK
    (project / "a.py").write_text("".join(f"value_{n} = {n} \n" for n in range(count)))
    body = "".join(
        f"@@\n value_{n} = {n}\n-value_{n + 1} = {n + 1}\n+value_{n + 1} = None\n"
        for n in range(0, count, _LINES_PER_HUNK)
    )
    return project, f"*** Begin Patch\n*** Update File: a.py\n{body}*** End Patch"


def _preview_time(project, patch):
    """Processor seconds from Codex's request to the lines of its prompt."""
    event = {"hook_event_name": "PermissionRequest", "session_id": "s", "cwd": str(project)}
    event |= {"tool_name": "apply_patch", "tool_input": {"command": patch}}
    started = time.process_time()
    permission = load_agent("codex").permission(read_event(event))
    permission.began_in = project
    call = permission.prompt()
    (file,) = proposed_files(call, project, BUDGET)
    sheet = call_sheet(call, Material(proposed=(file,)), {})
    taken = time.process_time() - started
    assert file.is_whole and len(sheet) > 2 * patch.count("@@"), "the patch did not fit"
    return taken
