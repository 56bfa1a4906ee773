"""What git passes over: folders that are only named `.git`, inner repositories, empty folders."""

import pytest
from support.checkpoints import Worker, contents, put
from support.git import commit, git, needs_git, needs_sh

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


@pytest.mark.parametrize("kind", ["inner", "empty", "submodule", "ignored"])
def test_an_inner_repositorys_hooks_and_settings_are_listed_and_undone(project, agent, kind):
    inner = project / ("bin/lib" if kind == "ignored" else "lib")
    put(inner, "a.py", "a\n")
    commit(inner)
    data = f"{inner.relative_to(project).as_posix()}/.git"
    if kind == "empty":
        (inner / "a.py").unlink()
    elif kind == "submodule":
        git(project, "submodule", "add", "./lib")
        git(project, "submodule", "absorbgitdirs")
        data = ".git/modules/lib"
    agent.checkpoint("other", "")
    before = contents(project)
    with agent.turn():
        for name in (f"{data}/config", f"{data}/hooks/pre-commit"):
            with agent.call(*[name] * (kind == "ignored")):
                put(project, name, "[core]\n")
    assert agent.authors() == {f"{data}/config": "agent", f"{data}/hooks/pre-commit": "agent"}
    agent.undo()
    assert contents(project) == before


def test_an_undo_takes_the_hook_out_of_a_new_repository_and_leaves_it_working(project, agent):
    with agent.turn():
        agent.shell("git init -q --template= new; mkdir new/.git/hooks; echo x > new/.git/hooks/h")
    plan = agent.undo()
    assert (list(plan.files), list(plan.left)) == (["new/.git/hooks/h"], ["new/.git/config"])


def test_a_git_file_that_points_out_of_the_project_is_not_followed(project, agent):
    put(project.parent, "modules/mine/a.py", "a\n")
    commit(project.parent / "modules/mine")
    with agent.turn():
        agent.shell("mkdir x; echo gitdir: ../../modules/mine/.git > x/.git")
    assert agent.authors() == {}


def test_a_moved_repository_is_not_half_moved_back(project, agent):
    put(project, "inner/lib/a.py", "a\n")
    commit(project / "inner")
    with agent.turn():
        agent.shell("mv inner inner2")
    moved = contents(project)
    assert {"inner/lib/a.py", "inner2/lib/a.py"} <= set(agent.authors())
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
