"""What a review shows of the hooks and settings of a repository inside the project."""

from support.checkpoints import put
from support.conversations import bash
from support.git import commit, needs_git


@needs_git
def test_they_are_marked_also_where_git_ignores_the_repository(claude, project, checkpoints):
    put(project, ".gitignore", "bin/\n")
    commit(project)
    for inner in ("lib", "bin/tool"):
        put(project, f"{inner}/a.py", "a\n")
        commit(project / inner)
    names = ["lib/.git/hooks/pre-push", "lib/.git/info/exclude", "bin/tool/.git/hooks/pre-push"]
    claude.request()
    claude.fire("PreToolUse", **bash("make"))
    for name in names:
        put(project, name, "x\n")
    claude.fire("PostToolUse", **bash("make"), duration_ms=60_000)
    claude.end_turn()
    changes = claude.run.review_material(None).changes
    assert {c.name: c.warning for c in changes} == dict.fromkeys(names, "git's settings")
