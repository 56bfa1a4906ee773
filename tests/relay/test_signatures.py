"""Signing on the run's own machine, and what `check --signers` finds."""

import json
import shutil
import subprocess

import pytest
from support.commands import ROOT
from support.redis_server import require
from support.relays import REVIEWER, command, make_key, signer_line
from support.runs import FolderRun, approval, dispatch

from koperta.errors import KopertaError
from koperta.journal.signatures import signature_faults
from koperta.protocol.answer import Answer
from koperta.signing.openssh import Signers, SigningKey
from koperta.supervisor.supervisor import Supervisor


@pytest.fixture
def findings(keys, capsys):
    def check(run, signers=keys.signers):
        capsys.readouterr()
        command("check", run.path, "--json", "--signers", signers)
        found = json.loads(capsys.readouterr().out)["findings"]
        return [f"{finding['code']}: {finding['why']}" for finding in found]

    return check


def approve(run, key):
    run.add(approval())
    assert command("reply", run.path, "q1", "--approve", *(["--sign", key] if key else [])) == 0


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_a_local_reply_is_signed_when_there_is_a_key(either, findings, tmp_path, kind):
    key = make_key(tmp_path / "key", kind=kind)
    (tmp_path / "signers").write_text(signer_line(REVIEWER, key), "utf-8")
    approve(either, key)
    assert findings(either, tmp_path / "signers") == []


def test_an_unsigned_reply_is_a_finding_only_with_signers(run, findings):
    approve(run, None)
    assert findings(run) == ["unsigned: usr-002 has no signature"]
    assert command("check", run.path) == 0


def test_a_strangers_reply_is_a_finding(run, findings, keys):
    approve(run, keys.stranger)
    assert "is not an allowed signer" in findings(run)[0]


def test_any_edit_of_a_relayed_reply_is_a_finding(server, start_relay, run, findings, keys):
    run.add(approval())
    start_relay(run.project)
    command("reply", server.url, "q1", "--reject", "-m", "No.", "--sign", keys.reviewer)
    file = run.files()[-1]
    original = file.read_text("utf-8")
    for old, new in (
        ('"rejected"', '"approved"'),
        ('"failed"', '"done"'),
        ("Rejected. No.", "Approved."),
        (REVIEWER, "boss@example.org"),
        ('"q1"', '"q2"'),
        ('"user_message": ""', '"user_message": "Go on."'),
        ('"result": {', '"result": {"edited": "rm -r .",'),
        ('"format": 1', '"format": []'),
    ):
        file.write_text(original.replace(old, new), "utf-8")
        assert any(found.startswith("bad-signature") for found in findings(run)), old
    file.write_bytes(json.dumps(json.loads(original), sort_keys=True).encode("utf-16"))
    assert findings(run) == []


def test_a_reply_that_is_copied_to_another_run_is_a_finding(run, findings, keys, tmp_path):
    approve(run, keys.reviewer)
    other = FolderRun(tmp_path / "bank")
    shutil.copytree(run.path, other.path, dirs_exist_ok=True)
    assert "signed for the run at" in findings(other)[0]


def test_a_message_that_is_copied_within_its_run_is_a_finding(run, findings, keys):
    run.add(dispatch("etap2"))
    supervisor = Supervisor.read(run.path)
    supervisor.find_key = lambda: SigningKey(keys.reviewer)
    supervisor.runs[0].send("", Answer.message("Push."))
    run.add(run.replies()[0] | {"msg_id": "usr-003"})
    assert any("is a copy of 002-" in found for found in findings(run))


def test_a_key_that_cannot_sign_writes_nothing(run, tmp_path, capsys):
    require("ssh-keygen")
    run.add(approval())
    assert command("reply", run.path, "q1", "--approve", "--sign", tmp_path / "nowhere") == 2
    assert "no key file" in capsys.readouterr().err
    assert command("reply", run.path, "q1", "--approve", "--sign", run.files()[0]) == 2
    assert "Cannot sign with" in capsys.readouterr().err
    assert run.replies() == []


def test_a_locked_key_asks_for_the_agent_where_nobody_can_type(keys, tmp_path):
    with pytest.raises(KopertaError, match="ssh-add"):
        SigningKey(make_key(tmp_path / "key", "a passphrase")).sign(b"Yes.")


def test_signers_may_be_saved_on_windows(run, findings, keys, tmp_path):
    line = signer_line(f'{REVIEWER} namespaces="git,koperta"', keys.reviewer)
    signers = tmp_path / "signers"
    signers.write_bytes(f"{line}\n# The team\n".replace("\n", "\r\n").encode("utf-8-sig"))
    key = SigningKey(keys.reviewer)
    assert Signers(signers).names_behind(b"Yes.", key.sign(b"Yes.")) == [REVIEWER]


@pytest.mark.parametrize(
    ("encoding", "cause"), [("utf-16", "UTF-8"), ("utf-8", "line 1: a line holds")]
)
def test_a_bare_key_or_utf16_is_no_signers_file(keys, tmp_path, encoding, cause):
    (tmp_path / "signers").write_text(signer_line("", keys.reviewer), encoding)
    with pytest.raises(KopertaError, match=cause):
        Signers(tmp_path / "signers")


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ('reviewer namespaces="git"', "namespace"),
        ('reviewer valid-before="20200101"', "expired"),
        ("two names", "options"),
    ],
)
def test_a_listed_key_that_does_not_count_is_explained(keys, tmp_path, start, cause):
    (tmp_path / "signers").write_text(signer_line(start, keys.reviewer), "utf-8")
    signature = SigningKey(keys.reviewer).sign(b"Yes.")
    with pytest.raises(KopertaError, match=f"line 1 of the signers: .*{cause}"):
        Signers(tmp_path / "signers").names_behind(b"Yes.", signature)


def test_a_stored_signed_reply_still_verifies(keys):
    stored = ROOT / "tests/stored/signed-1"
    (run,) = Supervisor.read(stored / "run.jsonl").runs
    signers = Signers(stored / "allowed_signers")
    assert len(run.state.prompts.replies) == 1
    assert list(signature_faults(run.state.messages, "/srv/shop/run.jsonl", signers)) == []


def test_every_line_of_a_signer_counts(keys, tmp_path):
    names = ['old@example.org namespaces="git"', 'gone valid-before="20000101"', "first", "second"]
    lines = [signer_line(name, keys.reviewer) for name in names]
    (tmp_path / "signers").write_text(signer_line("first", keys.stranger) + "".join(lines), "utf-8")
    signature = SigningKey(keys.reviewer).sign(b"yes")
    assert Signers(tmp_path / "signers").names_behind(b"yes", signature) == ["first", "second"]


@pytest.mark.parametrize(
    "complaint",
    [
        b"unknown option -- Y\nusage: ssh-keygen",
        b'Unsupported operation for -Y: "find-principals"',
        b'Invalid option "verify-time=20260101"',
    ],
)
def test_an_old_openssh_is_named(keys, monkeypatch, complaint):
    refused = subprocess.CompletedProcess([], 1, b"", complaint)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: refused)
    for use in (lambda: Signers(keys.signers), lambda: SigningKey(keys.reviewer).sign(b"yes")):
        with pytest.raises(KopertaError, match="too old"):
            use()
