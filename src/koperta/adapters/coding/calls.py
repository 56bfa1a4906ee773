"""A call of a coding agent's as an entry of its transcript."""

from koperta.adapters.coding import wording
from koperta.adapters.coding.events import Json
from koperta.adapters.transcripts.entries import Call, safe
from koperta.masking import masked_json
from koperta.protocol.payload import text_of
from koperta.text import one_line


def call_entry(key: str, time: float, description: str, details: str = "") -> Call:
    """`description` is as the hooks have it. `details` are left out if the title has them all."""
    title, details = one_line(wording.call_title(description)), safe(details)
    return Call(key, time, title, "" if title.endswith(details) else details)


def listed(arguments: Json) -> str:
    """Put each argument on a line of its own."""
    return "\n".join(
        f"{name}: {text_of(masked_json(value, name))}" for name, value in arguments.items()
    )
