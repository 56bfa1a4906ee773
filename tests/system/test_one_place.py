"""What differs between platforms is handled in `koperta.system`, and nowhere else."""

import re

import pytest
from support.commands import ROOT

SOURCE = ROOT / "src" / "koperta"
# `system` may not import Textual, so the mend of its Windows driver has to stand outside.
BESIDE_TEXTUAL = {"ui/terminal/textual_internals.py", "ui/terminal/windows_input.py"}


@pytest.mark.parametrize(
    ("pattern", "instead"),
    [
        (r"sys\.platform\s*[!=]=|sys\.platform\.|os\.name\b", "a function in koperta.system"),
        (r"shutil\.which", "programs.find_program, which skips the current folder"),
        (r"subprocess\.\w+\(\s*\[\s*\"", "programs.runnable, which skips the current folder"),
        (r"os\.getppid|os\.kill\(", "processes.watch_caller or processes.is_alive"),
        (r"os\.O_APPEND", "files.open_for_append"),
        (r"os\.replace\(", "files.replace, which waits for a held file"),
        (r"say\(to_json", "say_json, which survives any code page"),
    ],
)
def test_a_call_that_goes_wrong_on_windows_is_not_made(pattern, instead):
    users = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if path.parent.name != "system" and re.search(pattern, path.read_text("utf-8"))
    }
    assert users <= BESIDE_TEXTUAL, f"use {instead}"
