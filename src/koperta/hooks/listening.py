"""The hook that stays in the background of a client, for what happens between events.

It wakes an idle agent when the user sends a message, and notices what the user does in the
client's own window, which fires no event.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from koperta.adapters.coding.agent import CodingAgent, Doing
from koperta.adapters.coding.events import MAIN_AGENT, HookEvent, HookEventType
from koperta.hooks import activity, hosted_run, place, steering
from koperta.hooks.conversation import Conversation, holding
from koperta.hooks.memory import HOOKS_FOLDER
from koperta.protocol.vocabulary import AgentAction
from koperta.system import locks, processes

_LOCK = Path(HOOKS_FOLDER, "listener.lock")
_POLL_S = 0.5
_LOCK_TIMEOUT_S = 5
_SETTLED_S = 1.5  # The window must be idle for this long, in case an event is on its way.


def listen(
    agent: CodingAgent,
    event: HookEvent,
    timeout: float,
    signals: list[int],
    wake: Callable[[str], None],
) -> bool:
    """Wait until there are words to `wake` the agent with. Returns whether there were any."""
    if not (agent.can_be_woken() and event.type in agent.wakes_after) or event.agent_id:
        return False
    where = place.place_of(agent, event)
    if event.type is HookEventType.SESSION_START and not place.exists(where):
        return False
    place.prepare(where)
    began, client_has_ended = time.time(), processes.watch_caller()
    with ExitStack() as stack:
        try:
            stack.enter_context(locks.holding(where.folder / _LOCK, 2 * _POLL_S))
        except locks.LockTimeout:
            return False  # An earlier hook still listens.
        while where.folder.is_dir() and not client_has_ended():
            with suppress(locks.LockTimeout), holding(agent, event, where, _LOCK_TIMEOUT_S) as held:
                held.checkpointing.is_event_new = False
                if (held.memory.ended_at or 0) > began:
                    break
                if signals or time.time() > began + timeout:
                    held.memory.can_be_woken = False
                    activity.restate_idle(held)
                    break
                _follow_window(held, event)
                if words := _words_to_wake_with(held):
                    wake(words)
                    return True
            time.sleep(_POLL_S)
    return False


def _follow_window(conversation: Conversation, event: HookEvent) -> None:
    memory, window = conversation.memory, conversation.agent.window(event.session)
    if window is None:
        return
    is_long_idle = window.doing is Doing.IDLE and time.time() > window.since + _SETTLED_S
    if is_long_idle and memory.turn_began and window.since > memory.turn_began:
        activity.interrupted(conversation, event)
    elif window.doing is Doing.WORKING and window.since > (memory.asks_in_window or window.since):
        memory.asks_in_window = None
        conversation.report(MAIN_AGENT, AgentAction.RESUMED)


def _words_to_wake_with(conversation: Conversation) -> str:
    memory = conversation.memory
    if memory.turn_began:
        return ""  # It is delivered at the next call.
    if memory.ended_at:
        return ""  # It is being resumed, and the hook that records that would end the new turn.
    if memory.is_starting or time.time() < memory.typing_until:
        return ""  # The client is about to get the message as real input.
    steering.take_stops(conversation)
    hosted_run.collect_replies(conversation, None)
    texts = steering.take_messages(conversation, MAIN_AGENT, HookEventType.TURN_END)
    if texts:
        activity.begin_own_turn(conversation)
    return "\n\n".join(texts)
