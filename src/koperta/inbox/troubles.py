"""What has gone wrong in a run, for the banner and the board."""

from collections.abc import Iterator
from typing import NamedTuple

from koperta.inbox.wording import said_in
from koperta.masking import masked_start
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import Action, Decision
from koperta.run.alarms import alarms_of
from koperta.store.base import Unreadable
from koperta.supervisor.followed import FollowedRun

_MOST_LISTED = 200
_UNVOUCHED = "Written in your name, and ignored"
_MOST_DETAIL_CHARACTERS = 2000


class RunMessage(NamedTuple):
    """A message together with the run that it is in."""

    run: FollowedRun
    message: Message


class Broken(NamedTuple):
    """A file or a line of a run that cannot be read."""

    run: FollowedRun
    entry: Unreadable


class Trouble(NamedTuple):
    run: FollowedRun
    identity: str  # It stays the same, so that a dismissed trouble stays away.
    title: str
    detail: str
    subject: RunMessage | Broken | str  # Opening the trouble shows this.
    needs_user: bool = True  # An abort does not, as someone has asked for it.

    @property
    def takes_answer(self) -> bool:
        """A message answers a critical error that is no prompt, until the run goes on."""
        if not isinstance(self.subject, RunMessage):
            return False
        message, state = self.subject.message, self.run.state
        return message.action == Action.ERROR_CRITICAL and message is state.messages[-1]


def settled_unreadable(run: FollowedRun) -> list[Unreadable]:
    """The unreadable entries that are no longer being written."""
    return [entry for entry in run.unreadable if entry.is_settled][:_MOST_LISTED]


def _is_stop(run: FollowedRun, message: Message) -> bool:
    """Tell whether it is the user's stop, or its record. A job's own row tells of that."""
    if message.sender.is_user:
        return True
    replies = run.state.prompts.replies.values()
    return any(r.taken_by is message and r.verdict.decision is Decision.ABORTED for r in replies)


def troubles_of(run: FollowedRun) -> Iterator[Trouble]:
    for loss in run.losses[-_MOST_LISTED:]:
        yield Trouble(run, loss, "Lost from the run", loss, loss)
    for entry in settled_unreadable(run):
        if entry.was_question or entry.is_unvouched:
            title = _UNVOUCHED if entry.is_unvouched else "A question cannot be read"
            detail = f"{entry.where}: {entry.why}"
            yield Trouble(run, entry.where, title, detail, Broken(run, entry))
    for alarm in reversed(alarms_of(run.state)[-_MOST_LISTED:]):
        message = alarm.message
        if run.kind.is_routine(message) or (run.host and _is_stop(run, message)):
            continue
        is_abort = message.sender.is_user or message.action == Action.STAGE_ABORT
        identity, subject = f"{message.where}: {alarm.title}", RunMessage(run, message)
        detail = masked_start(said_in(message), _MOST_DETAIL_CHARACTERS)
        yield Trouble(run, identity, alarm.title, detail, subject, needs_user=not is_abort)
