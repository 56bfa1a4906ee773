"""What only the stores on disk have: rotation, holes, and costs that must not grow."""

import json
import os
import shutil

import pytest
from support.commands import koperta, status
from support.runs import approval, dispatch, encoded, envelope, open_ids, report

import koperta as api
from koperta.journal import replying
from koperta.protocol.answer import Answer
from koperta.store import folder
from koperta.store.base import Scan
from koperta.store.lines import LinesStore


def rename(path):
    path.rename(path.with_name("run.jsonl.1"))


def rename_to_anything(path):
    path.rename(path.with_name("2026-old.log"))


def copy_and_truncate(path):
    shutil.copy(path, path.with_name("run-1.jsonl"))
    path.write_bytes(b"")


@pytest.mark.parametrize("rotate", [rename, rename_to_anything, copy_and_truncate])
@pytest.mark.parametrize("starts_again", [True, False])
def test_a_question_written_just_before_a_rotation_is_reported(lines, rotate, starts_again):
    lines.add(report("etap1"))
    live = lines.follow()
    lines.add(approval(text="Drop it?"))
    rotate(lines.path)
    if starts_again:
        lines.add(report("etap1", msg_id="afterwards"))
    live.refresh(Scan.ROUTINE)
    (loss,) = live.losses
    assert "Drop it?" in loss
    assert [message.id for message in live.state.messages] == ["afterwards"] * starts_again


def test_log_prints_a_rotated_file_to_its_end(lines, spawn):
    lines.add(report("etap1", msg_id="first"))
    child = spawn("log", lines.path, "--follow", "--json")
    assert json.loads(child.stdout.readline())["msg_id"] == "first"
    lines.add(report("etap1", msg_id="last"))
    rename(lines.path)
    lines.add(report("etap1", msg_id="next"))
    assert [json.loads(child.stdout.readline())["msg_id"] for _ in range(2)] == ["last", "next"]


@pytest.mark.parametrize("before", [b"", encoded(report("etap1")) + b"\n"])
def test_a_hole_of_nul_bytes_is_named_and_hides_no_later_line(lines, before):
    lines.append(before + bytes(5000))
    lines.add(approval("q1"), approval("q2"))
    followed = lines.follow()
    (entry,) = followed.unreadable
    assert "NUL" in entry.why
    assert entry.was_question
    assert open_ids(followed.state) == ["q2"]


def test_a_file_of_nul_bytes_is_named(run):
    (run.path / "001-etap2-user.input.json").write_bytes(bytes(300))
    assert "NUL" in status(run.path)["unreadable"][0]["why"]


def test_the_tail_of_a_long_file_has_true_line_numbers(lines):
    lines.add(*(report("etap1", msg_id=f"m{n}", text="x" * 1000) for n in range(1, 501)))
    tail = LinesStore(lines.path).tail(2)
    assert [(m.where, m.id) for m in tail] == [("run.jsonl:499", "m499"), ("run.jsonl:500", "m500")]


@pytest.fixture
def long_run(run):
    run.add(dispatch("build"), *[report("build")] * 400)
    return run


def test_a_new_asker_reads_only_the_end_of_a_long_run(long_run, monkeypatch):
    read, real = [], folder.read_message
    monkeypatch.setattr(folder, "read_message", lambda *given: read.append(1) or real(*given))
    api.Run(long_run.path).stage("build").progress("More")
    assert len(read) <= 110
    assert long_run.files()[-1].name == "402-build-step.progress.json"


def test_an_abort_from_long_ago_still_reaches_a_new_asker(run):
    run.add(dispatch("build"))
    replying.send(run.follow().journal, "build", Answer.stop("Enough."))
    run.add(*[report("other")] * 400)
    with pytest.raises(api.Aborted, match="Enough"):
        api.Run(run.path).stage("build").progress("More")


def test_a_lone_writer_does_not_list_the_folder_for_each_message(long_run, monkeypatch):
    stage = api.Run(long_run.path).stage("build")
    stage.progress()
    listings, real = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listings.append(path) or real(path))
    for _ in range(20):
        stage.progress()
    assert len(listings) < 10  # it still lists now and then, in case the folder's time is stale


def test_an_abort_is_seen_even_if_the_folders_time_does_not_show_it(long_run, monkeypatch):
    monkeypatch.setattr("koperta.system.files.signature", lambda status: status.st_ino)
    stage = api.Run(long_run.path).stage("build")
    stage.progress()
    replying.send(long_run.follow().journal, "build", Answer.stop("Enough."))
    with pytest.raises(api.Aborted):
        stage.progress()


def test_a_file_that_the_folders_time_does_not_show_is_never_overwritten(run, monkeypatch):
    monkeypatch.setattr("koperta.system.files.signature", lambda status: status.st_ino)
    stage = api.Run(run.path).stage("build")
    stage.progress()
    theirs = envelope("build", "step.progress", "in_progress", "theirs")
    run.add(theirs)
    stage.progress()
    assert run.messages()[1] == theirs
    assert len(run.messages()) == 3


@pytest.mark.parametrize("stamp", [1772359200000, "5 October", "", None, "2026-13-45; 09-00-00"])
def test_an_unreadable_time_is_a_finding(lines, stamp):
    lines.add(report("etap1", timestamp=stamp))
    (finding,) = json.loads(koperta("check", lines.path, "--json").stdout)["findings"]
    assert finding["code"] == "unreadable-time"
    assert json.dumps(stamp) in finding["why"]
