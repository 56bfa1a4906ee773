"""Whatever happens to a writer, there is at most one whole reply, and nothing else changes."""

import ctypes
import os
import signal
import sys
from itertools import count
from pathlib import Path

import pytest
from support.commands import finished, koperta, posix_only, status
from support.runs import FolderRun, LinesRun, approval, dispatch, encoded, open_ids, report

from koperta.errors import Changed, WriteFailed
from koperta.journal import replying
from koperta.protocol.answer import Answer
from koperta.protocol.vocabulary import Decision
from koperta.store.base import Scan

WRITING = ("write", "turn", "append", "_write", "add_file", "sync_folder", "_read_back")
BEFORE = [dispatch("etap2"), approval()]


def approve(followed):
    (prompt,) = followed.state.prompts.open.values()
    return replying.send(followed.journal, prompt.request, Answer(decision=Decision.APPROVED))


def test_twelve_processes_race_for_one_prompt(either, spawn):
    either.add(*BEFORE)
    code = (
        "import sys, koperta.journal.replying, koperta.cli.reply\n"
        "import koperta.cli.main as m\n"
        "print(flush=True); input(); sys.exit(m.main())"
    )
    arguments = ("-c", code, "reply", either.path, "q1", "--reject", "-m")
    racers = [spawn(*arguments, f"racer {n}", program=sys.executable) for n in range(12)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    results = [finished(racer) for racer in racers]
    codes = [code for code, _, _ in results]
    *others, reply = either.messages()
    assert (sorted(codes), others) == ([0] + [5] * 11, BEFORE)
    assert reply["payload"]["user_answer"] == f"Rejected. racer {codes.index(0)}"
    assert all("usr-003" in error for code, _, error in results if code)


def reply_and_die_at(followed, last_line):
    """Kills this process at that line of the code that locks, writes and reads back."""
    lines = count(1)

    def trace(frame, event, _):
        if frame.f_code.co_name not in WRITING:
            return None
        if event == "line" and next(lines) == last_line:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    try:
        sys.settrace(trace)
        approve(followed)
    finally:
        os._exit(0)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("store", [FolderRun, LinesRun])
def test_a_writer_killed_at_any_line(tmp_path, store):
    outcomes = set()
    for line in count(1):
        run = store(tmp_path / str(line))
        run.add(*BEFORE)
        if (child := os.fork()) == 0:
            reply_and_die_at(run.follow(), line)
        was_killed = os.WIFSIGNALED(os.waitpid(child, 0)[1])
        outcomes.add((was_killed, len(run.replies())))
        if not run.replies():
            approve(run.follow())  # so no lock was left behind
        assert (run.messages()[:2], run.decisions()) == (BEFORE, [("q1", "approved")])
        if not was_killed:
            break
    assert outcomes == {(True, 0), (True, 1), (False, 1)}


@posix_only
def test_no_room_for_the_reply(either):
    import resource

    either.add(*BEFORE)
    room = 100 + (either.path.stat().st_size if either.path.is_file() else 0)
    arguments = ("reply", either.path, "q1", "--approve")
    done = koperta(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert (done.returncode, "Cannot write" in done.stderr, either.messages()) == (2, True, BEFORE)
    assert list(either.project.rglob("*.tmp")) == []
    assert koperta(*arguments).returncode == 0


def obey_permissions():
    """Root ignores file modes unless it gives up the right to."""
    if os.geteuid() == 0:
        drop_capability, override_modes = 24, 1
        ctypes.CDLL(None).prctl(drop_capability, override_modes, 0, 0, 0)


@posix_only
def test_a_read_only_folder(either):
    either.add(*BEFORE)
    folder = either.follow().journal.store.folder
    folder.chmod(0o555)
    done = koperta("reply", either.path, "q1", "--approve", preexec_fn=obey_permissions)
    folder.chmod(0o755)
    assert (done.returncode, "Permission denied" in done.stderr) == (2, True)
    assert (either.messages(), len(status(either.path)["prompts"])) == (BEFORE, 1)


def refuse(monkeypatch, owner, name, fragment, times):
    """POSIX has no sharing violations, so this raises what Windows does while a file is held."""
    real, refusals = getattr(owner, name), count()

    def held(path, *arguments, **options):
        if str(path).endswith(fragment) and next(refusals) < times:
            raise PermissionError(13, "The file is being used by another process")
        return real(path, *arguments, **options)

    monkeypatch.setattr(owner, name, held)


def test_files_briefly_held_by_another_program(either, monkeypatch):
    either.add(*BEFORE)
    followed = either.follow()
    refuse(monkeypatch, Path, "rename", ".tmp", 3)
    refuse(monkeypatch, os, "open", (".json", ".jsonl"), 3)
    approve(followed)
    assert either.decisions() == [("q1", "approved")]


def test_a_held_request_is_read_once_it_is_let_go(run, monkeypatch):
    run.add(*BEFORE)
    refuse(monkeypatch, os, "open", "approval.json", 1)
    followed = run.follow()
    assert [entry.was_question for entry in followed.unreadable] == [True]
    followed.refresh(Scan.ROUTINE)
    assert (open_ids(followed.state), followed.unreadable) == (["q1"], [])


def test_a_held_reply_is_not_doubled(run, monkeypatch):
    run.add(*BEFORE)
    slower = run.follow()
    approve(run.follow())
    refuse(monkeypatch, os, "open", "-user-user.approval.json", 10**9)
    with pytest.raises(WriteFailed, match="earlier reply"):
        approve(slower)
    assert len(run.replies()) == 1


def test_a_rewrite_that_keeps_size_and_time_is_still_caught(run):
    file = run.add(approval(text="Keep it?"))
    followed, before = run.follow(), file.stat()
    file.write_bytes(encoded(approval(text="Drop it?"), 2))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(Changed):
        approve(followed)
    followed.refresh()
    assert (run.replies(), followed.state.messages[0].text) == ([], "Drop it?")


def test_a_reply_never_lands_inside_half_a_line(lines):
    lines.add(*BEFORE)
    lines.append(b'{"from": "etap1", "act')
    before = lines.path.read_bytes()
    done = koperta("reply", lines.path, "q1", "--approve")
    assert (done.returncode, "run.jsonl:3 is half a line" in done.stderr) == (2, True)
    assert lines.path.read_bytes() == before


@pytest.mark.parametrize("length", [0, 2000])
def test_a_producer_that_does_not_append_overwrites_the_reply(lines, length):
    with lines.path.open("wb", buffering=0) as producer:
        producer.write(encoded(approval()) + b"\n")
        koperta("reply", lines.path, "q1", "--reject", "-m", "My careful words.")
        followed = lines.follow()
        producer.write(encoded(report("etap1", text="x" * length)) + b"\n")
    followed.refresh()
    (warning,) = status(lines.path)["warnings"]
    assert open_ids(followed.state) == ["q1"]
    for said in (warning["why"], *followed.losses):
        assert ">>" in said
        assert "My careful words." in said
    assert len(followed.losses) == 1
