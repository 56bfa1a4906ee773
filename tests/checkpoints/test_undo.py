"""Undo and redo restore every byte and mode, and touch nothing of anyone else's."""

import itertools
import os
import shutil
import signal
import stat

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support.changes import STEPS
from support.checkpoints import Worker, contents, put
from support.commands import ROOT
from support.git import needs_git, needs_sh

from koperta.checkpoints import undo
from koperta.checkpoints.undo import Refused
from koperta.errors import KopertaError
from koperta.system.birth import born_at

pytestmark = [needs_git, needs_sh]
_numbers = itertools.count()
_NAMES = st.sampled_from(
    ["a", "b.cs", "d", "d/a", "d/e", "d/e/f", "ż ó*", "-x\n", ".gitattributes"]
)
_BYTES = st.sampled_from([b"", b"a\n", b"b\n", b"a\r\n", b"a\rb", b"\0\xff", b"* text eol=crlf\n"])
_EDITS = st.lists(
    st.one_of(
        st.tuples(st.just("write"), _NAMES, _BYTES),
        st.tuples(st.just("remove"), _NAMES, st.none()),
        st.tuples(st.just("rename"), _NAMES, _NAMES),
        st.tuples(st.just("link"), _NAMES, st.sampled_from(["a", "d", "..", "nowhere"])),
        st.tuples(st.just("mode"), _NAMES, st.sampled_from([0o600, 0o755, 0o444, 0o700, 0o664])),
    ),
    max_size=8,
)


def clear(root, name):
    """Makes room for a file of this name."""
    for folder in reversed((root / name).relative_to(root).parents[:-1]):
        if (root / folder).is_symlink() or (root / folder).is_file():
            (root / folder).unlink()
        (root / folder).mkdir(exist_ok=True)
    path = root / name
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    return path


def edit(root, edits):
    for kind, name, value in edits:
        present = sorted(contents(root))
        some = present[len(name) % len(present)] if present else None
        if kind == "write":
            clear(root, name).write_bytes(value)
        elif kind == "link":
            clear(root, name).symlink_to(value)
        elif kind == "remove":
            clear(root, name)
        elif kind == "rename" and some:
            (root / some.partition("/")[0]).rename(root.parent / "moving")
            (root.parent / "moving").rename(clear(root, value))
        elif kind == "mode" and some and not (root / some).is_symlink():
            (root / some).chmod(value)


def killed_at(step, action):
    """Runs it in a process that is killed just before that many changes to the disk."""
    if (child := os.fork()) == 0:
        steps = itertools.count()

        def counting(function):
            def counted(*arguments, **options):
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return function(*arguments, **options)

            return counted

        try:
            for name in ("replace", "unlink", "rmdir", "symlink", "chmod"):
                setattr(os, name, counting(getattr(os, name)))
            action()
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def undo_if_any(agent):
    with agent.history() as history:
        plan = undo.plan_undo(history, history.start, "it")
        undo.carry_out(history, plan)


def redo_if_any(agent):
    with agent.history() as history:
        if history.catalog.undos:
            undo.carry_out(history, undo.plan_redo(history))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@settings(
    max_examples=15,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(_EDITS, _EDITS, st.integers(8, 40), st.integers(8, 40), st.booleans())
def test_undo_and_redo_restore_every_byte_also_when_killed(
    tmp_path, first, second, undo_dies, redo_dies, turns_back
):
    root = tmp_path / str(next(_numbers)) / "shop"
    put(root, "d/e/f", STEPS)
    put(root, "a", "a\r\n")
    edit(root, first)
    agent, before = Worker(root), contents(root)
    with agent.turn(), agent.call():
        edit(root, second)
    after = contents(root)

    killed_at(undo_dies, lambda: undo_if_any(agent))
    if turns_back:
        redo_if_any(agent)
        assert contents(root) == after
    undo_if_any(agent)
    assert contents(root) == before
    killed_at(redo_dies, lambda: redo_if_any(agent))
    if turns_back:
        undo_if_any(agent)
        assert contents(root) == before
    redo_if_any(agent)
    assert contents(root) == after


def test_only_the_last_turn_goes_back_and_then_an_earlier_one(project, agent):
    with agent.turn():
        agent.write("vat.cs", "first")
    with agent.turn():
        agent.write("vat.cs", "second")
        put(project, "login.cs", "mine")
    assert agent.undo().left == {"login.cs": "was changed outside any call"}
    assert (project / "vat.cs").read_text() == "first"
    agent.undo(turn=0)
    assert (project / "vat.cs").read_text() == STEPS
    agent.redo()
    agent.redo()
    assert [(project / name).read_text() for name in ("vat.cs", "login.cs")] == ["second", "mine"]


def test_a_file_that_someone_has_changed_since_refuses_it_all(project, agent):
    with agent.turn():
        agent.shell("echo 1 > vat.cs; echo 1 > cart.cs")
    put(project, "vat.cs", "mine")
    before = contents(project)
    with pytest.raises(Refused, match=r"changed vat\.cs"):
        agent.undo()
    assert contents(project) == before


def test_redo_refuses_a_file_that_has_changed_since_the_undo(project, agent):
    with agent.turn():
        agent.write("vat.cs", "1")
    agent.undo()
    put(project, "vat.cs", "mine")
    with pytest.raises(Refused, match=r"vat\.cs since the undo"):
        agent.redo()


def test_a_file_that_changes_while_the_diff_is_read_refuses_it(project, agent):
    with agent.turn():
        agent.write("vat.cs", "1")
    with agent.history() as history:
        plan = undo.plan_undo(history, history.start, "it")
    put(project, "vat.cs", "mine")
    with pytest.raises(Refused, match=r"vat\.cs changed"), agent.history() as history:
        undo.carry_out(history, plan)


def test_an_ignored_file_is_never_removed_to_make_room(project, agent):
    with agent.turn():
        agent.shell("rm vat.cs; mkdir vat.cs; touch vat.cs/a vat.cs/.env")
    with pytest.raises(Refused, match=r"vat\.cs/\.env"):
        agent.undo()


def test_a_private_folder_comes_back_private_and_a_planted_hook_goes(project, agent):
    put(project, "keys/one", "1")
    (project / "keys").chmod(0o700)
    with agent.turn():
        agent.shell("rm -r keys; mkdir .git/hooks; touch .git/hooks/pre-push")
    agent.undo()
    assert stat.S_IMODE((project / "keys").stat().st_mode) == 0o700
    assert not (project / ".git/hooks/pre-push").exists()


def test_a_stored_series_opens_and_its_undo_can_be_taken_back(tmp_path):
    put(tmp_path / "stored", "vat.cs", "before\n")
    (tmp_path / "stored/vat.cs").chmod(0o644)
    agent, stored = Worker(tmp_path / "stored"), ROOT / "tests/stored/checkpoints-1"
    shutil.copytree(stored / "objects", agent.series.store / "objects")
    shutil.copytree(stored / "series", agent.series.folder, dirs_exist_ok=True)
    with agent.history() as history:
        (turn,) = history.periods
        assert history.changes(turn.start, turn.end).files["vat.cs"].author == "agent"
    agent.redo()
    assert (agent.root / "vat.cs").read_text() == "after\n"


def test_the_only_copy_of_an_ignored_file_that_was_moved_is_not_removed(project, agent):
    put(project, ".env", "KEY=1\n")
    put(project.parent, "data.csv", "1,2\n")
    with agent.turn():
        agent.shell("mv .env env.old; mv ../data.csv .; mv vat.cs tax.cs; echo 1 > made")
    plan = agent.undo()
    assert sorted(plan.left) == ["data.csv", "env.old"]
    assert sorted(plan.files) == ["made", "tax.cs", "vat.cs"]
    assert (project / "env.old").read_text() == "KEY=1\n"


def test_a_copy_with_an_old_date_is_removed(project, agent):
    if born_at(project) is None:
        pytest.skip("needs a file system that knows when a file was made")
    with agent.turn():
        agent.shell("echo 1 > unpacked; touch -t 200001010000 unpacked")
    assert list(agent.undo().files) == ["unpacked"]


def test_it_goes_ahead_once_the_person_has_taken_their_edit_back(project, agent):
    with agent.turn():
        agent.write("vat.cs", "1")
    put(project, "vat.cs", "mine")
    with pytest.raises(Refused, match=r"vat\.cs"):
        agent.undo()
    put(project, "vat.cs", "1")
    agent.undo()
    assert (project / "vat.cs").read_text() == STEPS


def test_an_only_copy_that_took_a_name_is_left_with_the_file_that_made_room(project, agent):
    put(project, ".env", "KEY=1\n")
    with agent.turn():
        agent.shell("mv vat.cs tax.cs; mv .env vat.cs")
    assert sorted(agent.undo().left) == ["tax.cs", "vat.cs"]


def test_a_write_that_fails_names_its_file_and_the_next_undo_finishes(project, agent):
    import resource

    put(project, "large.bin", bytes(3_000_000))
    before = contents(project)
    with agent.turn():
        agent.shell("rm large.bin cart.cs")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, limits[1]))
    try:
        with pytest.raises(KopertaError, match=r"It stopped at .*large\.bin: "):
            agent.undo()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    agent.undo()
    assert contents(project) == before


def test_a_file_of_the_persons_where_a_folder_was_stands_in_the_way(project, agent):
    put(project, "lib/one", "1")
    with agent.turn():
        agent.shell("rm -r lib vat.cs; mkdir -p vat.cs/empty")
    put(project, "lib", "mine")
    with pytest.raises(Refused, match="it would also remove lib"):
        agent.undo()
