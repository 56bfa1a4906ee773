import re
import subprocess
import sys

import pytest
from support.commands import ROOT
from support.runs import approval, user_reply

import koperta
from koperta.adapters.coding.agent import agent_names, load_agent
from koperta.checkpoints.checkout import Checkout
from koperta.marks import marks_of
from koperta.marks.mark import Risk
from koperta.protocol.prompts import ToolCall
from koperta.rules.prefixes import _DO_ANYTHING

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


@pytest.mark.parametrize("name", agent_names())
def test_every_agents_settings_and_program_are_guarded(name, tmp_path):
    settings, program = load_agent(name).settings_file, load_agent(name).executable
    (tmp_path / settings).parent.mkdir(parents=True)
    (tmp_path / settings).write_text("{}")
    assert settings.as_posix() in Checkout(tmp_path).ignorable_settings()
    for command in (f"touch {settings.as_posix()}", f"{program} mcp add x"):
        call = ToolCall(text="?", tool="Bash", command=command, folder=str(tmp_path))
        assert Risk.AGENT_SETTINGS in [mark.label for mark in marks_of(call, tmp_path)]
    assert program in _DO_ANYTHING


def test_the_released_names_are_there():
    released = "Aborted Closed Decision Envelope KopertaError Prompt Reply Run Stage TimedOut"
    assert [getattr(koperta, name).__name__ for name in released.split()] == released.split()
    assert set(released.split()) <= set(koperta.__all__)
