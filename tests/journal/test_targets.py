"""`send` and `ask` write only to runs, and keep a tool call private."""

import os

import pytest
from support.commands import posix_only
from support.runs import report

from koperta.cli.main import main


def send(path):
    return main(
        ["send", str(path), "--from", "etap1", "--action", "step.progress", "--text", "$(x)"]
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [(".bashrc", b"export A=1\n"), (".profile", b""), ("history.jsonl", b'{"display": "ls"}\n')],
)
def test_another_kind_of_file_is_left_alone(tmp_path, capfd, name, content):
    (tmp_path / name).write_bytes(content)
    assert send(tmp_path / name) == 2
    assert main(["ask", str(tmp_path / name), "--approval", "Go?", "--timeout", "0"]) == 2
    assert "is not a run" in capfd.readouterr().err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {name: content}


def test_a_run_of_any_name_is_written_to_once_it_holds_a_message(lines):
    lines.append(b"\n{broken\n")
    lines.add(report("a"))
    assert send(lines.path.rename(lines.path.with_name("run.log"))) == 0


def test_a_file_name_does_not_make_a_run_of_its_folder(tmp_path):
    assert (send(tmp_path / "x.json"), list(tmp_path.iterdir())) == (2, [])


@posix_only
@pytest.mark.parametrize(
    ("link", "target"),
    [(".koperta/a.jsonl", ".bashrc"), (".koperta/run", "."), ("refactor-result1/komunikacja", ".")],
)
def test_a_link_in_the_project_leads_to_no_other_file(tmp_path, link, target):
    outside, project = tmp_path / "outside", tmp_path / "shop"
    outside.mkdir()
    (outside / ".bashrc").write_bytes(b"export A=1\n")
    (project / link).parent.mkdir(parents=True)
    (project / link).symlink_to(outside / target)
    assert send(project) == 2
    assert [(p.name, p.read_bytes()) for p in outside.iterdir()] == [(".bashrc", b"export A=1\n")]


def test_an_empty_file_with_a_second_name_does_not_become_a_run(tmp_path):
    (tmp_path / ".profile").touch()
    (tmp_path / "run.jsonl").hardlink_to(tmp_path / ".profile")
    assert (send(tmp_path / "run.jsonl"), (tmp_path / ".profile").read_bytes()) == (2, b"")


def test_a_harness_run_is_started_where_the_project_shows_it(tmp_path):
    assert send(tmp_path / "refactor-result1") == 0
    assert len(list(tmp_path.glob("refactor-result1/komunikacja/*.json"))) == 1


@posix_only
def test_a_link_leads_to_no_conversation(converse):
    agent = converse("Fix the VAT")
    (agent.project / ".koperta").mkdir()
    (agent.project / ".koperta" / "run").symlink_to(agent.path)
    before = sorted(os.listdir(agent.path))
    assert (send(agent.project), sorted(os.listdir(agent.path))) == (2, before)


@posix_only
@pytest.mark.parametrize(("folder_mode", "shared"), [(0o755, 0), (0o2775, 0o040)])
def test_a_tool_call_is_private_unless_its_folder_is_shared(either, folder_mode, shared):
    (either.path if either.path.is_dir() else either.project).chmod(folder_mode)
    main(["ask", str(either.path), "--approval", "Go?", "--command", "secret", "--timeout", "0"])
    (file,) = (p for p in either.project.rglob("*.json*") if b"secret" in p.read_bytes())
    assert file.stat().st_mode & 0o047 == shared
