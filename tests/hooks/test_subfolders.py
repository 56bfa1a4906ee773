"""`.` in a subfolder of a project."""

from pathlib import Path

import pytest
from support.checkpoints import put
from support.commands import koperta
from support.conversations import bash
from support.git import commit, git, needs_git

from koperta.supervisor.places import project_around

pytestmark = needs_git


@pytest.fixture
def inner(claude, project, checkpoints):
    put(project, "src/deep/vat.py", "RATE = 22\n")
    commit(project)
    claude.request()
    claude.fire("PreToolUse", **bash("make"))
    put(project, "src/deep/vat.py", "RATE = 23\n")
    claude.fire("PostToolUse", **bash("make"), duration_ms=60_000)
    claude.end_turn()
    return project / "src" / "deep"


def test_commands_find_the_run_from_a_subfolder(inner, project):
    assert "src/deep/vat.py" in koperta("report", ".", cwd=inner).stdout
    assert "There is no run" in koperta("undo", "src", "--yes", cwd=project).stderr
    assert "Undid turn 1" in koperta("undo", ".", "--yes", cwd=inner).stdout
    assert (inner / "vat.py").read_text() == "RATE = 22\n"


def test_the_search_ends_at_a_run_or_at_the_top_of_a_repository(inner, project, monkeypatch):
    def meant(folder):
        folder.mkdir(exist_ok=True)
        monkeypatch.chdir(folder)
        return project_around(Path()).resolve()

    git(project, "worktree", "add", project.with_name("apart"))
    assert meant(project.with_name("apart") / "src") == project.with_name("apart")
    assert meant(project.with_name("beside")) == project.with_name("beside")
    put(project, "src/.koperta/run.jsonl", "")
    assert meant(inner) == meant(project / "src") == project / "src"
    git(inner, "init")
    assert meant(inner) == inner
