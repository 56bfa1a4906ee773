"""Records what a coding agent does, and passes on the user's messages and stops.

This runs before and after every call, so it only ever looks at the end of the run.
"""

import time
from collections.abc import Callable

from koperta.adapters.coding import outputs, wording
from koperta.adapters.coding.events import MAIN_AGENT, HookEvent, HookEventType, Json
from koperta.hooks import claiming, hosted_run, steering
from koperta.hooks.conversation import Conversation
from koperta.protocol.vocabulary import Action, AgentAction, Status
from koperta.rules.in_hooks import Refusal

_LONGEST_REQUEST = 500  # A request may have a whole file pasted into it.
_LONGEST_LAST_MESSAGE = 20_000
_MOST_TASKS = 20
_NOTIFICATIONS_THAT_ASK = ("permission_prompt", "agent_needs_input", "elicitation_dialog")


def record(conversation: Conversation, event: HookEvent, refused: Refusal | None) -> Json | None:
    """Take in one event, whose call a rule may have `refused`. Returns the hook's output."""
    conversation.note_facts(event)
    steering.take_stops(conversation)
    is_request = event.type is HookEventType.REQUEST
    is_persons = is_request and steering.is_from_person(conversation, event)
    is_recorded = is_persons and steering.take_request(conversation, event)
    if event.type in steering.STOPPABLE and conversation.is_stopped(event.agent_id):
        if not refused and hosted_run.is_closing_run(conversation, event):
            return hosted_run.closing_words(conversation, event)
        return steering.enforce_stop(conversation, event)
    if refused:
        text = f"{wording.REFUSED_BY_RULE}{refused.rule}: {conversation.agent.describe_call(event)}"
        conversation.report(event.agent_id, AgentAction.CALL_ENDED, text)
        return outputs.refused_call(refused.reason)
    words = steering.words_for(conversation, event)
    if not is_request:
        _RECORDERS[event.type](conversation, event)
    elif is_persons and not event.agent_id:
        _requested(conversation, event, is_recorded)
    elif not event.agent_id:  # A subagent's request is its task, which its step tells.
        begin_own_turn(conversation)
    if words and event.type is HookEventType.TURN_END:
        begin_own_turn(conversation)
    return conversation.agent.telling(event, words) if words else None


def begin_own_turn(conversation: Conversation) -> None:
    """The agent goes on with no new request typed in its window."""
    conversation.memory.begin_turn()
    conversation.report(MAIN_AGENT, AgentAction.RESUMED)


def end_turn(conversation: Conversation, text: str, status: Status = Status.DONE) -> None:
    """The main agent is idle. The conversation is done unless other work of it goes on."""
    memory = conversation.memory
    memory.turn_began = memory.asks_in_window = None
    memory.closing_calls = 0
    memory.forget_calls(MAIN_AGENT)
    if conversation.is_stopped(MAIN_AGENT):
        conversation.report(MAIN_AGENT, Action.STAGE_ABORTED, text, Status.FAILED)
    elif memory.steps or memory.background:
        conversation.report(MAIN_AGENT, AgentAction.SAID, text)
    else:
        conversation.report(MAIN_AGENT, Action.STAGE_DONE, text, status)


def restate_idle(conversation: Conversation) -> None:
    """Tell anew when a message to an idle agent would be delivered."""
    if conversation.memory.turn_began is None:
        conversation.report(MAIN_AGENT, AgentAction.IDLE, status=Status.DONE)


def wait_in_window(
    conversation: Conversation, agent_id: str, question: str, corr_id: str | None = None
) -> None:
    """The client asks by itself, so the user must go there."""
    conversation.memory.asks_in_window = time.time()
    text = f"Waits for you in {conversation.agent.title}'s own window: {question}"
    conversation.report(agent_id, AgentAction.WAITING, text, Status.BLOCKED, corr_id)


def _session_started(conversation: Conversation, event: HookEvent) -> None:
    # Compaction starts a session too, in the middle of a turn.
    if event.text("source") != "compact":
        conversation.memory.ended_at = None
        _end_all_work(conversation)


def _requested(conversation: Conversation, event: HookEvent, is_recorded: bool) -> None:
    memory, request = conversation.memory, event.text("prompt").strip()
    action = Action.STAGE_RESUME if memory.title else Action.STAGE_START
    memory.begin_turn(request)
    memory.asks_in_window = memory.ended_at = None
    memory.forget_calls(MAIN_AGENT)
    text = "" if is_recorded else wording.ASKED + _cut(request, _LONGEST_REQUEST)
    conversation.dispatch(MAIN_AGENT, action, text)


def _call_began(conversation: Conversation, event: HookEvent) -> None:
    memory = conversation.memory
    call = conversation.call_of(event)
    call_id = memory.add_call(call, event.call_id)
    if not (event.agent_id or memory.turn_began):
        memory.begin_turn()
    if task := conversation.agent.subagent_task(event):
        memory.tasks = [*memory.tasks, list(task)][-_MOST_TASKS:]
    text = "" if call.is_plumbing else call.description
    message_id = conversation.report(event.agent_id, AgentAction.CALL_BEGAN, text)
    began = call._replace(message_id=message_id, folder=str(event.folder), began_at=time.time())
    memory.calls[call_id] = began


def _call_ended(conversation: Conversation, event: HookEvent) -> None:
    memory, description = conversation.memory, conversation.agent.describe_call(event)
    ended = conversation.id_of_ended_call(event)
    if ended and HookEventType.AFTER_CALLS not in conversation.agent.event_types:
        # Such a client tells nothing of a refused call, which would stay the activity for good.
        memory.forget_calls_before(ended)
    if (call := memory.calls.pop(ended, None)) and call.began_at:
        claiming.claim_written_run(conversation, event, call.began_at)
    memory.asks_in_window = None
    # The exit code of `koperta wait` is the user's decision, which is no failure.
    has_failed = conversation.agent.has_failed(event) and not event.plumbing
    text = wording.FAILED + description if has_failed else ""
    conversation.report(event.agent_id, AgentAction.CALL_ENDED, text)


def _calls_ended(conversation: Conversation, event: HookEvent) -> None:
    """A call that was refused fires no event of its own."""
    if conversation.memory.forget_calls(event.agent_id):
        conversation.memory.asks_in_window = None
        conversation.report(event.agent_id, AgentAction.CALL_ENDED)


def _subagent_started(conversation: Conversation, event: HookEvent) -> None:
    memory = conversation.memory
    if not (event.agent_id and event.agent_type):
        return
    if event.agent_id in memory.stopped:
        memory.stopped.remove(event.agent_id)
    if conversation.is_stopped(MAIN_AGENT):
        memory.stopped.append(event.agent_id)
        return
    task = next((task for task in memory.tasks if task[0] == event.agent_type), None)
    if task:
        memory.tasks.remove(task)
    text = f"Started a subagent: {task[1] if task else event.agent_type}"
    conversation.dispatch(event.agent_id, Action.STEP_START, text)


def _subagent_ended(conversation: Conversation, event: HookEvent) -> None:
    memory = conversation.memory
    if event.agent_id not in memory.steps:
        return  # Some subagents have no step, such as the one that compacts the conversation.
    _end_step(conversation, event.agent_id, _last_message(event))
    if memory.turn_began is None and not (memory.steps or conversation.is_stopped(MAIN_AGENT)):
        end_turn(conversation, "")


def _end_step(conversation: Conversation, agent_id: str, text: str = "") -> None:
    memory = conversation.memory
    memory.forget_calls(agent_id)
    if not conversation.is_stopped(agent_id):
        conversation.report(agent_id, Action.STEP_DONE, text, Status.DONE)
    del memory.steps[agent_id]
    memory.stopped = [stopped for stopped in memory.stopped if stopped != agent_id]


def _end_steps(conversation: Conversation, but: set[str]) -> None:
    """A subagent that was interrupted fires no event."""
    for agent_id in [agent_id for agent_id in conversation.memory.steps if agent_id not in but]:
        _end_step(conversation, agent_id)


def _notified(conversation: Conversation, event: HookEvent) -> None:
    memory, kind = conversation.memory, event.text("notification_type")
    is_known = memory.asks_in_window or any(call.is_asked for call in memory.calls.values())
    if kind == "idle_prompt" and memory.turn_began:
        end_turn(conversation, "")
    elif kind in _NOTIFICATIONS_THAT_ASK and memory.turn_began and not is_known:
        wait_in_window(conversation, MAIN_AGENT, wording.first_line(event.text("message")))


def _turn_ended(conversation: Conversation, event: HookEvent) -> None:
    memory, words = conversation.memory, _last_message(event)
    memory.tasks, memory.background = [], conversation.agent.background_work(event)[:_MOST_TASKS]
    working = conversation.agent.working_subagents(event)
    if working is not None:
        _end_steps(conversation, but=working)
    # A server in the background never ends, so a question must not wait for that.
    is_waiting = not (memory.steps or memory.background) or "?" in words.rpartition("\n\n")[2]
    memory.awaits_user = is_waiting and not conversation.is_stopped(MAIN_AGENT)
    end_turn(conversation, words)


def _turn_failed(conversation: Conversation, event: HookEvent) -> None:
    if event.agent_id:
        _subagent_ended(conversation, event)
        return
    cause = (
        _last_message(event) or _cut(event.text("error"), _LONGEST_REQUEST) or "an unnamed error"
    )
    end_turn(conversation, f"The model's service reported: {cause}", Status.FAILED)


def interrupted(conversation: Conversation, event: HookEvent) -> None:
    """The user has ended the turn in the client."""
    _end_steps(conversation, but=set())
    end_turn(conversation, wording.INTERRUPTED)


def closed(conversation: Conversation) -> None:
    """The client has left the conversation."""
    conversation.memory.ended_at = time.time()
    _end_all_work(conversation)


def _end_all_work(conversation: Conversation) -> None:
    memory = conversation.memory
    has_work = memory.turn_began or memory.steps or memory.background
    memory.awaits_user, memory.background = False, []
    if has_work:
        _end_steps(conversation, but=set())
        end_turn(conversation, "")
    else:
        restate_idle(conversation)


def _last_message(event: HookEvent) -> str:
    return _cut(event.text("last_assistant_message").strip(), _LONGEST_LAST_MESSAGE)


def _cut(text: str, limit: int) -> str:
    return f"{text[:limit]}…" if len(text) > limit else text


_RECORDERS: dict[HookEventType, Callable[[Conversation, HookEvent], None]] = {
    HookEventType.SESSION_START: _session_started,
    HookEventType.BEFORE_CALL: _call_began,
    HookEventType.AFTER_CALL: _call_ended,
    HookEventType.CALL_FAILED: _call_ended,
    HookEventType.AFTER_CALLS: _calls_ended,
    HookEventType.SUBAGENT_START: _subagent_started,
    HookEventType.SUBAGENT_END: _subagent_ended,
    HookEventType.NOTIFICATION: _notified,
    HookEventType.TURN_END: _turn_ended,
    HookEventType.TURN_FAILED: _turn_failed,
    HookEventType.INTERRUPT: interrupted,
    HookEventType.SESSION_END: lambda conversation, _: closed(conversation),
}
