"""What the far side sees is what the run's files say."""

import json
import os
import subprocess
import sys

import pytest
from support.commands import PATIENCE, ROOT, eventually, posix_only, prompts_in
from support.conversations import bash
from support.inbox import refreshed
from support.relays import command
from support.runs import FolderRun, approval, dispatch, encoded, report

from koperta.errors import KopertaError
from koperta.inbox.inbox import Inbox
from koperta.protocol.answer import Answer
from koperta.relay.views import view_of
from koperta.relay.wire import Garbled, RunCard
from koperta.store import hosting
from koperta.store.watchers import is_watched
from koperta.supervisor.supervisor import Supervisor

CASES = sorted((ROOT / "tests/cases").glob("*/project"))


def reports(*ids):
    return [report("etap1", msg_id=str(msg_id)) for msg_id in ids]


def status_of(place, capsys):
    capsys.readouterr()
    assert command("status", place, "--json") == 0
    return json.loads(capsys.readouterr().out)["runs"]


def test_status_is_the_same_from_afar_for_every_recorded_case(server, start_relay, capsys):
    places = [next(case.glob("*.jsonl"), case) for case in CASES]
    start_relay(*places)
    for place in places:
        (here,) = status_of(place, capsys)
        (there,) = status_of(f"{server.url}#build1/{place.as_posix()}", capsys)
        assert there.pop("machine") == "build1"
        assert there["path"].endswith(here["path"])
        assert there.pop("out_of_reach_since") is None
        assert there | {"path": ""} == here | {"path": ""}


def test_a_conversation_is_published_under_its_project_and_answered(
    start_relay, far_side, converse, tmp_path
):
    client = converse("Fix the VAT", project="Żółty shop")
    start_relay(tmp_path / "Żółty shop")
    far, hook = far_side(), client.ask(**bash("make lint"))
    (prompt,) = eventually(lambda: far.run.open_prompts)
    assert far.run.label == "build1:Żółty shop › Fix the VAT"
    far.run.send(prompt.request, Answer(decision="approved"))
    assert hook.result(PATIENCE)["hookSpecificOutput"]["decision"]["behavior"] == "allow"
    with pytest.raises(Garbled):
        RunCard.read(far.run.card.model_copy(update={"project": "/other/Żółty shop"}).to_bytes())


def test_a_job_is_one_row_and_a_stop_reaches_both_halves(start_relay, far_side, run, converse):
    client = converse("Refactor the invoices")
    run.add(dispatch("etap2"))
    start_relay(run.project)
    far = far_side()
    inbox = Inbox(far.supervisor)
    eventually(lambda: len(refreshed(inbox).current) == 2)
    hosting.record(run.path, client.path)
    eventually(lambda: len(refreshed(inbox).current) == 1)
    (job,) = inbox.current
    assert (job.name, job.host.name) == ("refactor-result1", client.path.name)
    job.send("etap2", Answer.stop("Wrong branch."))
    assert "Wrong branch." in json.dumps(client.fire("PreToolUse", **bash("ls")))


def test_a_run_that_fits_no_card_is_left_out_alone(start_relay, far_side, run, monkeypatch):
    odd = FolderRun(run.project.with_name("odd"))
    for each in (run, odd):
        each.add(approval())
    monkeypatch.setattr(
        "koperta.relay.relay.view_of",
        lambda local: RunCard() if local.project_name == "odd" else view_of(local),
    )
    start_relay(run.project, odd.project).has_said("is left out")
    assert far_side().run.project_name == run.project.name


def test_log_prints_the_same_envelopes(server, start_relay, either, capsys):
    either.add(dispatch("etap1"), approval(text="Zażółć?"))
    start_relay(either.path)
    assert command("log", server.url, "--json") == 0
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == either.messages()


def test_messages_and_runs_that_come_later_arrive(start_relay, far_side, tmp_path):
    start_relay(tmp_path / "shop")
    far = far_side()
    run = FolderRun(tmp_path / "shop")
    run.add(*reports(*range(450)))
    eventually(lambda: far.ids() == list(map(str, range(450))))
    run.add(approval())
    assert far.request().text == "May I start?"
    assert far.run.title == "build1:shop › refactor-result1"


@posix_only
def test_names_need_not_be_unicode(server, start_relay, keys, tmp_path):
    run = FolderRun(tmp_path / "żółw [b] #1")
    run.add(approval())
    try:
        (run.path / os.fsdecode(b"002-\xbf.json")).write_bytes(b"{")
    except OSError:
        pytest.skip("this file system takes only Unicode names")
    start_relay(run.project)
    assert command("reply", server.url, "q1", "--approve", "--sign", keys.reviewer) == 0


def test_a_later_harness_run_supersedes_the_earlier(start_relay, far_side, run):
    run.add(approval())
    start_relay(run.project)
    far = far_side()
    first = far.run
    FolderRun(run.project, 2).add(dispatch("etap0"))
    eventually(lambda: len(far.runs) == 2 and first.is_superseded)
    assert far.supervisor.queue == []


def test_a_rewritten_message_replaces_the_old_one(start_relay, far_side, run):
    run.add(*reports("a"))
    request = run.add(approval(text="Before?"))
    run.add(*reports("b"))
    start_relay(run.project)
    far = far_side()
    request.write_bytes(encoded(approval(text="After?")))
    eventually(lambda: far.request().text == "After?")
    assert far.ids() == ["a", "q1", "b"]


def test_a_broken_file_is_listed_until_it_is_mended(start_relay, far_side, run):
    broken = run.path / "001-etap2-user.approval.json"
    broken.write_bytes(b'{"from": ')
    start_relay(run.project)
    far = far_side()
    assert far.run.unreadable[0].was_question
    broken.write_bytes(encoded(approval()))
    far.request()
    eventually(lambda: not far.run.unreadable)


def test_a_question_whose_asker_was_killed_is_abandoned(start_relay, far_side, spawn, tmp_path):
    asker = spawn("ask", tmp_path, "--approval", "Deploy?")
    prompts_in(tmp_path)
    start_relay(tmp_path)
    far = far_side()
    assert far.run.open_prompts
    asker.kill()
    eventually(lambda: far.run.abandoned)
    assert far.run.open_prompts == []


@posix_only
def test_a_time_with_no_zone_is_read_as_the_runs_machine_means_it(server, far_side, run, spawn):
    run.add(report("etap1", at="12-00-00"))
    spawn("relay", server.url, run.project, env=os.environ | {"TZ": "XYZ-9"})
    assert far_side().run.state.messages[0].time % 86_400 == 3 * 3600


def test_a_prompts_documents_are_those_shown_locally(start_relay, far_side, run):
    run.document("plan.md", "# Plan\n\n1. Round to even.\n")
    run.add(approval(text="See plan.md"))
    start_relay(run.project)
    far = far_side()
    (local,) = Supervisor.read(run.project).runs
    material = far.run.review_material(far.request())
    assert material == local.review_material(local.open_prompts[0].request)
    assert material.documents[0].text == "# Plan\n\n1. Round to even.\n"


def test_a_rewritten_document_is_published_again(start_relay, far_side, run):
    run.document("plan.md", "Old")
    run.add(approval(text="See plan.md"))
    start_relay(run.project)
    far = far_side()
    shown = far.run.review_material(far.request())
    run.document("plan.md", "New")
    assert eventually(lambda: far.run.changed_names(far.request(), shown)) == ["plan.md"]
    assert far.run.review_material(far.request()).documents[0].text == "New"


def test_only_what_an_open_prompt_shows_is_on_the_server(server, start_relay, far_side, run):
    def reviews():
        return [server.command("GET", key) for key in server.command("KEYS", "*:review:*")]

    run.document("plan.md", "PLAN")
    run.document("private.md", "PRIVATE")
    (run.project.parent / "outside.md").write_text("OUTSIDE", "utf-8")
    run.add(approval(text="See plan.md and ../outside.md"))
    start_relay(run.project)
    (published,) = eventually(reviews)
    assert b"PLAN" in published
    assert b"PRIVATE" not in published
    assert b"OUTSIDE" not in published
    with pytest.raises(KopertaError, match="only what a prompt shows"):
        far_side().run.review_material(None)
    run.add(dispatch("etap2", "stage.resume", corr="q1"))
    eventually(lambda: not server.command("KEYS", "*:review:*"))


def test_a_relay_counts_as_watching_while_it_runs(start_relay, run):
    relay = start_relay(run.project)
    assert is_watched(run.project)
    relay.stop()
    assert not is_watched(run.project)


@pytest.mark.parametrize("loss", ["restart", "flush", "one log", "the news"])
def test_a_server_that_has_lost_data_is_filled_again(server, start_relay, far_side, run, loss):
    run.document("plan.md", "Plan")
    run.add(*reports("a", "b"), approval(text="See plan.md"))
    start_relay(run.project)
    far = far_side()
    state = far.run.state
    if loss == "restart":
        server.restart_empty()
    elif loss == "flush":
        server.command("FLUSHALL")
    else:
        server.command("DEL", *server.command("KEYS", "*:log:*" if loss == "one log" else "*:news"))
    run.add(*reports("c"))
    eventually(lambda: far.ids() == ["a", "b", "q1", "c"])
    assert far.run.state is state  # it was never read anew, so no open prompt flickered
    fresh = far_side()
    assert fresh.ids() == ["a", "b", "q1", "c"]
    eventually(lambda: fresh.run.review_material(fresh.request()).documents[0].text == "Plan")


def test_a_server_that_goes_back_in_time_is_brought_up_to_date(server, start_relay, far_side, run):
    run.add(*reports("a"))
    start_relay(run.project)
    server.command("SAVE")
    run.add(*reports("b"))
    far = far_side()
    eventually(lambda: far.ids() == ["a", "b"])
    server.kill()
    server.start()
    fresh = far_side()
    eventually(lambda: fresh.ids() == ["a", "b"])


def test_a_stopped_relay_is_out_of_reach_until_it_is_back(start_relay, far_side, run):
    run.add(*reports("a"))
    relay = start_relay(run.project)
    far = far_side()
    assert far.run.out_of_reach_since is None
    relay.stop()
    eventually(lambda: far.run.out_of_reach_since)
    run.add(*reports("b"))
    start_relay(run.project)
    eventually(lambda: far.run.out_of_reach_since is None and far.ids() == ["a", "b"])


def test_a_lost_server_is_named_and_its_runs_stay_in_sight(server, start_relay, far_side, run):
    run.add(approval())
    start_relay(run.project)
    far = far_side()
    far.request()
    server.kill()
    eventually(lambda: far.run.out_of_reach_since)
    assert f"Cannot reach {server.url}" in far.source.troubles[0]
    assert far.ids() == ["q1"]


def test_a_run_passes_to_another_relay_of_its_machine(start_relay, far_side, run):
    run.add(*reports("a"))
    first = start_relay(run.project)
    far = far_side()
    start_relay(run.path)
    first.stop()
    run.add(*reports("b"))
    eventually(lambda: far.ids() == ["a", "b"] and far.run.out_of_reach_since is None)


def test_a_killed_relay_falls_out_of_reach_and_then_expires(
    server, far_side, run, spawn, monkeypatch
):
    monkeypatch.setattr("koperta.relay.remote_run.OUT_OF_REACH_S", 1.0)
    run.document("plan.md", "Plan")
    run.add(approval(text="See plan.md"))
    relay = spawn("relay", server.url, run.project, "--keep", "2")
    far = far_side()
    far.run.review_material(far.request())
    relay.kill()
    eventually(lambda: far.run.out_of_reach_since)
    eventually(lambda: server.command("KEYS", "*") == [])


def test_a_live_relay_prolongs_what_it_has_published(server, start_relay, far_side, run):
    run.add(*reports("a"))
    start_relay(run.project, keep=2)
    (stream,) = server.command("KEYS", "*:log:*")
    first = server.command("PEXPIRETIME", stream)
    eventually(lambda: server.command("PEXPIRETIME", stream) > first)


def test_a_second_relay_with_the_same_name_and_paths_is_refused(
    server, start_relay, run, capsys, monkeypatch
):
    monkeypatch.setattr("koperta.relay.relay._LOCK_TIMEOUT_S", 0)
    monkeypatch.setattr("koperta.cli.relay.note_stop_signals", list)
    start_relay(run.project)
    assert command("relay", server.url, run.project, "--name", "build1") == 2
    assert "already publishes" in capsys.readouterr().err


def test_of_two_machines_with_one_name_the_earlier_gives_way(
    start_relay, run, monkeypatch, tmp_path
):
    earlier = start_relay(run.project)
    monkeypatch.setenv("KOPERTA_HOME", str(tmp_path / "another machine"))
    later = start_relay(run.project)
    assert "--name" in str(eventually(lambda: earlier.failure))
    assert later.failure is None


def test_local_use_imports_nothing_of_the_relay(run):
    run.add(approval())
    program = (
        "import sys; from koperta.cli.main import main; import koperta.ui.app\n"
        "main(['status', sys.argv[1]]); main(['reply', sys.argv[1], 'q1', '--approve'])\n"
        "sys.exit(any(name.startswith(('redis', 'koperta.relay')) for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program, run.project]).returncode == 0
    assert run.decisions() == [("q1", "approved")]
