"""Each stage's result is compared with the files as that stage found them."""

import shutil

import pytest
from support.app import opened
from support.changes import EDITED, STEPS, listed, result
from support.clocks import let_file_clock_move
from support.git import needs_git
from support.runs import dispatch

import koperta
from koperta.approval.run_actions import RunActions
from koperta.checkpoints.undo import Refused
from koperta.review.pages.changed_files import changed_files
from koperta.review.pages.page import PageMaker
from koperta.review.saved.viewed import ViewedMarks

pytestmark = [needs_git, pytest.mark.usefixtures("checkpoints")]


def names(comparison):
    return [change.name for change in comparison.changes]


def test_a_stage_is_not_blamed_for_the_one_before_and_is_undone_alone(shop):
    shop.document("mine.cs", "from before\n")
    run = koperta.Run(shop.path)
    with run.stage("etap1"):
        shop.document("login.cs", STEPS)
    with run.stage("etap2"):
        shop.document("vat.cs", EDITED)
        shop.document("refactor-result1/etap2-plan.md", "A plan is no change.")
        own, *others = shop.follow().review_material(None).comparisons
        with pytest.raises(Refused, match="etap2 is still at work"):
            RunActions(shop.follow()).preview_undo()
    assert (own.title, names(own)) == ("since etap2 began", ["vat.cs"])
    assert {c.title: names(c) for c in others if c.checkpoint} == {
        "in etap1": ["login.cs"],
        "since the run began": ["login.cs", "vat.cs"],
    }
    assert names(shop.follow().review_material(None).comparisons[0]) == ["login.cs", "vat.cs"]
    actions = RunActions(shop.follow())
    actions.preview_undo()
    actions.do_undo()
    assert (shop.project / "vat.cs").read_text() == STEPS
    assert (shop.project / "login.cs").exists()


@pytest.mark.parametrize("resumes", ["stage.resume", "step.start", None])
def test_work_after_a_critical_error_is_still_the_stages(shop, resumes):
    stage = koperta.Run(shop.path).stage("etap2")
    stage.start()
    shop.document("login.cs", STEPS)
    stage.fail("Broken")
    if resumes:
        shop.document("mine.cs", "A mend of my own.\n")
        stage.dispatch(resumes)
    shop.document("vat.cs", EDITED)
    if not resumes:
        stage.ask_approval("Done?", changed=["vat.cs"])
    own = shop.follow().review_material(None).comparisons[0]
    assert [change.name for change in own.changes if change.is_counted] == ["login.cs", "vat.cs"]
    stage.done()
    assert names(RunActions(shop.follow()).preview_undo().comparison) == ["login.cs", "vat.cs"]


def test_a_plain_question_does_not_blame_its_asker_for_what_was_there(shop):
    shop.document("vat.cs", EDITED)
    koperta.Run(shop.path).stage("deploy").ask_approval("Deploy?", key="k")
    run = shop.follow()
    material = run.review_material(run.open_prompts[0].request)
    assert names(material.comparisons[0]) == ["vat.cs"]
    assert not changed_files(material, {}, ViewedMarks(run.key), PageMaker()).marks_undeclared


def test_a_result_lists_a_declared_file_that_has_not_changed_and_needs_no_git(shop):
    shutil.move(shop.project / ".git", shop.project.parent / "gone")
    koperta.Run(shop.path).stage("etap2").start()
    shop.document("quiet.cs", "x\n")
    review = result(shop, "vat.cs")
    assert listed(review) == [("vat.cs", "unchanged", True), ("quiet.cs", "new", False)]
    assert shop.follow().changed_names(review.request, review.material) == []
    shop.document("quiet.cs", "y\n")
    assert shop.follow().changed_names(review.request, review.material) == ["quiet.cs"]


def test_the_checkpoints_of_a_removed_run_are_not_those_of_the_next(shop):
    koperta.Run(shop.path).stage("etap2").start()
    for file in shop.files():
        file.unlink()
    shop.add(dispatch("etap2"))
    assert not result(shop).material.comparisons[0].checkpoint


async def test_the_app_takes_the_checkpoint_of_a_message_written_by_hand(shop):
    shop.document("mine.cs", "from before\n")
    async with opened(shop.path) as app:
        await app.sees("No messages yet")
        let_file_clock_move(shop.path)  # Only a message from after the app's start counts.
        shop.add(dispatch("etap2", text="At work"))
        await app.until(
            lambda: shop.follow().state.messages and RunActions(shop.follow()).checkpoints()
        )
    shop.document("vat.cs", EDITED)
    assert listed(result(shop)) == [("vat.cs", "changed", False)]


def test_an_undo_counts_a_rename_once_and_a_file_under_git_s_name_is_marked(shop):
    with koperta.Run(shop.path).stage("etap1"):
        (shop.project / "vat.cs").rename(shop.project / "tax.cs")
        shop.document("y/.git/p.py", "print(1)\n")
    changes = {c.name: c for c in shop.follow().review_material(None).comparisons[0].changes}
    assert (changes["y/.git/p.py"].text, changes["y/.git/p.py"].warning) == (
        "print(1)\n",
        "ignored",
    )
    actions = RunActions(shop.follow())
    assert len(actions.preview_undo().comparison.changes) == 2
    assert actions.do_undo().startswith("Undid etap1: 2 files.")
