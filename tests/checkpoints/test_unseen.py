"""What git passes over: folders that are only named `.git`, inner repositories, empty folders."""

import pytest
from support.checkpoints import Worker, contents, put
from support.git import commit, needs_git, needs_sh

from koperta.checkpoints.undo import Refused

pytestmark = [needs_git, needs_sh]


def test_files_under_any_spelling_of_git_are_listed_and_undone(project, agent):
    put(project, "old/.git/kept.py", "1\n")
    put(project, "src/a.cs", "a\n")
    before = contents(project)
    names = ["y/.git/p.py", "z/deep/.git/in/p.py", "src/.git/p.py", "u/.GIT/p.py", "v/.git"]
    names += ["w/git~1/p.py", "old/.git/kept.py"]
    with agent.turn():
        agent.shell("; ".join(f"mkdir -p $(dirname {name}); echo 2 > {name}" for name in names))
    assert agent.authors() == dict.fromkeys(names, "agent")
    agent.undo()
    assert contents(project) == before and not (project / "y").exists()


def test_a_folder_without_git_may_have_a_plain_one_at_its_top(tmp_path):
    put(tmp_path / "plain", "a.py", "a\n")
    agent = Worker(tmp_path / "plain")
    with agent.turn():
        agent.shell("mkdir .git; echo 1 > .git/p.py")
    assert agent.authors() == {".git/p.py": "agent"}


def test_a_moved_repository_is_not_half_moved_back(project, agent):
    put(project, "inner/lib/a.py", "a\n")
    commit(project / "inner")
    with agent.turn():
        agent.shell("mv inner inner2")
    moved = contents(project)
    assert set(agent.authors()) == {"inner/lib/a.py", "inner2/lib/a.py"}
    with pytest.raises(Refused, match="repository inner was moved to inner2"):
        agent.undo()
    assert contents(project) == moved


def test_a_folder_that_was_empty_stays(project, agent):
    (project / "out/logs").mkdir(parents=True)
    put(project, "emptied/a", "a\n")
    agent.checkpoint("other", "")
    (project / "emptied/a").unlink()
    with agent.turn():
        agent.shell("mkdir out/new; echo 1 | tee out/logs/a out/new/a emptied/b")
    agent.undo()
    assert [path.name for path in (project / "out").rglob("*")] == ["logs"]
    assert list((project / "emptied").iterdir()) == []


def test_a_file_that_a_tool_wrote_is_not_lost_in_a_large_newly_ignored_folder(project, agent):
    with agent.turn():
        agent.shell("echo out/ >> .gitignore; mkdir -p out/built; cd out/built; touch $(seq 201)")
        agent.write("out/run.py", "1\n")
    assert list(agent.changes().files) == [".gitignore", "out/built", "out/run.py"]
