"""Who needs the user, who works and who has finished, with no screen."""

import asyncio
import subprocess
import sys

import pytest
from support.commands import PATIENCE
from support.conversations import bash
from support.inbox import open_inbox, refreshed, rows
from support.runs import FolderRun, approval, dispatch, report

import koperta as api
from koperta.inbox.inbox import Group
from koperta.inbox.one_run import waiting_in
from koperta.store.watchers import watching
from koperta.supervisor.change_log import ChangeReader


@pytest.fixture(autouse=True)
def watched():
    with watching([], everything=True):
        yield


def test_the_inbox_loads_nothing_of_the_terminal():
    modules = ["inbox", "alerts", "one_run", "status", "search", "summary", "driver"]
    modules.append("transcript")
    code = "".join(f"import koperta.inbox.{name}; " for name in modules)
    code += "import sys; sys.exit(bool({'textual', 'rich'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_each_run_is_in_the_section_that_it_calls_for(converse, run):
    converse("Tidy the cart", "Tidied.").fire("SessionEnd")
    converse("Add login throttling").fire("PreToolUse", **bash("make test"))
    run.add(approval(text="Extract the tax class?"))
    listed = rows(open_inbox(run.project))
    [asking], [working], [finished] = listed.values()
    assert list(listed) == [Group.NEEDS_YOU, Group.WORKING, Group.FINISHED]
    assert (asking.project, asking.place, asking.state) == ("shop", "etap2", "needs_user")
    assert asking.gist.lines == ["Extract the tax class?"]
    assert (working.headline, working.doing) == ("Add login throttling", "Running make test")
    assert (finished.state, finished.doing) == ("done", "Tidied.")


def test_every_reader_learns_of_every_change(tmp_path):
    shop, docs = FolderRun(tmp_path / "shop"), FolderRun(tmp_path / "docs")
    shop.add(dispatch("etap1")), docs.add(dispatch("etap1"))
    inbox = open_inbox(shop.project, docs.project)
    quick, slow = ChangeReader(inbox.changes), ChangeReader(inbox.changes)

    def taken(reader):
        refreshed(inbox)
        return {run.project_name for run in reader.take()}

    assert taken(quick) == taken(slow) == {"shop", "docs"}
    shop.add(report("etap1"))
    assert taken(quick) == {"shop"}
    docs.add(report("etap1"))
    assert taken(quick) == {"docs"}
    assert taken(slow) == {"shop", "docs"}
    assert taken(quick) == taken(slow) == set()


def test_a_row_has_the_questions_or_the_plan_itself(converse):
    questions = [{"question": text, "options": []} for text in ("Which db?", "Which port?")]
    asker = converse("Set it up")
    asker.ask(tool_name="AskUserQuestion", tool_input={"questions": questions}, tool_use_id="a")
    plan = {"plan": "\n# Split the cart\n\n1. Move it"}
    converse("Refactor").ask(tool_name="ExitPlanMode", tool_input=plan, tool_use_id="b")
    gists = [row.gist for row in rows(open_inbox(asker.project))[Group.NEEDS_YOU]]
    assert {gist.verb: gist.lines for gist in gists} == {
        "Asks": ["Which db?", "Which port?"],
        "Plan": ["Split the cart"],
    }


async def test_a_calls_marks_come_later_as_a_change(converse):
    agent = converse("Fix the VAT")
    agent.ask(**bash("git push --force origin main"))
    inbox, has_changed = open_inbox(agent.project), asyncio.Event()
    assert rows(inbox)[Group.NEEDS_YOU][0].gist.marks == ()
    version, work = inbox.changes.version, asyncio.create_task(inbox.work(has_changed.set))
    await asyncio.wait_for(has_changed.wait(), PATIENCE)
    work.cancel()
    assert inbox.changes.since(version) == set(inbox.current)
    assert "force push" in rows(inbox)[Group.NEEDS_YOU][0].gist.marks


def test_an_old_conversation_that_is_resumed_comes_back(converse):
    old = converse("Yesterday's work", "Done.")
    old.grow_old()
    inbox = open_inbox(old.project)
    assert (inbox.older_count, inbox.current) == (1, [])
    old.request("Once more")
    [working] = rows(refreshed(inbox))[Group.WORKING]
    assert (inbox.older_count, working.headline) == (0, "Yesterday's work › Once more")


def test_a_scripts_row_leaves_out_a_question_that_it_has_withdrawn(tmp_path):
    api.Run(tmp_path, name="nightly").stage("deploy").ask_approval("Ship it?").withdraw()
    [[row]] = rows(open_inbox(tmp_path)).values()
    assert (row.headline, row.gist) == ("nightly", None)
    assert "Ship it?" not in row.doing


def test_a_message_is_noted_until_it_is_heard(converse):
    agent = converse("Fix the VAT")
    agent.tell("Round half up")
    inbox = open_inbox(agent.project)
    [row] = rows(inbox)[Group.WORKING]
    assert row.notes == [("message", "Your message will be delivered at the next call")]
    agent.fire("PreToolUse", **bash("ls"))
    assert rows(refreshed(inbox))[Group.WORKING][0].notes == []


def test_a_run_lists_its_own_prompts_first_and_the_troubles_of_others(tmp_path):
    shop, docs = FolderRun(tmp_path / "shop"), FolderRun(tmp_path / "docs")
    shop.add(report("etap1", "error.critical", "failed"), approval("older", at="09-00-00"))
    docs.add(approval("newer", at="10-00-00"))
    inbox = open_inbox(shop.project, docs.project)
    waiting = waiting_in(inbox, inbox.queue[-1].run)
    assert [item.prompt.request.id for item in waiting.prompts] == ["newer", "older"]
    assert [trouble.title for trouble in waiting.troubles] == ["Critical error in etap1"]
