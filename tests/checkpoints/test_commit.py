"""A commit where a file, a folder and a link have taken each other's place."""

import pytest
from support.checkpoints import put
from support.git import commit as commit_all
from support.git import git, needs_git, needs_sh

from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.commit import commit, plan_commit
from koperta.checkpoints.undo import Refused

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
