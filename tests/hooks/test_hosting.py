"""A conversation that writes a harness run hosts it, and the two are one job."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import KOPERTA, ROOT, koperta, posix_only
from support.conversations import bash, heard
from support.inbox import open_inbox, refreshed, rows
from support.runs import FolderRun, approval, dispatch, report, user_reply

from koperta.adapters.coding.events import plumbing_in
from koperta.errors import KopertaError
from koperta.hooks.memory import MEMORY_FILE
from koperta.inbox.inbox import Group
from koperta.inbox.one_run import worth_reading
from koperta.inbox.story import Story
from koperta.protocol.answer import Answer
from koperta.store import agents, hosting
from koperta.supervisor.delivery import reply_outlook, stoppable_stages
from koperta.supervisor.supervisor import Supervisor

ABORT = "koperta send refactor-result1 --from orkiestrator --to etap2 --action stage.abort"


def during(client, call, work=lambda: "", ending="PostToolUse"):
    """Make a call, which does `work`. Returns what the hook after it prints."""
    client.fire("PreToolUse", **call)
    return client.fire(ending, **call, tool_response={"stdout": str(work())})


def write_by_hand(client, run, envelope):
    name = f"{len(run.files()) + 1:03}-{envelope['from']}-{envelope['action']}.json"
    call = {"tool_name": "Write", "tool_input": {"file_path": str(run.path / name)}}
    return during(client, call | {"tool_use_id": name}, lambda: run.add(envelope))


def is_refused(output):
    return (output or {}).get("hookSpecificOutput", {}).get("permissionDecision") == "deny"


def job(run):
    return Supervisor.read(run.project).runs[0]


def conversation_of(run):
    return job(run).hosted_by


def answer(run, decision="approved"):
    found = job(run)
    return found.send(found.open_prompts[0].request, Answer(decision=decision, text="Why not"))


@pytest.fixture
def host(run, converse):
    client = converse("Refactor the invoices")
    write_by_hand(client, run, dispatch("etap2"))
    return client


@pytest.mark.parametrize(
    ("command", "does_host"),
    [
        ("cat > refactor-result1/komunikacja/001.json <<END", True),
        ("pwsh ./tools/Send.ps1 -To etap2", True),
        ("koperta send . --from orkiestrator", True),
        ("dotnet test", False),
        ("koperta wait refactor-result1/komunikacja", False),
    ],
)
def test_a_command_hosts_only_the_run_that_it_names(run, converse, command, does_host):
    run.document("tools/Send.ps1", '$folder = "$run/komunikacja"'.encode("utf-16"))
    client = converse("Work")
    during(client, bash(command), lambda: run.add(dispatch("etap2")))
    assert (hosting.host_of(run.path) == client.path) is does_host


def test_a_reader_does_not_take_a_run_over_but_a_writer_does(run, host, converse):
    other = converse("Look at it")
    during(
        other,
        bash("ls refactor-result1/komunikacja"),
        lambda: job(run).send("", Answer.message("Hi")),
    )
    assert hosting.host_of(run.path) == host.path
    write_by_hand(other, run, report("etap2"))
    assert conversation_of(run).location.path == other.path
    assert len(rows(open_inbox(run.project))[Group.WORKING]) == 2


def test_a_reader_is_not_credited_with_what_the_host_wrote_meanwhile(run, host, converse):
    other = converse("Look at it")
    listing = bash("ls refactor-result1/komunikacja")
    during(other, listing, lambda: write_by_hand(host, run, report("etap2")))
    assert hosting.host_of(run.path) == host.path


def test_a_command_takes_over_from_a_host_that_has_long_been_idle(run, host, converse):
    os.utime(host.path / MEMORY_FILE, (0, 0))
    other = converse("Go on with it")
    script = bash("./send.sh refactor-result1/komunikacja")
    during(other, script, lambda: run.add(report("etap2")))
    assert hosting.host_of(run.path) == other.path


def test_send_records_the_conversation_that_has_started_it(run, converse):
    client = converse("Work")
    script = "import subprocess, sys; input(); subprocess.run(sys.argv[1:], check=True)"
    words = [KOPERTA, "send", run.path, "--from", "etap2", "--action", "step.progress"]
    with subprocess.Popen([sys.executable, "-c", script, *words], stdin=subprocess.PIPE) as agent:
        agents.note(agents.RunningAgent(agent.pid, "Claude Code", client.path, run.project))
        agent.communicate(b"\n")
    (entry,) = json.loads(koperta("status", run.path, "--json").stdout)["runs"]
    assert entry["hosted_by"] == client.path.as_posix()


def test_a_job_is_one_row_that_says_what_its_agent_does(run, host):
    host.fire("PreToolUse", **bash("dotnet build"))
    inbox = open_inbox(run.project)
    assert inbox.current == [inbox.all[0]]
    ((row,),) = (found for group, found in rows(inbox).items() if group is not Group.HOSTING)
    assert (row.place, row.doing) == ("etap2", "Running dotnet build")


def test_an_agent_cannot_hide_behind_a_run_that_has_ended_or_gone(run, host):
    inbox = open_inbox(run.project)
    for stage in ("etap0", "etap1", "etap2", "etap3"):
        write_by_hand(host, run, report(stage, "stage.done", "done"))
    assert [row.state for row in rows(refreshed(inbox))[Group.WORKING]] == ["running"]
    job(run).send(stoppable_stages(job(run))[0].name, Answer.stop(""))
    assert is_refused(host.fire("PreToolUse", **bash("make")))
    shutil.rmtree(run.path.parent)
    assert [found.kind.can_host for found in refreshed(inbox).current] == [True]


def test_the_story_has_no_plumbing_and_a_question_holds_its_reply(run, host):
    write_by_hand(host, run, approval(text="May I?"))
    answer(run, "rejected")
    during(host, bash("koperta wait . --timeout 100"), ending="PostToolUseFailure")
    during(host, bash("dotnet test"), ending="PostToolUseFailure")
    found = job(run)
    assert {message.text for message in worth_reading(found, Story().of(found))} == {
        "You asked: Refactor the invoices",
        "",
        "May I?",
        "Failed: Running dotnet test",
    }
    assert not [m for m in found.host.state.messages if "koperta" in m.text]


@pytest.mark.parametrize("path", [lambda run: run.project, lambda run: run.path])
def test_a_stage_runs_only_while_its_host_works(run, host, path):
    def standing():
        found = Supervisor.read(path(run)).runs[0]
        return found.overall, found.remark_of(found.state.stages["etap2"])

    assert standing() == ("running", "")
    host.end_turn("Back soon.")
    assert standing() == ("blocked", "its agent has ended its turn")
    host.request("Go on")
    assert standing() == ("running", "")
    conversation_of(run).send("claude", Answer.stop(""))
    host.fire("PreToolUse", **bash("make"))
    assert standing() == ("aborted", "its agent was stopped")


def test_a_stop_of_the_conversation_reaches_the_run(run, host):
    conversation_of(run).send("claude", Answer.stop("Enough"))
    assert "Enough" in job(run).state.prompts.pending_abort("etap2").verdict.answer


def test_a_stopped_orchestrator_may_only_close_its_run(run, host):
    host.fire("PreToolUse", **bash("koperta wait ."))
    job(run).send("etap2", Answer.stop("Enough"))
    assert "Enough" in heard(host.fire("PostToolUseFailure", **bash("koperta wait .")))
    assert host.fire("PreToolUse", **bash(ABORT)) is None
    assert host.fire("PostToolUse", **bash(ABORT))["continue"] is False
    assert is_refused(host.fire("PreToolUse", **bash(ABORT)))


@pytest.mark.parametrize(
    "command",
    [
        "make",
        f"{ABORT}; make",
        f'{ABORT} --text "$(make)"',
        "koperta send . --action x",
        f"{ABORT} --act''ion=x",
    ],
)
def test_any_other_call_is_refused_even_if_the_stop_is_deleted(run, host, command):
    stop = job(run).send("etap2", Answer.stop("Enough"))
    (run.path / stop.where).unlink()
    assert is_refused(host.fire("PreToolUse", **bash(command)))


def test_a_stop_reaches_the_host_even_if_the_run_refuses_it(run, host):
    write_by_hand(host, run, approval())
    found = job(run)
    request = found.open_prompts[0].request
    (run.path / request.where).write_text(json.dumps(approval(text="Another")))
    with pytest.raises(KopertaError):
        found.send(request, Answer(decision="approved"))
    found.send(request, Answer.stop("Enough"))
    assert is_refused(host.fire("PreToolUse", **bash("make")))


def test_a_reply_that_nobody_waits_for_is_told_once(run, host):
    write_by_hand(host, run, approval())
    host.end_turn()
    answer(run)
    assert "is not waiting" in reply_outlook(job(run))
    assert "koperta wait" in heard(host.request("Well?"))
    assert not heard(host.fire("PreToolUse", **bash("make")))


def test_a_reply_that_wait_has_printed_is_not_told(run, host):
    write_by_hand(host, run, approval())
    assert not heard(during(host, bash("koperta wait ."), lambda: answer(run).id))
    assert not heard(host.end_turn())


def test_a_message_for_the_run_reaches_its_host_and_a_forged_one_does_not(run, host):
    write_by_hand(host, run, approval())
    job(run)
    run.add(user_reply("q1", "approved"))
    assert not heard(host.fire("PreToolUse", **bash("make")))
    job(run).send("etap2", Answer.message("Keep the names"))
    assert "Keep the names" in heard(host.fire("PostToolUse", **bash("make")))


def test_a_later_run_takes_the_place_of_the_first(run, host):
    write_by_hand(host, FolderRun(run.project, 2), dispatch("etap0"))
    assert [found.name for found in open_inbox(run.project).current] == ["refactor-result2"]


@pytest.mark.parametrize(
    ("command", "verb"),
    [
        ("koperta status . --json", "status"),
        (r"koperta wait C:\shop\refactor-result1\komunikacja\003.json", "wait"),
        ("""koperta send . --text 'A `b` $(c)' --corr "e2 007" """, "send"),
        ("koperta reply . q --approve", ""),
        ("koperta wait . > file", ""),
        ("koperta wait .\nmake", ""),
        ("koperta wait . && make", ""),
        (r"koperta wait \' ; make ; \'", ""),
        (r'koperta wait "a\" " ; make ; "\""', ""),
        ('koperta send . --text "`make`"', ""),
    ],
)
def test_only_a_bare_command_is_plumbing(command, verb):
    assert plumbing_in("Bash", {"command": command}) == verb


def test_an_unread_end_of_its_hosts_turn_is_the_jobs_one_row(run, host):
    inbox = open_inbox(run.project)
    host.end_turn("Shall I go on?")
    (entry,) = refreshed(inbox).entries(Group.NEEDS_YOU)
    assert (entry.run.name, entry.turn_end.text) == ("refactor-result1", "Shall I go on?")
    inbox.mark_read(entry.run)
    assert [entry.run.name for entry in inbox.entries(Group.WORKING)] == ["refactor-result1"]


@posix_only
def test_the_stored_records_of_a_host_open(home):
    stored = ROOT / "tests" / "stored" / "hosting"
    shutil.copytree(stored / "hosts", home / "state" / "hosts")
    run = Path("/home/user/shop/refactor-result1/komunikacja")
    assert hosting.run_of(stored / "conversation") == run
    assert hosting.host_of(run) == Path("/")  # A host counts only while its folder is there.


def test_a_message_lifts_a_stop_and_a_reply_does_not(run, host):
    job(run).send("etap2", Answer.stop("Enough"))
    assert is_refused(host.fire("PreToolUse", **bash("make")))
    run.add(approval(sender="etap3", timestamp="2026-10-05T09:12:11+00:00"))
    answer(run)
    assert not heard(host.end_turn())
    assert is_refused(host.fire("PreToolUse", **bash("make")))
    job(run).send("", Answer.message("Go on after all"))
    assert "Go on after all" in heard(host.end_turn())
    assert not is_refused(host.fire("PreToolUse", **bash("make")))


def test_a_stop_of_an_idle_job_shows_at_once(run, host):
    host.end_turn()
    job(run).send("etap2", Answer.stop(""))
    assert job(run).overall == "aborted"
