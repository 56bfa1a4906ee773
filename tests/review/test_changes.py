"""A review finds every change, in real repositories."""

import hashlib
import os
import shutil
import time

import pytest
from support.changes import EDITED, STEPS, listed, loose, only_page, result, start
from support.git import commit, git, needs_git
from support.reviewing import edits, pages_of, review_of, said, shown
from support.runs import FolderRun, approval

from koperta.review.collect import committed
from koperta.review.pages.documents import review_pages
from koperta.review.saved.viewed import ViewedMarks

pytestmark = needs_git


def test_changed_new_and_deleted_files_are_listed_and_the_quiet_ones_marked(shop):
    shop.document("old.cs", "bye\n")
    shop.document(".gitignore", "*.log\n")
    commit(shop.project)
    shop.document("vat.cs", EDITED)
    shop.document("src/żółć new.cs", "hello\n")
    shop.document("build.log", "ignored\n")
    shop.document(".koperta/chat/001.json", "{}")
    (shop.project / "old.cs").unlink()
    assert listed(result(shop, "vat.cs")) == [
        ("vat.cs", "changed", True),
        ("old.cs", "deleted", False),
        ("src/żółć new.cs", "new", False),
    ]


def test_nothing_of_the_repositorys_is_run(shop):
    shop.document(".gitattributes", "*.cs diff=x filter=x\n")
    commit(shop.project)
    programs = ("diff.external", "diff.x.textconv", "filter.x.clean", "filter.x.smudge")
    for key in (*programs, "core.fsmonitor", "gpg.program", "core.pager"):
        git(shop.project, "config", key, "touch ran; cat")
    start(shop)
    shop.document("vat.cs", EDITED)
    assert edits(only_page(shop, "vat.cs")) == ["-step6();"]
    assert not (shop.project / "ran").exists()


def test_committed_work_is_found_by_the_reflog(shop):
    start(shop)
    shop.document("vat.cs", EDITED)
    commit(shop.project, date=time.time() + 5)
    review = result(shop, "vat.cs")
    assert [(c.base, c.commit == shop.first) for c in review.material.comparisons] == [
        ("start", True),
        ("commit", False),
    ]
    assert edits(pages_of(review)[0]) == ["-step6();"]


def test_commits_in_the_second_of_the_start_fall_on_the_right_side(shop):
    now = int(time.time())
    before = commit(shop.project, date=now)
    after = commit(shop.project, date=now)
    start(shop)
    for path, moment in (
        (shop.files()[0], 0.5),
        (loose(shop, before), 0.2),
        (loose(shop, after), 0.8),
    ):
        os.utime(path, (now + moment,) * 2)
    assert result(shop).material.comparisons[0].commit == before


def test_a_start_that_git_has_lost_is_said_and_nothing_is_called_unchanged(shop):
    start(shop, commit="1" * 40)
    review = result(shop, "vat.cs")
    assert "Git does not have 1111111" in review.material.comparisons[0].remarks[0]
    assert listed(review) == [("vat.cs", "unknown", True)]


def test_the_branchs_start_is_another_base(shop):
    git(shop.project, "checkout", "-b", "work")
    shop.document("earlier.cs", "one\n")
    start(shop, commit=commit(shop.project))
    assert [(c.base, len(c.changes)) for c in result(shop).material.comparisons] == [
        ("start", 0),
        ("branch", 1),
    ]


def test_what_was_last_reviewed_is_another_base(shop):
    shop.document("vat.cs", EDITED + "more();\n")
    review = result(shop, "vat.cs")

    (files,) = review_pages(review, {"vat.cs": EDITED}, "Add more.", False, ViewedMarks())
    assert edits(files.current.pages[0]) == ["+more();"]
    assert ("said", "Add more.") in shown(files.current.pages[0])


@pytest.mark.parametrize("is_git_told", [True, False])
def test_a_moved_file_shows_its_edit(shop, is_git_told):
    if is_git_told:
        git(shop.project, "mv", "vat.cs", "tax.cs")
    (shop.project / "vat.cs").unlink(missing_ok=True)
    shop.document("tax.cs", EDITED)
    page = only_page(shop, "vat.cs")
    assert said(page) == "Renamed from vat.cs"
    assert edits(page) == ["-step6();"]


def test_a_submodule_shows_what_was_committed_in_it(shop):
    shop.document("lib/tax.cs", STEPS)
    commit(shop.project / "lib")
    commit(shop.project)
    shop.document("lib/tax.cs", EDITED)
    commit(shop.project / "lib")
    page = only_page(shop)
    assert page.name == "lib/tax.cs"
    assert edits(page) == ["-step6();"]


@pytest.mark.parametrize("is_ignored", [True, False])
def test_an_inner_worktree_shows_its_diff(shop, is_ignored):
    shop.document(".gitignore", "trees\n" if is_ignored else "")
    commit(shop.project)
    git(shop.project, "worktree", "add", "trees/one")
    shop.document("trees/one/vat.cs", EDITED)
    assert edits(only_page(shop, *["trees/one/vat.cs"] * is_ignored)) == ["-step6();"]


@pytest.mark.parametrize("is_a_worktree", [True, False])
def test_the_agents_folder_counts_only_if_git_lists_it(shop, tmp_path, is_a_worktree):
    other = tmp_path / "other"
    git(shop.project, *(["worktree", "add"] if is_a_worktree else ["clone", "."]), other)
    (other / "vat.cs").write_text(EDITED, "utf-8")
    start(shop, folder=str(other), commit=shop.first)
    assert listed(result(shop)) == [("vat.cs", "changed", False)] * is_a_worktree


def test_a_project_inside_a_larger_repository_lists_only_its_own_files(run):
    run.document("vat.cs", STEPS)
    commit(run.project.parent)
    run.document("vat.cs", EDITED)
    run.document("../beside.cs", "x")
    assert listed(result(run)) == [("vat.cs", "changed", False)]


def test_a_change_that_git_was_told_to_overlook_is_found(shop):
    git(shop.project, "update-index", "--assume-unchanged", "vat.cs")
    shop.document("vat.cs", STEPS.replace("6", "7"))
    assert listed(result(shop)) == [("vat.cs", "changed", False)]


def test_an_ignored_file_that_is_declared_is_not_called_new(shop):
    shop.document(".gitignore", "*.env\n")
    commit(shop.project)
    shop.document("prod.env", "A=1\n")
    assert "Git ignores this file" in said(only_page(shop, "prod.env"))


def test_a_repository_that_git_distrusts_is_named_with_the_cure(shop, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert "safe.directory" in said(only_page(shop, "vat.cs"))


def test_outside_git_the_declared_files_are_shown_whole(shop, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(shop.project.parent))
    shutil.move(shop.project / ".git", shop.project.parent / "gone")
    assert shown(only_page(shop, "vat.cs"))[:2] == [
        ("remark", "It is shown in full: there is no git history."),
        ("code", "step0();"),
    ]


def test_five_hundred_files_are_all_listed_and_signed(shop):
    names = [f"src/{n}.cs" for n in range(500)]
    for name in names:
        shop.document(name, name)
    digests = result(shop, *names[:250]).digests
    assert digests == {name: hashlib.sha256(name.encode()).hexdigest() for name in names}


def test_files_past_the_limit_are_counted(shop, monkeypatch):
    monkeypatch.setattr(committed, "MOST_CHANGES", 2)
    for name in "abcde":
        shop.document(name, name)
    assert "3 more changed files" in result(shop).material.comparisons[0].remarks[-1]


def test_a_file_named_in_an_earlier_result_of_the_stage_is_declared(shop):
    shop.document("vat.cs", EDITED)
    shop.add(approval("q0", payload={"zmienione_pliki": ["vat.cs"]}))
    assert listed(result(shop)) == [("vat.cs", "changed", True)]


def test_a_quiet_edit_after_the_review_is_a_change_to_a_result(shop):
    review = result(shop)
    shop.document("quiet.cs", "x\n")
    assert shop.follow().changed_names(review.request, review.material) == ["quiet.cs"]


def test_another_approval_lists_changes_without_depending_on_them(shop):
    shop.document("vat.cs", EDITED)
    review = review_of(shop, "Run the linter?")
    shop.document("vat.cs", "again\n")
    assert listed(review) == [("vat.cs", "changed", False)]
    assert shop.follow().changed_names(review.request, review.material) == []


def test_a_change_that_was_undone_is_news_since_the_last_review(shop):
    shop.document("vat.cs", EDITED)
    shop.document("logo.png", b"\0")
    before = result(shop).texts
    shop.document("vat.cs", STEPS)
    (files,) = review_pages(result(shop), before, "Leave it.", False, ViewedMarks())
    assert [page.name for page in files.current.pages] == ["vat.cs"]
    assert "undone" in said(files.current.pages[0])


def test_a_partial_clone_shows_what_it_has_and_fetches_nothing(shop, tmp_path):
    shop.document("kept.cs", "one\n")
    base = commit(shop.project)
    shop.document("vat.cs", EDITED)
    commit(shop.project)
    git(shop.project, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", shop.project.as_uri(), "partial")
    partial = FolderRun(tmp_path / "partial")
    start(partial, commit=base)
    partial.document("kept.cs", "two\n")
    kept, lost = pages_of(result(partial))
    assert edits(kept) == ["-one", "+two"]
    assert "not in this clone" in said(lost)


def test_a_bare_name_declares_a_deleted_file_only_if_it_fits_no_other(shop):
    for name in ("old/vat.cs", "old/tax.cs"):
        shop.document(name, name)
    commit(shop.project)
    shutil.rmtree(shop.project / "old")
    shop.document("vat.cs", EDITED)
    assert listed(result(shop, "vat.cs", "tax.cs")) == [
        ("vat.cs", "changed", True),
        ("old/tax.cs", "deleted", True),
        ("old/vat.cs", "deleted", False),
    ]


def test_a_submodule_that_only_moved_on_is_listed(shop):
    shop.document("lib/tax.cs", STEPS)
    old = commit(shop.project / "lib")
    commit(shop.project)
    new = commit(shop.project / "lib")
    assert f"moved from {old[:7]} to {new[:7]}" in said(only_page(shop))


def test_a_repository_begun_during_the_stage_hides_no_file(shop):
    start(shop)
    shop.document("tool/tax.cs", STEPS)
    commit(shop.project / "tool", date=time.time() + 100)
    assert ("tool/tax.cs", "new", False) in listed(result(shop))


def test_all_is_new_if_the_first_commit_falls_within_the_stage(run):
    start(run)
    run.document("vat.cs", STEPS)
    commit(run.project, date=time.time() + 5)
    review = result(run)
    first, last_commit = review.material.comparisons
    assert listed(review) == [("vat.cs", "new", False)]
    assert (first.title, first.remarks) == ("since the stage began, before the first commit", ())
    assert last_commit.changes == ()
