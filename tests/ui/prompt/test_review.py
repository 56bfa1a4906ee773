import hashlib

import pytest
from support.app import opened
from support.runs import approval, dispatch, encoded, question

PLAN = "# Plan\n\nFirst line\nSecond line\n\n- Round to even\n\n<!-- hidden -->\n"
NAME = "refactor-result1/plan.md"
ASKED = approval(text="The plan is in plan.md.")


@pytest.fixture
def planned(run):
    run.document(NAME, PLAN)
    run.add(ASKED)
    return run


def result(run):
    return run.replies()[-1]["payload"]["result"]


async def test_comments_are_added_edited_deleted_and_count_as_a_reason(planned):
    async with opened(planned.path) as app:
        await app.sees("Round to even", "<!-- hidden -->")
        await app.press("c", *"Dropped", "escape", "delete")
        await app.press("g", "j", "j", "b", "c", *"Merge", "ctrl+s", "c", *" these", "escape")
        await app.press("/", *"ROUND", "enter", "c", *"No", "escape")
        await app.sees("Merge these", "✎ 2")
        await app.press("r", "ctrl+s")
    assert result(planned)["comments"] == [
        {"file": NAME, "lines": [3, 4], "quote": "First line\nSecond line", "text": "Merge these"},
        {"file": NAME, "lines": [6, 6], "quote": "- Round to even", "text": "No"},
    ]
    assert result(planned)["documents"] == {NAME: hashlib.sha256(PLAN.encode()).hexdigest()}
    assert planned.replies()[0]["payload"]["user_answer"] == (
        f"Rejected.\n\n{NAME}, lines 3-4:\n> First line\n> Second line\nMerge these"
        f"\n\n{NAME}, line 6:\n> - Round to even\nNo"
    )


async def test_a_comment_by_mouse_survives_a_restart_and_goes_with_an_approval(planned):
    async with opened(planned.path) as app:
        await app.click("Second line", times=2)
        await app.sees("Comment on")
        await app.press(*"Half typed")
    async with opened(planned.path) as app:
        await app.sees("Half typed")
        await app.press("a", "ctrl+s")
    assert (result(planned)["decision"], result(planned)["comments"][0]["lines"]) == (
        "approved",
        [4, 4],
    )


async def test_a_long_plan_opens_at_the_current_iteration_and_has_an_outline(run):
    run.document(
        NAME, "".join(f"## Iteracja {n}\n\n" + f"work of {n}.\n" * 40 for n in range(1, 13))
    )
    run.add(ASKED | {"payload": {"iteracje": {"biezaca": 11}}})
    async with opened(run.path) as app:
        await app.sees("Iteracja 11", "work of 11.")
        await app.press("o", "g", "j", "enter")
        await app.sees("work of 2.")


async def test_a_plan_in_the_payload_is_data_to_comment_on(run):
    run.add(approval(payload={"rozkaz": {"seamy": [{"opis": "Inject the rate"}]}}))
    async with opened(run.path) as app:
        await app.sees("opis: Inject the rate")
        await app.press("G", "c", *"Why?", "escape", "r", "ctrl+s")
    assert [result(run)["comments"][0][key] for key in ("file", "quote")] == [
        "payload.rozkaz",
        "opis: Inject the rate",
    ]


async def test_a_missing_document_is_said_to_be_and_its_arrival_is_a_change(run):
    run.add(ASKED)
    async with opened(run.path) as app:
        await app.sees("plan.md is missing")
        await app.press("a")
        run.document(NAME, PLAN)
        await app.press("ctrl+s")
        await app.sees("Changed while open", "Round to even")
    assert run.replies() == []


async def test_a_revised_plan_shows_the_difference_and_the_earlier_comments(planned):
    async with opened(planned.path) as app:
        await app.sees("Round to even")
        await app.press("/", *"round", "enter", "c", *"Leave it", "escape", "r", "ctrl+s")
    planned.document(NAME, PLAN.replace("Round to even", "Keep the rounding"))
    planned.add(dispatch("etap2", "stage.resume", corr="q1"), ASKED)
    for _ in range(2):  # looking at the revision must not make it the baseline
        async with opened(planned.path) as app:
            await app.sees("Leave it", "- - Round to even", "+ - Keep the rounding")
            await app.press("j", "escape")
            await app.sees("Waiting for you")


async def test_a_plan_that_comes_back_unchanged_says_so(planned):
    async with opened(planned.path) as app:
        await app.sees("Round to even")
        await app.press("r", *"No", "ctrl+s")
        planned.add(ASKED)
        await app.sees("have not changed since", "Rejected. No")


async def test_a_change_an_instant_before_sending_sends_nothing(planned):
    changed = "Delete it all\n" + PLAN
    async with opened(planned.path) as app:
        await app.sees("Round to even")
        await app.press("/", *"round", "enter", "c", *"Fine", "escape", "a", *"Go")
        planned.document(NAME, changed)
        await app.press("ctrl+s")
        await app.sees("Changed while open", "+ Delete it all", "Go")
        await app.press("ctrl+s")
        await app.sees("Choose first")
        assert planned.replies() == []
        await app.press("a", "ctrl+s")
    assert result(planned)["documents"] == {NAME: hashlib.sha256(changed.encode()).hexdigest()}
    assert result(planned)["comments"][0]["lines"] == [7, 7]


@pytest.mark.parametrize("is_resent", [False, True])
async def test_a_changed_request_is_shown_and_decided_again(run, is_resent):
    file = run.add(approval())
    async with opened(run.path) as app:
        await app.sees("Approve")
        await app.press("a", *"note")
        worse = approval(text="May I drop the table?")
        run.add(worse) if is_resent else file.write_bytes(encoded(worse))
        await app.sees("Changed while open", '"May I drop the table?"', "note")
        await app.press("ctrl+s")
        await app.sees("Choose first")
    assert run.replies() == []


async def test_typing_goes_on_through_a_change_but_sending_asks_once_more(run):
    file = run.add(question())
    async with opened(run.path) as app:
        await app.sees("Your answer")
        await app.press(*"one ")
        file.write_bytes(encoded(question(text="Which other name?")))
        await app.sees("Changed while open")
        await app.press(*"two", "ctrl+s")
        await app.sees("send again")
        assert run.replies() == []
        await app.press("ctrl+s")
    assert run.replies()[0]["payload"]["user_answer"] == "one two"


async def test_a_choice_made_for_an_older_version_is_not_restored(planned):
    async with opened(planned.path) as app:
        await app.sees("Approve")
        await app.press("a", *"Go")
    planned.document(NAME, "Something else\n")
    async with opened(planned.path) as app:
        await app.sees("Something else", "Go")
        await app.press("ctrl+s")
        await app.sees("Choose first")


async def test_a_missing_editor_is_a_message(planned, monkeypatch):
    monkeypatch.setenv("EDITOR", "no-such-editor --wait")
    async with opened(planned.path) as app:
        await app.sees("Approve")
        await app.press("a", *"kept", "ctrl+g")
        await app.sees("no-such-editor was not found", "kept")
