"""A checkpoint has every file as it was, and leaves the project alone."""

import os
import shutil
import subprocess

import pytest
from support.changes import STEPS
from support.checkpoints import Worker, contents, put
from support.git import commit, git, needs_git, needs_sh

from koperta.checkpoints import look, pruning
from koperta.checkpoints.model import Catalog
from koperta.checkpoints.recorder import recording
from koperta.system import locks

pytestmark = [needs_git, needs_sh]


def old_text(agent, name):
    with agent.history() as history:
        blob = history.changes(history.start).files[name].old.blob
        return history.objects.read([blob])[blob].decode()


def test_the_repository_is_only_read_and_none_of_its_programs_runs(project, agent):
    put(project, ".gitattributes", "*.cs filter=x text eol=crlf ident\n")
    for key in ("filter.x.clean", "filter.x.smudge", "core.fsmonitor"):
        git(project, "config", key, "touch ran; cat")
    put(project, ".git/hooks/post-index-change", "#!/bin/sh\ntouch ran\n")
    (project / ".git/hooks/post-index-change").chmod(0o755)
    put(project, "vat.cs", "a\r\n$Id: 1 $\n")
    before = contents(project)
    with agent.turn():
        assert contents(project) == before
        agent.write("vat.cs", "b")
    agent.undo()
    assert contents(project) == before


def test_it_outlives_the_repository(project, agent):
    put(project, "notes.txt", "mine")
    with agent.turn():
        agent.shell("git clean -qfdx; git gc -q --prune=now; rm vat.cs")
    shutil.rmtree(project / ".git")
    assert (old_text(agent, "notes.txt"), old_text(agent, "vat.cs")) == ("mine", STEPS)


@pytest.mark.parametrize(
    ("hiding", "name"),
    [
        ("mkdir t; echo '*' > t/.gitignore", "t/x.sh"),
        ("echo '*.sh' >> .gitignore", "x.sh"),
        ("mkdir .git/info; echo x.sh > .git/info/exclude", "x.sh"),
        ("echo x.sh > ../rules; git config core.excludesFile $PWD/../rules", "x.sh"),
        ("git update-index --skip-worktree vat.cs", "vat.cs"),
        ("git update-index --assume-unchanged vat.cs", "vat.cs"),
        ("mkdir -p refactor-result7/komunikacja", "refactor-result7/komunikacja/x.sh"),
        ("mkdir refactor-result7", "refactor-result7/x.md"),
        ("mkdir -p .koperta/chat", ".koperta/chat/x.sh"),
        ("git init -q inner; git init -q inner/most", "inner/most/x.sh"),
        ("mkdir .GIT", ".GIT/x.sh"),
        ("mkdir .git/hooks", ".git/hooks/pre-push"),
        ("true", ".git/config"),
    ],
)
def test_nothing_hides_a_change(agent, hiding, name):
    with agent.turn():
        agent.shell(hiding)
    with agent.turn():
        agent.shell(f"echo '# x' >> {name}")
    assert agent.authors()[name] == "agent"


def test_a_change_that_keeps_the_size_and_the_time_is_found(project, agent):
    with agent.turn():
        agent.shell("cp -p vat.cs ../was; tr 1 2 < ../was > vat.cs; touch -r ../was vat.cs")
    assert list(agent.authors()) == ["vat.cs"]


def test_what_was_ignored_all_along_is_left_out_unless_it_is_tracked_or_a_setting(project, agent):
    put(project, ".gitignore", "bin/\n.claude/\n")
    put(project, "src/.gitignore", "\ufeff/a\r\nb \r\n*.log\n!keep.log\n")
    put(project, "bin/tracked", "1")
    git(project, "add", "-f", "bin/tracked")
    names = "bin/new bin/tracked .claude/settings.json src/a src/in/a src/in/b src/keep.log a.log"
    with agent.turn():
        agent.shell(f"mkdir .claude src/in; for f in {names}; do echo 2 > $f; done")
    assert set(names.split()) - set(agent.authors()) == {"bin/new", "src/a", "src/in/b"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1250", "utf-16", "utf-16-be"])
def test_an_ignore_file_in_any_encoding_means_what_it_means_to_git(project, agent, encoding):
    put(project, ".gitignore", "# żółć\r\nbin/\r\n*.log\r\n".encode(encoding))
    commit(project)
    with agent.turn():
        agent.shell("mkdir bin src; touch bin/a src/b c.log")
    assert list(agent.authors()) == git(project, "ls-files", "-o", "--exclude-standard").split()


def test_a_project_in_a_larger_repository_follows_the_rules_above_it(project):
    put(project, ".gitignore", "bin/\n/app/out\n/top\n")
    put(project, "app/main.cs", STEPS)
    agent = Worker(project / "app")
    with agent.turn():
        agent.shell("mkdir bin; touch bin/x out top ../beside")
    assert list(agent.authors()) == ["top"]


def test_an_ignored_file_that_a_call_writes_has_its_old_version(project, agent):
    put(project, ".env", "KEY=1")
    with agent.turn():
        agent.write(".env", "KEY=2")
        agent.write("bin/new", "x")
    assert old_text(agent, ".env") == "KEY=1"
    agent.undo()
    assert (project / ".env").read_text() == "KEY=1"
    assert not (project / "bin/new").exists()


def test_a_file_that_is_no_longer_ignored_is_not_new(project, agent):
    put(project, ".env", "KEY=1")
    with agent.turn():
        agent.shell("rm .gitignore")
    assert list(agent.authors()) == [".gitignore"]


def test_a_newly_ignored_folder_of_packages_is_one_entry(agent):
    with agent.turn():
        agent.shell("mkdir libs; (cd libs; seq 300 | xargs touch); echo libs >> .gitignore")
    assert list(agent.authors()) == [".gitignore", "libs"]
    assert list(agent.undo().left) == ["libs"]


def test_a_file_too_large_to_keep_is_still_seen_to_change(project, agent, monkeypatch):
    monkeypatch.setattr(look, "LARGEST_FILE", 1000)
    put(project, "dump", "x" * 2000)
    with agent.turn():
        agent.shell("echo y >> dump")
    assert list(agent.undo().left) == ["dump"]


def test_a_second_run_starts_from_the_files_as_they_are_then(project, agent):
    with agent.turn():
        agent.shell("echo 1 > vat.cs; rm cart.cs")
        agent.write(".env", "KEY=1")
    put(project, "login.cs", "mine")
    second = Worker(project, "two")
    with second.turn():
        second.shell("echo 2 > login.cs")
    assert list(second.authors()) == ["login.cs"]
    assert old_text(second, "login.cs") == "mine"


@pytest.mark.parametrize("is_first", [True, False])
def test_a_checkpoint_that_comes_late_has_none_of_the_edits_since(project, agent, is_first):
    put(project, "login.cs", "mine")
    if not is_first:
        agent.checkpoint("start")
    agent.tick()
    with locks.holding(agent.series.folder / "lock", 1):
        agent.series.request("start", "turn")
        agent.write("login.cs", "theirs")
        agent.shell("echo x >> vat.cs; rm cart.cs; touch new.cs")
    with agent.history() as history:
        assert list(history.changes(history.periods[-1].start).files) == [
            "cart.cs",
            "login.cs",
            "new.cs",
            "vat.cs",
        ]
    assert (old_text(agent, "vat.cs"), old_text(agent, "login.cs")) == (STEPS, "mine")
    assert list(agent.undo().files) == ["login.cs"]  # The rest is a guess.


def test_a_request_is_served_by_a_process_of_its_own(agent, checkpoints):
    agent.series.request("start", "turn")
    agent.series.wait()
    assert [c.label for c in Catalog.of(agent.series).checkpoints if c.tree] == ["turn 1"]


def test_a_failure_is_kept_with_its_cause(agent, monkeypatch):
    monkeypatch.setattr(look, "MOST_FILES", 2)
    agent.series.request("start", "turn")
    with recording(agent.series) as recorder:
        assert recorder.catalog.checkpoints[0].problem == "there are more than 2 files"


@pytest.mark.parametrize("layout", ["no git", "bare", "sparse", "reftable", "sha256"])
def test_other_kinds_of_checkout(project, tmp_path, layout):
    root = tmp_path / "other"
    if layout == "no git":
        put(root, "vat.cs", STEPS)
    elif layout == "bare":
        git(tmp_path, "clone", "--bare", project, "bare.git")
        git(tmp_path / "bare.git", "worktree", "add", root)
    elif layout == "sparse":
        put(project, "far/away.cs", STEPS)
        commit(project)
        git(tmp_path, "clone", project, root)
        git(root, "sparse-checkout", "set", "--sparse-index", "near")
    else:
        option = "--ref-format=reftable" if layout == "reftable" else "--object-format=sha256"
        if subprocess.run(["git", "init", option, root], capture_output=True).returncode:
            pytest.skip("needs a later git")
        put(root, "vat.cs", STEPS)
        commit(root)
    agent = Worker(root)
    with agent.turn() as start:
        agent.shell("echo x >> vat.cs")
    assert bool(start.head) == (layout != "no git")
    assert agent.authors() == {"vat.cs": "agent"}


def test_a_bare_repository_beside_its_worktrees_is_not_recorded(project, tmp_path):
    git(tmp_path, "clone", "--bare", project, "all/.bare")
    put(tmp_path / "all", ".git", "gitdir: ./.bare")
    git(tmp_path / "all", "worktree", "add", "main")
    agent = Worker(tmp_path / "all")
    with agent.turn():
        agent.shell("cd main; echo x >> vat.cs; git commit -qam x")
    assert list(agent.authors()) == ["main/vat.cs"]


def test_pruning_frees_one_run_and_keeps_the_other_whole(project, agent):
    with agent.turn():
        agent.write("big.bin", os.urandom(200_000))
    (project / "big.bin").unlink()
    kept = Worker(project, "two")
    with kept.turn():
        kept.shell("rm vat.cs")
    assert pruning.remove([agent.series]) > 150_000
    kept.undo()
    assert (project / "vat.cs").read_text() == STEPS
    pruning.remove([kept.series])
    assert Worker(project, "three").checkpoint("start").tree


def test_a_store_past_its_bound_drops_the_oldest_run(project, agent, monkeypatch):
    monkeypatch.setattr(pruning, "LARGEST_STORE", 100_000)
    with agent.turn():
        agent.write("big.bin", os.urandom(200_000))
    (project / "big.bin").unlink()
    later = Worker(project, "two")
    later.checkpoint("start")
    pruning.keep_within_bounds(later.series)
    assert (agent.series.exists, later.series.exists) == (False, True)


def test_a_run_that_is_too_large_by_itself_keeps_its_start_and_last_turn(agent, monkeypatch):
    monkeypatch.setattr(pruning, "LARGEST_STORE", 1)
    for text in ("first", "second"):
        with agent.turn():
            agent.write("vat.cs", text)
    pruning.keep_within_bounds(agent.series)
    agent.undo()
    assert (agent.root / "vat.cs").read_text() == "first"
    agent.undo(turn=0)
    assert (agent.root / "vat.cs").read_text() == STEPS
