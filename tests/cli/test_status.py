import json
import os

import pytest
from support.commands import ROOT, finished, in_process, koperta, status
from support.runs import FolderRun, approval, dispatch, encoded, report, test_request

from koperta.supervisor.supervisor import Supervisor

CASES = sorted(path.parent for path in (ROOT / "tests" / "cases").glob("*/expected.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    expected = json.loads((case / "expected.json").read_bytes())
    found = status(case / expected["path"])
    units = found["stages"] + [step for stage in found["stages"] for step in stage["steps"]]
    in_part = {
        "states": {unit["name"]: unit["state"] for unit in units},
        "iterations": {s["name"]: [s["iteration"], s["iterations"]] for s in found["stages"]},
        "texts": {p["msg_id"]: p["text"] for p in found["prompts"]},
    }
    for key, actual in in_part.items():
        assert expected.get(key, {}).items() <= actual.items()
    in_full = {
        "messages": found["messages"],
        "prompts": [[p["msg_id"], p["kind"]] for p in found["prompts"]],
        "open_requests": found["open_requests"],
        "undelivered": [reply["msg_id"] for reply in found["undelivered"]],
        **{key: sorted({p["where"] for p in found[key]}) for key in ("unreadable", "warnings")},
    }
    for key in in_full.keys() & expected.keys():
        assert in_full[key] == expected[key]


@pytest.mark.parametrize(
    ("name", "state"),
    [("finished", "done"), ("open-approval", "needs_user"), ("critical-error.jsonl", "failed")],
)
def test_the_sample_runs_are_healthy(name, state):
    path = ROOT / "demo_logs" / name
    assert (status(path)["state"], in_process("check", path).returncode) == (state, 0)


def test_a_project_lists_its_runs_newest_first(tmp_path):
    for number in (2, 10, 9):
        FolderRun(tmp_path, number).add(dispatch("etap0"))
    runs = json.loads(in_process("status", tmp_path, "--json").stdout)["runs"]
    assert [run["path"] for run in runs] == [f"refactor-result{n}/komunikacja" for n in (10, 9, 2)]


def test_every_kind_of_path_means_the_same_run(run):
    file = run.add(approval())
    paths = (run.project, run.path.parent, run.path, file)
    assert [status(path)["messages"] for path in paths] == [1] * 4


def test_a_projects_own_json_is_no_run(tmp_path):
    (tmp_path / "package.json").write_text('{"name": "shop"}')
    assert json.loads(in_process("status", tmp_path, "--json").stdout) == {"runs": []}
    (tmp_path / "asked.json").write_bytes(encoded(approval()))
    assert status(tmp_path)["messages"] == 1


def test_a_missing_path_is_a_bad_call(tmp_path):
    done = in_process("status", tmp_path / "nowhere")
    assert (done.returncode, done.stdout, "does not exist" in done.stderr) == (2, "", True)


@pytest.mark.parametrize("command", ["status", "log", "status --json", "log --json"])
def test_output_is_utf8_and_holds_no_escape_sequence(run, command):
    run.add(approval(text="Zażółć \x1b[2J \x9b \ud800"))
    done = koperta(*command.split(), run.path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    printed = done.stdout
    if "--json" in command:
        printed = json.dumps(json.loads(printed), ensure_ascii=False)
    assert "Zażółć" in printed
    assert not {"\x1b", "\x9b"} & set(done.stdout)


def test_check_gives_place_code_and_sentence(run):
    run.add(report("etap1", to="etap2"))
    done = in_process("check", run.project, "--json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert done.returncode == 1
    assert (finding["where"], finding["code"]) == ("001-etap1-step.progress.json", "bypass")
    assert finding["why"] in in_process("check", run.project).stdout


def test_a_broken_config_is_a_warning(run):
    run.document("refactor-result1/refactor-config.json", "{")
    assert [warning["where"] for warning in status(run.path)["warnings"]] == [
        "refactor-config.json"
    ]


def test_log_filters_and_prints_whole_envelopes(either):
    either.add(dispatch("etap2"), test_request(payload={"why": "zażółć"}))
    assert len(koperta("log", either.path).stdout.splitlines()) == 2
    done = koperta("log", either.path, "--json", "--filter", "zazolc action:test.*")
    assert json.loads(done.stdout) == test_request(payload={"why": "zażółć"})


def test_log_follows_a_run_that_starts_later_and_repeats_nothing(tmp_path, spawn):
    child = spawn("log", tmp_path, "--follow", "--json")
    run = FolderRun(tmp_path)
    (run.path / "002-etap2-user.approval.json").write_bytes(encoded(approval()))
    assert json.loads(child.stdout.readline())["msg_id"] == "q1"
    (run.path / "001-orkiestrator-stage.start.json").write_bytes(encoded(dispatch("etap2")))
    assert json.loads(child.stdout.readline())["msg_id"] == "orc"
    run.add(report("etap2", msg_id="last"))
    assert json.loads(child.stdout.readline())["msg_id"] == "last"


def test_log_ends_quietly_when_its_reader_does(lines, spawn):
    lines.add(*[report("etap1", text="x" * 500)] * 500)
    child = spawn("log", lines.path)
    child.stdout.close()
    child.wait(30)
    assert child.stderr.read() == "" or os.name == "nt"


@pytest.mark.parametrize("command", [[], ["demo"], ["replay", "."]])
def test_the_app_refuses_a_pipe_and_takes_no_keys_from_it(run, spawn, command):
    run.add(approval())
    child = spawn(*command, cwd=run.project)
    child.stdin.write("pa\x13")
    child.stdin.close()
    code, _, error = finished(child)
    assert (code, "koperta log" in error, run.replies()) == (2, True, [])


def test_a_stray_envelope_does_not_hide_a_projects_first_run(tmp_path):
    (tmp_path / "example.json").write_bytes(encoded(dispatch("etap0")))
    supervisor = Supervisor.read(tmp_path)
    run = FolderRun(tmp_path)
    supervisor.refresh()
    assert supervisor.runs[0].location.path == run.path.resolve()
