"""Acknowledging all notices at once."""

from functools import partial

from koperta.errors import KopertaError
from koperta.protocol.answer import Answer
from koperta.protocol.vocabulary import Decision, PromptKind
from koperta.supervisor.queue import QueuedPrompt
from koperta.text import counted
from koperta.ui.session import Session


def open_notices(session: Session) -> list[QueuedPrompt]:
    return [item for item in session.inbox.queue if item.prompt.kind is PromptKind.ACK]


async def acknowledge_others(session: Session, notices: list[QueuedPrompt]) -> None:
    """Acknowledge these after the one that was on screen, and say how it went."""
    answer, failures = Answer(decision=Decision.ACKNOWLEDGED), []
    for item in notices:
        try:
            await session.off_loop(partial(item.run.send_reply, item.prompt.request, answer))
        except KopertaError as error:
            failures.append(str(error))
    done = f"Acknowledged {counted(len(notices) - len(failures) + 1, 'notice')}."
    text = " ".join([done, *failures[:1]])
    session.say(text, "warn" if failures else "ok", until_seen=bool(failures))
