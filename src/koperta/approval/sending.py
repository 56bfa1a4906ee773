"""Writing answers to their runs: that to an open prompt, and those to all notices at once."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from koperta.approval.version import PromptVersion
from koperta.errors import KopertaError
from koperta.protocol.answer import Answer
from koperta.protocol.vocabulary import Decision, PromptKind, word_for
from koperta.rules.always import AlwaysChoice, save_always
from koperta.supervisor.delivery import reply_outlook
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import PromptKey, QueuedPrompt
from koperta.threads import off_loop


class Sent(NamedTuple):
    decision: Decision
    always: AlwaysChoice | None = None
    """What is allowed from now on. Tell the engine, with `take_in_new_rules`."""
    rule_failure: str = ""
    """Why the rule of an Always could not be saved."""

    def describe(self, item: QueuedPrompt) -> str:
        """Say what was sent, when it will be delivered, and what became of an Always."""
        text = f"Sent: {word_for(self.decision)}, to {item.prompt.request.sender.name}."
        if self.decision is not Decision.ABORTED:
            text = f"{text} {reply_outlook(item.run)}".strip()
        if self.rule_failure:
            return f"{text} The rule was not saved: {self.rule_failure}"
        return f"{text} Allowed from now on: {self.always.short_label}." if self.always else text


def write_answer(
    run: FollowedRun,
    version: PromptVersion,
    answer: Answer,
    always: AlwaysChoice | None,
    device: str,
) -> Sent:
    """Blocks. Raises Changed unless the run still has what this version shows."""
    # Stopping is right whatever the documents say now, and a notice approves nothing.
    needs_no_check = answer.decision in (Decision.ACKNOWLEDGED, Decision.ABORTED)
    shown = None if needs_no_check else version.review.material
    sent = Sent(answer.decision, always)

    def save_rules(_: object) -> None:
        """They are saved before the reply, so that they are there when the agent asks again."""
        nonlocal sent
        try:
            if always:
                save_always(always)
        except KopertaError as error:
            sent = Sent(answer.decision, rule_failure=str(error))

    before_write = save_rules if always else None
    run.send(version.request, answer, device=device, shown=shown, before_write=before_write)
    return sent


def notices_in(queue: Iterable[QueuedPrompt]) -> list[QueuedPrompt]:
    return [item for item in queue if item.prompt.kind is PromptKind.ACK]


class CountedNotices:
    """Knows when the button for all notices first counted each, as it means only those."""

    def __init__(self) -> None:
        self._counted_at: dict[PromptKey, float] = {}

    def painted(self, notices: list[QueuedPrompt], at: float) -> None:
        for item in notices:
            self._counted_at.setdefault(item.key, at)

    def before(self, at: float, queue: Iterable[QueuedPrompt]) -> list[QueuedPrompt]:
        return [item for item in queue if self._counted_at.get(item.key, math.inf) < at]


async def acknowledge(notices: list[QueuedPrompt]) -> list[str]:
    """Acknowledge each, and return the causes of those that failed."""
    answer, failures = Answer(decision=Decision.ACKNOWLEDGED), []
    for item in notices:
        try:
            await off_loop(item.run.send, item.prompt.request, answer)
        except KopertaError as error:
            failures.append(str(error))
    return failures
