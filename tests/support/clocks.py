"""Keeps the machine's speed out of the tests."""

import os
import pkgutil
import time
from contextlib import suppress

from support.commands import PATIENCE

# After each of these times koperta stops waiting and makes do, which a busy machine would bring
# about at random. A test of what happens then sets its own short time.
TIME_LIMITS = [
    "koperta.control.interrupting._ENDING_S",
    "koperta.control.keyboard._DRAWING_S",
    "koperta.control.steering._RECEIPT_S",
    "koperta.hooks.listening._LOCK_TIMEOUT_S",
    "koperta.relay.remote_run._ECHO_S",
    "koperta.relay.remote_run._GATHERING_S",
    "koperta.review.collect.comparisons._WAIT_S",
    "koperta.review.collect.ignored._LONGEST_SEARCH_S",
    "koperta.review.pages.markdown._MESSAGE_S",
    "koperta.review.pages.page._SECONDS_FOR_A_DOCUMENT",
    "koperta.review.pages.syntax._DEADLINE_S",
    "koperta.supervisor.checkpointing._FRESH_S",
    "koperta.supervisor.rule_engine._LONGEST_HIDING_S",
    "koperta.supervisor.supervisor._LAST_WORK_S",
    "koperta.ui.main.prompter.KEY_WAIT_S",
    "koperta.ui.main.run_keys._NEARLY_READ_S",
    "koperta.ui.terminal.keyboard.KEY_WAIT_S",
    "koperta.ui.widgets.dialog.KEY_WAIT_S",
]


def lift_time_limits():
    """One that has been renamed fails only `test_time_limits.py`, which says which."""
    for limit in TIME_LIMITS:
        module, _, name = limit.rpartition(".")
        with suppress(ImportError, AttributeError):
            pkgutil.resolve_name(limit)
            setattr(pkgutil.resolve_name(module), name, PATIENCE)


def let_file_clock_move(file):
    """Waits until a write gets a later time than any so far. It touches `file` to find out."""

    def now():
        os.utime(file)
        return file.stat().st_mtime

    then = now()
    while now() <= then + 0.001:
        time.sleep(0.001)
