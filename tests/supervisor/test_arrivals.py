"""However messages reach the disk, the live state ends up equal to a fresh read."""

import json
import os
import shutil
import signal
import tempfile
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.app import opened
from support.commands import ROOT, koperta, posix_only, status
from support.platforms import IS_WINE
from support.runs import (
    FolderRun,
    LinesRun,
    approval,
    dispatch,
    encoded,
    open_ids,
    question,
    report,
    states,
)

from koperta.journal import replying
from koperta.protocol.answer import Answer
from koperta.protocol.message import digest_of
from koperta.protocol.vocabulary import FIELDS, Decision
from koperta.run.message_threads import thread_of
from koperta.store import folder, lines
from koperta.store.base import Scan
from koperta.store.ledger import Fact, Ledger

SAMPLE = sorted((ROOT / "demo_logs" / "finished").glob("*/komunikacja/*.json"))[15:]


def vouch_for_sample(run):
    """The sample's replies arrive after their requests, and count only if koperta sent them."""
    replies = (json.loads(path.read_bytes()) for path in SAMPLE if "-user-" in path.name)
    Ledger(str(run.path.resolve())).add((Fact.SENT, digest_of(reply)) for reply in replies)


def picture(followed):
    state = followed.state
    return (
        [(message.where, message.id, message.text) for message in state.messages],
        (states(state), open_ids(state), list(state.open_requests)),
        [message.id for message in state.prompts.undelivered],
        [(entry.where, entry.why) for entry in followed.unreadable],
    )


@settings(max_examples=40)
@given(
    st.data(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["\n", "\r\n"])
)
def test_json_lines_split_anywhere(data, encoding, newline):
    texts = [" ".join(path.read_text("utf-8").split()) for path in SAMPLE[:6]]
    whole = newline.join([*texts[:2], "", "{broken żółć", *texts[2:]]).encode(encoding)
    line_ends = [index for index, byte in enumerate(whole) if byte == 10]
    near_an_edge = st.builds(int.__add__, st.sampled_from([3, *line_ends]), st.integers(-3, 3))
    cuts = sorted(data.draw(st.sets(st.integers(0, len(whole)) | near_an_edge, max_size=12)))
    with tempfile.TemporaryDirectory() as name:
        run = LinesRun(Path(name, "shop"))
        vouch_for_sample(run)
        live = run.follow()
        for start, end in zip([0, *cuts], [*cuts, len(whole)], strict=True):
            run.append(whole[start:end])
            live.refresh(Scan.ROUTINE)
            assert picture(live) == picture(run.follow())
        assert (len(live.state.messages), len(live.unreadable)) == (6, 1)


@settings(max_examples=25)
@given(st.permutations(SAMPLE * 2), st.randoms(use_true_random=False))
def test_files_in_pieces_and_in_any_order(order, chance):
    with tempfile.TemporaryDirectory() as name:
        run = FolderRun(Path(name))
        vouch_for_sample(run)
        live = run.follow()
        for source in order:
            target, whole = run.path / source.name, source.read_bytes()
            target.write_bytes(whole if target.exists() else whole[: chance.randrange(len(whole))])
            live.refresh()
        assert picture(live) == picture(run.follow())
        assert len(live.state.messages) == len(SAMPLE)


def test_neither_a_new_message_nor_a_reply_reads_the_run_again(either, monkeypatch):
    either.add(*[report("etap1")] * 200)
    live, read = either.follow(), []
    for module in (folder, lines):
        real = module.read_message
        monkeypatch.setattr(
            module, "read_message", lambda *a, real=real: read.append(a) or real(*a)
        )
    state = live.state
    either.add(approval())
    live.refresh()
    replying.send(live.journal, state.messages[-1], Answer(decision=Decision.APPROVED))
    assert (len(read), live.state is state) == (2, True)


@pytest.mark.parametrize("has_events", [True, False])
async def test_the_app_follows_whatever_happens_to_files(run, monkeypatch, has_events):
    if not has_events:
        monkeypatch.setattr("koperta.store.file_events.FileEvents.watch", lambda *_: None)
    monkeypatch.setattr("koperta.store.base.GRACE_S", 3600)
    run.add(dispatch("etap2"))
    file, whole = run.path / "002-etap2-user.input.json", encoded(question(text="Żółw?"))
    async with opened(run.project) as app:
        await app.sees("running")
        file.write_bytes(whole[: whole.index("ó".encode()) + 1])
        await app.until(lambda: app.app.selection.run.unreadable)
        assert "cannot be read" not in app.text
        file.write_bytes(whole)
        await app.sees("Żółw?", "Your answer")
        (run.path / "new.tmp").write_bytes(encoded(question(text="Jeż?")))
        (run.path / "new.tmp").replace(file)
        await app.sees("Jeż?", "Changed while open")
        file.unlink()
        await app.sees("The question from etap2 was closed", "Lost from the run", "asked: Jeż?")
        if IS_WINE and has_events:
            pytest.skip("Wine removes a watched folder only when the watch ends")
        shutil.rmtree(run.path.parent)
        await app.sees("No messages yet")
        FolderRun(run.project).add(approval("q2", "Born again?"))
        await app.sees("Born again?")


@posix_only
def test_20000_files_arrive_while_koperta_is_suspended(run):
    from support.terminal import SEND, Terminal

    run.add(dispatch("etap2"))
    with Terminal(run.path) as terminal:
        terminal.sees("running")
        terminal.child.kill(signal.SIGSTOP)
        filler = [report("etap1")] * 9_998
        closed = [approval("old", "Closed long ago?"), *filler, dispatch("etap2", corr="old")]
        run.add(
            *closed, approval("q1", "Still open?"), *filler, report("etap1", text="The last one.")
        )
        terminal.child.kill(signal.SIGCONT)
        terminal.sees_prompt("Still open?")
        terminal.send("a" + SEND)
        terminal.sees("The last one.", "Sent: approved")
    assert b"Closed long ago?" not in terminal.output
    assert [(reply["msg_id"], reply["corr_id"]) for reply in run.replies()] == [("usr-20002", "q1")]
    shutil.rmtree(run.path)


@pytest.mark.parametrize("how", ["truncated", "rotated", "replaced"])
def test_a_json_lines_file_that_starts_over(lines, how):
    lines.add(approval("q1", "Lost with it?"))
    live = lines.follow()
    fresh = encoded(question("q2", "x" * (how != "truncated") * 999)) + b"\n"
    if how == "rotated":
        lines.path.rename(lines.path.with_suffix(".1"))
        live.refresh()
    lines.path.write_bytes(fresh)
    live.refresh(Scan.ROUTINE)
    (loss,) = live.losses
    assert (open_ids(live.state), "truncated or replaced" in loss, "Lost with it?" in loss) == (
        ["q2"],
        True,
        True,
    )


def test_messages_past_the_limits_are_refused_in_bounded_memory(either):
    either.add(dispatch("etap2"))
    is_lines = either.path.is_file()
    with (either.path if is_lines else either.path / "002-a-big.json").open("ab") as file:
        file.write(b'{"from": "')
        file.truncate(100 * 2**20)
    deep = b"[" * 1_000_000
    either.append(b"\n" + deep + b"\n") if is_lines else (
        either.path / "003-a-deep.json"
    ).write_bytes(deep)
    either.add(approval())
    tracemalloc.start()
    followed = either.follow()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    big, nested = followed.unreadable
    assert ("16 MiB" in big.why, "100 levels" in nested.why) == (True, True)
    assert (open_ids(followed.state), peak < 60 * 2**20) == (["q1"], True)


def test_any_type_in_any_field_hides_no_prompt(lines):
    values = (None, True, 1.5, "\ud800", [[]], {"a": {}})
    lines.add(
        *(report("etap1") | {field: value} for field in FIELDS for value in values),
        approval(text="\ud800"),
    )
    found = status(lines.path)
    assert found["messages"] + len(found["unreadable"]) == len(FIELDS) * len(values) + 1
    assert found["prompts"][-1]["text"] == "\ud800"
    assert [koperta(command, lines.path).returncode for command in ("check", "log", "status")] == [
        1,
        0,
        0,
    ]
    assert koperta("reply", lines.path, "q1", "--approve").returncode == 0


def test_a_corr_id_cycle(either):
    either.add(
        report("a", msg_id="x", corr="y"), report("b", msg_id="y", corr="x"), approval(corr="q1")
    )
    state = either.follow().state
    assert [link.message.id for link in thread_of(state.messages[1], state.messages)] == ["x", "y"]
    assert open_ids(state) == ["q1"]


@posix_only
def test_a_json_entry_that_is_a_pipe_a_folder_or_a_dead_link(run):
    os.mkfifo(run.path / "001-a-pipe.json")
    (run.path / "002-a-folder.json").mkdir()
    (run.path / "003-a-link.json").symlink_to("nowhere")
    run.add(approval())
    causes = [entry["why"] for entry in status(run.path)["unreadable"]]
    assert ("pipe" in causes[0], "folder" in causes[1], len(causes)) == (True, True, 3)
    assert koperta("reply", run.path, "q1", "--approve").returncode == 0
