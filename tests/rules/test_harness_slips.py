"""What a model makes up when it writes the harness's messages is still understood."""

import json

import pytest
from support.runs import FolderRun, approval, dispatch, encoded, test_request

from koperta.protocol import payload
from koperta.protocol.progress import read_progress
from koperta.supervisor.supervisor import Supervisor


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"iteration": 2}, (2, None)),
        ({"iteration": 2, "iterations": 3}, (2, 3)),
        ({"iteration": "2", "total_iterations": "3"}, (2, 3)),
        ({"iteracja": 2, "iteracje": 3}, (2, 3)),
        ({"iteracja": "2 z 3"}, (2, 3)),
        ({"iteration": {"current": 2, "total": 3}}, (2, 3)),
        ({"iterations": ["tests", "code"], "total": 7}, (None, None)),
    ],
)
def test_the_count_of_iterations_is_found(written, expected):
    progress = read_progress(written)
    assert (progress.iteration, progress.iterations) == expected


def test_questions_under_a_polish_key_are_a_form():
    written = {"pytania": ["Co to jest 14?", {"pytanie": "Nazwa?", "opcje": [{"nazwa": "Vat"}]}]}
    first, second = payload.questions(written, "Pytania.")
    assert first.text == "Co to jest 14?"
    assert second == payload.Question("Nazwa?", (payload.Option("Vat"),))


def test_a_count_of_questions_is_no_form():
    assert payload.questions({"pytania": 3}, "Pytania.") == []


def test_check_names_the_action_for_routing_a_test_request(run, command):
    run.add(test_request(), dispatch("etap1", "test.update", corr="t1"))
    (finding,) = json.loads(command("check", run.path, "--json")[1])["findings"]
    assert "task.execute" in finding["why"]


def test_runs_of_the_test_mode_replace_only_each_other(tmp_path):
    FolderRun(tmp_path, 1).add(approval("real"))
    for number in (1, 2):
        folder = tmp_path / f"refactor-result-test{number}" / "komunikacja"
        folder.mkdir(parents=True)
        (folder / "001-etap2-user.approval.json").write_bytes(encoded(approval(f"test{number}")))
    queue = Supervisor.read(tmp_path).queue
    assert {item.prompt.request.id for item in queue} == {"real", "test2"}
    assert {item.run.location.project for item in queue} == {tmp_path}
