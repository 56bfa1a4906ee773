"""Works out which commits a `git push` would send, by what was last fetched from its remote."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from koperta.git.running import ask_git, try_git
from koperta.review.collect.git_words import GitCommand
from koperta.text import counted

_ADDRESS = re.compile(r"[:/\\]|^\.")  # In place of a remote, git takes a URL or a folder.


def push_preview(command: GitCommand, has_commit: bool, new_commits: int) -> tuple[str, list[str]]:
    """Give a heading and the commits. Earlier parts of the command make `new_commits` more."""
    folder, (remote, *refspecs) = command.folder, command.operands or [""]
    branch = try_git(folder, "symbolic-ref", "--short", "-q", "HEAD")
    remotes = try_git(folder, "remote").split()
    remote = remote or command.values.get("--repo") or _default_remote(folder, branch, remotes)
    # An earlier part of the command may add the remote, so the commits are listed all the same.
    lack = f"there is no remote {remote} here yet" if remote else "no remote is set for it"
    is_known = remote in remotes or bool(_ADDRESS.search(remote))
    is_mirror = try_git(folder, "config", "--type=bool", f"remote.{remote}.mirror") == "true"
    wide = ["--branches"] if is_mirror or command.has("--all", "--branches", "--mirror") else []
    wide += ["--tags"] if is_mirror or command.has("--tags", "--mirror") else []
    if not (refspecs or wide):
        refspecs = _default_refspecs(folder, remote)
    if command.has("-d", "--delete") or (refspecs and all(re.match(":.", s) for s in refspecs)):
        where = f" on {remote}" if is_known else f", but {lack}"
        return f"git push deletes {', '.join(refspecs).replace(':', '')}{where}", []

    sources = _sources(folder, refspecs, remote) or ([] if wide else ["HEAD"])
    is_current = bool({"HEAD", branch, f"refs/heads/{branch}"} & set(sources))
    commits = []
    if is_current or "--branches" in wide:
        commits = ["(new)   the commit that this command makes"] * new_commits
    if not has_commit:  # Git cannot name the branch yet.
        sources = [source for source in sources if source not in ("HEAD", branch)]
    for source in sources:
        if not try_git(folder, "rev-parse", "-q", "--verify", "--end-of-options", source):
            return f"{command.untold}: there is no branch or tag {source} here yet.", []
    if sources or wide:
        commits += _unfetched(folder, remote if remote in remotes else "", sources, wide)
    count = counted(len(commits), "commit") if commits else "no commit"
    if not is_known:
        return f"git push has {count} to send, but {lack}", commits
    if not commits or try_git(folder, "rev-parse", f"--remotes={remote}"):
        return f"git push sends {count} that {remote} did not have when last fetched", commits
    return f"git push sends up to {count}: nothing was ever fetched from {remote}", commits


def _unfetched(folder: Path, remote: str, sources: list[str], wide: list[str]) -> list[str]:
    fetched = ("--not", f"--remotes={remote}", "--not") if remote else ()
    revisions = (*fetched, *wide, "--end-of-options", *sources)
    listing = ask_git(folder, "log", "--format=%h %s", "-n100000", *revisions, "--")
    return listing.decode("utf-8", "replace").split("\n")[:-1]


def _sources(folder: Path, refspecs: list[str], remote: str) -> list[str]:
    """Name what is pushed. `tag v1` is git's short form, and a `*` stands for many refs."""
    sources, rest = [], iter(refspecs)
    for spec in rest:
        source = next(rest, spec) if spec == "tag" else spec.lstrip("+").partition(":")[0]
        if spec.lstrip("+") == ":":  # It stands for every branch that the remote has too.
            theirs = _refs(folder, f"refs/remotes/{remote}/")
            sources += [name for name in _refs(folder, "refs/heads/") if name in theirs]
        elif "*" in source:
            sources += [ref for ref in _refs(folder, "") if fnmatchcase(ref, source)] or [source]
        elif source:
            sources.append(source)
    return sources


def _refs(folder: Path, prefix: str) -> list[str]:
    """List those that begin with `prefix`, less that."""
    refs = try_git(folder, "for-each-ref", "--format=%(refname)").split()
    return [ref.removeprefix(prefix) for ref in refs if ref.startswith(prefix)]


def _default_remote(folder: Path, branch: str, remotes: list[str]) -> str:
    """Choose as git does. It is empty if git would find none."""
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    usual = remotes[0] if len(remotes) == 1 else "origin" if "origin" in remotes else ""
    return next(filter(None, (try_git(folder, "config", key) for key in keys)), usual)


def _default_refspecs(folder: Path, remote: str) -> list[str]:
    """Git's settings can make a push that names no branch send others than the present one."""
    is_matching = try_git(folder, "config", "push.default") == "matching"
    configured = try_git(folder, "config", "--get-all", f"remote.{remote}.push").split()
    return configured or ([":"] if is_matching else [])
