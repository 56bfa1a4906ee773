"""A commit takes the run's own work alone, and runs nothing that the run has put in place."""

import subprocess

import pytest
from support.checkpoints import put
from support.git import commit as commit_all
from support.git import git, needs_git, needs_sh

from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.commit import commit, plan_commit
from koperta.checkpoints.undo import Refused
from koperta.system.birth import born_at

pytestmark = [needs_git, needs_sh]


@pytest.fixture(autouse=True)
def with_a_folder(project):
    put(project, "lib/one", "1")
    commit_all(project)
    git(project, "config", "user.name", "test")
    git(project, "config", "user.email", "test@example.invalid")
    git(project, "config", "commit.gpgSign", "false")


def commit_run(agent):
    with agent.history() as history:
        plan = plan_commit(history, history.start)
    commit(Checkout(agent.root), plan, "Work", is_on_terminal=False)
    return plan


def planned(agent, person, run):
    """Plans the commit after one command of the person's, and then one of the run's."""
    subprocess.run(["sh", "-ec", person], cwd=agent.root, check=True)
    with agent.turn():
        agent.shell(run)
    with agent.history() as history:
        return plan_commit(history, history.start)


def test_a_file_may_become_a_folder_and_a_folder_a_file(project, agent):
    put(project, ".git/hooks/pre-commit", "#!/bin/sh\ntest -e ../allowed\n")
    (project / ".git/hooks/pre-commit").chmod(0o755)
    with agent.turn():
        agent.shell("rm -r vat.cs lib; mkdir vat.cs; echo 2 > vat.cs/two; echo 3 > lib")
    staged = git(project, "ls-files", "--stage")
    with pytest.raises(Refused):
        commit_run(agent)
    assert git(project, "ls-files", "--stage") == staged
    put(project.parent, "allowed", "")
    commit_run(agent)
    assert git(project, "status", "--porcelain") == ""


def test_what_a_new_link_leads_to_is_never_committed(project, agent):
    put(project.parent, "private/one", "secret")
    with agent.turn():
        agent.shell("rm -r lib; ln -s ../private lib; echo 2 > two")
    assert sorted(commit_run(agent).left) == ["lib", "lib/one"]
    assert git(project, "show", "HEAD:lib/one") == "1"


def test_what_the_person_had_not_committed_stays_so_under_a_new_name(agent):
    plan = planned(
        agent,
        "echo KEY=1 > .env; echo idea > notes; echo mine >> lib/one; echo KEY=2 > ../key",
        "mv .env env.old; mv notes ideas; git mv lib/one two; mv ../key cart.cs;"
        "git mv vat.cs tax.cs; echo more >> tax.cs",
    )
    assert plan.files == ["tax.cs", "vat.cs"]
    assert sorted(plan.left) == ["cart.cs", "env.old", "ideas", "lib/one", "two"]


def test_a_secret_that_was_moved_and_edited_is_neither_committed_nor_undone(project, agent):
    if born_at(project) is None:
        pytest.skip("needs a file system that knows when a file was made")
    plan = planned(
        agent,
        "echo KEY=1 > .env",
        "mv .env env.old; echo PORT=1 >> env.old; mv vat.cs tax.cs; echo more >> tax.cs",
    )
    assert (plan.files, list(plan.left)) == (["tax.cs", "vat.cs"], ["env.old"])
    assert list(agent.undo().files) == ["tax.cs", "vat.cs"]
    assert (project / "env.old").read_text() == "KEY=1\nPORT=1\n"


def test_each_file_that_is_left_has_its_reason(project, agent):
    planned(
        agent,
        "echo mine >> vat.cs; chmod +x login.cs",
        "echo 1 | tee -a vat.cs login.cs cart.cs both; chmod +x lib/one;"
        "git rm -q --cached cart.cs; echo cart.cs >> .gitignore",
    )
    put(project, "both", "mine")
    plan = commit_run(agent)
    assert plan.files == [".gitignore", "lib/one"]
    assert plan.left == {
        "vat.cs": "had uncommitted changes before the run began",
        "login.cs": "had uncommitted changes before the run began",
        "cart.cs": "is ignored, or lies in an inner repository",
        "both": "mixes this run's changes with someone else's",
    }


def test_a_mode_is_no_change_where_git_does_not_heed_it(agent):
    person = "git config core.fileMode false; chmod +x vat.cs"
    plan = planned(agent, person, "echo 1 >> vat.cs; chmod +x cart.cs")
    assert (plan.files, plan.left) == (["vat.cs"], {})


@pytest.mark.parametrize(
    ("person", "run", "named"),
    [
        ("true", "git config core.pager cat", ".git/config"),
        ("git config include.path ../team", "git config -f team core.pager cat", "team"),
        ("mkdir .git/hooks; ln -s ../../vat.cs .git/hooks/pre-commit", "echo > vat.cs", "vat.cs"),
        ("mkdir -p .husky/_; git config core.hooksPath .husky/_", "echo > .husky/x", ".husky/x"),
    ],
)
def test_it_refuses_once_the_run_has_changed_what_git_would_obey(agent, person, run, named):
    with pytest.raises(Refused, match=f"this run changed {named}, which git would obey"):
        planned(agent, person, run)


def test_a_new_remote_and_upstream_do_not_stand_in_the_way(agent):
    run = "git remote add origin ../there; git config branch.main.remote origin; echo 1 > new"
    assert planned(agent, "true", run).files == ["new"]


def test_a_version_that_is_only_staged_is_not_overwritten(project, agent):
    person = "echo mine | tee vat.cs login.cs new; git add .; rm new; git restore -s HEAD *.cs"
    run = "echo 1 | tee -a vat.cs new cart.cs added meant; rm login.cs; git add added cart.cs"
    planned(agent, person, run)
    with agent.turn():
        agent.shell("git add -N meant; echo 2 >> cart.cs")
    assert commit_run(agent).files == ["added", "cart.cs", "meant"]
    assert {git(project, "show", f":{name}") for name in ("vat.cs", "login.cs", "new")} == {"mine"}


def test_what_the_agent_staged_and_then_edited_is_committed_as_it_is_now(project, agent):
    run = "echo a | tee -a vat.cs new; git add .; echo b | tee -a vat.cs new"
    planned(agent, "true", run)
    assert commit_run(agent).files == ["new", "vat.cs"]
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("staged", "person", "run"),
    [
        ("new", "rm new", "mkdir new; echo 1 > new/two"),
        ("new/two", "rm -r new", "echo 1 > new"),
        ("vat.cs", "git restore -s HEAD vat.cs", "rm vat.cs; mkdir vat.cs; echo 1 > vat.cs/two"),
        ("lib/one", "git restore -s HEAD lib", "rm -r lib; echo 3 > lib"),
    ],
)
def test_what_is_only_staged_survives_a_swap_of_file_and_folder(
    project, agent, staged, person, run
):
    put(project, staged, "mine")
    planned(agent, f"git add .; {person}", f"{run}; echo more >> login.cs")
    plan = commit_run(agent)
    assert git(project, "show", f":{staged}") == "mine"
    assert plan.files == ["login.cs"]


def test_a_move_is_left_whole_if_the_file_was_then_rewritten(project, agent):
    if born_at(project) is None:
        pytest.skip("needs a file system that knows when a file was made")
    plan = planned(agent, "true", "mv vat.cs tax.cs; echo rewritten > tax.cs")
    assert (plan.files, sorted(plan.left)) == ([], ["tax.cs", "vat.cs"])


def test_a_move_is_left_whole_if_its_new_name_is_left(agent):
    person = "echo mine > tax.cs; git add tax.cs; rm tax.cs"
    plan = planned(agent, person, "mv vat.cs tax.cs; echo a >> tax.cs; rm lib/one")
    assert (plan.files, sorted(plan.left)) == (["lib/one"], ["tax.cs", "vat.cs"])
