"""A conversation as a reader follows it, and what a prompt shows of it."""

import shutil
from pathlib import Path

import pytest
from support.conversations import bash, subagent

from koperta.adapters.transcripts.entries import Call
from koperta.approval.context import context_of
from koperta.inbox import transcript
from koperta.inbox.transcript import FollowedTranscript
from koperta.store.watchers import watching
from koperta.supervisor.supervisor import Supervisor

RECORDED = Path(__file__).parents[1] / "adapters" / "recorded"


@pytest.fixture
def agent(converse, monkeypatch):
    monkeypatch.setattr(transcript, "_WRITTEN_WITHIN_S", -1)
    with watching([], everything=True):
        started = converse("Fix the VAT")
        started.log.request("Fix the VAT")
        yield started


async def settled(followed):
    await followed.update()
    while followed.page.has_more_to_do:
        await followed.update()
    return followed.page


async def page_of(agent, query=""):
    return await settled(FollowedTranscript(agent.run, query))


def told(entries):
    return [f"{e.title} {e.summary}".strip() if isinstance(e, Call) else e.text for e in entries]


def ask(agent, command, call_id, **more):
    agent.log.call(call_id, "Bash", {"command": command})
    return agent.ask(**bash(command, call_id), **more)


def use_recorded(agent):
    shutil.copy(RECORDED / "claude-code.jsonl", agent.log.path)
    shutil.copytree(RECORDED / "claude-code", agent.log.path.with_suffix(""))


async def test_it_may_grow_for_as_long_as_its_client_is_open(agent, monkeypatch):
    agent.end_turn()
    is_open = FollowedTranscript(agent.run)
    monkeypatch.setattr("koperta.store.presence.agent_is_gone", lambda host, pid: True)
    is_closed = FollowedTranscript(agent.run)
    await is_open.update()
    await is_closed.update()
    assert is_open.may_grow and not is_closed.may_grow


async def test_it_follows_the_client_and_stores_no_copy(agent):
    agent.log.say("I will run the tests.")
    agent.run_command("pytest", "assert 1.23 == 1.24", code=1)
    followed = FollowedTranscript(agent.run)
    page = await settled(followed)
    assert told(page.entries) == ["Fix the VAT", "I will run the tests.", "$ pytest exit 1"]
    assert (page.notice, page.usage.text) == ("", "47.1k tokens · context 2% of 1M")
    assert not await followed.update()
    agent.log.say("It fails.")
    assert await followed.update() and followed.page.entries[-1].text == "It fails."
    assert "1.23" not in agent.stored_text() and "I will run" not in agent.stored_text()


async def test_it_has_what_the_user_did_in_koperta(agent):
    for command, decision in (("make", "approved"), ("make deploy", "rejected")):
        hook = ask(agent, command, command)
        assert (await page_of(agent)).entries[-1].summary == "waits for you"
        agent.reply(decision)
        hook.result()
    agent.tell("Round half up")
    entries = (await page_of(agent)).entries
    assert {"$ make you approved", "$ make deploy you rejected"} < set(told(entries))
    [message] = (entry for entry in entries if getattr(entry, "note", ""))
    assert (message.text, message.note) == (
        "Round half up",
        "It will be delivered at the next call.",
    )
    agent.stop("Wrong branch")
    agent.fire("PreToolUse", **bash("ls"))
    entries = (await page_of(agent)).entries
    assert "You stopped it: Wrong branch" in told(entries)
    assert [e.outcome for e in entries if isinstance(e, Call)] == ["unknown", "refused"]


async def test_an_edited_command_shows_as_the_one_that_ran(agent):
    hook = ask(agent, "make test-all", "asked")
    agent.reply("approved", edited="make test")
    hook.result()
    agent.log.result("asked", "9 passed")
    agent.fire("PostToolUse", **bash("make test", "asked"))
    assert told((await page_of(agent)).entries)[1:] == ["$ make test you edited it"]
    agent.log.path.unlink()
    [_, recorded] = (await page_of(agent)).entries
    assert (recorded.title, recorded.outcome) == ("$ make test", "done")


async def test_a_no_that_lost_to_a_yes_in_the_window_is_not_shown_as_a_refusal(agent):
    hook = ask(agent, "make deploy", "asked")
    agent.reply("rejected")
    hook.result()
    agent.log.result("asked", "Deployed.")
    call = (await page_of(agent)).entries[-1]
    assert (call.outcome, call.output, call.summary) == ("done", "Deployed.", "it had run already")


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (Path.unlink, "is gone"),
        (lambda path: path.write_text('{"kind": "a newer format"}\n'), "is not understood"),
        (lambda path: path.unlink() or path.mkdir(), "cannot be read"),
    ],
)
async def test_without_a_transcript_it_has_the_hooks_record_and_says_so(agent, spoil, fault):
    agent.run_command("make")
    agent.run_command("pytest", "assert 1.23 == 1.24", code=1)
    agent.fire("SubagentStart", **subagent("a"))
    agent.fire("SubagentStop", **subagent("a"), last_assistant_message="Found it.")
    agent.end_turn("It fails.")
    spoil(agent.log.path)
    page = await page_of(agent)
    assert fault in page.notice and "what the hooks recorded" in page.notice
    assert told(page.entries) == [
        "Fix the VAT",
        "$ make",
        "$ pytest failed",
        "Subagent: Explore",
        "It fails.",
    ]
    assert told((await page_of(agent, "found")).entries[0].children) == ["Found it."]


async def test_a_run_that_anyone_could_have_written_names_no_file(agent):
    agent.log.say("Private words")
    agent.run_command("make")
    copy = shutil.copytree(agent.path, agent.project / ".koperta" / "claude-copy")
    [run] = Supervisor.read(copy).runs
    assert told((await settled(FollowedTranscript(run))).entries) == ["Fix the VAT", "$ make"]


async def test_a_search_reaches_the_start_the_output_and_subagents(agent):
    use_recorded(agent)
    for number in range(200):
        agent.log.say(f"Step {number}")
    assert (await page_of(agent)).has_earlier
    assert told((await page_of(agent, "OUT of date")).entries) == ["The rate is out of date."]
    assert [entry.exit_code for entry in (await page_of(agent, "test_total")).entries] == [1]
    [found] = (await page_of(agent, "grep")).entries
    assert told(found.children) == ["$ grep -rn RATE src"]


async def test_a_subagent_is_folded_until_it_is_opened(agent):
    use_recorded(agent)
    followed = FollowedTranscript(agent.run)

    async def call():
        entries = (await settled(followed)).entries
        return next(entry for entry in entries if getattr(entry, "is_subagent", False))

    assert (await call()).children is None
    followed.toggle(await call())
    assert "I will look for RATE." in told((await call()).children)


def context(agent):
    [prompt] = agent.prompts()
    return context_of(agent.run, prompt.request)


def test_a_prompt_has_the_last_words_and_the_end_of_a_failure(agent):
    agent.run_command("pytest", "".join(f"line {number}\n\n" for number in range(50)), code=1)
    agent.log.say("I will run that one alone.")
    ask(agent, "pytest -k rounding", "asked")
    agent.log.say("These words came later.")
    found = context(agent)
    assert (found.said, found.last_call.summary) == ("I will run that one alone.", "exit 1")
    assert found.failure_lines == [f"line {number}" for number in range(45, 50)]
    agent.log.path.unlink()
    assert told([context(agent).last_call]) == ["$ pytest failed"]


def test_a_prompt_after_a_new_request_has_that_and_no_call_of_the_turn_before(agent):
    agent.run_command("pytest", code=1)
    agent.log.say("Shall I push?"), agent.log.request("Yes")
    ask(agent, "git push", "asked")
    assert context(agent) == ("Shall I push?", "Yes", None)


def test_a_subagents_prompt_has_its_own_words(agent):
    use_recorded(agent)
    [note] = (RECORDED / "claude-code" / "subagents").glob("*.jsonl")
    agent.ask(**bash("make"), **subagent(note.stem.removeprefix("agent-")))
    assert context(agent).said == "Only `src/vat.py` uses it."
