"""Pairs each harness run with the conversation that hosts it, so that the two show as one job."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from koperta.journal.discovery import locate
from koperta.protocol.vocabulary import STAGE_BEGINNINGS, Action
from koperta.run import standing
from koperta.store import hosting
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.local_run import LocalRun

_SLACK_S = 10  # A hook records a call's end within this long of its last write.

_Pair = tuple[FollowedRun, FollowedRun | None]  # It is a run and its host.


class Jobs:
    def __init__(self) -> None:
        self._signature: int | None = None
        self._can_be_hosted: list[LocalRun] = []
        self._conversations: dict[Path, FollowedRun] = {}
        self._remote_runs: list[FollowedRun] = []
        self._remote_conversations: dict[tuple[str, str], FollowedRun] = {}  # By machine and path.
        self._hosts: dict[FollowedRun, FollowedRun] = {}  # The reading thread has found these.
        self._runs_of: defaultdict[FollowedRun, list[FollowedRun]] = defaultdict(list)
        self.unlisted: set[FollowedRun] = set()
        """Hosts that no source covers. They are read for their runs' sake, and offer no prompt."""

    def find_hosts(self, new_runs: Sequence[FollowedRun]) -> dict[FollowedRun, FollowedRun]:
        """Return the host of each run that has a new one. Blocks."""
        pairs = chain(self._local_pairs(new_runs), self._remote_pairs(new_runs))
        found = {run: host for run, host in pairs if host and host is not self._hosts.get(run)}
        self._hosts |= found
        return found

    def _local_pairs(self, new_runs: Sequence[FollowedRun]) -> list[_Pair]:
        due = []
        for run in (run for run in new_runs if isinstance(run, LocalRun)):
            if run.location.is_in_state_folder:
                self._conversations[run.location.path] = run
            elif run.journal.adapter.can_be_hosted(run.location):
                due.append(run)
        self._can_be_hosted += due
        if self._can_be_hosted and (signature := hosting.signature()) != self._signature:
            self._signature, due = signature, self._can_be_hosted
        return [(run, self._host_of(run)) for run in due if self._signature]

    def _remote_pairs(self, new_runs: Sequence[FollowedRun]) -> list[_Pair]:
        """Only a conversation is taken for a host, so no server can make a loop of them."""
        hosts = self._remote_conversations
        for run in (run for run in new_runs if run.machine):
            if run.kind.can_host:
                hosts[run.machine, run.path_text] = run
            else:
                self._remote_runs.append(run)
        return [(run, hosts.get((run.machine, run.host_path))) for run in self._remote_runs]

    def _host_of(self, run: LocalRun) -> FollowedRun | None:
        path = hosting.host_of(run.location.path)
        if path and path not in self._conversations and not run.is_superseded:
            self._conversations[path] = LocalRun(locate(path))
            self.unlisted.add(self._conversations[path])
        return self._conversations.get(path) if path else None

    def link(self, hosts: dict[FollowedRun, FollowedRun]) -> None:
        """Take in what `find_hosts` has found, and any run that a new one has superseded."""
        for run, host in hosts.items():
            if run.hosted_by:
                self._runs_of[run.hosted_by].remove(run)
            run.hosted_by = host
            self._runs_of[host].append(run)
        for host in self._runs_of:
            self.update(host)

    def update(self, changed: FollowedRun) -> list[FollowedRun]:
        """Bring a job up to date after either half has changed. Returns all its runs."""
        host = changed.hosted_by or changed
        if host not in self._runs_of:
            return [changed]
        runs = self._runs_of[host]
        current = (run for run in runs if not run.is_superseded)
        newest = max(current, key=lambda run: run.written_at, default=None)
        host.job = newest if newest and _are_one_job(newest, host) else host
        for run in runs:
            run.set_host(host if run is host.job else None)
        return runs if host in self.unlisted else [host, *runs]


def _are_one_job(run: FollowedRun, host: FollowedRun) -> bool:
    """They are, until another program goes on with the run, or the agent with other work."""
    if not (run.is_loaded and host.is_loaded):
        return True
    if not (run.state.messages and host.state.messages):
        return False
    last_heard = host.time_of(host.state.messages[-1])
    if run.written_at > last_heard + _SLACK_S and not host.state.activity:
        return False
    return not (standing.ending(run.state, standing.NOBODY_GONE) and _was_asked_since(host, run))


def _was_asked_since(host: FollowedRun, run: FollowedRun) -> bool:
    for message in reversed(host.state.messages):
        if host.time_of(message) <= run.written_at:
            return False
        if message.action in STAGE_BEGINNINGS or message.action == Action.USER_MESSAGE:
            return True
    return False
