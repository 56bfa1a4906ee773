"""A file under a new name shows its edit."""

import pytest
from support.git import commit, git, needs_git
from support.reviewing import review_of

from koperta.review.model import MAX_BYTES

pytestmark = needs_git
CLASS = "".join(f"public Invoice Step{n}(Invoice item) => item.Next({n});\n" for n in range(9))


def renames(run):
    changes = review_of(run, rodzaj="wynik").material.changes
    return {change.name: change.old_name for change in changes}


def move(run, old_name, old, name, new, is_git_told=False):
    run.document(old_name, old)
    commit(run.project)
    if is_git_told:
        git(run.project, "mv", old_name, name)
    (run.project / old_name).unlink(missing_ok=True)
    run.document(name, new)


@pytest.mark.parametrize(
    ("old_name", "old", "name", "new"),
    [
        ("Invoice.cs", CLASS, "Bill.cs", CLASS.replace("Invoice", "Bill")),
        ("version.txt", "version = 1\n", "src/version.txt", "version = 2\n"),
        ("old.ps1", CLASS.encode("utf-16"), "new.txt", CLASS.replace("\n", "\r\n")),
        ("a/__init__.py", "", "b/__init__.py", ""),
        ("a/seed.sql", b"x" * (MAX_BYTES + 1), "b/seed.sql", "cut down\n"),
    ],
    ids=["every-line-edited", "one-line", "encoding", "empty", "too-large"],
)
def test_a_move_is_found_although_no_line_has_its_old_bytes(run, old_name, old, name, new):
    move(run, old_name, old, name, new)
    assert renames(run) == {name: old_name}


def test_git_mv_counts_whatever_the_edit(run):
    move(run, "old.cs", CLASS, "new.cs", "// rewritten\n", is_git_told=True)
    assert renames(run) == {"new.cs": "old.cs"}


def test_unrelated_files_are_not_joined(run):
    move(run, "old.cs", CLASS, "new.cs", "class Login\n{\n    bool IsValid() { return true; }\n}\n")
    assert renames(run) == {"new.cs": "", "old.cs": ""}
