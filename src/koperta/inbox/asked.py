"""What a request asks, for a list: the command, the questions or the plan, with no preamble."""

import re
from typing import NamedTuple

from koperta.protocol import payload
from koperta.protocol.message import WholeMessage
from koperta.protocol.payload import OWN_KEY, object_at, text_of
from koperta.protocol.vocabulary import PromptKind

_VERBS_BY_SUBJECT = {"plan": "Plan", "split": "Plan", "result": "Result"}
_PLAN_TITLE = re.compile(r"[\s#]*([^\s#].*)")
_LOOKED_AT = 1000  # characters of a plan


class Asked(NamedTuple):
    verb: str
    words: str  # as the asker wrote them, so not yet safe to show


def asked_in(request: WholeMessage, in_conversation: bool) -> Asked:
    """In a conversation a request's text is only koperta's own lead-in, so it gives way."""
    body, text = request.payload, request.text
    if request.asks is PromptKind.ACK:
        return Asked("Note", text)
    if request.asks is PromptKind.INPUT:
        questions = [question.text for question in payload.questions(body, text)]
        lines = questions if in_conversation and questions else [text, *questions]
        return Asked("Asks", "\n".join(dict.fromkeys(lines)))
    command = text_of(object_at(object_at(body, OWN_KEY), "call").get("command"))
    if command and "tool_input" in body:
        return Asked("Run", command)
    plan = body.get("plan") if in_conversation else None
    if isinstance(plan, str) and (title := _PLAN_TITLE.match(plan[:_LOOKED_AT])):
        return Asked("Plan", title[1])
    return Asked(_VERBS_BY_SUBJECT.get(payload.subject(body), "Asks"), text)
