"""Sorts the runs by what they mean for the user: who needs them, who works, who has finished.

One loop owns an inbox. It calls `update` when the supervisor reports a change and once a second,
and keeps `work` running. Any number of readers on that loop then ask what they like, and each
learns from `changes` what is new to it. A run is sorted only when it changes, so quiet runs cost
nothing.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from koperta.inbox.change_sizes import ChangeSizes
from koperta.inbox.gists import Gists
from koperta.inbox.news import News, Tally, tally
from koperta.inbox.prompt_order import PromptOrder
from koperta.inbox.troubles import Trouble, troubles_of
from koperta.inbox.unseen import Unseen
from koperta.inbox.visit import UserActivity, Visit
from koperta.protocol.message import Message
from koperta.run.prompts import PromptRecord
from koperta.supervisor.change_log import ChangeLog, ChangeReader
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt
from koperta.supervisor.replay import Player
from koperta.supervisor.supervisor import Supervisor

_TROUBLES_PER_RUN = 3
_MOST_FOLDERS_IN_A_LABEL = 20


class Group(Enum):
    """The sections of the board, from the top."""

    NEEDS_YOU = auto()
    WORKING = auto()
    JUST_FINISHED = auto()
    FINISHED = auto()
    LEFT_OPEN = auto()  # These prompts are of a run that a later one has replaced.
    OLDER = auto()
    HOSTING = auto()  # Such a conversation is shown in the row of the run that it hosts.
    REMOVED = auto()  # A run that was pruned or deleted is never shown.


_HEADINGS = {
    Group.NEEDS_YOU: "Needs you",
    Group.WORKING: "Working",
    Group.JUST_FINISHED: "Just finished",
    Group.FINISHED: "Finished",
    Group.LEFT_OPEN: "Older runs that still ask",
    Group.OLDER: "Older",
}


class Entry(NamedTuple):
    """One row of the board: a run, or one of the things for which it needs the user."""

    group: Group
    run: FollowedRun
    prompt: PromptRecord | None = None
    trouble: Trouble | None = None
    turn_end: Message | None = None  # With this message it became the user's turn.


class Inbox:
    def __init__(
        self, supervisor: Supervisor, visit: Visit | None = None, player: Player | None = None
    ) -> None:
        """Without a `visit` all that is there counts as seen. With a `player` nothing is news."""
        self.supervisor = supervisor
        self.player = player
        self.changes = ChangeLog()
        self.user = UserActivity()
        self.unseen = Unseen(visit, self.user)
        self.order = PromptOrder(supervisor)
        self.gists = Gists(self.changes)
        self.sizes = ChangeSizes(self.changes)
        self.push_fault = ""
        self.silence_minutes = 5.0
        """How long a stage must be silent, at least, before its row says so."""
        self.current: list[FollowedRun] = []
        """The runs that are neither replaced by a later one nor old conversations, newest first."""
        self.all: list[FollowedRun] = []
        """The supervisor's runs as of the last update, so that it is in step with `current`."""
        self._run_changes = ChangeReader(supervisor.changes)
        self._dormant_before = visit.dormant_before if visit else 0.0
        self._groups: dict[Group, dict[FollowedRun, None]] = {group: {} for group in Group}
        self._group_of: dict[FollowedRun, Group] = {}
        self._is_current: dict[FollowedRun, bool] = {}
        self._troubles: dict[FollowedRun, list[Trouble]] = {}  # A run with none is left out.
        self._dismissed: set[tuple[FollowedRun, str]] = set()
        self._projects: defaultdict[str, dict[str, FollowedRun]] = defaultdict(dict)
        self._labels: dict[str, str] = {}  # The keys are project keys.
        self._needs_you: list[Entry] | None = None
        self._news: Tally | None = None
        self._reading: set[FollowedRun] = set()
        self._woken: set[FollowedRun] = set()
        self._were_there: set[FollowedRun] = set()
        self._has_remote_runs = False
        self._unsettled: set[FollowedRun] = set()  # Time alone settles a half-written message.

    def update(self, is_tick: bool = False) -> None:
        """Take in what has changed in the runs, and at a tick what time alone may have changed."""
        if self.supervisor.has_looked:
            changed = self._run_changes.take() | (self._unsettled if is_tick else set())
            if not self.player:
                self.unseen.update(changed)
            self._sort(changed)

    async def work(self, on_change: Callable[[], None]) -> None:
        """Work out the gists and sizes that readers have asked for, until this is cancelled."""
        await asyncio.gather(self.gists.work(on_change), self.sizes.work(on_change))

    def now(self) -> float:
        return self.player.now if self.player else time.time()

    @property
    def queue(self) -> list[QueuedPrompt]:
        """The open prompts, oldest first."""
        return self.supervisor.queue

    @property
    def old_queue(self) -> list[QueuedPrompt]:
        """The open prompts of runs that a later one has replaced."""
        return self.supervisor.old_queue

    def _sort(self, changed: Iterable[FollowedRun]) -> None:
        has_membership_changed = False
        # A job's place depends on its host's troubles, so the hosts go first.
        halves = {half for run in changed for half in (run, run.job)}
        for run in sorted(halves, key=lambda run: run.job is run):
            self._note_project(run)
            self._place(run)
            is_put_away = run.kind.goes_dormant and self._group_of[run] is Group.OLDER
            is_gone = run.is_superseded or is_put_away or self._is_removed(run)
            is_current = run.job is run and not is_gone
            has_membership_changed |= self._is_current.get(run) != is_current
            self._is_current[run] = is_current
            self._has_remote_runs |= bool(run.machine)
            self._needs_you = self._news = None
            self.changes.note([run])
        if has_membership_changed:
            self.all = self.supervisor.runs
            self.current = [run for run in self.all if self._is_current.get(run)]

    @property
    def is_reading(self) -> bool:
        return bool(self._reading)

    @property
    def older_count(self) -> int:
        return len(self._groups[Group.OLDER])

    @property
    def project_labels(self) -> list[str]:
        """Of the projects that still have a run."""
        if not self._groups[Group.REMOVED]:
            return list(self._labels.values())
        keys = {run.project_key for run in self._group_of if not self._is_removed(run)}
        return [self._labels[key] for key in keys]

    def _is_removed(self, run: FollowedRun) -> bool:
        return self._group_of.get(run) is Group.REMOVED

    def entries(self, group: Group) -> list[Entry]:
        """The rows of a section. Working runs keep their order, so that rows do not jump."""
        if group is Group.NEEDS_YOU:
            if self._needs_you is None:
                self._needs_you = self._list_needs()
            return self._needs_you
        if group is Group.LEFT_OPEN:
            return [Entry(group, item.run, item.prompt) for item in self.old_queue]
        if group is Group.WORKING:
            runs = sorted(self._groups[group], key=lambda run: (self.project_label(run), run.key))
        else:
            runs = sorted(self._groups[group], key=lambda run: -run.last_change)
        return [Entry(group, run) for run in runs]

    def heading_of(self, group: Group) -> str:
        if group is Group.JUST_FINISHED and all(map(self.unseen.was_missed, self._groups[group])):
            return "Finished since you left"
        return _HEADINGS[group]

    def entry_of(self, run: FollowedRun) -> Entry:
        """The run's first row."""
        run = run.job
        group = self._group_of.get(run, Group.WORKING)
        needs = self.entries(group) if group is Group.NEEDS_YOU else []
        return next((entry for entry in needs if entry.run.job is run), Entry(group, run))

    def troubles(self, first: FollowedRun | None) -> list[Trouble]:
        """What has gone wrong and is not dismissed, that of `first` ahead of the rest.

        Of the rest, only runs that need the user count.
        """
        others = self._groups[Group.NEEDS_YOU]
        runs = dict.fromkeys([first, *others] if first else others)
        return [trouble for run in runs for trouble in self._troubles_of_job(run)]

    def _troubles_of_job(self, run: FollowedRun) -> list[Trouble]:
        of_host = self._troubles.get(run.host, []) if run.host else []
        return self._troubles.get(run, []) + of_host

    @property
    def outages(self) -> list[str]:
        """Sentences on servers and machines that are out of reach."""
        supervisor = self.supervisor
        may_have_some = self._has_remote_runs or any(s.troubles for s in supervisor.sources)
        return supervisor.troubles if may_have_some else []

    @property
    def news(self) -> Tally:
        """What has happened in all runs while the user was away."""
        if self._news is None:
            missed = filter(self.unseen.was_missed, self.unseen.recent)
            self._news = tally({run: self.unseen.news_of(run) for run in missed})
        return self._news

    def news_by_run(self, shown: FollowedRun | None = None) -> dict[FollowedRun, News]:
        """The run that is `shown` keeps its news, although looking at it has made that seen."""
        runs = [*self.unseen.recent, *([shown] if shown else [])]
        return {run: self.unseen.news_of(run) for run in runs}

    def watch(self, run: FollowedRun | None) -> None:
        """Note whose newest messages the user has before them, if anyone's."""
        self._sort(self.unseen.watch(run, self.user.last_input))

    def dismiss_news(self) -> None:
        """An agent that waits for the user stays unread, as its last words may be a question."""
        self._sort(self.unseen.dismiss_news())

    def mark_read(self, run: FollowedRun) -> None:
        self._sort(self.unseen.mark_seen([run]))

    def measure_finished(self) -> None:
        """Have the changes of the runs that have just finished counted, now that they show."""
        waiting = [entry for entry in self.entries(Group.NEEDS_YOU) if entry.turn_end]
        self.sizes.want(entry.run for entry in (*waiting, *self.entries(Group.JUST_FINISHED)))

    @property
    def faults(self) -> list[str]:
        """Sentences on what stays wrong until it is mended: the rules, or a connection."""
        return [*self.supervisor.rules.faults, *self.outages, *filter(None, [self.push_fault])]

    def wake(self, run: FollowedRun) -> None:
        """Have a dormant run read, now that it is in view or searched."""
        if run.is_dormant and run not in self._woken:
            self._woken.add(run)
            self.supervisor.wake(run)

    def dismiss(self, trouble: Trouble) -> None:
        self._dismissed.add((trouble.run, trouble.identity))
        self._sort([trouble.run])

    def project_label(self, run: FollowedRun) -> str:
        """The project's name, with its machine and as much of its path as tells it apart."""
        return self._labels.get(run.project_key, run.project_name)

    def _place(self, run: FollowedRun) -> None:
        before = self._group_of.get(run)
        self._reading.discard(run)
        self._unsettled.discard(run)
        if not (run.is_loaded or run.is_dormant):
            self._reading.add(run)
        if not all(entry.is_settled for entry in run.unreadable):
            self._unsettled.add(run)
        if run.last_change or run.state.messages:
            self._were_there.add(run)
        if run.is_loaded:
            found = [t for t in troubles_of(run) if (run, t.identity) not in self._dismissed]
            self._troubles[run] = found
            if not found:
                del self._troubles[run]
            group = self._group_for(run, found)
        elif run.is_dormant or run.is_superseded:
            group = Group.OLDER
        else:
            group = Group.WORKING if before in (None, Group.HOSTING) else before
        group = self._group_in_job(run, group)
        if before:
            del self._groups[before][run]
        self._group_of[run] = group
        self._groups[group][run] = None

    def _group_in_job(self, run: FollowedRun, own: Group) -> Group:
        """A job stands where its more pressing half would, so no agent can hide behind a run."""
        if run.job is not run:
            return Group.HOSTING
        if run.host is None or run.host not in self._group_of or not run.host.is_loaded:
            return own
        of_host = self._group_for(run.host, self._troubles.get(run.host, []))
        return min(own, of_host, key=lambda group: group.value)

    def _group_for(self, run: FollowedRun, troubles: list[Trouble]) -> Group:
        if run in self._were_there and not (run.last_change or run.state.messages or troubles):
            return Group.REMOVED
        if run.is_superseded:
            return Group.OLDER
        rules = self.supervisor.rules
        has_prompt = any(not rules.is_deciding(run, p.request) for p in run.open_prompts)
        if has_prompt or run.own_window_question:
            return Group.NEEDS_YOU
        is_at_rest = run.overall in run.kind.resting_states
        is_alive = not is_at_rest and run.state.process is not None and not run.absence.agent
        if 0 < run.last_change < self._dormant_before and not is_alive:
            return Group.OLDER
        if self.unseen.turn_end(run) or any(trouble.needs_user for trouble in troubles):
            return Group.NEEDS_YOU
        if not is_at_rest:
            return Group.WORKING
        return Group.JUST_FINISHED if self.unseen.is_recent(run) else Group.FINISHED

    def _list_needs(self) -> list[Entry]:
        group = Group.NEEDS_YOU
        entries = [Entry(group, item.run, item.prompt) for item in self.queue]
        for run in sorted(self._groups[group], key=lambda run: run.key):
            if run.own_window_question:
                entries.append(Entry(group, run))
            pressing = [trouble for trouble in self._troubles_of_job(run) if trouble.needs_user]
            entries += [Entry(group, run, trouble=t) for t in pressing[:_TROUBLES_PER_RUN]]
        # These come last, as nothing is held up by them. The one that has waited longest is first.
        unread = {run: end for run in self._groups[group] if (end := self.unseen.turn_end(run))}
        by_age = sorted(unread, key=lambda run: (unread[run].time or 0, run.key))
        return entries + [Entry(group, run, turn_end=unread[run]) for run in by_age]

    def _note_project(self, run: FollowedRun) -> None:
        name = f"{run.machine}:{run.project_name}" if run.machine else run.project_name
        namesakes = self._projects[name]
        if run.project_key in namesakes:
            return
        namesakes[run.project_key] = run
        labels = dict.fromkeys(namesakes, name)
        for folders in range(2, _MOST_FOLDERS_IN_A_LABEL):
            if len(set(labels.values())) == len(labels):
                break
            labels = {
                key: other.title_with(folders).removesuffix(f" › {other.name}")
                for key, other in namesakes.items()
            }
        self._labels |= labels
