"""Each change is put down to whoever made it, and what a pull brought to nobody."""

import pytest
from support.changes import STEPS
from support.checkpoints import Worker, put
from support.git import commit, git, needs_git, needs_sh

from koperta.system import locks

pytestmark = [needs_git, needs_sh]


def test_a_shared_checkout_tells_who_changed_what(project, agent):
    other = Worker(project, "two")
    put(project, "before.cs", "mine")
    with agent.turn(), other.turn():
        agent.shell("echo 1 >> vat.cs")
        put(project, "login.cs", "mine")
        other.shell("echo 1 > theirs.cs")
        put(project, "cart.cs", "mine")
        agent.write("cart.cs", "mine, edited")
        agent.write("edited.cs", "1")
        put(project, "edited.cs", "mine")
        with other.call():
            agent.shell("echo 1 > either.cs")
            agent.write("named.cs", "1")
    assert agent.authors() == {
        "vat.cs": "agent",
        "named.cs": "agent",
        "login.cs": "outside",
        "theirs.cs": "other",
        "cart.cs": "mixed",
        "edited.cs": "mixed",
        "either.cs": "unknown",
    }


def test_a_removed_file_and_a_moved_folder_are_the_agents(project, agent):
    put(project, "src/a.cs", "1")
    with agent.turn():
        agent.shell("rm vat.cs; mv src lib")
        agent.write("later.cs", "1")
    assert agent.authors() == dict.fromkeys(["vat.cs", "src/a.cs", "lib/a.cs", "later.cs"], "agent")


def test_a_call_that_never_ended_does_not_own_what_came_later(project, agent):
    agent.checkpoint("start")
    agent.series.note_call("cut off", None)
    put(project, "vat.cs", "whose?")
    assert agent.authors() == {"vat.cs": "unknown"}


@pytest.mark.parametrize(
    "taking", ["git rebase -q main", "git merge -q --no-edit main", "git pull -q --rebase . main"]
)
def test_what_other_commits_brought_is_counted_apart(project, agent, taking):
    git(project, "branch", "work")
    put(project, "upstream.cs", STEPS)
    put(project, "vat.cs", "first();\n" + STEPS)
    (project / "cart.cs").unlink()
    commit(project)
    git(project, "switch", "work")
    with agent.turn():
        agent.shell(f"echo 'last();' >> vat.cs; git commit -qam vat; {taking}")
    changes = agent.changes()
    assert (list(changes.files), changes.commits_brought) == (["vat.cs"], 1)
    assert list(changes.brought) == ["cart.cs", "upstream.cs", "vat.cs"]
    agent.undo()
    assert (project / "vat.cs").read_text() == "first();\n" + STEPS
    assert (project / "upstream.cs").exists()


def test_a_rebase_that_is_over_before_the_first_checkpoint_is_read(project, agent):
    git(project, "branch", "work")
    put(project, "upstream.cs", STEPS)
    commit(project)
    git(project, "switch", "work")
    agent.tick()
    with locks.holding(agent.series.folder / "lock", 1):
        agent.series.request("start", "turn")
        agent.shell("echo 'last();' >> vat.cs; git commit -qam vat; git rebase -q main")
    assert list(agent.changes().files) == ["vat.cs"]


def test_its_own_commit_on_a_side_branch_stays_its_own(agent):
    with agent.turn():
        agent.shell(
            "git switch -qc side; touch x.sh; git add x.sh; git commit -qm x;"
            "git switch -q main; git merge -q side"
        )
    assert list(agent.authors()) == ["x.sh"]


def test_a_formatter_that_runs_before_the_batch_ends_is_the_agents(project, agent):
    with agent.turn():
        agent.write("new.cs", "1")
        put(project, "new.cs", "formatted")
        agent.tick()
        agent.series.note_batch_end()
    assert agent.authors() == {"new.cs": "agent"}


def test_a_call_does_not_own_what_changed_while_it_waited_for_a_yes(project, agent):
    with agent.turn(), agent.call():
        put(project, "mine.cs", "1")
        agent.tick()
        agent.series.note_call_allowed("call")
        agent.tick()
        put(project, "its.cs", "1")
    assert agent.authors() == {"mine.cs": "outside", "its.cs": "agent"}


def test_an_undo_keeps_both_what_was_pulled_and_what_the_person_had_in_a_file(project, agent):
    git(project, "branch", "work")
    put(project, "vat.cs", "first();\n" + STEPS)
    commit(project)
    git(project, "switch", "work")
    put(project, "vat.cs", STEPS + "mine();\n")
    with agent.turn():
        agent.shell("git merge -q --autostash main; echo 'its();' >> vat.cs")
    agent.undo()
    assert (project / "vat.cs").read_text() == "first();\n" + STEPS + "mine();\n"
