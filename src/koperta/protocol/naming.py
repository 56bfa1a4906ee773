"""What the name of a message file tells."""

import re

from koperta.protocol.dialects import read_action
from koperta.protocol.vocabulary import QUESTIONS, is_test_request

_PARTS = re.compile(r"[0-9]+-(.+)-([^-]+)\.json", re.IGNORECASE)


def is_message_name(name: str) -> bool:
    """Whether a file may be a message. Hidden files are editors' and systems' own."""
    return name[-5:].lower() == ".json" and name[0] != "."


def sender_and_action(name: str) -> tuple[str, str] | None:
    match = _PARTS.fullmatch(name)
    return (match[1].lower(), read_action(match[2])) if match else None


def names_a_question(name: str) -> bool:
    sender, action = sender_and_action(name) or ("", "")
    return sender != "user" and (action in QUESTIONS or is_test_request(action))
