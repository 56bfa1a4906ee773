"""A discard takes nothing with it that it could not bring back."""

import shutil

import pytest
from support.checkpoints import put
from support.git import commit, git

from koperta.control import discarding, merging, worktrees
from koperta.errors import Changed, KopertaError
from koperta.store.conversations import Place


@pytest.fixture
def place(shop, tmp_path):
    (tmp_path / "run").mkdir()
    return Place(tmp_path / "run", shop)


@pytest.fixture
def work(shop):
    return worktrees.create(shop, "fix-vat")


def test_a_branch_that_the_worktree_has_since_left_is_not_deleted(shop, place, work):
    put(work.top, "vat.py", "RATE = 23\n")
    last = commit(work.top)
    git(work.top, "switch", "--detach", "main")
    with pytest.raises(Changed):
        discarding.discard(place, work)
    assert git(shop, "rev-parse", "fix-vat") == last


def test_a_worktree_inside_it_stops_a_discard(shop, place, work):
    git(shop, "worktree", "add", "-b", "inner", work.top / "inner")
    with pytest.raises(KopertaError, match="Another worktree lies in it"):
        discarding.discard(place, work)
    assert (work.top / "inner/vat.py").exists()


@pytest.fixture
def with_library(shop, tmp_path):
    """A worktree in which the submodule `lib` is checked out."""
    put(tmp_path / "lib", "one", "1")
    commit(tmp_path / "lib")
    submodule = ("-c", "protocol.file.allow=always", "submodule")
    git(shop, *submodule, "add", "../lib", "lib")
    commit(shop)
    work = worktrees.create(shop, "fix-lib")
    git(work.top, *submodule, "update", "--init")
    return work


@pytest.mark.parametrize(
    ("inner", "then"),
    [("lib", "log"), ("lib", "switch --detach origin/main"), ("new", "log"), ("lib/new", "log")],
)
def test_a_commit_that_only_an_inner_repository_has_stops_a_discard(
    place, with_library, inner, then
):
    work = with_library
    git(work.top / "lib", "switch", "-c", "fix")
    put(work.top / inner, "one", "2")
    commit(work.top / inner)
    git(work.top / inner, *then.split())
    with pytest.raises(KopertaError, match=f"{inner} has a commit that is nowhere else"):
        discarding.discard(place, work)
    shutil.rmtree(work.top / inner)
    discarding.discard(place, work)


def test_a_merged_commit_of_a_submodule_must_be_pushed_first(place, with_library):
    work = with_library
    discarding.require_removable(work)
    put(work.top, "lib/one", "2")
    commit(work.top / "lib")
    merging.merge(merging.plan(work), "Fix the library")
    with pytest.raises(KopertaError, match="main needs a commit of the submodule lib"):
        discarding.discard(place, work)
    git(work.top / "lib", "push", "origin", "HEAD:refs/heads/fix")
    discarding.discard(place, work)
    assert not work.top.exists()


def test_a_branch_with_a_wide_space_in_its_name_goes_and_comes_back(place, work):
    git(work.top, "branch", "-m", "fix\u3000vat")
    put(work.top, "vat.py", "RATE = 23\n")
    discarding.discard(place, worktrees.containing(work.top))
    discarding.restore(place, discarding.find(place))
    assert worktrees.containing(work.top).branch == "fix\u3000vat"
    assert (work.top / "vat.py").read_text() == "RATE = 23\n"
