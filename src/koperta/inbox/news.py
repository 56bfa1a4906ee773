"""What is worth telling a user who returns, out of the messages that they have not seen."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from koperta.inbox.troubles import RunMessage
from koperta.inbox.wording import is_by_rule
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import COMPLETIONS, STAGE_BEGINNINGS, Action, Status
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt


class News(Struct):
    """Of one run. It is gathered message by message, so a long absence costs nothing to tell."""

    finished: dict[str, Message] = {}  # The keys are stages.
    failed: dict[str, Message] = {}  # Steps count too.
    by_rule: list[Message] = []
    is_cut_short: bool = False  # Its client has died, which no message tells.

    def add(self, message: Message) -> bool:
        """Returns whether the message is news."""
        action, sender = message.action, message.sender
        if is_by_rule(message):
            self.by_rule.append(message)
        elif sender.is_user:
            return False
        elif action == Action.ERROR_CRITICAL or (
            action in COMPLETIONS and message.status is Status.FAILED
        ):
            self.failed[sender.name] = message
        elif action == Action.STAGE_DONE:
            self.finished[message.stage] = message
        else:
            if action in STAGE_BEGINNINGS and message.corr_id is None:
                self.finished.pop(message.recipient.stage, None)  # It is at work again.
            return False
        return True


class Subjects(NamedTuple):
    """Those to whom one kind of thing has happened."""

    agents: int
    stages: list[str]


class Tally(NamedTuple):
    """The news of several runs together."""

    finished: Subjects
    failed: Subjects
    by_rule: int


def tally(news: Mapping[FollowedRun, News]) -> Tally:
    def subjects(names: Mapping[FollowedRun, Mapping[str, Message]]) -> Subjects:
        return Subjects(
            agents=sum(bool(names[r]) for r in names if r.agent_name and r.job is r),
            stages=[name for run in names if not run.agent_name for name in names[run]],
        )

    failed = subjects({run: told.failed for run, told in news.items()})
    cut_short = sum(told.is_cut_short and not told.failed for told in news.values())
    return Tally(
        finished=subjects({run: told.finished for run, told in news.items()}),
        failed=failed._replace(agents=failed.agents + cut_short),
        by_rule=sum(len(told.by_rule) for told in news.values()),
    )


class CatchUp(NamedTuple):
    """The news in full, each item as the message that tells it."""

    waiting: list[RunMessage]
    failed: list[RunMessage]
    cut_short: list[RunMessage]  # Each is the last message of a run whose client has died.
    finished: list[RunMessage]
    by_rule: list[RunMessage]


def catch_up(news: Mapping[FollowedRun, News], queue: Sequence[QueuedPrompt]) -> CatchUp:
    """Copy each list before reading it, so that this may run off the loop while news comes in."""
    dead = [run for run in news if news[run].is_cut_short]
    return CatchUp(
        [RunMessage(run, prompt.request) for run, prompt in queue],
        [RunMessage(run, m) for run in news for m in list(news[run].failed.values())],
        [RunMessage(run, last) for run in dead for last in run.state.messages[-1:]],
        [RunMessage(run, m) for run in news for m in list(news[run].finished.values())],
        [RunMessage(run, m) for run in news for m in list(news[run].by_rule)],
    )
