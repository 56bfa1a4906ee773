"""`koperta auto` applies rules with no screen."""

import pytest
from support.commands import eventually, example, finished, koperta, posix_only, status
from support.rules import rule, tool_call
from support.runs import approval, notice

from koperta.demo.simulation import harness_scene
from koperta.store.watchers import is_watched


def test_the_manual_s_answers_take_the_demo_to_its_end(tmp_path, spawn, command):
    answers, project = tmp_path / "answers.toml", tmp_path / "shop"
    answers.write_text(example("rules.md", "toml", "first-plan"))
    auto = spawn("auto", project, "--rules", answers)
    with harness_scene(project, speed=1000):
        decided = [auto.stdout.readline().split()[1] for _ in range(5)]
        eventually(lambda: status(project)["state"] == "done")
    assert decided == ["rejected", "approved", "answered", "approved", "acknowledged"]
    assert command("check", project)[0] == 0
    assert b"\r" not in (project / "src" / "InvoicePrinter.cs").read_bytes()  # on Windows too


@posix_only
def test_auto_leaves_all_else_open_and_counts_as_watching(run, tmp_path, spawn, rules):
    rules(rule("the-user-s-own", when="action:*", decide="approve"))
    (tmp_path / "ci.toml").write_text(rule(when="action:*", decide="ack"))
    run.add(approval("q1"), notice("n1"))
    auto = spawn("auto", run.project, "--rules", tmp_path / "ci.toml")
    assert "acknowledged by rule:mine: n1" in auto.stdout.readline()
    assert is_watched(run.project)
    auto.terminate()
    code, _, errors = finished(auto)
    assert code == 0
    assert "left open: q1" in errors
    assert run.decisions() == [("n1", "acknowledged")]


@pytest.mark.parametrize(("text", "named"), [(None, "not a file"), (rule(when="a"), "`decide`")])
def test_a_missing_or_faulty_file_is_a_bad_call(run, tmp_path, text, named):
    if text:
        (tmp_path / "ci.toml").write_text(text)
    result = koperta("auto", run.path, "--rules", tmp_path / "ci.toml")
    assert result.returncode == 2
    assert named in result.stderr


def test_an_agent_cannot_widen_rules_that_lie_in_its_project(run, spawn):
    answers = run.document("answers.toml", rule(when="action:*", decide="ack"))
    run.add(approval())
    auto = spawn("auto", run.project, "--rules", answers)
    assert "Applying 1 rule" in auto.stderr.readline()
    answers.write_text(rule(when="action:*", decide="approve"))
    assert finished(auto)[0] == 2
    assert run.replies() == []


def test_a_decision_on_a_command_names_it_with_its_line_ends(run, spawn, rules):
    rules(rule(when="action:*", decide="reject"))
    run.add(tool_call(command="echo a\nrm b"))
    assert spawn("auto", run.project).stdout.readline().endswith(": $ echo a ↵ rm b\n")
