"""Leads from a conversation's transcript to its messages and prompts, and back."""

from koperta.adapters.transcripts.entries import Call, Entry, Outcome
from koperta.inbox.inbox import Inbox
from koperta.protocol.message import Message
from koperta.supervisor.conversation_log import call_ids
from koperta.supervisor.followed import FollowedRun
from koperta.supervisor.queue import QueuedPrompt


def prompt_of_call(inbox: Inbox, run: FollowedRun, entry: Entry) -> QueuedPrompt | None:
    """Find the prompt for which a call in a transcript waits, or failing that the run's oldest."""
    if not (isinstance(entry, Call) and entry.outcome is Outcome.WAITING):
        return None
    own = (item for item in inbox.queue if item.run is run)
    return min(own, key=lambda item: call_ids(item.prompt.request)[0] != entry.key, default=None)


def time_in_transcript(run: FollowedRun, message: Message) -> float | None:
    """An agent speaks before the hook that follows, so this is when the one before it ran."""
    messages = run.state.messages[-1000:]
    if message.is_dispatch or message not in messages[1:]:
        return message.time and message.time - 1
    return (messages[messages.index(message) - 1].time or 0) + 1
