"""What `status`, `check` and `log` print."""

import json

from support.commands import koperta
from support.runs import approval, dispatch, question, report, test_request, user_reply

from contract.shapes import TEXT, assert_holds


def test_status_as_json(run):
    loop = {"biezaca": 2, "zaplanowane": 3}
    run.add(
        dispatch("etap1.step1", "step.start", payload={"iteracje": loop}),
        report("etap1.step1"),
        test_request(),
        approval("a1", sender="etap3"),
        user_reply("a1", "approved"),
        question("q1", "Która?", sender="etap4", payload={"options": ["A", "B"]}),
        report("etap5", "step.done", "nonsense"),
    )
    (run.path / "008-etap2-step.done.json").write_text("{")
    done = koperta("status", run.project, "--json")
    assert done.returncode == 0
    (found,) = json.loads(done.stdout)["runs"]
    prompt = {"msg_id": "q1", "kind": "input", "from": "etap4", "text": "Która?"}
    prompt["where"] = "006-etap4-user.input.json"
    prompt["questions"] = [{"question": "Która?", "options": ["A", "B"]}]
    reply = {"msg_id": "usr-a1", "corr_id": "a1", "decision": "approved"}
    assert_holds(
        found,
        {
            "path": "refactor-result1/komunikacja",
            "state": "needs_user",
            "messages": 7,
            "prompts": [prompt],
            "abandoned": [],
            "open_requests": ["etap1.step1-step.progress", "t1", "q1"],
            "undelivered": [reply | {"user_answer": "Words.", "stage": "etap3"}],
            "unreadable": [{"where": "008-etap2-step.done.json", "why": TEXT}],
            "warnings": [{"where": "007-etap5-step.done.json", "why": TEXT}],
        },
    )
    assert_holds(
        next(stage for stage in found["stages"] if stage["name"] == "etap1"),
        {
            "state": "running",
            "iteration": 2,
            "iterations": 3,
            "steps": [{"name": "etap1.step1", "state": "running"}],
        },
    )


def test_status_of_a_project_with_no_run(tmp_path):
    assert_holds(json.loads(koperta("status", tmp_path, "--json").stdout), {"runs": []})


def test_status_in_words_names_the_open_prompt(lines):
    lines.add(approval())
    assert "q1 (approval, from etap2): May I start?" in koperta("status", lines.path).stdout


def test_check_exits_with_0_for_no_findings(run):
    run.add(dispatch("etap2"), approval())
    done = koperta("check", run.project, "--json")
    assert done.returncode == 0
    assert_holds(json.loads(done.stdout), {"findings": []})


def test_check_exits_with_1_for_a_finding(run):
    run.add(dispatch("etap2"), report("etap2", corr="nobody"))
    done = koperta("check", run.project, "--json")
    finding = {"run": "refactor-result1/komunikacja", "where": "002-etap2-step.progress.json"}
    assert done.returncode == 1
    assert_holds(
        json.loads(done.stdout), {"findings": [finding | {"code": "unknown-corr-id", "why": TEXT}]}
    )


def test_log_as_json_prints_each_envelope_as_it_was_written(either):
    written = [dispatch("etap2"), approval(text="Zażółć?", extra=1)]
    either.add(*written)
    printed = koperta("log", either.path, "--json").stdout
    assert [json.loads(line) for line in printed.splitlines()] == written


def test_log_prints_a_line_for_each_message_that_passes_the_filters(run):
    run.add(dispatch("etap2"), approval(), report("etap2", "step.done", "done"))
    done = koperta("log", run.path, "--filter", "from:etap2", "--filter=-status:done")
    assert done.stdout == (
        "2026-10-05 09:12:11 q1 etap2 to orkiestrator user.approval needs_user (asks the user): "
        "May I start?\n"
    )


def test_log_follows(lines, spawn):
    child = spawn("log", lines.path, "-f", "--json")
    lines.add(approval())
    assert json.loads(child.stdout.readline()) == approval()
