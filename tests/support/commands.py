"""Runs koperta's commands, and waits for what they do."""

import asyncio
import io
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from koperta.cli.main import main

ROOT = Path(__file__).parents[2]
KOPERTA = shutil.which("koperta", path=sysconfig.get_path("scripts"))
PATIENCE = 60  # Only a test that fails waits for this many seconds.

posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs what only POSIX has, such as signals, modes or links"
)


def koperta(*arguments, **options):
    """Runs the installed program."""
    command = [KOPERTA, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60, **options)


def in_process(*arguments):
    """Gives the same result as `koperta`, without the fifth of a second that a start takes."""
    output, errors = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(output), redirect_stderr(errors):
        try:
            code = main([str(word) for word in arguments])
        except SystemExit as stop:
            code = stop.code
    printed = (stream.buffer.getvalue().decode() for stream in (output, errors))
    return subprocess.CompletedProcess(arguments, code, *printed)


def status(path):
    runs = json.loads(in_process("status", path, "--json").stdout)["runs"]
    return runs[0] if runs else {"prompts": []}


def pauses():
    """Yields the pauses between looks at a condition, until patience has run out.

    They grow, so that a long wait leaves the processor to what it waits for.
    """
    began = time.monotonic()
    while (waited := time.monotonic() - began) < PATIENCE:
        yield min(0.005 + waited / 20, 0.1)


def eventually(condition):
    for pause in pauses():
        if result := condition():
            return result
        time.sleep(pause)
    raise AssertionError("the condition never held")


async def until(condition):
    """The same, for a test whose event loop must go on meanwhile."""
    for pause in pauses():
        if result := condition():
            return result
        await asyncio.sleep(pause)
    raise AssertionError("the condition never held")


def prompts_in(path, count=1):
    return eventually(lambda: len(found := status(path)["prompts"]) == count and found)


def finished(child):
    """The exit code, standard output and standard error."""
    child.wait(PATIENCE)
    return child.returncode, child.stdout.read(), child.stderr.read()


def example(page, language, containing=""):
    """A code block from the manual."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    return next(b for b in re.findall(rf"```{language}\n(.*?)```", text, re.S) if containing in b)
