import asyncio
import random
import string

import pytest
from support.app import opened
from support.commands import in_process, prompts_in
from support.runs import FolderRun, approval, dispatch, encoded, notice, question, report

from koperta.approval.input_gate import QUIET_S
from koperta.review.saved.drafts import all_drafts

FORM = {
    "questions": [
        {
            "question": "Which database?",
            "options": [{"label": "Postgres", "description": "solid"}, "SQLite"],
        },
        {"question": "Which checks?", "options": ["lint", "types"], "multiple": True},
    ],
    "literaly": [{"wartosc": "14", "miejsce": "a.cs:2"}, {"wartosc": "K7", "miejsce": "gone.cs:1"}],
}


def answers(run):
    return [reply["payload"]["user_answer"] for reply in run.replies()]


async def test_prompts_come_one_at_a_time_oldest_first(either):
    either.add(approval(payload={"risk": "low"}), question("q2"), notice())
    async with opened(either.path) as app:
        await app.sees("1 of 3", "May I start?", "from etap2", "risk  low")
        await app.press("r", *"Name a reason", "ctrl+s")
        await app.sees("Which name?", "1 of 2")
        await app.press(*"Zażółć", "enter", *"xy", "backspace")
        await app.paste("a\r\nb\x1b[2J")
        await app.press("ctrl+s")
        await app.sees("Notice", "Tests pass.")
        await app.press("enter")
        await app.sees("reply not delivered")
        either.add(dispatch("etap2", "stage.resume"))
        await app.no_longer_sees("reply not delivered")
    assert answers(either) == ["Rejected. Name a reason", "Zażółć\nxa\nb␛[2J", "Acknowledged."]


async def test_nothing_is_sent_without_a_choice_or_a_reason(run):
    run.add(approval())
    async with opened(run.path) as app:
        await app.sees("Approve")
        await app.press("ctrl+s")
        await app.sees("Choose first")
        await app.press("r", "ctrl+s")
        await app.sees("needs a reason")
        assert run.replies() == []
        await app.press("tab", "a", "ctrl+s")
    assert answers(run) == ["Approved."]


@pytest.mark.parametrize(
    "asked", [approval(text="See plan.md"), question(), question(payload=FORM), notice()]
)
@pytest.mark.parametrize("seed", [1, 2])
async def test_no_printable_key_tab_enter_or_paste_decides(run, asked, seed):
    run.document("plan.md", "# One\n\ntext\n")
    run.add(dispatch("etap2"), asked)
    chance = random.Random(seed)
    keys = [*string.printable[:95].replace("q", ""), *"arxpcy " * 4, *["tab", "enter"] * 12]
    async with opened(run.path) as app:
        await app.sees("Later")
        for _ in range(6):
            await app.press(*chance.choices(keys, k=14))
            await app.paste("a\r\x13\n")
            await app.press("escape")
    assert [decision for _, decision in run.decisions() if decision != "acknowledged"] == []
    assert len(run.replies()) <= (asked["action"] == "step.progress")


async def test_a_prompt_that_opens_by_itself_ignores_keys_until_they_pause(run):
    run.add(dispatch("etap2"))
    async with opened(run.path) as app:
        await app.sees("running")
        run.add(approval())
        gate = app.app.gate
        await app.until(lambda: "Approve" in app.text and not gate.awaits_paint)
        hasty = app.keys("a", "ctrl+s")
        for key in hasty:
            key.time = gate._held_until - QUIET_S / 2  # It is after the paint, but not long.
        await app.deliver(*hasty)
        await app.sees("a Approve", "Your keys were ignored")
        assert run.replies() == []
        await app.press("a", "ctrl+s")
    assert answers(run) == ["Approved."]


async def test_a_prompt_waits_while_the_filter_is_in_use(run):
    run.add(dispatch("etap2"))
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("/", *"eta")
        run.add(approval())
        await app.sees("1 needs you")
        await app.press("p")
        await app.sees("Messages · etap ·")
        await app.press("enter")
        await app.sees("Approve")


async def test_buttons_can_be_clicked(run):
    run.add(approval())
    async with opened(run.path) as app:
        await app.click("Approve ")
        await app.sees("Send approval")
        assert run.replies() == []
        await app.click("Send approval")
        await app.until(run.replies)
    assert answers(run) == ["Approved."]


async def test_a_draft_is_back_after_escape_and_after_a_restart(run):
    run.add(approval())
    async with opened(run.path) as app:
        await app.sees("Approve")
        await app.press("r", *"Half a", "escape")
        await app.sees("Waiting for you")
        await app.press("p", *" thought")
    async with opened(run.path) as app:
        await app.sees("Half a thought", "Send rejection")
        await app.press("ctrl+s")
    async with opened(run.path) as app:
        await app.sees("reply not delivered")
        assert "Approve" not in app.text
    assert (answers(run), all_drafts()) == (["Rejected. Half a thought"], [])


async def test_a_prompt_closed_elsewhere_says_why_and_keeps_the_draft(run):
    run.add(question())
    async with opened(run.path) as app:
        await app.sees("Your answer")
        await app.press(*"my words")
        run.add(dispatch("etap2", "stage.resume", "orc-7", corr="q1"))
        await app.sees("The question from etap2 was closed: orkiestrator dealt with it.")
        await app.press("w", "y")
        await app.sees("Drafts", "my words")
        assert app.app.clipboard == "my words"


async def test_the_next_prompt_does_not_seem_to_be_the_one_that_was_closed(run):
    run.add(question(), approval("p1", "Next?", sender="etap3"))
    async with opened(run.path) as app:
        await app.sees("Your answer")
        run.add(dispatch("etap2", "stage.resume", "orc-7", corr="q1"))
        await app.sees("Choose:", "Earlier: The question from etap2 was closed")


async def test_the_loser_of_a_race_is_told_who_won(run):
    run.add(approval())
    async with opened(run.path) as app:
        await app.sees("Approve")
        await app.press("a")
        in_process("reply", run.path, "q1", "--reject", "-m", "no")
        await app.press("ctrl+s")
        await app.sees("already rejected by")
    assert run.decisions() == [("q1", "rejected")]


async def test_a_failed_write_keeps_the_prompt_its_text_and_the_cause(lines):
    lines.add(question())
    async with opened(lines.path) as app:
        await app.sees("Your answer")
        last = encoded(report("etap1")) + b"\n"
        lines.append(last[:20])
        await app.press(*"kept", "ctrl+s")
        await app.sees("half a line", "kept")
        lines.append(last[20:])
        await app.press("ctrl+s")
    assert answers(lines) == ["kept"]


async def test_an_overwritten_reply_is_asked_again_with_its_text(lines):
    lines.add(question())
    async with opened(lines.path) as app:
        await app.sees("Your answer")
        await app.press(*"precious", "ctrl+s")
        await app.sees("reply not delivered")
        lines.path.write_bytes(encoded(question()) + b"\n")
        await app.sees("Your reply is gone", "Send answer")
        await app.press("ctrl+s")
    assert answers(lines) == ["precious"]


async def test_all_notices_at_once_leaves_questions_alone(run):
    run.add(notice("n1"), approval(), notice("n2"), notice("n3"))
    async with opened(run.path) as app:
        await app.sees("All 3 notices")
        await app.press("ctrl+a")
        await app.sees("May I start?", "Approve")
    assert run.decisions() == [(name, "acknowledged") for name in ("n1", "n2", "n3")]


@pytest.mark.parametrize("asked", [approval(), question(), notice("q1")])
async def test_any_prompt_can_be_answered_with_an_abort(run, asked):
    run.add(asked)
    async with opened(run.path) as app:
        await app.sees("Later")
        await app.press("f8", *"Stop", "enter", *"now", "ctrl+s")
        await app.sees("requested")
    assert (run.decisions(), answers(run)) == ([("q1", "aborted")], ["Aborted. Stop\nnow"])


async def test_a_stage_is_aborted_only_after_a_confirmation(run):
    run.add(dispatch("etap2"))
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("x", "y", "enter", "backspace", "backspace", "escape")
        assert run.replies() == []
        await app.press("x", *"Wrong branch", "ctrl+s")
        await app.sees("Stop of etap2 requested", "running")
        run.add(dispatch("etap2", "stage.abort"))
        await app.sees("etap2 was stopped")
    (event,) = run.replies()
    assert (event["type"], event["action"], event["payload"]["stage"]) == (
        "event",
        "stage.aborted",
        "etap2",
    )


async def test_a_form_by_keyboard_survives_a_restart(run):
    run.document("src/a.cs", "before\nAddDays(14)\nafter\n")
    run.add(question(payload=FORM))
    async with opened(run.path) as app:
        await app.sees("Postgres  solid")
        await app.press(" ", "down", " ", "tab", " ", "down", " ", *"docs", "enter", *"days")
        await app.sees("▶   2 AddDays(14)", "before")
    async with opened(run.path) as app:
        await app.sees("(●) SQLite", "[✔] lint")
        await app.press("ctrl+s")
    values = {
        "Which database?": "SQLite",
        "Which checks?": "lint, types, docs",
        "14 (a.cs:2)": "days",
    }
    assert run.replies()[0]["payload"]["result"]["values"] == values
    assert answers(run)[0].endswith("14 (a.cs:2): days\nK7 (gone.cs:1): (no answer)")


async def test_a_quality_gate_stands_under_the_text(run):
    gate = {"status": "failed", "testy": {"przeszlo": 2, "wszystkich": 3}}
    run.add(approval(payload={"quality_gate": gate}))
    async with opened(run.path) as app:
        x, y = await app.place("May I start?")
        assert await app.place("gate failed · tests 2/3") == (x, y + 1)


async def test_no_note_is_offered_where_none_can_be_delivered(run):
    run.add(approval(payload={"koperta": {"notes": False}}))
    async with opened(run.path) as app:
        await app.sees("Approve")
        await app.press("a")
        await app.sees("Send approval")
        assert "Note" not in app.text
        await app.press("r")
        await app.sees("Reason")


async def test_a_killed_asker_shows_as_abandoned(run, spawn):
    child = spawn("ask", run.path, "--approval", "Go?")
    prompts_in(run.path)
    async with opened(run.path) as app:
        await app.sees("Approve")
        child.kill()
        await app.sees("Abandoned agent", "Waiting for you")


async def test_an_onlooker_can_read_and_not_write(run, home):
    run.add(approval(), notice())
    async with opened(run.path, read_only=True) as app:
        await app.sees("read-only", "2 need you")
        await app.press("x", "ctrl+s", "p", "a", "ctrl+s", "escape", "p", "enter", "ctrl+a")
        await app.sees("Tests pass.", "nothing can be sent")
    assert len(list(run.path.iterdir())) == 2
    assert [path.name for path in home.glob("*/*")] == ["ledgers"]


async def test_a_prompt_does_not_hide_the_banner(run):
    run.add(report("etap1", "error.critical", "failed", text="No disk."), approval(text="a.md"))
    async with opened(run.path) as app:
        await app.sees("Approve", "Critical error in etap1", "No disk.")


async def test_a_long_run_name_does_not_hide_the_banners_title(tmp_path):
    failed, asking = FolderRun(tmp_path / ("ledger-" * 12)), FolderRun(tmp_path / "shop")
    failed.add(report("etap1", "error.critical", "failed", text="No disk."))
    asking.add(approval(text="May I?"))
    async with opened(failed.path, asking.path, size=(80, 24)) as app:
        await app.sees("Needs you", "May I?")
        await app.press("p")
        await app.sees("Approve", "✖ Critical error in etap1 · ledger-")


async def test_typing_at_a_choice_is_an_answer_and_never_an_abort(run):
    run.add(question(payload={"options": ["Keep", "Drop"]}))
    async with opened(run.path) as app:
        await app.sees("Keep")
        await app.press(*"just fix the [tests]", "ctrl+n", "x", "ctrl+s")
    assert (run.decisions(), answers(run)) == ([("q1", "answered")], ["just fix the [tests]"])


async def test_a_tall_form_opens_at_its_top(run):
    asked = [{"question": f"Number {n}?", "options": ["A", "B"]} for n in range(8)]
    run.add(question(payload={"questions": asked}))
    async with opened(run.path) as app:
        await app.sees("( ) A")
        assert "1. Number 0?" in app.text


async def test_text_that_is_cut_off_says_so_and_scrolls_at_once(run):
    run.add(approval(text="echo hi" + "\n" * 30 + "rm -r src", payload={"tool": "Bash"}))
    async with opened(run.path) as app:
        await app.sees("echo hi", "more lines", "↓ scrolls")
        await app.press("end")
        await app.sees("rm -r src")
        await app.no_longer_sees("more line")


async def test_two_checkouts_of_one_project_are_told_apart(tmp_path):
    for parent, time in (("work", "08-00-00"), ("spare", "09-00-00")):
        FolderRun(tmp_path / parent / "shop").add(approval(at=time))
    async with opened(tmp_path / "work/shop", tmp_path / "spare/shop") as app:
        await app.sees("▲ work/shop ", "▲ spare/shop ")
        await app.press("enter")
        await app.sees("from etap2 · work/shop › ")
        await app.press("a", "ctrl+s")
        await app.sees("1 needs you")
        await app.press("p")
        await app.sees("from etap2 · spare/shop › ")


@pytest.mark.parametrize("payload", [{}, {"rows": list(range(40))}, {"plan": "# Plan"}])
@pytest.mark.parametrize("text", ["Short?", "Long\n" * 40])
async def test_the_buttons_and_the_cursor_stay_in_view_under_a_long_answer(run, text, payload):
    run.add(question(text=text, payload=payload))
    async with opened(run.path) as app:
        await app.sees("Your answer")
        await app.paste("line\n" * 30 + "the end")
        await app.sees("the end", "Send answer", text[:4])


@pytest.mark.parametrize("quits", [False, True], ids=["torn down", "quit"])
@pytest.mark.parametrize("is_open", [False, True], ids=["arriving", "open"])
async def test_news_while_the_app_ends_is_no_crash(run, is_open, quits):
    async def keep_syncing():
        while True:
            app.app.sync(is_tick=True)
            await asyncio.sleep(0)

    run.add(approval() if is_open else dispatch("etap1"))
    async with opened(run.path) as app:
        await app.sees("May I start?" if is_open else "etap1")
        run.add(question("late"))
        await asyncio.to_thread(app.app.selection.run.refresh)
        if quits:
            app.app.exit()
        syncing = app.app.run_worker(keep_syncing)
    assert app.app.crash is None and syncing.is_cancelled
    assert run.replies() == []
