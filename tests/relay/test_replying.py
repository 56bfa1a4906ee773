"""Replies, messages and aborts from afar, and what a relay refuses."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import eventually
from support.relays import REVIEWER, command, signer_line
from support.runs import FolderRun, approval, dispatch, question

from koperta.errors import Changed, KopertaError
from koperta.protocol.answer import Answer
from koperta.protocol.comments import Comment
from koperta.protocol.replies import user_fields
from koperta.relay import sending

YES = Answer(decision="approved")


@pytest.fixture
def reply(server, keys):
    def send(*arguments, key=keys.reviewer, url=server.url):
        return command("reply", url, *arguments, *(["--sign", key] if key else []))

    return send


@pytest.fixture
def on_the_way(monkeypatch):
    """Has a function change each parcel, as JSON, before it reaches the relay."""
    real = sending._exchange

    def install(change):
        def exchange(server, keys, nonce, parcel, give_up_at):
            if parcel is not None:
                change(data := json.loads(parcel))
                parcel = json.dumps(data).encode()
            return real(server, keys, nonce, parcel, give_up_at)

        monkeypatch.setattr(sending, "_exchange", exchange)

    return install


def test_a_reply_is_in_the_files_when_the_command_ends(start_relay, either, reply, keys):
    either.add(approval())
    start_relay(either.path)
    assert reply("q1", "--approve", "-m", "Dobrze, żółw.") == 0
    (written,) = either.replies()
    assert written["payload"]["user_answer"] == "Approved. Dobrze, żółw."
    assert written["payload"]["result"]["by"] == REVIEWER
    assert command("check", either.path, "--signers", keys.signers) == 0


def test_a_form_is_answered_with_the_key_from_the_settings(start_relay, run, reply, keys, home):
    (home / "settings.toml").write_text(f"[signing]\nkey = '{keys.reviewer}'\n", "utf-8")
    run.add(question(payload={"questions": [{"question": "Name?"}, {"question": "Rate?"}]}))
    start_relay(run.project)
    assert reply("q1", "--value", "1=Tax", "--value", "2=23", key=None) == 0
    assert run.replies()[0]["payload"]["result"]["values"] == {"Name?": "Tax", "Rate?": "23"}


def test_a_message_and_an_abort_are_carried_back(server, start_relay, run, keys):
    run.add(dispatch("etap2"))
    start_relay(run.project)
    assert command("tell", server.url, "Use decimals.", "--sign", keys.reviewer) == 0
    assert (
        command("abort", server.url, "--stage", "etap2", "-m", "No.", "--sign", keys.reviewer) == 0
    )
    assert run.decisions() == [(None, "message"), (None, "aborted")]
    assert command("abort", server.url, "--stage", "etap2", "--sign", keys.reviewer) == 5
    assert command("check", run.project, "--signers", keys.signers) == 0


def test_comments_and_the_documents_digests_are_kept(start_relay, far_side, run, keys):
    run.document("plan.md", "Round up.\n")
    run.add(approval(text="See plan.md"))
    start_relay(run.project)
    far = far_side()
    shown = far.run.review_material(far.request())
    comment = Comment("plan.md", 1, 1, "Round up.", "To even.")
    answer = Answer(decision="approved", comments=[comment], documents=shown.digests)
    written = far.run.send(far.request(), answer, shown=shown)
    result = run.replies()[0]["payload"]["result"]
    assert result["comments"][0]["text"] == "To even."
    assert result["documents"] == shown.digests
    assert written is far.run.state.messages[-1]
    assert command("check", run.project, "--signers", keys.signers) == 0


def test_an_id_that_is_open_on_two_machines_needs_its_run(
    server, start_relay, tmp_path, reply, capsys
):
    first, second = FolderRun(tmp_path / "shop"), FolderRun(tmp_path / "bank")
    for run, name in ((first, "build1"), (second, "build2")):
        run.add(approval())
        start_relay(run.project, name=name)
    assert reply("q1", "--approve") == 2
    assert "#build2/" in capsys.readouterr().err
    assert reply("q1", "--approve", url=f"{server.url}#build2/bank") == 0
    assert first.decisions() == []
    assert second.decisions() == [("q1", "approved")]


def test_a_prompt_that_is_closed_on_the_way_exits_5(start_relay, run, reply, on_the_way, capsys):
    run.add(approval())
    start_relay(run.project)
    on_the_way(lambda _: command("reply", run.project, "q1", "--reject", "-m", "No."))
    assert reply("q1", "--approve") == 5
    assert "already rejected" in capsys.readouterr().err
    assert run.decisions() == [("q1", "rejected")]


def test_twelve_repliers_on_both_sides_write_one_reply(start_relay, either, reply):
    either.add(approval())
    start_relay(either.path)
    together = threading.Barrier(12)

    def race(number):
        together.wait()
        words = ("q1", "--approve", "-m", f"From {number}.")
        return reply(*words) if number % 2 else command("reply", either.path, *words)

    with ThreadPoolExecutor(12) as pool:
        codes = list(pool.map(race, range(12)))
    assert sorted(codes) == [0] + [5] * 11
    (written,) = either.replies()
    assert written["payload"]["user_answer"] == f"Approved. From {codes.index(0)}."


def test_twelve_parcels_that_are_all_on_their_way_write_one_reply(
    start_relay, run, reply, on_the_way
):
    run.add(approval())
    start_relay(run.project)
    together = threading.Barrier(12)
    on_the_way(lambda _: together.wait())
    with ThreadPoolExecutor(12) as pool:
        codes = list(pool.map(lambda _: reply("q1", "--approve"), range(12)))
    assert sorted(codes) == [0] + [5] * 11
    assert run.decisions() == [("q1", "approved")]


def test_without_signers_a_relay_only_shows(start_relay, run, reply, capsys):
    run.add(approval())
    start_relay(run.project, signers=None)
    assert reply("q1", "--approve") == 2
    assert "only shows" in capsys.readouterr().err
    assert run.replies() == []


def test_without_a_key_the_sender_is_told_how_to_give_one(start_relay, run, reply, capsys):
    run.add(approval())
    start_relay(run.project)
    assert reply("q1", "--approve", key=None) == 2
    assert "--sign KEY" in capsys.readouterr().err


def test_a_strangers_signature_is_refused_on_both_sides(start_relay, run, reply, keys, capsys):
    run.add(approval())
    relay = start_relay(run.project)
    assert reply("q1", "--approve", key=keys.stranger) == 2
    assert "is not an allowed signer" in capsys.readouterr().err
    assert relay.has_said("is not an allowed signer")
    assert run.replies() == []


def test_a_signer_who_is_removed_is_refused_at_once(start_relay, run, reply, keys, tmp_path):
    signers = tmp_path / "signers"
    signers.write_text(signer_line(REVIEWER, keys.reviewer), "utf-8")
    run.add(approval())
    start_relay(run.project, signers=signers)
    signers.write_text(signer_line("other", keys.stranger), "utf-8")
    assert reply("q1", "--approve") == 2


def test_an_altered_parcel_is_refused(start_relay, far_side, run, tmp_path, on_the_way):
    other = FolderRun(tmp_path / "bank")
    for each in (run, other):
        each.add(approval("q1"), approval("q2"))
    start_relay(run.project, other.project)
    far = far_side()
    shop = next(each for each in far.runs if each.project_name == "shop")
    first, second = (prompt.request for prompt in shop.open_prompts)

    def for_another_prompt(parcel):
        parcel["content"]["corr_id"] = "q2"
        parcel["content"]["payload"]["result"]["request_sha256"] = second.digest

    def with_other_words(parcel):
        answer = Answer(decision="approved", text="And push.")
        parcel["answer"] = answer.model_dump()
        parcel["content"]["payload"] = user_fields(first, answer, "")["payload"]
        del parcel["content"]["payload"]["result"]["by"]

    alterations = [
        (lambda parcel: parcel["seal"].pop("sshsig"), "no signature"),
        (lambda parcel: parcel["seal"].update(sshsig="junk"), "altered"),
        (lambda parcel: parcel["seal"].update(run=other.path.as_posix()), "altered"),
        (lambda parcel: parcel["seal"].update(deadline=10**12), "altered"),
        (lambda parcel: parcel["seal"].update(shown="0" * 64), "altered"),
        (lambda parcel: parcel["answer"].update(text="And push."), "not the one that was signed"),
        (lambda parcel: parcel.update(format=2), "cannot be read"),
        (for_another_prompt, "altered"),
        (with_other_words, "altered"),
    ]
    for change, why in alterations:
        on_the_way(change)
        with pytest.raises(KopertaError, match=why):
            shop.send(first, YES)
    assert run.replies() + other.replies() == []


def test_a_parcel_for_one_machine_is_refused_by_another(
    start_relay, far_side, run, server, monkeypatch
):
    run.add(approval())
    start_relay(run.project)
    start_relay(run.project, name="build2")
    real = sending._exchange

    def misdirected(server, keys, *rest):
        return real(server, keys._replace(machine="build2"), *rest)

    monkeypatch.setattr(sending, "_exchange", misdirected)
    far = far_side(f"{server.url}#build1")
    with pytest.raises(KopertaError, match="does not publish"):
        far.run.send(far.request(), YES)
    assert run.replies() == []


def test_a_parcel_that_arrives_twice_is_written_once(start_relay, far_side, run, monkeypatch):
    run.add(dispatch("etap2"))
    start_relay(run.project)
    real = sending._exchange

    def twice(server, keys, nonce, *rest):
        real(server, keys, nonce, *rest)
        server.run(("DEL", keys.outcome(nonce)))
        return real(server, keys, nonce, *rest)

    monkeypatch.setattr(sending, "_exchange", twice)
    far_side().run.send("", Answer.message("Once."))
    assert run.decisions() == [(None, "message")]


def test_a_yes_to_a_document_that_has_changed_is_refused(start_relay, far_side, run, on_the_way):
    run.document("plan.md", "Old")
    run.add(approval(text="See plan.md"))
    start_relay(run.project)
    far = far_side()
    shown = far.run.review_material(far.request())
    on_the_way(lambda _: run.document("plan.md", "New"))
    with pytest.raises(Changed):
        far.run.send(far.request(), YES, shown=shown)
    assert run.replies() == []


def test_a_yes_to_a_text_that_the_server_changed_is_refused(server, start_relay, far_side, run):
    run.document("plan.md", "Drop the table.")
    run.add(approval(text="See plan.md"))
    start_relay(run.project)
    (key,) = eventually(lambda: server.command("KEYS", "*:review:*"))
    server.command("SET", key, server.command("GET", key).replace(b"Drop", b"Keep"))
    far = far_side()
    shown = far.run.review_material(far.request())
    assert shown.documents[0].text == "Keep the table."
    with pytest.raises(Changed, match="not those on the run's machine"):
        far.run.send(
            far.request(), Answer(decision="approved", documents=shown.digests), shown=shown
        )
    assert run.replies() == []


def test_a_yes_given_while_the_documents_were_missing_is_refused(
    server, start_relay, far_side, run
):
    run.document("plan.md", "Plan")
    run.add(approval(text="See plan.md"))
    start_relay(run.project)
    server.command("DEL", *eventually(lambda: server.command("KEYS", "*:review:*")))
    far = far_side()
    shown = far.run.review_material(far.request())
    assert "are not here" in shown.documents[0].problem
    with pytest.raises(Changed):
        far.run.send(far.request(), YES, shown=shown)
    assert eventually(lambda: far.run.changed_names(far.request(), shown))[0] == "plan.md"
