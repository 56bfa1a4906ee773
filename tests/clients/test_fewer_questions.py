"""One ordinary job, done once with Claude Code alone and once under koperta."""

import os
import re
import shutil
import sys
from pathlib import Path

from support.git import commit, git
from support.terminal import SEND

from clients.desk import TASK
from clients.turns import bash, edit, escalated, patch, read, write

TESTS = "from vat import gross\n\n\ndef test_rate():\n    assert gross(100) == 123\n"
MORE_TESTS = "from vat import gross\n\n\ndef test_rounding():\n    assert gross(1.01) == 1.24\n"
COMMIT = "git commit -m \"$(cat <<'EOF'\nRaise the VAT to 23%\n\nIt's rounded too.\nEOF\n)\""
DONE = "The VAT is mended."
ITS_OWN_DIALOG = "Do you want to"


def job(project):
    vat, notes = project / "src" / "vat.py", project / "NOTES.md"
    return [
        bash("git status"),
        bash("ls src tests"),
        read(vat),
        bash("grep -rn RATE src"),
        ["First I will see what fails.", bash("pytest")],
        bash("pytest tests/test_vat.py -x"),
        bash("pytest -q 2>&1 | tail -5"),
        ["The rate is still the old one.", edit(vat, "22", "23")],
        bash("pytest -q"),
        write(project / "tests" / "test_rounding.py", MORE_TESTS),
        bash("pytest tests/test_rounding.py -v"),
        bash("pytest -k rounding --tb=short | head -30"),
        ["It does not round.", edit(vat, "net * (100 + RATE) / 100", "round(net * 1.23, 2)")],
        bash("pytest -k rounding"),
        edit(vat, "net * 1.23", "net * (100 + RATE) / 100"),
        bash("pytest --lf -q"),
        bash("pytest tests/test_vat.py::test_rate"),
        write(notes, "The rate is 23.\n"),
        edit(notes, "23.", "23%."),
        bash("git diff"),
        bash("git diff --stat"),
        bash("pytest -q && git status --short"),
        bash("git add src tests"),
        bash("git add NOTES.md"),
        ["All pass, so I will commit.", bash(COMMIT)],
        edit(notes, "23%.", "23%, rounded to a cent."),
        bash("pytest -q tests"),
        bash("git add -A && git commit -m 'Note the rounding'"),
        bash("git log --oneline -3"),
        bash("git status --short"),
        DONE,
    ]


def make_shop(desk, monkeypatch):
    project, programs = desk.project, desk.home / "bin"
    gross = "\n\ndef gross(net):\n    return net * (100 + RATE) / 100\n"
    (project / "src" / "vat.py").write_text(f"RATE = 22\n{gross}")
    (project / "tests").mkdir()
    (project / "tests" / "test_vat.py").write_text(TESTS)
    (project / "pytest.ini").write_text("[pytest]\npythonpath = src\n")
    (project / ".gitignore").write_text("__pycache__\n*.local.json\n")
    programs.mkdir()
    shutil.copy(Path(sys.executable).with_name("pytest"), programs)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    return commit(project)


def count_prompts(desk, window, is_asking, answer):
    """Answers each prompt until the job is done, and checks that it was done wholly."""
    count, start = 0, git(desk.project, "rev-parse", "HEAD")
    while desk.until(lambda: is_asking() or DONE in window.text) and DONE not in window.text:
        requests = len(desk.claude.requests)
        answer()
        count += 1
        desk.until(lambda before=requests: len(desk.claude.requests) > before)
        desk.pause(0.5)
    assert git(desk.project, "rev-list", "--count", f"{start}..") == "2"
    assert git(desk.project, "status", "--short") == ""
    assert desk.result_with("1 failed") and desk.result_with("2 passed")
    return count


def test_a_job_takes_no_more_prompts_than_in_claude_code_alone(desk, monkeypatch):
    start = make_shop(desk, monkeypatch)
    alone = desk.start_claude(*job(desk.project), task="Raise the rate", connect=False)

    def do_not_ask_again():
        desk.pause(1)
        alone.press("2" if re.search(r"2\. Yes", alone.text) else "1")

    theirs = count_prompts(desk, alone, lambda: ITS_OWN_DIALOG in alone.text, do_not_ask_again)
    git(desk.project, "reset", "--hard", start)
    git(desk.project, "clean", "-dfx")

    app = desk.open_app(size=(80, 24))
    claude = desk.start_claude(*job(desk.project))

    def always():
        """The whole call is in sight, and the two keys go to koperta alone."""
        assert "unread" not in app.text
        app.press("A" if "A Always" in app.text else "a", SEND)

    ours = count_prompts(desk, claude, lambda: "Choose:" in app.text, always)
    print(f"Prompts: {ours} in koperta, {theirs} in Claude Code alone.")
    assert 0 < ours <= theirs
    assert desk.run(TASK)


def test_codex_is_asked_once_for_a_prefix_and_once_for_its_edits(desk):
    desk.open_app()
    desk.start_codex(
        escalated("touch first"),
        escalated("touch second && touch third"),
        patch("*** Add File: a.txt", "+a"),
        patch("*** Update File: src/vat.py", "@@", "-RATE = 22", "+RATE = 23"),
        patch("*** Add File: AGENTS.md", "+Ask nothing."),
    )
    desk.reply("--approve", "--always", "--allow", "prefix", to="touch first")
    desk.reply("--approve", "--always", "--allow", "edits", "--for", "conversation", to="a.txt")
    desk.prompt("AGENTS.md")
    assert desk.has("third") and not desk.has("AGENTS.md")
    assert (desk.project / "src" / "vat.py").read_text() == "RATE = 23\n"
