"""The completion scripts, in the shells themselves. A shell that is not installed is skipped."""

import pytest
from support.shells import run_in

OFFERS = {
    "koperta stat": ["status"],
    "koperta --r": ["--read-only"],
    "koperta sho": ["shop/"],
    "koperta status sho": ["shop/"],
    "koperta reply . q1 --app": ["--approve"],
    "koperta hook cl": ["claude-code"],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(tmp_path)


def offered(shell, load, ask, lines=OFFERS):
    """What the shell offers for each line. `ask` prints that for the line TYPED."""
    script = "\n".join([load, *(f"{ask.replace('TYPED', line)}; echo =" for line in lines)])
    answers = run_in(shell, script).split("=\n")
    return {line: answer.split() for line, answer in zip(lines, answers, strict=False)}


def test_bash():
    load = """eval "$(koperta completion bash)"; words=($(complete -p koperta))"""
    ask = """COMP_LINE='TYPED'; COMP_POINT=${#COMP_LINE}; ${words[-2]} koperta; echo $COMPREPLY"""
    assert offered("bash", load, ask) == OFFERS


def test_fish():
    load, ask = "koperta completion fish | source", "complete -C 'TYPED' | cut -f1"
    assert offered("fish", load, ask) == OFFERS


def test_zsh_takes_the_script():
    script = 'autoload compinit; compinit -uD; eval "$(koperta completion zsh)"'
    assert "argcomplete" in run_in("zsh", f"{script}; echo $_comps[koperta]")


def test_powershell():
    load = "koperta completion powershell | Out-String | Invoke-Expression"
    ask = "(TabExpansion2 'TYPED' 'TYPED'.Length).CompletionMatches.CompletionText"
    expected = OFFERS | {"koperta sho": ["./shop"], "koperta status sho": ["./shop"]}
    expected["cd .; koperta status . --j"] = ["--json"]
    assert offered("pwsh", load, ask, expected) == expected
