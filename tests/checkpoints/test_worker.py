"""The process that takes a checkpoint, as seen by the one that started it."""

import subprocess
import sys

from support.commands import eventually
from support.git import needs_git

from koperta.system import locks


@needs_git
def test_a_script_that_ends_before_its_checkpoint_has_no_thread_and_no_warning(agent):
    code = (
        "import pathlib, sys, threading; from koperta.checkpoints.series import Series; "
        "Series.at(pathlib.Path(sys.argv[1])).request('start', 'turn'); "
        "print(threading.active_count(), 'concurrent' in sys.modules)"
    )
    with locks.holding(agent.series.folder / "lock", 1):
        command = [sys.executable, "-W", "error", "-c", code, agent.series.folder]
        done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["1", "False"], "")
    eventually(lambda: not agent.series.requests())
