"""Who is watching, and which projects exist."""

import os
import shutil
import sys

import pytest
from support.commands import ROOT

from koperta.store import projects
from koperta.store.watchers import is_watched, watching
from koperta.supervisor.sources import AllProjectsSource

WATCH_UNTIL_KILLED = """
import pathlib, sys
from koperta.store.watchers import watching
with watching([pathlib.Path(sys.argv[1])]):
    print("watching", flush=True)
    sys.stdin.read()
"""


@pytest.mark.parametrize(
    ("watched", "expected"),
    [
        ("shop", True),
        ("shop/.koperta", True),
        ("shop/.koperta/chat", True),
        ("shop/.koperta/chat/001-agent-user.input.json", True),
        ("shop/.koperta/another", False),
        ("shop/refactor-result1", False),
        ("billing", False),
        (".", False),
    ],
)
def test_a_run_is_watched_only_by_an_app_that_shows_it(tmp_path, watched, expected):
    with watching([tmp_path / watched]):
        assert is_watched(tmp_path / "shop", tmp_path / "shop/.koperta/chat") is expected


def test_watching_everything_covers_any_project_until_it_ends(tmp_path):
    with watching([], everything=True):
        assert is_watched(tmp_path)
    assert not is_watched(tmp_path)


def test_a_killed_app_no_longer_counts_and_its_note_is_cleared(tmp_path, home, spawn, monkeypatch):
    monkeypatch.setattr("koperta.store.watchers.RESTART_S", 0)
    app = spawn("-c", WATCH_UNTIL_KILLED, tmp_path, program=sys.executable)
    app.stdout.readline()
    assert is_watched(tmp_path)
    app.kill()
    app.communicate()
    assert not is_watched(tmp_path)
    with watching([]):
        assert len(list((home / "state/watchers").glob("*.json"))) == 1


def test_each_project_is_known_once(tmp_path):
    for name in ("żółw", "shop", "shop/../shop"):
        projects.remember(tmp_path / name)
    assert projects.known() == [tmp_path / "shop", tmp_path / "żółw"]


def test_a_stored_project_is_known():
    stored = ROOT / "tests/stored/format-1/state/projects"
    shutil.copytree(stored, projects.shelf_folder(), copy_function=shutil.copyfile)
    # The samples are from two systems, and each can use only its own.
    assert [project.name for project in projects.known()] == ["shop"]


@pytest.mark.parametrize("damage", [b"", b"[]", b"\xff", b'{"format": 1, "path": 7}'])
def test_a_damaged_entry_costs_only_itself_and_is_mended(tmp_path, damage):
    projects.remember(tmp_path / "shop")
    (entry,) = projects.shelf_folder().iterdir()
    entry.write_bytes(damage)
    projects.remember(tmp_path / "docs")
    assert projects.known() == [tmp_path / "docs"]
    projects.remember(tmp_path / "shop")
    assert projects.known() == [tmp_path / "docs", tmp_path / "shop"]


def test_a_deleted_project_is_not_listed_and_in_time_forgotten(tmp_path):
    (tmp_path / "shop").mkdir()
    for name in ("shop", "deleted"):
        projects.remember(tmp_path / name)
    for entry in projects.shelf_folder().iterdir():
        os.utime(entry, (1e9, 1e9))
    projects.remember(tmp_path / "unplugged")
    source = AllProjectsSource()
    source.find_new_runs()
    assert source.places[1:] == [str(tmp_path / "shop")]
    assert projects.known() == [tmp_path / "shop", tmp_path / "unplugged"]
