"""Keys, clicks and pastes: none decides by accident, and no typed word is lost."""

import threading
import time

import pytest
from support.app import opened
from support.rules import tool_call
from support.runs import approval, dispatch, notice, question
from textual import events

from koperta.approval.input_gate import WORD_GAP_S
from koperta.protocol.payload import Option, plan_fields
from koperta.protocol.prompts import Approval
from koperta.review.saved.drafts import Draft, all_drafts
from koperta.supervisor.local_run import LocalRun
from koperta.system import locks
from koperta.ui.terminal import keyboard


def answer_in(run):
    (reply,) = run.replies()
    return reply["payload"]["user_answer"]


def blocked(monkeypatch, owner, name):
    """Make a method wait, as on a lock or a slow disk, until the returned event is set."""
    release, method = threading.Event(), getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: release.wait(20) and method(*a, **k))
    return release


async def test_a_key_that_is_held_down_acknowledges_one_notice(run, monkeypatch):
    monkeypatch.setattr("koperta.approval.input_gate._REPEAT_DELAY_S", 3600)
    run.add(notice("n1", "First"), notice("n2", "Second"))
    async with opened(run.path) as app:
        await app.sees("First")
        await app.press("enter")
        await app.sees("Second")
        await app.press(*["enter"] * 5)
    assert run.decisions() == [("n1", "acknowledged")]


async def test_a_reason_from_the_phone_is_not_the_note_of_a_yes(run):
    run.add(approval())
    Draft(run.follow().key, "etap2", "q1", note="Not on a Friday.", note_for="rejected").save()
    async with opened(run.path) as app:
        await app.sees("Not on a Friday.")
        await app.press("a")
        await app.sees("is not sent with this one")
        await app.press(*"Go", "ctrl+s")
        await app.sees("Your draft is under")
    assert answer_in(run) == "Approved. Go"
    assert [draft.text for draft in all_drafts()] == ["Not on a Friday."]


def typed(app, text, *last_keys, start, gap=0.08):
    """Keys with the times at which a typist who began at `start` would press them."""
    keys = app.keys(*text, *last_keys)
    for number, key in enumerate(keys):
        key.time = start + number * gap
    return keys


@pytest.mark.parametrize(
    ("first", "pause", "words", "gap"),
    [
        ("too early", 0.9, "ask me later", 0.08),
        ("too early", 5, "edit nothing, a bad idea", 0.5),
        ("no command here", 0.1, "be careful", 0.08),
        ("no command here", 2, "Always ask", 0.08),
    ],
)
async def test_words_after_a_lost_letter_decide_nothing(run, first, pause, words, gap):
    run.add(tool_call(edits="command"))
    async with opened(run.path) as app:
        await app.sees("Choose:")
        lost = app.keys("r" if first == "too early" else "m")
        if first == "too early":
            app.app.gate.refuse(lost[0].time)
        await app.deliver(*lost, *typed(app, words, "ctrl+s", start=lost[0].time + pause, gap=gap))
        await app.until(lambda: "Your keys were ignored" in app.text)
        assert "Choose:" in app.text
    assert (run.replies(), all_drafts()) == ([], [])


async def test_after_a_lost_letter_one_that_comes_alone_counts(run):
    run.add(approval())
    async with opened(run.path) as app:
        await app.sees("Choose:")
        now = time.perf_counter()
        await app.deliver(*typed(app, "m", start=now), *typed(app, "r", start=now + 0.8))
        await app.deliver(*typed(app, "no", "ctrl+s", start=time.perf_counter()))
    assert answer_in(run) == "Rejected. no"


async def test_a_message_that_could_not_begin_is_not_taken_for_commands(run):
    run.add(dispatch("etap2"))
    async with opened(run.path, read_only=True) as app:
        await app.sees("running")
        await app.press("m", *"quit that")
        await app.until(lambda: "Your keys were ignored" in app.text)


async def test_all_notices_means_those_that_the_button_had_counted(run):
    run.add(notice("n1"), notice("n2"))
    async with opened(run.path) as app:
        await app.sees("All 2 notices")
        early = app.keys("ctrl+a")
        run.add(notice("n3"))
        await app.sees("All 3 notices")
        await app.deliver(*early)
    assert [name for name, _ in run.decisions()] == ["n1", "n2"]


@pytest.mark.parametrize("is_focus_first", [True, False])
async def test_the_click_that_brings_the_window_forward_sends_nothing(run, is_focus_first):
    run.add(approval())
    async with opened(run.path) as app:
        await app.sees("Approve")
        await app.press("a")
        place = await app.place("Send approval")
        await app.deliver(events.AppBlur())
        await app.deliver(*[events.AppFocus()] * is_focus_first, *app.clicks(place))
    assert run.replies() == []


async def test_a_double_click_on_the_palette_is_one_click(run):
    run.add(dispatch("etap2"))
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("ctrl+p", *"timeli")
        await app.click("Who worked", times=2)
        await app.sees("Timeline ·")
    assert app.app.crash is None


async def test_a_long_paste_can_be_undone_and_done_again(run):
    run.add(question())
    async with opened(run.path) as app:
        await app.sees("Your answer")
        await app.press(*"why")
        await app.paste("log\n" * 20)
        await app.sees("log")
        await app.press("ctrl+z", "ctrl+y", "ctrl+z", "!", "ctrl+s")
    assert answer_in(run) == "why!"


async def test_a_paste_with_no_field_in_hand_goes_to_the_note(run):
    run.add(approval())
    async with opened(run.path) as app:
        await app.sees("Approve")
        await app.paste("a\nreason")
        await app.press("tab", "r", "ctrl+s")
    assert answer_in(run) == "Rejected. a\nreason"


async def test_a_field_of_one_line_keeps_every_pasted_line(run):
    run.add(dispatch("etap2"))
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("/")
        await app.paste("first\nsecond\n")
        await app.sees("first second")


async def test_digits_pick_options_but_are_digits_in_a_field(run):
    options = [
        {"label": "db", "description": "old", "preview": "OLD"},
        {"label": "db", "preview": "A\nB"},
    ]
    asked = [{"question": "Which?", "options": options}, {"question": "Why?"}]
    run.add(question(payload={"questions": asked}))
    async with opened(run.path) as app:
        await app.sees("│ OLD", "2 of 2 not answered")
        await app.press("2")
        await app.sees("│ B", "Which?  ✔", "Why?  ○ not answered")
        await app.paste("port ")
        await app.press("1", "enter")
        await app.sees("Which?  port 1")
        await app.press("shift+tab", "up", "enter", "ctrl+s")
    assert answer_in(run) == "Which? db (option 2)\nWhy? (no answer)"


async def test_a_plan_offers_its_modes_and_names_what_was_not_opened(run):
    run.document("notes.md", "more")
    asked = Approval(text="See notes.md", modes=[Option("ask"), Option("auto", "No questions")])
    run.add(
        approval(text=asked.text, payload=asked.envelope_fields(plan_fields("# Do"))["payload"])
    )
    async with opened(run.path) as app:
        await app.sees("Approve")
        await app.press("a", "2", *"ok")
        await app.sees("(●) auto", "1 file not opened  notes.md")
        await app.press("ctrl+s")
    assert answer_in(run) == "Approved. ok\n\nMode: auto"


async def test_typing_goes_on_in_its_field_when_a_document_changes(run):
    run.document("plan.md", "old")
    run.add(question(text="See plan.md", payload={"questions": ["Which?", "Why?"]}))
    async with opened(run.path) as app:
        await app.sees("Why?")
        await app.press("tab", *"ab", "left")
        run.document("plan.md", "new")
        await app.until(lambda: "Changed while open" in app.text)
        await app.press(*"rxq")
    assert [draft.typed["Why?"] for draft in all_drafts()] == ["arxqb"]


async def test_keys_are_taken_while_a_reply_waits_and_later_words_are_kept(run, monkeypatch):
    release = blocked(monkeypatch, LocalRun, "send")
    monkeypatch.setattr("koperta.ui.terminal.keyboard.KEY_WAIT_S", 0.05)
    run.add(question())
    async with opened(run.path) as app:
        await app.sees("Your answer")
        await app.press(*"yes", "ctrl+s", *" but")
        await app.sees("Sending…", "yes but")
        release.set()
        await app.sees("Sent: answered", "Your draft is under w")
    assert answer_in(run) == "yes"
    assert [draft.note for draft in all_drafts()] == ["yes but"]


async def test_words_typed_while_a_message_is_sent_begin_the_next_one(run, monkeypatch):
    release = blocked(monkeypatch, LocalRun, "send")
    monkeypatch.setattr("koperta.ui.terminal.keyboard.KEY_WAIT_S", 0.05)
    run.add(dispatch("etap2"))
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("m", *"one", "ctrl+s", *" tw")
        await app.sees("Sending…", "one tw")
        release.set()
        await app.sees("not sent yet")
        await app.press("o")
        await app.sees("│ two ")
    assert answer_in(run) == "one"
    assert [draft.note for draft in all_drafts()] == ["two"]


async def test_words_typed_while_an_abort_is_sent_are_kept_as_a_draft(run, monkeypatch):
    release = blocked(monkeypatch, LocalRun, "send")
    monkeypatch.setattr("koperta.ui.terminal.keyboard.KEY_WAIT_S", 0.05)
    run.add(dispatch("etap2"))
    async with opened(run.path) as app:
        await app.sees("running")
        await app.press("x", *"one", "ctrl+s", *" two")
        await app.sees("Sending…", "one two")
        release.set()
        await app.sees("Your draft is under w")
    assert "two" not in answer_in(run)
    assert [draft.note for draft in all_drafts()] == ["two"]


async def test_typing_does_not_wait_for_the_draft_to_be_saved(run, monkeypatch):
    release = blocked(monkeypatch, Draft, "save")
    run.add(question())
    async with opened(run.path) as app:
        await app.sees("Your answer")
        await app.press(*"slow disk")
        await app.sees("slow disk")
        release.set()
    assert [draft.note for draft in all_drafts()] == ["slow disk"]


async def test_the_main_screen_takes_keys_while_documents_are_read(run, monkeypatch):
    monkeypatch.setattr("koperta.ui.main.prompter.KEY_WAIT_S", 0.05)
    release = blocked(monkeypatch, LocalRun, "review_material")
    run.add(approval())
    async with opened(run.path) as app:
        await app.sees("1 needs you")
        await app.press("t")
        await app.sees("Timeline ·")
        release.set()
        await app.sees("Approve")


async def test_no_key_waits_behind_a_reply_that_waits_for_the_lock(run, monkeypatch):
    monkeypatch.setattr(keyboard, "KEY_WAIT_S", 3600)
    run.add(approval())
    async with opened(run.path) as app:
        await app.sees("Approve")
        with locks.holding(run.path / ".koperta-write.lock", 1):
            await app.press("a", "ctrl+s", "f1")
            await app.sees("In a prompt")
            assert run.replies() == []
        await app.until(run.replies)


async def test_a_message_that_waits_for_the_lock_is_not_offered_again(run):
    run.add(dispatch("etap2"))
    async with opened(run.path) as app:
        await app.sees("running")
        with locks.holding(run.path / ".koperta-write.lock", 1):
            await app.press("m", *"Hurry", "ctrl+s", "escape", "m")
            await app.sees("The last one is still being sent.")
        await app.sees("Sent.")
        await app.deliver(*typed(app, "m", start=time.perf_counter() + WORD_GAP_S))
        await app.sees("Your message")
        assert app.app.focused.text == ""
    assert len(run.replies()) == 1
