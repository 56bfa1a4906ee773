"""What a front end shows beside one run: what waits in it, and its messages worth reading."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from koperta.inbox.inbox import Inbox
from koperta.inbox.story import stand_ins_of
from koperta.inbox.troubles import Broken, Trouble, settled_unreadable
from koperta.protocol.message import Message
from koperta.run.prompts import PromptRecord, Response
from koperta.supervisor.delivery import is_stopping
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt

_MOST_LISTED = 50
_MOST_ABANDONED = 3


class Waiting(NamedTuple):
    """What waits for the user in all runs, and the loose ends of this one."""

    prompts: list[QueuedPrompt]  # This run's own come first.
    troubles: list[Trouble]
    broken: list[Broken]
    undelivered: list[Response]
    abandoned: list[PromptRecord]
    left_open: list[QueuedPrompt]


def waiting_in(inbox: Inbox, run: FollowedRun) -> Waiting:
    """Whatever the banner holds is listed too, so that the two never disagree."""
    troubles = [
        trouble
        for trouble in inbox.troubles(run)[:_MOST_LISTED]
        if trouble.needs_user and not (trouble.run is run and isinstance(trouble.subject, Broken))
    ]
    prompts = run.state.prompts
    waiting = (
        r for m, r in prompts.undelivered.items() if m not in prompts.aborts or is_stopping(run)
    )
    undelivered = islice(waiting, _MOST_LISTED)
    return Waiting(
        prompts=sorted(inbox.queue, key=lambda item: item.run.job is not run.job)[:_MOST_LISTED],
        troubles=troubles,
        broken=[Broken(run, entry) for entry in settled_unreadable(run)],
        undelivered=[] if run.is_superseded else list(undelivered),
        abandoned=[] if run.is_superseded else run.abandoned[-_MOST_ABANDONED:],
        left_open=inbox.old_queue[:_MOST_LISTED],
    )


def worth_reading(run: FollowedRun, messages: Iterable[Message]) -> list[Message]:
    """Leave out bookkeeping, and whatever a later message tells better."""
    kind, retold = run.kind, stand_ins_of(run)
    return [m for m in messages if not (kind.is_bookkeeping(m) or m in retold)]
