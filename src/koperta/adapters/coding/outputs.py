"""The shapes of a hook's output that both clients read."""

from koperta.adapters.coding.events import HookEventType, Json


def specific(event_type: HookEventType, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event_type.value, **fields}}


def context(event_type: HookEventType, text: str) -> Json:
    """Adds `text` to what the model reads next."""
    return specific(event_type, additionalContext=text)


def refused_call(reason: str) -> Json:
    """Keeps a call from starting, even one that needs no permission."""
    return specific(
        HookEventType.BEFORE_CALL, permissionDecision="deny", permissionDecisionReason=reason
    )


def permission(behavior: str, **fields: object) -> Json:
    """Answers a permission request with `allow` or `deny`."""
    return specific(HookEventType.PERMISSION, decision={"behavior": behavior, **fields})
