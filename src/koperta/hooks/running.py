"""Hands an event of a coding agent's to the part that deals with it."""

from koperta.adapters.coding import outputs, wording
from koperta.adapters.coding.agent import CodingAgent
from koperta.adapters.coding.events import HookEvent, HookEventType, Json
from koperta.hooks import activity, place, user_messages
from koperta.hooks.conversation import Respond, holding
from koperta.rules.in_hooks import Refusal, refusal
from koperta.store.conversations import Place

# A conversation in which nothing has been asked yet gets no run for these.
_NO_WORK = (
    HookEventType.SESSION_START,
    HookEventType.SESSION_END,
    HookEventType.NOTIFICATION,
    HookEventType.SUBAGENT_END,
)


def handle(
    agent: CodingAgent, event: HookEvent, timeout: float, signals: list[int], respond: Respond
) -> None:
    """Decide a permission request, or record any other event. It responds once at the most.

    `signals` gets an item when the client tells the hook to end.
    """
    where = place.place_of(agent, event)
    if event.type in _NO_WORK and not place.exists(where):
        return
    responses: list[Json] = []
    is_before_call, reason_to_ask = event.type is HookEventType.BEFORE_CALL, ""
    guarded = None

    def respond_once(output: Json) -> None:
        responses.append(output)
        respond(outputs.asked_call(reason_to_ask, output) if reason_to_ask else output)

    try:
        if is_before_call and agent.may_write_unasked(event):
            from koperta.hooks import guarding

            reason_to_ask = guarding.reason_to_ask(agent, event, where.project)
            if reason_to_ask and agent.way_to_ask:
                guarded = Refusal("that guards the hooks", f"{reason_to_ask} {agent.way_to_ask}")
                reason_to_ask = ""
        place.prepare(where)
        if event.type is HookEventType.PERMISSION:
            from koperta.hooks.permission_request import PermissionRequest

            PermissionRequest(agent, event, where, signals).decide(timeout, respond_once)
            return
        refused = (refusal(agent, event, where) or guarded) if is_before_call else None
        with holding(agent, event, where, timeout) as conversation:
            if output := activity.record(conversation, event, refused):
                respond_once(output)
    except Exception:
        if not responses and (output := _refusal_without_record(agent, event, where, guarded)):
            respond_once(output)
        raise
    finally:
        if reason_to_ask and not responses:
            respond_once({})


def _refusal_without_record(
    agent: CodingAgent, event: HookEvent, where: Place, guarded: Refusal | None
) -> Json | None:
    """Uphold a stop or a rule by reading alone, so that a no holds even on a full disk."""
    if event.type not in (HookEventType.BEFORE_CALL, HookEventType.PERMISSION):
        return None
    is_asked = event.type is HookEventType.PERMISSION
    if refused := refusal(agent, event, where) or guarded:
        return (outputs.denied if is_asked else outputs.refused_call)(refused.reason)
    if (reason := user_messages.standing_stop(where.folder, event.agent_id)) is None:
        return None
    told = wording.stop(reason)
    return outputs.denied(told) if is_asked else agent.stopping(event, told)
