"""A front end with no terminal, and no policy of its own, gets the same guarantees as the app."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from support.commands import PATIENCE
from support.rules import tool_call
from support.runs import FolderRun, approval, notice, question

from koperta.approval.open_prompt import NotSeen, OpenPrompt, Unread
from koperta.approval.seen_lines import DrawnRow
from koperta.errors import Changed, KopertaError
from koperta.home import rules_path
from koperta.inbox.inbox import Group, Inbox
from koperta.protocol.file_changes import FileChange
from koperta.protocol.vocabulary import Decision
from koperta.review.saved.draft_saver import DraftSaver
from koperta.review.saved.drafts import Draft
from koperta.supervisor.queue import QueuedPrompt
from koperta.supervisor.sources import PathSource
from koperta.supervisor.supervisor import Supervisor


@asynccontextmanager
async def first_prompt(run, is_read_only=False):
    supervisor, changed = Supervisor([PathSource([run.path])]), asyncio.Event()
    inbox = Inbox(supervisor)
    supervisor.start(asyncio.get_running_loop().call_soon_threadsafe, changed.set)
    try:
        while not (entries := inbox.entries(Group.NEEDS_YOU)):
            await asyncio.wait_for(changed.wait(), PATIENCE)
            changed.clear()
            inbox.update()
        item = QueuedPrompt(entries[0].run, entries[0].prompt)
        yield await OpenPrompt.open(item, None if is_read_only else DraftSaver())
    finally:
        supervisor.stop()


def show(prompt, at, lines=None):
    prompt.seen.painted(at, map(DrawnRow, lines or range(len(prompt.version.sheet))))


async def approve_a_call_once_it_is_seen(run):
    run.add(tool_call(command="make\nmake deploy"))
    async with first_prompt(run) as prompt:
        sheet = prompt.version.sheet
        assert sheet.line(len(sheet) - 1).spans[0] == ("make", "program")
        with pytest.raises(NotSeen):
            prompt.choose(Decision.APPROVED, at=1)
        show(prompt, at=2, lines=range(len(sheet) - 1))
        prompt.choose(Decision.APPROVED, at=3)
        with pytest.raises(Unread):
            prompt.send(at=4)
        assert run.replies() == []
        show(prompt, at=5)
        await prompt.send(at=6)
    assert run.decisions() == [("c1", "approved")]


async def test_a_front_end_that_draws_only_plain_text_shows_a_change(run):
    run.document("a.txt", "old\n")
    run.add(tool_call(command=None, file_changes=[FileChange(path="a.txt", content="new\n")]))
    async with first_prompt(run) as prompt:
        lines = map(prompt.version.sheet.line, range(len(prompt.version.sheet)))
        texts = {"".join(text for text, _ in line.spans) for line in lines}
    assert {"- old", "+ new"} <= texts


def test_a_call_is_listed_opened_and_approved_without_textual(tmp_path):
    """It runs as a program, since other tests have imported Textual into this process."""
    program = [sys.executable, "-m", "approval.test_open_prompt", tmp_path]
    subprocess.run(program, cwd=Path(__file__).parent.parent, check=True)


async def test_a_yes_is_refused_when_a_file_has_changed_and_the_words_stay(run):
    run.document("a.txt", "old\n")
    run.add(tool_call(command=None, file_changes=[FileChange(path="a.txt", content="new\n")]))
    async with first_prompt(run) as prompt:
        show(prompt, at=1)
        prompt.draft.note = "Go on"
        prompt.choose(Decision.APPROVED, at=2)
        run.document("a.txt", "other\n")
        with pytest.raises(Changed):
            await prompt.send(at=3)
        await prompt.follow_refusal()
        assert (prompt.decision, prompt.draft.note) == (None, "Go on")
        assert prompt.changed_names == ["a.txt"] and prompt.seen.unread()
    assert run.replies() == []


@pytest.mark.parametrize("edit", ["", "make -n"])
async def test_always_adds_a_rule_unless_the_command_was_edited(run, edit):
    run.add(tool_call(edits="command"))
    async with first_prompt(run) as prompt:
        show(prompt, at=1)
        prompt.choose(Decision.APPROVED, at=2, always=prompt.always_choices[0])
        prompt.draft.edited = edit
        sent = await prompt.send(at=3)
    assert bool(sent.always) == rules_path().exists() == (not edit)


async def sent_and_kept(run, prompt, decision):
    prompt.choose(decision, at=3)
    await prompt.send(at=4)
    return run.replies()[0]["payload"]["user_answer"], prompt.draft.text


@pytest.mark.parametrize(
    ("ask", "typed_under", "decision", "expected"),
    [
        (approval, "rejected", Decision.APPROVED, ("Approved.", "Words")),
        (approval, "rejected", Decision.ABORTED, ("Aborted.", "Words")),
        (approval, "rejected", Decision.REJECTED, ("Rejected. Words", "")),
        (question, "answered", Decision.ABORTED, ("Aborted.", "Words")),
        (question, "aborted", Decision.ABORTED, ("Aborted. Words", "")),
        (notice, "aborted", None, ("Acknowledged.", "Words")),
    ],
)
async def test_a_note_from_elsewhere_goes_only_with_its_own_decision(
    run, ask, typed_under, decision, expected
):
    run.add(request := ask("q1"))
    Draft(run.follow().key, request["from"], "q1", note="Words", note_for=typed_under).save()
    async with first_prompt(run) as prompt:
        show(prompt, at=1)
        assert await sent_and_kept(run, prompt, decision) == expected


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        (["approved", "aborted"], ("Aborted.", "Words")),
        (["approved", "aborted", "approved"], ("Approved. Words", "")),
        (["rejected", "aborted"], ("Aborted. Words", "")),
        (["rejected", "approved"], ("Approved.", "Words")),
        (["rejected", "approved", "rejected"], ("Rejected. Words", "")),
    ],
)
async def test_a_note_follows_a_change_of_mind_but_not_between_a_yes_and_a_no(
    run, choices, expected
):
    first, *between, last = map(Decision, choices)
    run.add(approval())
    async with first_prompt(run) as prompt:
        show(prompt, at=1)
        prompt.choose(first, at=2)
        prompt.write_note("Words")
        for decision in between:
            prompt.choose(decision, at=2)
        assert await sent_and_kept(run, prompt, last) == expected


async def test_the_note_of_a_yes_is_no_reason_for_a_rejection(run):
    run.add(approval())
    async with first_prompt(run) as prompt:
        show(prompt, at=1)
        prompt.choose(Decision.APPROVED, at=2)
        prompt.write_note("Looks good")
        prompt.choose(Decision.REJECTED, at=2)
        assert (prompt.draft.note, prompt.draft.set_aside) == ("", {"approved": "Looks good"})


async def test_a_reason_that_an_editor_saves_late_does_not_join_a_yes(run):
    run.add(approval())
    async with first_prompt(run) as prompt:
        show(prompt, at=1)
        prompt.choose(Decision.REJECTED, at=2)
        prompt.write_note("No")
        assert not prompt.set_late_note_aside("rejected", "No", "No, never")
        prompt.choose(Decision.APPROVED, at=2)
        assert prompt.set_late_note_aside("rejected", "No", "No, never")
        assert await sent_and_kept(run, prompt, Decision.APPROVED) == ("Approved.", "No, never")


async def test_a_read_only_prompt_sends_nothing(run):
    run.add(notice())
    async with first_prompt(run, is_read_only=True) as prompt:
        show(prompt, at=1)
        with pytest.raises(KopertaError, match="read-only"):
            prompt.send(at=2)


if __name__ == "__main__":
    asyncio.run(approve_a_call_once_it_is_seen(FolderRun(Path(sys.argv[1]) / "shop")))
    assert not {"textual", "koperta.ui"} & set(sys.modules)
