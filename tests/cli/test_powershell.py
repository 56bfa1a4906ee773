"""The manual's PowerShell lines, in PowerShell. Skipped where `pwsh` is not installed."""

import json

import pytest
from support.commands import example, koperta, prompts_in
from support.runs import approval
from support.shells import run_in, start_in

GATE = example("scripts.md", "powershell", "Deploy?")


@pytest.fixture(autouse=True)
def project(run, monkeypatch):
    run.document("deploy.ps1", "'deployed'")
    monkeypatch.chdir(run.project)


@pytest.mark.parametrize(
    ("flags", "deploys"), [("--approve", True), ("--reject -m No", False), ("--abort", False)]
)
def test_the_gate_opens_only_on_a_yes(run, flags, deploys):
    with start_in("pwsh", GATE) as shell:
        (prompt,) = prompts_in(run.project)
        koperta("reply", run.project, prompt["msg_id"], *flags.split())
        assert ("deployed" in shell.stdout.read()) == deploys


def test_the_gate_stays_shut_when_koperta_is_not_found():
    assert "deployed" not in run_in("pwsh", f"koperta --version; $env:PATH = ''; {GATE}")


def test_a_reply_means_the_same_under_code_page_852(run):
    run.add(approval())
    koperta("reply", run.project, "q1", "--reject", "-m", "żółć 🙂")
    # Off Windows, koperta learns of a legacy code page only through Python's own setting.
    legacy = "[Console]::OutputEncoding = [Text.Encoding]::GetEncoding(852)"
    legacy += "; $env:PYTHONIOENCODING = 'cp852'"
    reading = example("reference/windows.md", "powershell", "ConvertFrom-Json").strip()
    script = f"{legacy}; {reading} | ConvertTo-Json -EscapeHandling EscapeNonAscii"
    assert json.loads(run_in("pwsh", script)) == "Rejected. żółć 🙂"
