"""`koperta tell` and `koperta abort`, and how stages pick up a message."""

import json

import pytest
from support.commands import status
from support.conversations import bash, heard
from support.git import commit, git, needs_git
from support.runs import dispatch, report

import koperta
from koperta.cli.main import main
from koperta.protocol.answer import Answer


def command(*words):
    return main([str(word) for word in words])


def undelivered(run):
    responses = run.follow().state.prompts.undelivered.values()
    return [(response.stage, response.verdict.answer) for response in responses]


def test_a_message_is_undelivered_until_the_orchestrator_confirms_it(either):
    either.add(dispatch("etap2"))
    assert command("tell", either.path, "Keep the żółw", "--stage", "etap2") == 0
    (entry,) = status(either.path)["undelivered"]
    assert (entry["decision"], entry["stage"]) == ("message", "etap2")
    either.add(dispatch("etap2", "stage.resume", "next"), report("etap2"))
    assert undelivered(either) == [("etap2", "Keep the żółw")]
    receipt = ("--from", "orkiestrator", "--action", "user.received", "--corr", entry["msg_id"])
    assert command("send", either.path, *receipt) == 0
    assert undelivered(either) == []
    assert either.follow().findings() == []


def test_tell_says_when_a_conversation_will_hear(converse, capfd):
    agent = converse("Fix the VAT")
    assert command("tell", agent.project, "Round half up") == 0
    assert capfd.readouterr().out == "Sent. It will be delivered at the next call.\n"
    assert "Round half up" in heard(agent.fire("PreToolUse", **bash("ls")))


@pytest.mark.parametrize("words", [("tell", "Hello"), ("abort",)])
def test_among_several_runs_none_is_guessed(converse, capfd, words):
    first, second = converse("Fix the VAT"), converse("Add login throttling")
    assert command(words[0], first.project, *words[1:]) == 2
    complaint = capfd.readouterr().err
    assert "Fix the VAT" in complaint
    assert "Add login throttling" in complaint
    assert [status(agent.path)["undelivered"] for agent in (first, second)] == [[], []]


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (("tell", " \n"), 2, "empty"),
        (("tell", "Hello", "--stage", "etap9"), 2, "no stage etap9"),
        (("abort",), 2, "At work: "),
        (("abort", "--stage", "etap2.step1"), 2, "is a step"),
        (("abort", "--stage", "etap3"), 5, "not at work"),
    ],
)
def test_a_bad_call_writes_nothing_and_names_its_cause(run, capfd, words, code, cause):
    run.add(dispatch("etap1"), dispatch("etap2", msg_id="two"), report("etap2.step1"))
    assert command(words[0], run.path, *words[1:]) == code
    assert cause in capfd.readouterr().err
    assert run.replies() == []


def test_a_stage_is_asked_to_abort_only_once(run):
    run.add(dispatch("etap2"))
    assert command("abort", run.project, "-m", "Wrong branch") == 0
    assert command("abort", run.project) == 5
    assert undelivered(run) == [("etap2", "Aborted. Wrong branch")]


def test_a_python_stage_gets_its_own_messages_once_and_in_order(either):
    run = koperta.Run(either.path)
    build, deploy = run.stage("build"), run.stage("deploy")
    build.start()
    deploy.start()
    for text, stage in (("One", "build"), ("Two", "deploy"), ("Three", "")):
        either.follow().send(stage, Answer.message(text))
    assert build.step("lint").messages() == ["One", "Three"]
    assert build.messages() == []
    assert deploy.messages() == ["Two"]
    assert undelivered(either) == []


def test_a_message_waits_for_a_stage_that_starts_much_later(run):
    run.add(dispatch("build"))
    run.follow().send("build", Answer.message("Use the cache"))
    run.add(*(report("other", msg_id=f"m{number}") for number in range(250)))
    assert koperta.Run(run.path).stage("build").messages() == ["Use the cache"]


def test_looking_for_messages_notices_an_abort(run):
    stage = koperta.Run(run.path).stage("build")
    stage.start()
    command("abort", run.path, "-m", "Wrong branch")
    with pytest.raises(koperta.Aborted, match="Wrong branch"):
        stage.messages()


def test_status_of_all_covers_each_way_of_using_a_project(converse, tmp_path, capfd):
    working = converse("Fix the VAT")
    working.fire("PreToolUse", **bash("make"))
    old = converse("Tidy the cart", "Tidied.")
    old.grow_old()
    command("ask", tmp_path / "asked", "--approval", "Deploy?", "--key", "k", "--timeout", "0")
    command("send", tmp_path / "sent.jsonl", "--from", "build", "--action", "step.progress")
    koperta.Run(tmp_path / "python").stage("build").start()
    capfd.readouterr()
    assert command("status", "--all", "--json") == 0
    printed = json.loads(capfd.readouterr().out)
    root = tmp_path.resolve()
    assert {run["path"]: (run["state"], run["activity"]) for run in printed["runs"]} == {
        working.path.as_posix(): ("running", "Running make"),
        (root / "asked/.koperta/run").as_posix(): ("needs_user", None),
        (root / "sent.jsonl").as_posix(): ("running", None),
        (root / "python/.koperta/run").as_posix(): ("running", None),
    }
    assert printed["folded"] == [old.path.as_posix()]


@needs_git
def test_a_worktree_means_the_conversations_that_work_in_it(converse, tmp_path, monkeypatch, capfd):
    in_main, worktree = converse("Fix the VAT"), tmp_path / "auth"
    commit(in_main.project)
    git(in_main.project, "worktree", "add", str(worktree))
    monkeypatch.chdir(worktree)
    assert command("tell", ".", "Hello") == 2
    assert f"There is no run in {worktree.resolve()}." in capfd.readouterr().err
    agent = converse("Add login throttling")
    agent.fire("PreToolUse", cwd=str(worktree), **bash("ls"))
    for words in (["status", "."], ["status", ".", "--json"], ["log", "."]):
        assert command(*words) == 0
        printed = capfd.readouterr().out
        assert "Add login throttling" in printed
        assert "Fix the VAT" not in printed
    assert (command("tell", ".", "Use Redis"), command("abort", ".")) == (0, 0)
    assert [len(status(each.path)["undelivered"]) for each in (agent, in_main)] == [2, 0]


def test_status_says_what_an_agent_asks_in_its_own_window(converse, capfd):
    agent = converse("Fix the VAT")
    agent.ask(**bash("make deploy"))
    assert command("status", agent.project) == 0
    assert "own window: It wants to run make deploy" in capfd.readouterr().out
    told = status(agent.path)
    assert (told["state"], told["activity"]) == ("blocked", None)
    assert told["own_window"].endswith("make deploy")
