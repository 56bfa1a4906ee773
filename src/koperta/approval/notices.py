"""Acknowledging all notices at once, which means those that the user was told of."""

import math
from collections.abc import Iterable

from koperta.errors import KopertaError
from koperta.protocol.answer import Answer
from koperta.protocol.vocabulary import Decision, PromptKind
from koperta.supervisor.queue import PromptKey, QueuedPrompt
from koperta.threads import off_loop


def notices_in(queue: Iterable[QueuedPrompt]) -> list[QueuedPrompt]:
    return [item for item in queue if item.prompt.kind is PromptKind.ACK]


class CountedNotices:
    """Knows when the button for all notices first counted each of them."""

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
