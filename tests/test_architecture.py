import re
import subprocess
import sys

import pytest
from support.commands import ROOT
from support.runs import approval, user_reply

import koperta

SOURCE = ROOT / "src" / "koperta"


@pytest.mark.parametrize(
    "command", ["status", "wait", "log", "check", "ask --notice x --timeout 0"]
)
def test_commands_do_not_load_textual(run, command):
    run.add(approval(), user_reply("q1", "approved"))
    name, *flags = command.split()
    code = "import sys; from koperta.cli.main import main; main(); print('textual' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, name, run.path, *flags], capture_output=True)
    assert done.stdout.split()[-1] == b"False"


def test_the_demos_orchestrator_uses_only_the_public_api():
    story = (SOURCE / "demo" / "story.py").read_text("utf-8")
    assert set(re.findall(r"\bkoperta\.(\w+)", story)) - {"demo"} <= set(koperta.__all__)


def test_the_released_names_are_there():
    released = "Aborted Closed Decision Envelope KopertaError Prompt Reply Run Stage TimedOut"
    assert [getattr(koperta, name).__name__ for name in released.split()] == released.split()
    assert set(released.split()) <= set(koperta.__all__)
