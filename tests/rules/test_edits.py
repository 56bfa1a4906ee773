"""What "edits inside the project" reaches, and what it leaves to the user."""

import os

import pytest
from support.git import commit, git, needs_git
from support.platforms import link
from support.rules import fit, offers, rule

from koperta.rules.rules_file import as_toml

EDITS = rule("edits", edits=True, decide="approve")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "shop" / "src").mkdir(parents=True)
    (tmp_path / "shop" / "src" / "vat.py").write_text("RATE = 22\n")
    return (tmp_path / "shop").resolve()


def writing(path, **change):
    change = change or {"content": "x"}
    return {"command": None, "tool": "Write", "file_changes": [{"path": str(path), **change}]}


def test_an_ordinary_file_is_written_made_and_moved(project):
    assert fit(EDITS, project, **writing(project / "src" / "vat.py"))
    assert fit(EDITS, project, **writing("docs/new file.md"))
    assert fit(EDITS, project, **writing("vat.py", moved_to="../vat.py"), folder="src")


@pytest.mark.parametrize(
    "path",
    [
        *("../x", "src/../../x", "/etc/x", "~/x", "", "src", "a\0b", "src/HEAD", "--output=x"),
        *(".git/config", ".git/info/attributes", "src/.git", ".GIT/x", "GIT~1/config"),
        *(".claude/settings.json", ".codex/hooks.json", ".mcp.json", "CLAUDE.md", "src/AGENTS.md"),
        *(" CLAUDE.md", "AGENT\u017f.md"),
        *("claude.md.", "CLAUDE.md::$DATA", ".koperta/x", ".env", ".husky/pre-commit", "a.pem"),
    ],
    ids=ascii,
)
def test_anything_else_is_asked_about(project, path):
    assert fit(EDITS, project, **writing(path)) is None
    assert fit(EDITS, project, **writing("src/vat.py", moved_to=path)) is None
    assert offers(project, **writing(path)) == ()


@pytest.mark.parametrize(
    "call",
    [
        writing("src/vat.py", deleted=True),
        writing("a", content="x", folder_unknown=True),
        writing("a") | {"command": "id"},
        writing("a") | {"arguments": {"then": "id"}, "covered": ["then"]},
        writing("config") | {"folder": ".git"},
        writing("a") | {"folder": "\0"},
        {"command": "make"},
    ],
)
def test_a_call_that_is_more_than_an_edit_is_asked_about(project, call):
    assert fit(EDITS, project, **call) is None


@pytest.mark.parametrize("path", ["out/x", "in/vat.py", "dangling", "twin", "guide.md", "conf/x"])
def test_no_link_is_followed_from_either_end(project, path):
    link(project / "out", project.parent)
    link(project / "in", project / "src")
    link(project / "dangling", project.parent / "new")
    link(project / "CLAUDE.md", "guide.md")
    link(project / ".claude", "conf")
    (project.parent / "outside").write_text("")
    os.link(project.parent / "outside", project / "twin")
    assert fit(EDITS, project, **writing(path)) is None
    assert fit(EDITS, project, **writing("src/vat.py"))


def test_settings_that_a_variable_puts_in_the_project_are_kept(project, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(project / "codex"))
    monkeypatch.setenv("KOPERTA_HOME", str(project / "own"))
    assert fit(EDITS, project, **writing("codex/config.toml")) is None
    assert fit(EDITS, project, **writing("own/rules.toml")) is None


def test_the_home_folder_is_no_project(project, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project))
    assert fit(EDITS, project, **writing("bin/ls")) is None


@pytest.mark.parametrize(
    "call",
    [
        {"command": None, "tool": "apply_patch", "arguments": {"patch": "*** Begin Patch\n?"}},
        {"command": "apply_patch <<E\n*** Begin Patch\n?\nE"},
        {"command": None, "tool": "NotebookEdit", "arguments": {"notebook_path": "a.ipynb"}},
    ],
)
def test_a_change_that_cannot_be_read_is_offered_no_always(project, call):
    assert offers(project, **call) == ()


@needs_git
@pytest.mark.parametrize("place", ["../two", ".claude/worktrees/two"])
def test_a_projects_rules_hold_in_its_worktrees(project, place):
    commit(project)
    git(project, "worktree", "add", place)
    worktree, here = (project / place).resolve(), {"project": str(project), "decide": "approve"}
    rules = (
        rule("edits", edits=True, **here)
        + rule("prefix", prefix="pytest", **here)
        + rule("exact", command="make", folder="src", **here)
        + rule("one-folder", command="id", folder=str(project), **here)
    )
    for runs_in in (project, worktree):
        assert fit(rules, runs_in, **writing("src/vat.py"), folder=str(worktree)) == "edits"
        assert fit(rules, runs_in, "pytest src", folder=str(worktree)) == "prefix"
        assert fit(rules, runs_in, "make", folder=str(worktree / "src")) == "exact"
        assert fit(rules, runs_in, "make", folder=str(worktree)) is None
        assert fit(rules, runs_in, "id", folder=str(worktree)) is None
        assert fit(rules, runs_in, **writing(project / "a"), folder=str(worktree)) is None


@needs_git
def test_a_folder_cannot_declare_itself_a_worktree(project, tmp_path):
    commit(project)
    git(project, "worktree", "add", "../two")
    (other := tmp_path / "other").mkdir()
    (other / ".git").write_bytes((tmp_path / "two" / ".git").read_bytes())
    rules = rule(prefix="pytest", project=str(project), decide="approve")
    assert fit(rules, other, "pytest") is None
    assert fit(rules, project, "pytest", folder=str(other)) is None


@needs_git
def test_an_always_holds_in_every_worktree_of_a_bare_repository(project, tmp_path):
    commit(project)
    git(tmp_path, "clone", "--bare", "shop", "bare.git")
    for name in ("one", "two"):
        git(tmp_path / "bare.git", "worktree", "add", f"../{name}")
    for choice in offers(tmp_path / "one", "pytest"):
        assert fit(as_toml(choice.rules[0]), tmp_path / "two", "pytest")
        assert fit(as_toml(choice.rules[0]), project, "pytest") is None
    assert choice.what == "call"


def test_no_broad_rule_changes_a_koperta_that_is_installed_in_the_project(project, monkeypatch):
    monkeypatch.setattr("sys.prefix", str(project / "venv"))
    for path in ("venv/bin/koperta", "venv/bin/json.py", "venv/pyvenv.cfg", "venv/lib/a.pth"):
        assert fit(EDITS, project, **writing(path)) is None
    prefixes = ("cp", "venv/bin/pytest", "source venv/bin/activate")
    rules = "".join(rule(prefix, prefix=prefix, decide="approve") for prefix in prefixes)
    assert fit(rules, project, "source venv/bin/activate && venv/bin/pytest -q")
    assert fit(rules, project, "cp src/vat.py venv/bin/koperta") is None
