"""Commits a run's changes, and nobody else's, through the person's own git and hooks."""

import re
import stat
from typing import NamedTuple

from koperta.checkpoints.authors import Author
from koperta.checkpoints.changes import History, RecordedChange
from koperta.checkpoints.checkout import Checkout
from koperta.checkpoints.model import GIT_FOLDER, Checkpoint, Entry, Versions
from koperta.checkpoints.moved_in import moved_in, moved_out
from koperta.checkpoints.undo import Refused
from koperta.git.formats import TreeEntry, join_records, split_records
from koperta.git.own import PATHS_ON_INPUT, git
from koperta.git.running import GitFailed, ask_git, own_environment
from koperta.system.paths import folders_of
from koperta.system.programs import run_program
from koperta.text import listed

# A push or a new branch writes these, and they start no program.
_HARMLESS_SETTING = re.compile(
    r"branch\..*\.(?:remote|merge|rebase)|remote\..*\.(?:url|fetch)|user\.(?:name|email)"
)
_WHY_LEFT = {
    Author.MIXED: "mixes this run's changes with someone else's",
    Author.UNKNOWN: "may have been changed by someone else",
}


class CommitPlan(NamedTuple):
    files: list[str]
    new: list[str]  # Git does not track these yet.
    left: dict[str, str]  # These stay uncommitted, each for a reason that follows its name.


def plan_commit(history: History, start: Checkpoint) -> CommitPlan:
    """Raises KopertaError."""
    checkout = Checkout(history.series.root)
    if not checkout.has_git:
        raise Refused(f"{checkout.root} is not in a git repository.")
    changes = history.changes(start).files
    changes = {name: change for name, change in changes.items() if not change.author.is_foreign}
    _require_own_hooks(history, checkout, changes)
    head, at_start = checkout.tree(checkout.head), checkout.tree(start.head)
    tracked = set(checkout.tracked())
    untracked = set(split_records(ask_git(checkout.root, "ls-files", "-oz", "--exclude-standard")))
    # `git commit --only` would follow such a link, and commit the files that it leads to.
    links = {name for name, change in changes.items() if change.new and change.new.is_link}
    links &= {folder for name in (head if links else ()) for folder in folders_of(name)}
    staged = _only_staged(checkout, head)
    # An agent often stages a file and then edits it again. That version is its own to replace.
    for name, time in checkout.written_at(staged).items():
        if time >= start.time and history.authors.is_agents_write(name, time):
            del staged[name]
    staged_folders = {folder for name in staged for folder in folders_of(name)}
    left: dict[str, str] = {}
    own: dict[str, Versions] = {}
    for name, change in changes.items():
        if name.startswith(GIT_FOLDER) or history.catalog.is_inner_setting(name):
            continue
        if _is_as_in(history, checkout, name, change.new, head):
            continue
        # One that the run has untracked and ignored is still in HEAD, and git would add it again.
        if name not in tracked and name not in untracked and (change.new or name not in head):
            left[name] = "is ignored, or lies in an inner repository"
        elif not links.isdisjoint((name, *folders_of(name))):
            left[name] = "is where a folder has become a link, which needs `git add`"
        elif why := _WHY_LEFT.get(change.author):
            left[name] = why
        elif change.is_guess or (change.old and not change.old.is_kept):
            left[name] = "may have had changes of yours before the run began"
        elif not any(_is_as_in(history, checkout, name, change.old, t) for t in (head, at_start)):
            left[name] = "had uncommitted changes before the run began"
        elif name in staged and not _is_recorded(history, name, staged[name]):
            left[name] = "has another version staged, which a commit would overwrite"
        elif name in staged_folders or not staged.keys().isdisjoint(folders_of(name)):
            left[name] = "would displace a file or a folder that is only staged"
        else:
            own[name] = change.old, change.new
    # A move that the run has committed itself has no source among these files any more.
    moved = [name for name in moved_in(history, start, own) if head.get(name) == at_start.get(name)]
    for name in moved:
        del own[name]
        left[name] = "was moved here, and may hold what you had not committed"
    staying = {name: (changes[name].old, changes[name].new) for name in left}
    for name in moved_out(history, own, staying, is_unsure=bool(moved)):
        del own[name]
        left[name] = "may have been moved to a name that is left"
    return CommitPlan(list(own), [name for name in own if name in untracked], left)


def commit(checkout: Checkout, plan: CommitPlan, message: str, is_on_terminal: bool) -> str:
    """Give the new commit, or raise Refused. Whatever else is staged stays staged.

    On a terminal, git and its hooks speak there. Elsewhere they must not take the screen over.
    """
    # A file that has become a folder goes when the files in it are added. Git refuses its name.
    folders = {folder for name in plan.new for folder in folders_of(name)}
    named = [name for name in plan.files if name not in folders]
    new = set(plan.new)
    displaced = [n for n in plan.files if n in folders or not new.isdisjoint(folders_of(n))]
    if plan.new:
        _git_on(checkout, plan.new, "add", "--intent-to-add")
    command = ["git", "-C", str(checkout.root), "commit", "--only", "-m", message, *PATHS_ON_INPUT]
    is_done = False
    try:
        done = run_program(
            command,
            _literal(named),
            env=own_environment(),
            capture_output=not is_on_terminal,
            start_new_session=not is_on_terminal,
        )
        is_done = done.returncode == 0
    except (OSError, ValueError) as error:
        raise Refused(f"Nothing was committed: {error}.") from None
    finally:
        if plan.new and not is_done:
            _git_on(checkout, plan.new, "rm", "--cached", "--force", "--quiet")
            if displaced:
                _git_on(checkout, displaced, "reset", "--quiet")
    if not is_done:
        said = (done.stderr or done.stdout or b"").decode("utf-8", "replace").strip()[-600:]
        raise Refused(f"Nothing was committed: git or one of its hooks refused. {said}".strip())
    return Checkout(checkout.root).head


def _only_staged(checkout: Checkout, head: dict[str, TreeEntry]) -> dict[str, str]:
    """Give, by name, the id of each staged version that HEAD has under no name."""
    # `git add --intent-to-add` stages an empty file.
    known = {git(checkout.root, "hash-object", "--stdin"), *(e.object_id for e in head.values())}
    records = split_records(ask_git(checkout.root, "ls-files", "-z", "--stage"))
    entries = (record.split("\t", 1) for record in records)
    return {name: blob for about, name in entries if (blob := about.split()[1]) not in known}


def _is_recorded(history: History, name: str, object_id: str) -> bool:
    """Tell whether the file is this version now, or was when a turn or a stage ended."""
    ends = (c for c in reversed(history.checkpoints) if c.kind == "end" and c.tree)
    versions = (history.objects.entries(c, [name])[name] for c in (history.now, *ends))
    return any(_stored_as(history, name, version) == object_id for version in versions)


def _require_own_hooks(
    history: History, checkout: Checkout, changes: dict[str, RecordedChange]
) -> None:
    """A commit would run, with the person's rights, whatever the run has planted."""
    planted = [name for name in changes if checkout.is_hook(name) and changes[name].new]
    for name in sorted({".git/config", ".git/config.worktree", *checkout.included_settings()}):
        if change := changes.get(name):
            added = _settings(history, change.new) - _settings(history, change.old)
            if not all(_HARMLESS_SETTING.fullmatch(line.partition("\n")[0]) for line in added):
                planted.append(name)
    if planted:
        raise Refused(
            f"Nothing was committed: this run changed {listed(planted)}, which git would obey. "
            "Undo that in the review, or commit with git itself."
        )


def _settings(history: History, entry: Entry | None) -> set[str]:
    if entry is None or not entry.blob:
        return set()
    try:
        return set(split_records(history.objects.git("config", "-z", "-l", "--blob", entry.blob)))
    except GitFailed:
        return {entry.blob}


def _differs_in_mode(checkout: Checkout, entry: Entry | None, committed: TreeEntry | None) -> bool:
    if not (entry and entry.is_kept and not entry.is_link and committed and checkout.tracks_modes):
        return False
    return bool((entry.mode ^ committed.mode) & stat.S_IXUSR)


def _is_as_in(
    history: History, checkout: Checkout, name: str, entry: Entry | None, tree: dict[str, TreeEntry]
) -> bool:
    """Tell whether git would see no change between a commit's tree and this version of a file."""
    committed = tree.get(name)
    is_same = _stored_as(history, name, entry) == (committed.object_id if committed else None)
    return is_same and not _differs_in_mode(checkout, entry, committed)


def _stored_as(history: History, name: str, entry: Entry | None) -> str | None:
    """Give the id that the person's git, with its filters and line ends, would give a version."""
    if entry is None or not entry.is_kept:
        return None if entry is None else "unrecorded"
    data = history.objects.read([entry.blob])[entry.blob]
    command = ["hash-object", "--stdin", "--no-filters" if entry.is_link else f"--path={name}"]
    return git(history.series.root, *command, given=data)


def _git_on(checkout: Checkout, names: list[str], *arguments: str) -> None:
    git(checkout.root, *arguments, *PATHS_ON_INPUT, given=_literal(names))


def _literal(names: list[str]) -> bytes:
    return join_records(f":(literal){name}" for name in names)
