"""Worktrees, and merging them, in real repositories."""

import shutil
import subprocess

import pytest
from support.checkpoints import put
from support.git import commit, git, needs_git, needs_sh

from koperta.control import merging, worktrees
from koperta.errors import Changed, KopertaError


@pytest.fixture
def work(shop):
    worktree = worktrees.create(shop, "fix-vat")
    (worktree.top / "vat.py").write_bytes(b"RATE = 23\n")
    return worktree


def merge(worktree):
    merging.merge(merging.plan(worktree), "Fix the VAT")


def all_of(folder):
    """What a refused merge must leave as it is."""
    files = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    return files, git(folder, "status", "--porcelain"), git(folder, "for-each-ref")


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("Fix the VAT", "fix-the-vat"),
        ("Zażółć gęślą jaźń", "zazolc-gesla-jazn"),
        ("--force ../$(rm -rf ~)\n.lock", "force-rm-rf-lock"),
        ("修复", "task"),
        ("Round every invoice's total to whole cents", "round-every-invoice-s-total-to-whole"),
        ("Use ghp_" + "a1" * 18, "use"),
    ],
)
def test_a_name_comes_from_the_task(task, name):
    assert worktrees.name_for(task) == name


def test_a_name_that_is_taken_gets_a_number(shop):
    git(shop, "branch", "fix/vat")
    assert [worktrees.create(shop, "fix").branch for _ in range(2)] == ["fix-2", "fix-3"]
    assert git(shop, "status", "--porcelain") == ""


@needs_git
def test_only_a_repository_with_a_commit_can_have_a_worktree(tmp_path):
    with pytest.raises(KopertaError, match="not in a git repository"):
        worktrees.create(tmp_path, "fix")
    git(tmp_path, "init")
    with pytest.raises(KopertaError, match="no commit yet"):
        worktrees.create(tmp_path, "fix")


def test_a_merge_takes_commits_and_loose_work_but_nothing_ignored(shop, work):
    commit(work.top)
    (work.top / "new ż.py").write_bytes(b"new\n")
    (work.top / ".env").write_bytes(b"KEY=1\n")
    (work.top / "notes.md").unlink()
    assert list(merging.plan(work).files) == ["new ż.py", "notes.md", "vat.py"]
    merge(work)
    assert {path.name for path in shop.iterdir()} == {".git", ".gitignore", "new ż.py", "vat.py"}
    assert git(shop, "log", "--format=%s").split("\n") == ["Fix the VAT", "work", "work"]
    assert git(shop, "status", "--porcelain") == git(work.top, "status", "--porcelain") == ""
    with pytest.raises(KopertaError, match="has nothing that main lacks"):
        merging.plan(work)


def test_the_base_may_move_on_while_the_person_looks(shop, work):
    shown = merging.plan(work)
    (shop / "other.py").write_bytes(b"other\n")
    commit(shop)
    merging.merge(shown, "Fix the VAT")
    assert (shop / "vat.py").read_bytes() == b"RATE = 23\n" and (shop / "other.py").exists()
    assert git(shop, "log", "-1", "--format=%s") == "Merge branch 'fix-vat'"


def test_it_merges_into_where_it_began_whatever_is_checked_out_now(shop, work):
    git(shop, "switch", "-c", "other")
    merge(work)
    assert git(shop, "show", "main:vat.py") == "RATE = 23"
    assert (shop / "vat.py").read_bytes() == b"RATE = 22\n"


def test_work_that_changed_since_it_was_shown_is_not_merged(shop, work):
    shown, before = merging.plan(work), all_of(shop)
    (work.top / "vat.py").write_bytes(b"RATE = 24\n")
    with pytest.raises(Changed):
        merging.merge(shown, "Fix the VAT")
    assert all_of(shop) == before


def test_uncommitted_work_beside_the_merge_stays_as_it_is(shop, work):
    (shop / "notes.md").write_bytes(b"Staged\n")
    git(shop, "add", "notes.md")
    (shop / "notes.md").write_bytes(b"Not staged\n")
    (shop / "mine.txt").write_bytes(b"mine\n")
    git(shop, "config", "merge.autoStash", "true")
    before = git(shop, "status", "--porcelain")
    merge(work)
    assert git(shop, "status", "--porcelain") == before
    assert git(shop, "show", ":notes.md") == "Staged"
    assert (shop / "notes.md").read_bytes() == b"Not staged\n"


@pytest.mark.parametrize("way", ["edited", "deleted", "untracked", "ignored"])
def test_uncommitted_work_in_the_way_stops_the_merge(shop, work, way):
    name = {"untracked": "new.py", "ignored": ".env"}.get(way, "vat.py")
    (work.top / name).write_bytes(b"the agent's\n")
    git(work.top, "add", "--force", name)
    if way == "deleted":
        (shop / name).unlink()
    else:
        (shop / name).write_bytes(b"mine\n")
    before = all_of(shop), all_of(work.top)
    with pytest.raises(KopertaError, match=name):
        merge(work)
    assert (all_of(shop), all_of(work.top)) == before


def test_a_conflict_changes_nothing_until_the_agent_has_resolved_it(shop, work):
    (shop / "vat.py").write_bytes(b"RATE = 8\n")
    commit(shop)
    before = all_of(shop), all_of(work.top)
    assert "- vat.py" in merging.plan(work).conflict_message()
    with pytest.raises(KopertaError, match=r"conflicts with main in vat\.py"):
        merge(work)
    assert (all_of(shop), all_of(work.top)) == before

    commit(work.top)
    with pytest.raises(subprocess.CalledProcessError):
        git(work.top, "merge", "main")
    with pytest.raises(KopertaError, match="has yet to resolve"):
        merging.plan(work)
    (work.top / "vat.py").write_bytes(b"RATE = 8 or 23\n")
    git(work.top, "add", "vat.py")
    merge(work)
    assert (shop / "vat.py").read_bytes() == b"RATE = 8 or 23\n"
    assert git(work.top, "status", "--porcelain") == ""


def test_a_base_that_was_renamed_is_followed(shop, work):
    git(shop, "branch", "-m", "main", "trunk")
    git(shop, "branch", "-m", "trunk", "stable")
    git(shop, "switch", "-c", "other")
    merge(work)
    assert git(shop, "show", "stable:vat.py") == "RATE = 23"


def test_a_base_that_was_deleted_is_not_taken_for_an_earlier_namesake(shop):
    git(shop, "branch", "-m", "main", "old", date=1_000_000_000)
    git(shop, "switch", "-c", "main")
    work = worktrees.create(shop, "fix-vat")
    git(shop, "switch", "old")
    git(shop, "branch", "-D", "main")
    with pytest.raises(KopertaError, match=r"is gone.*`git branch main COMMIT`"):
        merging.plan(work)


def test_a_worktree_that_koperta_did_not_make_merges_into_the_main_checkout(shop):
    git(shop, "worktree", "add", "-b", "theirs", shop / ".claude" / "worktrees" / "theirs")
    worktree = worktrees.containing(shop / ".claude" / "worktrees" / "theirs")
    assert (worktree.branch, worktree.base) == ("theirs", "main")
    assert worktrees.containing(shop) is None


def test_the_agents_attributes_hide_no_line_and_settle_no_conflict(shop, work):
    (work.top / ".gitattributes").write_bytes(b"*.py -diff merge=union\n")
    assert "+RATE = 23" in merging.plan(work).diff()
    (shop / "vat.py").write_bytes(b"RATE = 8\n")
    commit(shop)
    assert merging.plan(work).conflicts == ("vat.py",)


def test_a_repository_inside_a_worktree_is_known_to_be_left_out(work):
    (work.top / "vendor").mkdir()
    commit(work.top / "vendor")
    assert work.left_out() == ["vendor/"]


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_change_that_git_was_told_to_overlook_is_merged(shop, work, mark):
    git(work.top, "update-index", mark, "vat.py")
    merge(work)
    assert (shop / "vat.py").read_bytes() == b"RATE = 23\n"


def test_a_sparse_worktree_gives_a_file_outside_its_folders_and_removes_none(shop):
    (shop / "docs").mkdir()
    (shop / "docs" / "old.md").write_bytes(b"old\n")
    commit(shop)
    work = worktrees.create(shop, "fix-vat")
    git(work.top, "sparse-checkout", "set", "--cone", "src")
    (work.top / "docs").mkdir()
    (work.top / "docs" / "new.md").write_bytes(b"new\n")
    merge(work)
    assert sorted(path.name for path in (shop / "docs").iterdir()) == ["new.md", "old.md"]


def test_a_file_under_a_new_ignore_line_is_named_as_left_out(work):
    assert merging.plan(work).left_out() == []
    (work.top / ".gitignore").write_bytes(b".env\n*.gen\n")
    names = [f"{number:02}.gen" for number in range(12)]
    for name in (*names, ".env"):
        (work.top / name).write_bytes(b"1\n")
    assert [line.strip() for line in merging.plan(work).left_out()[1:]] == [*names, ".env"]


def test_commits_that_were_added_since_are_not_merged_although_the_files_are_the_same(shop, work):
    shown, before = merging.plan(work), git(shop, "rev-parse", "main")
    put(work.top, "key.pem", "secret\n")
    commit(work.top)
    (work.top / "key.pem").unlink()
    with pytest.raises(Changed):
        merging.merge(shown, "Fix the VAT")
    assert git(shop, "rev-parse", "main") == before


@pytest.mark.parametrize("twist", ["renamed", "picked", "replaced", "submodule"])
def test_the_listed_files_are_those_that_the_merge_changes(shop, work, twist):
    put(work.top, "notes.md", "Notes\nand more\n")
    if twist == "renamed":
        git(shop, "mv", "vat.py", "tax.py")
        commit(shop)
    elif twist == "picked":
        put(shop, "vat.py", "RATE = 23\n")
        commit(shop)
    elif twist == "replaced":
        blobs = (git(top, "hash-object", "-w", "vat.py") for top in (work.top, shop))
        git(shop, "replace", *blobs)
    else:
        put(shop, ".gitmodules", '[submodule "lib"]\npath = lib\nignore = all\n')
        (work.top / "lib").mkdir()
        git(work.top, "update-index", "--add", "--cacheinfo", f"160000,{commit(shop)},lib")
    shown, before = merging.plan(work), git(shop, "rev-parse", "main")
    merging.merge(shown, "Fix the VAT")
    counting = ("--no-replace-objects", "diff-tree", "-r", "--numstat", "--ignore-submodules=none")
    counts = map(str.split, git(shop, *counting, before, "main").split("\n"))
    assert shown.files == {name: f"+{added} −{removed}" for added, removed, name in counts}
    assert twist == "picked" or "+RATE = 23" in shown.diff()


def test_what_git_refuses_to_track_is_named_and_stops_neither_a_merge_nor_a_discard(shop, work):
    names = ["a/.git/run.py", "b/.git", "c/.GIT/run.py", "d/git~1/run.py"]
    for name in (*names, "a/kept.py", "fresh/lib.py"):
        put(work.top, name, "1\n")
    git(work.top / "fresh", "init")
    assert work.left_out() == [*names, "fresh/"]
    assert [line.strip() for line in merging.plan(work).left_out()[1:]] == [*names, "fresh/"]
    merge(work)
    assert git(shop, "ls-files").split() == [".gitignore", "a/kept.py", "notes.md", "vat.py"]


@needs_sh
def test_a_hook_sets_up_a_worktree_but_none_adds_to_a_merge(shop):
    for name in ("post-checkout", "post-merge", "post-index-change"):
        put(shop, f".git/hooks/{name}", f"#!/bin/sh\necho {name} >> '{shop.parent}/ran'\n")
        (shop / ".git/hooks" / name).chmod(0o755)
    work = worktrees.create(shop, "fix-vat")
    put(work.top, "vat.py", "RATE = 23\n")
    git(shop, "config", "core.fsmonitor", str(shop / ".git/hooks/post-merge"))
    ran = (shop.parent / "ran").read_text()
    merge(work)
    assert "post-checkout" in ran and (shop.parent / "ran").read_text() == ran


@needs_sh
def test_a_hook_that_fails_leaves_no_worktree_and_no_branch(shop):
    put(shop, ".git/hooks/post-checkout", "#!/bin/sh\necho no lfs >&2; exit 2\n")
    (shop / ".git/hooks/post-checkout").chmod(0o755)
    before = all_of(shop)
    with pytest.raises(KopertaError, match="no lfs"):
        worktrees.create(shop, "fix-vat")
    assert all_of(shop) == before and list(worktrees.checkouts(shop)) == [shop]


def test_the_place_of_a_worktree_that_was_deleted_by_hand_is_not_used_again(shop, work):
    git(work.top, "branch", "-m", "renamed")
    shutil.rmtree(work.top)
    assert worktrees.create(shop, "fix-vat").branch == "fix-vat-2"


def test_a_base_whose_history_was_rewritten_is_named_as_the_cause(shop, work):
    git(shop, "commit", "--amend", "-m", "Another beginning")
    with pytest.raises(KopertaError, match="fix-vat and main have no commit in common"):
        merging.plan(work)
