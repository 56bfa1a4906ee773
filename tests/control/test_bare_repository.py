"""Landing the worktree of a bare repository, which has no main checkout."""

import re

from support.git import git


def test_the_undo_that_a_discard_names_brings_the_worktree_back(agents):
    bare, work = agents.project.with_name("bare.git"), agents.project.with_name("work")
    git(agents.project, "clone", "--bare", ".", str(bare))
    git(bare, "worktree", "add", "-b", "rates", str(work))
    path = agents.start("Fix the VAT", "--dir", work, "--no-worktree")
    (work / "vat.py").write_bytes(b"RATE = 23\n")
    (run,) = set(re.findall("`koperta undo (.+?)`", agents.koperta("discard", path, "--yes")))
    assert not work.exists()
    agents.koperta("undo", run, "--yes")
    assert (work / "vat.py").read_bytes() == b"RATE = 23\n"
