"""Passes the user's messages, notes and stops on to a coding agent."""

from koperta.adapters.coding import wording
from koperta.adapters.coding.events import MAIN_AGENT, HookEvent, HookEventType, Json
from koperta.hooks import hosted_run
from koperta.hooks.conversation import Conversation
from koperta.hooks.memory import Note
from koperta.protocol.vocabulary import Action, Status

STOPPABLE = (
    HookEventType.REQUEST,
    HookEventType.BEFORE_CALL,
    HookEventType.AFTER_CALL,
    HookEventType.CALL_FAILED,
    HookEventType.AFTER_CALLS,
)
# After these, the model reads what the hook has printed.
_HEARD = (*STOPPABLE, HookEventType.TURN_END)
# Both clients cut a hook's text at about 10,000 bytes, so a longer one is given in parts.
_ROOM_BYTES = 8_000
_SMALLEST_PART_BYTES = 1_000


def take_stops(conversation: Conversation) -> None:
    """Pick up the stops that the user has asked for since the last hook."""
    memory = conversation.memory
    for pending in [pending for pending in memory.unheard if pending.is_stop]:
        memory.unheard.remove(pending)
        conversation.confirm(pending)
        stop(conversation, pending.text)


def stop(conversation: Conversation, reason: str) -> None:
    """From here on, every call of the agent and of its present subagents is refused."""
    memory = conversation.memory
    memory.stopped = [MAIN_AGENT, *memory.steps]
    memory.stop_reason, memory.knows_stop_reason = reason, False
    memory.calls.clear()
    hosted_run.note_stop(conversation)
    memory.asks_in_window, memory.awaits_user, memory.background = None, False, []
    conversation.report(MAIN_AGENT, Action.STAGE_ABORTED, status=Status.FAILED)


def enforce_stop(conversation: Conversation, event: HookEvent) -> Json:
    memory = conversation.memory
    # A client drops the words that end a turn if that turn has just been interrupted.
    is_read = event.type is HookEventType.BEFORE_CALL or not conversation.agent.can_end_turn
    if event.agent_id == MAIN_AGENT and event.type is not HookEventType.REQUEST and is_read:
        memory.knows_stop_reason = True
    if event.agent_id == MAIN_AGENT and conversation.agent.can_end_turn:
        memory.turn_began = None  # A turn that ends this way fires no event.
    reason = wording.stop(memory.stop_reason)
    if event.type is HookEventType.REQUEST and memory.scheduled:
        reason += wording.WAY_TO_GO_ON
    return conversation.agent.stopping(event, reason)


def lift_stop(conversation: Conversation) -> None:
    """The user has written again, so the main agent may work. Its old subagents may not."""
    memory = conversation.memory
    memory.stopped = [agent_id for agent_id in memory.stopped if agent_id != MAIN_AGENT]


def is_from_person(conversation: Conversation, event: HookEvent) -> bool:
    """Only such a request lifts a stop. A message that was sent since the stop always is one."""
    agent, memory = conversation.agent, conversation.memory
    is_stopped = conversation.is_stopped(MAIN_AGENT)
    sent = (pending.text for pending in memory.unheard if pending.may_start_turn)
    if is_stopped and any(wording.carries(event.text("prompt"), text) for text in sent):
        return True
    if not agent.is_from_person(event):
        return False
    return not agent.is_scheduled(event, must_be_sure=is_stopped, known=memory.scheduled)


def take_request(conversation: Conversation, event: HookEvent) -> bool:
    """The user has written. Returns whether it is a message of the run's, which koperta typed."""
    memory = conversation.memory
    # A request from the command line is older than any stop that has come since.
    if not memory.is_starting:
        lift_stop(conversation)
    memory.is_starting, memory.task = False, ""
    request = event.text("prompt")
    if typed := next((p for p in memory.unheard if wording.carries(request, p.text)), None):
        memory.unheard.remove(typed)
        conversation.confirm(typed)
    return typed is not None


def words_for(conversation: Conversation, event: HookEvent) -> str:
    """As much as fits of what this event's agent has yet to hear."""
    if event.type not in _HEARD:
        return ""
    hosted_run.collect_replies(conversation, event)
    notes = _take_notes(conversation, event)
    messages = take_messages(conversation, event.agent_id, event.type, _room_after(notes))
    return "\n\n".join([*notes, *messages])


def take_messages(
    conversation: Conversation, agent_id: str, event_type: HookEventType, room: int = _ROOM_BYTES
) -> list[str]:
    """The user's messages for one agent. Those for a subagent that has ended go to the main one."""
    memory = conversation.memory
    by_step = {name: subagent for subagent, name in memory.steps.items()}
    waiting = [p for p in memory.unheard if by_step.get(p.recipient, MAIN_AGENT) == agent_id]
    if event_type is HookEventType.TURN_END and not any(p.may_start_turn for p in waiting):
        return []
    texts = []
    if agent_id == MAIN_AGENT and (waiting or event_type is HookEventType.REQUEST):
        lift_stop(conversation)
        if not memory.knows_stop_reason:
            texts.append(wording.earlier_stop(memory.stop_reason))
        memory.knows_stop_reason = True
    for pending in waiting:
        if (left := _room_after(texts, room)) < _SMALLEST_PART_BYTES:
            break
        start, rest = wording.in_parts(pending.text, left)
        texts.append(wording.message(start))
        if event_type is HookEventType.TURN_END and not pending.is_rest:
            memory.begin_turn(pending.text)
        if rest:
            later = pending._replace(text=rest, may_start_turn=True, is_rest=True)
            memory.unheard[memory.unheard.index(pending)] = later
            break
        memory.unheard.remove(pending)
        if pending.message_id:  # A reminder of a hosted run is no message of this one.
            conversation.handed_over.append(pending)
    return texts


def _take_notes(conversation: Conversation, event: HookEvent) -> list[str]:
    """A note is due when its call ends, or at the next chance if no event told of that."""
    memory = conversation.memory
    is_after_call = event.type in (HookEventType.AFTER_CALL, HookEventType.CALL_FAILED)
    ended = conversation.id_of_ended_call(event) if is_after_call else None
    is_between_calls = not is_after_call and event.type is not HookEventType.BEFORE_CALL
    texts: list[str] = []
    for note in list(memory.notes):
        agent_id = note.agent_id if note.agent_id in memory.steps else MAIN_AGENT
        is_due = is_between_calls or note.call_id == ended or note.call_id not in memory.calls
        if agent_id != event.agent_id or not is_due or _room_after(texts) < _SMALLEST_PART_BYTES:
            continue
        memory.notes.remove(note)
        # A yes in the client's own window may have come first, and then the edit never ran.
        ran = event.command if note.call_id == ended else note.edited_command
        if note.edited_command in ("", ran):
            start, rest = wording.in_parts(note.text, _room_after(texts))
            texts.append(start)
            if rest:
                memory.notes.insert(0, Note(note.agent_id, "", rest))
                break
    return texts


def _room_after(texts: list[str], room: int = _ROOM_BYTES) -> int:
    return room - sum(len(text.encode("utf-8", "replace")) for text in texts)
