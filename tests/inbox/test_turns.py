"""Whose turn it is, what a conversation is called, and when the user counts as having left."""

import shutil

import pytest
from support.commands import ROOT, status
from support.conversations import bash
from support.inbox import open_inbox, refreshed, rows
from support.runs import dispatch, report

from koperta.inbox.driver import VisitKeeper
from koperta.inbox.inbox import Group
from koperta.inbox.visit import Visit
from koperta.supervisor.supervisor import Supervisor

BUILD = [{"id": "b1", "type": "shell", "status": "running", "description": "Build"}]


def turns(inbox):
    return [row.last_words for row in rows(refreshed(inbox)).get(Group.NEEDS_YOU, [])]


def test_an_unread_turn_needs_the_user_until_it_is_read_also_after_a_restart(converse):
    agent = converse("Fix the VAT", "## Done\n\nIt is 23.\n\nShall I **also** rename it?")
    for _ in range(2):
        inbox = open_inbox(agent.project)
        inbox.dismiss_news()
        assert turns(inbox) == ["Shall I also rename it?"]
        VisitKeeper(inbox, Visit([str(agent.project)])).save_at_last()
    inbox.mark_read(inbox.current[0])
    VisitKeeper(inbox, Visit([str(agent.project)])).save_at_last()
    assert turns(inbox) == turns(open_inbox(agent.project)) == []
    agent.request("Yes"), agent.end_turn("Renamed.")
    assert turns(inbox) == ["Renamed."]


@pytest.mark.parametrize(
    "act",
    [
        lambda agent: agent.request("Yes"),
        lambda agent: agent.tell("Yes"),
        lambda agent: agent.fire("SessionEnd"),
        lambda agent: (agent.request("Yes"), agent.fire("Interrupt")),
        lambda agent: (agent.request("Yes"), agent.stop(), agent.end_turn("Stopping.")),
    ],
    ids=["request", "message", "exit", "interrupt", "stop"],
)
def test_it_is_not_the_turn_of_a_user_who_has_acted(converse, act):
    agent = converse("Fix the VAT", "Shall I?")
    inbox = open_inbox(agent.project)
    act(agent)
    assert turns(inbox) == []


def test_a_conversation_works_on_until_its_background_command_has_ended(converse):
    agent = converse("Build it")
    inbox = open_inbox(agent.project)
    agent.fire("Stop", last_assistant_message="I will report.", background_tasks=BUILD)
    [row] = rows(refreshed(inbox))[Group.WORKING]
    assert (row.state, row.doing) == ("running", "In the background: Build")
    agent.request("<task-notification>Build completed</task-notification>")
    agent.end_turn("It is built.")
    assert turns(inbox) == ["It is built."]
    assert (status(agent.path)["state"], agent.run.topic) == ("done", "Build it")


def test_a_question_does_not_wait_for_a_server_in_the_background(converse):
    agent = converse("Start the server")
    agent.fire("Stop", last_assistant_message="It runs. Which page?", background_tasks=BUILD)
    assert turns(open_inbox(agent.project)) == ["It runs. Which page?"]
    assert agent.run.overall == "running"
    agent.fire("SessionEnd")
    assert agent.run.overall == "done"


def test_a_row_has_the_present_request_after_the_first_or_a_name(converse):
    agent = converse("Fix the VAT rounding on invoices", "Fixed.")
    agent.request("Now the refunds")
    assert agent.run.topic == "Fix the VAT rounding… › Now the refunds"
    agent.run.rename(" VAT\n work ")
    agent.tell("And the receipts")
    agent.end_turn()  # The message starts another turn.
    assert agent.run.topic == "VAT work › And the receipts"
    assert [status(agent.path)[key] for key in ("title", "request")] == [
        "VAT work",
        "And the receipts",
    ]
    agent.run.rename("")
    assert agent.run.topic.startswith("Fix the VAT")
    assert agent.fire("PreToolUse", **bash("ls")) is None
    assert agent.run.findings() == []


def test_a_stored_conversation_keeps_its_name_and_its_turn(tmp_path):
    shutil.copytree(ROOT / "tests/stored/conversation-1", tmp_path / ".koperta")
    [run] = Supervisor.read(tmp_path).runs
    assert (run.topic, run.turn_end.text) == ("Taxes › Now the refunds", "Shall I push?")
    assert (run.state.transcript, run.state.context_size) == ("/home/user/s1.jsonl", 200_000)


@pytest.mark.parametrize("how", ["stays", "looks away", "is idle"])
def test_news_is_since_you_left_only_for_one_who_has_left(run, how):
    run.add(dispatch("etap1"))
    inbox = open_inbox(run.project)
    inbox.user.has_focus = how != "looks away"
    inbox.user.last_input -= 600 if how == "is idle" else 0
    run.add(report("etap1", "stage.done", "done"))
    assert refreshed(inbox).news.finished.stages == ([] if how == "stays" else ["etap1"])
