"""What is worth telling a user who returns, out of the messages that they have not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from koperta.protocol.message import Message
from koperta.protocol.vocabulary import COMPLETIONS, RECEIPTS, Action, Status
from koperta.supervisor.followed import FollowedRun

CUT_SHORT = "Its process is gone, in the middle of a turn."
_BEGINNINGS = (Action.STAGE_START, Action.STAGE_RESUME)


def is_bookkeeping(message: Message, in_conversation: bool) -> bool:
    """Whether a message tells a person nothing, as a receipt does. The plain feed leaves it out."""
    if message.asks or message.sender.is_user or message.status is Status.FAILED:
        return False
    if message.action == Action.USER_RECEIVED:
        return True
    is_silent = in_conversation and not message.text
    return is_silent and message.action not in COMPLETIONS | RECEIPTS


def is_by_rule(message: Message) -> bool:
    return message.verdict is not None and message.verdict.by.startswith("rule:")


@dataclass
class News:
    """Of one run. It is gathered message by message, so a long absence costs nothing to tell."""

    finished: dict[str, Message] = field(default_factory=dict)  # by stage
    failed: dict[str, Message] = field(default_factory=dict)  # by stage or step
    by_rule: list[Message] = field(default_factory=list)
    is_cut_short: bool = False  # its client has died, which no message tells

    def add(self, message: Message) -> None:
        action, sender = message.action, message.sender
        if sender.is_user:
            if is_by_rule(message):
                self.by_rule.append(message)
        elif action == Action.ERROR_CRITICAL or (
            action in COMPLETIONS and message.status is Status.FAILED
        ):
            self.failed[sender.name] = message
        elif action == Action.STAGE_DONE:
            self.finished[sender.stage or message.recipient.stage] = message
        elif action in _BEGINNINGS and message.corr_id is None:
            self.finished.pop(message.recipient.stage, None)  # it is at work again


class Subjects(NamedTuple):
    """Those to whom one kind of thing has happened."""

    conversations: int
    stages: list[str]


class Tally(NamedTuple):
    """The news of several runs together."""

    finished: Subjects
    failed: Subjects
    by_rule: int


def tally(news: Mapping[FollowedRun, News]) -> Tally:
    def subjects(names: Mapping[FollowedRun, Mapping[str, Message]]) -> Subjects:
        return Subjects(
            conversations=sum(bool(names[run]) for run in names if run.is_conversation),
            stages=[name for run in names if not run.is_conversation for name in names[run]],
        )

    failed = subjects({run: told.failed for run, told in news.items()})
    cut_short = sum(told.is_cut_short and not told.failed for told in news.values())
    return Tally(
        finished=subjects({run: told.finished for run, told in news.items()}),
        failed=failed._replace(conversations=failed.conversations + cut_short),
        by_rule=sum(len(told.by_rule) for told in news.values()),
    )
