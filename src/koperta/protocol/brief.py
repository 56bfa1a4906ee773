"""A message's words, for a list that gives them one line."""

from koperta.masking import masked_start
from koperta.protocol.message import Message, WholeMessage
from koperta.protocol.payload import OWN_KEY, object_at, text_of

_LONGEST = 100_000


def in_brief(message: Message) -> str:
    """A reply's answer, a tool call's command and purpose, or else the text. Not yet safe to show.

    Secrets are masked. A command's line ends are marked, as they may separate commands.
    """
    if message.verdict:
        return _masked(message.verdict.answer)
    if not (isinstance(message, WholeMessage) and message.is_tool_call):
        return _masked(message.text)
    body = message.payload
    call = object_at(object_at(body, OWN_KEY), "call")
    command = call.get("command", object_at(body, "tool_input").get("command"))
    purpose = text_of(call.get("purpose"))
    if command and isinstance(command, str):
        wish = "$ " + _masked(command).replace("\n", " ↵ ")
    else:
        wish = _masked(message.text.removeprefix(f"{purpose}\n\n"))
    return f"{wish} · why: {_masked(purpose)}" if purpose else wish


def _masked(text: str) -> str:
    return masked_start(text, _LONGEST)
