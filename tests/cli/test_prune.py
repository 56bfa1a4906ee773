import os

import pytest
from support.commands import posix_only
from support.runs import approval, dispatch, encoded, report

from koperta.cli.main import main
from koperta.errors import KopertaError
from koperta.supervisor import pruning
from koperta.supervisor.supervisor import Supervisor


@pytest.fixture
def old(converse, monkeypatch):
    """A finished conversation whose client has been closed."""
    conversation = converse("Tidy the cart", "Tidied.")
    monkeypatch.setattr("koperta.system.processes.is_alive", lambda _: False)
    conversation.grow_old()
    return conversation


def prune(*words):
    return main(["prune", *map(str, words)])


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_unless_told_to_remove_it_only_lists(old, capfd, flags):
    assert prune(old.project, *flags) == 0
    printed = capfd.readouterr().out
    assert "This would remove 1 conversation" in printed
    assert "Tidy the cart" in printed
    assert old.path.exists()


def test_only_old_conversations_are_removed(old, converse, run):
    recent = converse("Fix the VAT", "Fixed.")
    run.add(dispatch("etap1"), report("etap1", "stage.done", "done"))
    script = old.project / ".koperta" / "run"
    script.mkdir(parents=True)
    (script / "001-a-stage.done.json").write_bytes(encoded(report("a", "stage.done", "done")))
    for path in (*run.files(), run.path, *script.iterdir(), script):
        os.utime(path, (1e9, 1e9))
    assert prune("--all", "--yes") == 0
    left = {found.location.path for found in Supervisor.read(old.project).runs}
    assert left == {recent.path, script, run.path.resolve()}
    assert sorted(os.listdir(old.path.parent)) == [".project.json", "claude-s1"]


def test_the_age_can_be_chosen(old):
    assert prune(old.project, "--yes", "--older-than", 4) == 0
    assert old.path.exists()


@pytest.mark.parametrize(
    ("content", "why"),
    [(encoded(approval(sender="claude")), "an open prompt"), (b"{", "cannot be read")],
)
def test_one_with_a_loose_end_is_kept_and_the_reason_given(old, capfd, content, why):
    (old.path / "009-claude-user.approval.json").write_bytes(content)
    old.grow_old()
    assert prune(old.project, "--yes") == 0
    assert why in capfd.readouterr().out
    assert old.path.exists()


def test_one_that_has_not_heard_a_message_is_kept(old, capfd):
    old.tell("One more thing")
    old.grow_old()
    prune(old.project, "--yes")
    assert "not delivered yet" in capfd.readouterr().out
    assert old.path.exists()


def test_one_that_is_resumed_after_the_listing_is_kept(old):
    listed = old.run
    old.request("Once more")
    with pytest.raises(KopertaError, match="come to life"):
        pruning.remove(listed)
    assert "You asked: Once more" in old.feed()


@posix_only
def test_a_link_is_not_followed(old, tmp_path):
    elsewhere = old.path.rename(tmp_path / "claude-kept")
    old.path.symlink_to(elsewhere)
    prune(old.project, "--yes")
    assert list(elsewhere.glob("*.json"))
