"""Makes the names of message files: `<number>-<from>-<action>.json`.

This stands apart from `naming`, which reads them and imports more than an activity hook may.
"""

import re


def name_part(word: str) -> str:
    """`word` as it may stand in a file name on any platform."""
    return re.sub(r"[^A-Za-z0-9._-]", "_", word)[:80]


def file_name(number: int, sender: str, action: str) -> str:
    return f"{number:03}-{name_part(sender)}-{name_part(action)}.json"
