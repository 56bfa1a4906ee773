"""The commands as the harness's orchestrator uses them, and its set-up."""

import json

import pytest
from support.commands import finished, koperta, prompts_in, status
from support.runs import dispatch, report

from koperta.cli.main import main


@pytest.fixture
def cli(run, monkeypatch):
    monkeypatch.chdir(run.project)
    return lambda *words: main([str(word) for word in words])


@pytest.fixture
def send(cli):
    return lambda sender, action, *words: cli(
        "send", ".", "--from", sender, "--action", action, *words
    )


def files_in(project):
    return {path: path.is_file() and path.read_bytes() for path in project.rglob("*")}


@pytest.mark.parametrize("is_connected", [False, True])
def test_the_set_up_can_be_repeated_and_undone(cli, run, is_connected):
    if is_connected:
        cli("init", "claude-code", "--write")
    before = files_in(run.project)
    assert cli("init", "harness", "--write", "--lang", "pl") == 0
    written = files_in(run.project)
    assert "Użytkownik" in (run.project / ".claude/rules/koperta.md").read_text("utf-8")
    assert b"koperta hook claude-code" in written[run.project / ".claude/settings.json"]
    assert cli("init", "harness", "--write") == 0
    assert files_in(run.project) == written
    for _ in range(2):
        assert cli("init", "harness", "--remove") == 0
        assert files_in(run.project) == before


def test_edited_instructions_are_never_replaced_or_removed(cli, run):
    cli("init", "harness", "--write")
    path = run.project / ".claude/rules/koperta.md"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("init", "harness", "--write") == 0
    path.write_bytes(path.read_bytes() + b"Be brief.")
    before = files_in(run.project)
    assert [cli("init", "harness", flag) for flag in ("--write", "--remove")] == [2, 2]
    assert files_in(run.project) == before


def test_bare_init_says_what_to_run(cli, capsys):
    assert cli("init") == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) < 10 and any("init harness --write" in line for line in lines)


def test_ids_are_the_harnesss_own(send, run):
    send("orkiestrator", "stage.start", "--to", "etap2")
    for sender in ("etap2", "etap1.step2", "etap2.krok1", "etap1-analiza"):
        send(sender, "step.progress")
    send("etap2", "step.progress", "--id", "mine")
    ids = [message["msg_id"] for message in run.messages()]
    assert ids == ["orc-001", "e2-002", "e1s2-003", "e2-k1-004", "e1-analiza-005", "mine"]
    assert send("etap1", "step.progress", "--id", "mine") == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_text_and_a_payload_come_from_files(send, run, encoding):
    run.document("q.md", "# Plan\r\n\r\nZmień `Fakt`?\r\n".encode(encoding))
    run.document("q.json", '{"rodzaj": "plan"}'.encode(encoding))
    assert send("etap2", "user.approval", "--text-file", "q.md", "--payload-file", "q.json") == 0
    (message,) = run.messages()
    assert (message["user_message"], message["payload"]) == (
        "# Plan\n\nZmień `Fakt`?",
        {"rodzaj": "plan"},
    )


@pytest.mark.parametrize("flag", ["--text-file", "--payload-file"])
@pytest.mark.parametrize("name", ["../outside.json", "missing.json", "legacy.json"])
def test_a_file_that_cannot_serve_writes_nothing(send, run, flag, name):
    run.document("../outside.json", "{}")
    run.document("legacy.json", '{"a": "żółć"}'.encode("cp1250"))
    assert (send("etap2", "step.progress", flag, name), run.messages()) == (2, [])


def test_a_test_request_asks_only_with_ack(send, run):
    send("etap2", "test.update", "--text", "Two tests fail.")
    send("etap2", "test.add", "--text", "One is missing.", "--ack")
    assert [prompt.request.action for prompt in run.follow().open_prompts] == ["test.add"]


def test_a_run_that_is_not_made_is_empty_until_its_first_message(cli, run, capsys):
    assert cli("status", "refactor-result2", "--json") == 0
    assert json.loads(capsys.readouterr().out) == {"runs": []}
    assert cli("status", "elsewhere/refactor-result2") == 2
    cli("send", "refactor-result2", "--from", "etap0", "--action", "step.progress")
    assert (run.project / "refactor-result2/komunikacja/001-etap0-step.progress.json").exists()


def test_a_script_gets_a_run_of_its_own_and_a_stage_does_not(cli, send, run):
    run.add(dispatch("etap2"))
    run.document("q.md", "Go `on`?")
    for sender in ("deploy", "deploy", "etap2"):
        words = ("--from", sender, "--approval", "--text-file", "q.md", "--timeout", 0)
        assert cli("ask", ".", *words) == 4
    send("deploy", "step.progress")
    assert {message["from"] for message in run.messages()} == {"orkiestrator", "etap2"}
    assert run.messages()[1]["user_message"] == "Go `on`?"
    assert len(list((run.project / ".koperta/run").glob("*.json"))) == 5


@pytest.mark.parametrize("asks", [True, False])
@pytest.mark.parametrize(("flags", "code"), [(["--answer"], 0), (["--abort", "-m"], 3)])
def test_a_critical_error_is_answered_through_wait(run, spawn, asks, flags, code):
    file = run.add(report("etap2", "error.critical", "failed", "e2-001", text="No SDK.", ack=asks))
    waiting = spawn("wait", file, "--print", "answer")
    if asks:
        assert prompts_in(run.path)[0]["kind"] == "input"
    assert koperta("reply", run.path, "e2-001", *flags, "Use tools").returncode == 0
    exit_code, output, _ = finished(waiting)
    assert exit_code == code and "Use tools" in output
    assert not status(run.path)["prompts"]
