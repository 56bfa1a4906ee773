"""The shapes of a hook's output that both clients read."""

from koperta.adapters.coding.events import HookEventType, Json

_SPECIFIC = "hookSpecificOutput"


def _specific(event_type: HookEventType, **fields: object) -> Json:
    return {_SPECIFIC: {"hookEventName": event_type.value, **fields}}


def context(event_type: HookEventType, text: str) -> Json:
    """Adds `text` to what the model reads next."""
    return _specific(event_type, additionalContext=text)


def refused_call(reason: str) -> Json:
    """Keeps a call from starting, even one that needs no permission."""
    return _specific(
        HookEventType.BEFORE_CALL, permissionDecision="deny", permissionDecisionReason=reason
    )


def asked_call(reason: str, output: Json) -> Json:
    """Adds to `output` that the client must ask about a call, unless that refuses it already."""
    asking = _specific(
        HookEventType.BEFORE_CALL, permissionDecision="ask", permissionDecisionReason=reason
    )
    return output | {_SPECIFIC: asking[_SPECIFIC] | output.get(_SPECIFIC, {})}


def allowed(**fields: object) -> Json:
    """Answers a permission request with a yes."""
    return _specific(HookEventType.PERMISSION, decision={"behavior": "allow", **fields})


def denied(reason: str) -> Json:
    """Answers one with a no. An interrupt would lose the reason, so a later hook ends the turn."""
    return _specific(HookEventType.PERMISSION, decision={"behavior": "deny", "message": reason})
