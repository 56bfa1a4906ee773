"""A prompt for a git command lists what it would take."""

import pytest
from support.git import commit, git, needs_git

from koperta.protocol.prompts import ToolCall
from koperta.review.collect.git_commands import git_previews

pytestmark = needs_git


def previews(shop, command):
    call = ToolCall(text="Run?", tool="Bash", arguments={}, command=command)
    return [(preview.name, *preview.lines) for preview in git_previews(call, shop.project)]


def taken(shop, command):
    return sorted(line.split()[1] for line in previews(shop, command)[-1][1:])


@pytest.fixture
def dirty(shop):
    for name in ("gone.cs", "src/a.cs", "src/same.cs"):
        shop.document(name, name)
    shop.document(".gitignore", ".env\nrefactor-result1\n")
    git(shop.project, "add", ".")
    git(shop.project, "commit", "-m", "more")
    for name in ("vat.cs", "src/a.cs", "src/new.cs", "dump.sql", "staged.cs", ".env"):
        shop.document(name, "edited")
    (shop.project / "gone.cs").unlink()
    git(shop.project, "add", "staged.cs")
    return shop


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("git add -A", "dump.sql gone.cs src/a.cs src/new.cs vat.cs"),
        ("git add -u", "gone.cs src/a.cs vat.cs"),
        ("cd src && git add .", "src/a.cs src/new.cs"),
        ("git -C src add '*.cs'", "src/a.cs src/new.cs"),
        ("git add -f .env", ".env"),
        ('git commit -m "vat.cs"', "staged.cs"),
        ("git commit -qam fix", "gone.cs src/a.cs staged.cs vat.cs"),
        ("git commit -m fix vat.cs", "vat.cs"),
        ("git add dump.sql && git commit -m \"$(cat <<'E'\nx\nE\n)\"", "dump.sql staged.cs"),
    ],
)
def test_the_files_are_those_that_git_then_takes(dirty, command, names):
    assert taken(dirty, command) == names.split()


def test_an_add_and_a_commit_of_the_same_files_give_one_list(dirty):
    assert len(previews(dirty, "git add vat.cs && git commit -m x")) == 2  # staged.cs goes too
    ((heading, *_),) = previews(dirty, "git add vat.cs && git commit -m x vat.cs")
    assert heading == "git commit takes 1 file"


@pytest.mark.parametrize(
    "command",
    [
        "git --git-dir=../other/.git add -A",
        "git --work-tree ../other add -A",
        "git -c remote.origin.pushurl=../other push",
        "GIT_INDEX_FILE=other git commit -m x",
        "export GIT_DIR=../other/.git; git add .",
        "pushd src; popd; git add .",
        "cd; git add .",
        "cd - && git add .",
        "git rm src/same.cs && git commit -m x",
        "git reset && git commit -m x",
        "git switch other && git push",
    ],
)
def test_no_list_is_given_for_another_repository_or_one_that_changes_first(dirty, command):
    ((heading,),) = previews(dirty, command)
    assert heading.endswith("takes is known only when it runs.")


def test_reading_branching_or_naming_the_author_keeps_the_list(dirty):
    command = "git remote -v; git switch -c b; GIT_AUTHOR_NAME=a git -P -c user.name=a commit -m x"
    assert taken(dirty, command) == ["staged.cs"]


def test_what_cannot_be_known_is_said_and_no_filter_runs(dirty):
    dirty.document(".gitattributes", "* filter=x\n")
    git(dirty.project, "config", "filter.x.clean", "touch ran; cat")
    assert "only when it runs" in previews(dirty, "git add $FILES; git add .; git commit -a")[0][0]
    assert not (dirty.project / "ran").exists()
    assert previews(dirty, "echo git add; git log") == []


def test_a_push_lists_the_commits_that_the_remote_lacks(shop):
    git(shop.project, "remote", "add", "origin", "../far")
    git(shop.project, "update-ref", "refs/remotes/origin/main", "HEAD")
    made = commit(shop.project)
    heading, new, old = previews(shop, "git commit -am x && git push -u origin main")[-1]
    assert heading.startswith("git push sends 2 commits that origin")
    assert ("this command makes" in new, old) == (True, f"{made[:7]} work")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("git push --force origin gone", "there is no branch or tag gone here yet"),
        ("git switch -c new && git push -u origin new", "there is no branch or tag new here yet"),
        ("git push origin HEAD~9:main", "there is no branch or tag HEAD~9 here yet"),
        ("git push", "up to 1 commit: nothing was ever fetched from origin"),
        ("git push origin tag v1", "up to 1 commit"),
        ("git push origin 'refs/heads/*:refs/heads/*'", "up to 1 commit"),
        ("cd clone && git push", "its folder is not there yet"),
    ],
)
def test_a_push_says_plainly_what_the_repository_lacks(shop, command, words):
    git(shop.project, "tag", "v1")
    git(shop.project, "remote", "add", "origin", "../far")
    assert words in previews(shop, command)[-1][0]


@pytest.mark.parametrize(
    ("remotes", "command", "words"),
    [
        ("", "git push", "has 1 commit to send, but no remote is set for it"),
        ("one two", "git push", "has 1 commit to send, but no remote is set for it"),
        ("", "git push origin main", "1 commit to send, but there is no remote origin here yet"),
        ("", "git push origin :old", "deletes old, but there is no remote origin here yet"),
        ("fork", "git push", "nothing was ever fetched from fork"),
        ("origin fork", "git push --repo=fork", "nothing was ever fetched from fork"),
        ("", "git push ../far main", "nothing was ever fetched from ../far"),
    ],
)
def test_a_push_names_the_remote_that_git_would_take(shop, remotes, command, words):
    for name in remotes.split():
        git(shop.project, "remote", "add", name, "../far")
    heading = previews(shop, command)[-1][0]
    assert words in heading and ("origin" in heading) == ("origin" in command)


@pytest.mark.parametrize(
    "setting", ["push.default matching", "remote.origin.push side", "remote.origin.mirror true"]
)
def test_a_push_lists_the_branches_that_a_setting_adds(shop, setting):
    git(shop.project, "remote", "add", "origin", "../far")
    git(shop.project, "update-ref", "refs/remotes/origin/side", "HEAD")
    git(shop.project, "switch", "-c", "side")
    made = commit(shop.project)
    git(shop.project, "switch", "main")
    git(shop.project, "config", *setting.split())
    assert previews(shop, "git push")[-1][1:] == (f"{made[:7]} work",)


def test_a_push_of_a_branch_with_no_commit_yet(shop):
    git(shop.project, "checkout", "--orphan", "new")
    heading, made = previews(shop, "git commit -m x && git push origin new")[-1]
    assert "1 commit" in heading
    assert "this command makes" in made
