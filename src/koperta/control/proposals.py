"""What the person is asked before a merge or a discard, and what their yes then does."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from koperta.adapters.coding.events import MAIN_AGENT
from koperta.checkpoints.pruning import KEPT_DAYS
from koperta.control import discarding, interrupting, merging, steering, worktrees
from koperta.control.client import Client, wait_until
from koperta.control.worktrees import Worktree
from koperta.errors import KopertaError
from koperta.hooks import activity
from koperta.journal.discovery import locate
from koperta.protocol.vocabulary import AgentAction, Status
from koperta.store.agents import require_person
from koperta.store.conversations import Place
from koperta.supervisor.followed import FollowedRun
from koperta.system import processes
from koperta.text import counted, listed

_CLOSING_S = 5
_LONGEST_SUBJECT = 72
_MOST_COMMITS = 20
_MOST_LEFT_OUT = 200


class Proposal(NamedTuple):
    """Its texts hold names from the project, so a front end must show them as plain text."""

    question: str
    details: list[str]
    verb: str
    carry_out: Callable[[], str]
    """Returns what to say of it. Raises Changed if that is no longer what was asked. Blocks."""
    diff: str = ""
    is_conflict: bool = False


def has_worktree(run: FollowedRun) -> bool:
    """Raises if it had one, since a review would then show the main checkout's. Blocks."""
    try:
        return bool(_worktree_of(Client.of(run)))
    except discarding.WorktreeDiscarded:
        raise
    except KopertaError:
        return False


def propose_merge(run: FollowedRun) -> Proposal:
    """On a conflict, the proposal is to send that to the agent. Blocks."""
    require_person("merge")
    client = Client.of(run)
    worktree = _worktree_of(client)
    _require_idle(client, worktree)
    plan = merging.plan(worktree)
    if plan.conflicts:
        return Proposal(
            f"Send the conflict to {client.agent.title}?",
            [f"{worktree.branch} conflicts with {plan.base}, so nothing was merged:"]
            + [f"  {name}" for name in plan.conflicts],
            "Send it to the agent",
            partial(steering.tell, run, "", plan.conflict_message()),
            is_conflict=True,
        )

    def merge() -> str:
        _require_idle(client, worktree)
        title = client.memory().title or worktree.branch
        merging.merge(plan, title[:_LONGEST_SUBJECT].strip())
        _record(client, f"You merged {worktree.branch} into {plan.base}.")
        return f"Merged {worktree.branch} into {plan.base}. The worktree stays till you discard it."

    details = [f"It changes {counted(len(plan.files), 'file')}:"]
    details += [f"  {name}  {size}".replace("\n", "␊") for name, size in plan.files.items()]
    details += _commit_lines(plan.log()) + plan.left_out()
    question = f"Merge {worktree.branch} into {plan.base}?"
    return Proposal(question, details, "Merge", merge, plan.diff())


def propose_discard(run: FollowedRun) -> Proposal:
    """Blocks."""
    require_person("discard")
    client = Client.of(run)
    worktree = _worktree_of(client)
    base = worktree.base
    if worktree.branch and worktree.branch == base:
        raise KopertaError(f"{base} is the repository's own branch, so it is not discarded.")
    discarding.require_removable(worktree)
    open_ones = [other for other in _working_in(worktree, client) if other.is_open]
    for other in open_ones:
        if other.pane() is None and (other.is_working or not other.is_served):
            raise KopertaError(f"{other.agent.title} is open there, out of tmux's reach. Quit it.")
    # A branch is sought in the project, and a bare repository's worktree is its own project.
    is_found = worktree.branch and not client.place.project.is_relative_to(worktree.top)
    undoing = f"`koperta undo {worktree.branch if is_found else client.place.folder}`"
    details = ["This removes:", f"  the worktree {worktree.top}"]
    details += [f"  the branch {worktree.branch}"] if worktree.branch else []
    details += [f"  the window of {other.agent.title}" for other in open_ones if other.pane()]
    details += ["", f"{undoing} brings the work back for {KEPT_DAYS} days."]
    if left_out := worktree.left_out():
        names = listed(left_out, _MOST_LEFT_OUT)
        details += [f"It may not bring back what git ignores or keeps apart: {names}"]

    def discard() -> str:
        for other in _working_in(worktree, client):
            _close(other)
        discarding.discard(client.place, worktree)
        _record(client, f"You discarded {worktree.name}.")
        return f"Discarded {worktree.name}. {undoing} brings it back."

    return Proposal(f"Discard {worktree.name}?", details, "Discard", discard)


def propose_restoring(run: FollowedRun) -> Proposal | None:
    """To undo the run's discard. None if its worktree was not discarded. Blocks."""
    client = Client.find(run)
    if client is None or (discarded := discarding.find(client.place)) is None:
        return None
    require_person("undo")
    name = discarded.worktree.name

    def restore() -> str:
        discarding.restore(client.place, discarded)
        _record(client, f"You brought back {name}.")
        return f"Brought back {name}. `koperta resume` reopens its conversation."

    details = [f"This makes the worktree {discarded.worktree.top} again, as it was discarded."]
    return Proposal(f"Bring back {name}?", details, "Bring back", restore)


def _worktree_of(client: Client) -> Worktree:
    discarding.require_not_discarded(client.place)
    for folder in client.folders():
        if worktree := worktrees.containing(folder):
            return worktree
    if (folders := client.folders()) and not folders[0].exists():
        raise KopertaError(f"{folders[0]}, where it worked, is gone.")
    raise KopertaError("It has no worktree of its own. `koperta commit` or `undo` lands its work.")


def _working_in(worktree: Worktree, client: Client) -> list[Client]:
    """A worktree has more conversations than one after a `/clear`, or if the person added one."""
    clients = (
        Client(agent_name, Place(folder, client.place.project))
        for folder in client.place.folder.parent.glob("[!.]*")
        if (agent_name := locate(folder).adapter)
    )
    return [c for c in clients if any(f.is_relative_to(worktree.top) for f in c.folders())]


def _require_idle(client: Client, worktree: Worktree) -> None:
    for other in _working_in(worktree, client):
        if other.is_working:
            raise KopertaError(f"{other.agent.title} is still at work. Wait for it, or stop it.")


def _close(client: Client) -> None:
    """The client must be gone before the checkpoint, or it could write after it."""
    pane, pid = client.pane(), client.memory().process_id
    if pane is None:
        return
    is_served = client.is_served
    with suppress(KopertaError):
        interrupting.end_work(client, pane)
    with client.held() as conversation:
        if conversation.memory.is_starting:
            conversation.memory.is_starting = False
            activity.end_turn(conversation, "")
        activity.closed(conversation)
    pane.close()
    if not (is_served or wait_until(lambda: not processes.is_alive(pid), _CLOSING_S)):
        raise KopertaError(f"{client.agent.title} (process {pid}) has not ended, so nothing went.")


def _record(client: Client, text: str) -> None:
    """The deed is done by now, so a failure to note it must not read as its own."""
    with suppress(KopertaError), client.held() as conversation:
        conversation.memory.awaits_user = False
        conversation.report(MAIN_AGENT, AgentAction.IDLE, text, Status.DONE)


def _commit_lines(log: list[str]) -> list[str]:
    lines = [f"  {line}" for line in log[:_MOST_COMMITS]]
    lines += [f"  and {len(log) - _MOST_COMMITS:,} more"] if len(log) > _MOST_COMMITS else []
    return [f"It brings {counted(len(log), 'commit')}:", *lines] if log else []
