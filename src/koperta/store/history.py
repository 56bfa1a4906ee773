"""What the names in a folder of messages tell, without reading the run."""

import os
from heapq import nlargest
from pathlib import Path

from koperta.protocol import naming
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.store.folder_append import file_number
from koperta.system import files

_RECENT = 100  # A writer reads this many messages to learn the run's spelling and numbers.


def skippable(folder: Path, names: set[str]) -> set[str]:
    """The old messages that a new asker need not read.

    All that can reach it from the past is an abort or a message of the user's. If there is one,
    it takes the whole run to know whether that has been delivered.
    """
    if len(names) <= 2 * _RECENT:
        return set()
    users = [name for name in names if "-user-" in name.lower()]
    if any(_may_steer(folder / name) for name in users if naming.is_message_name(name)):
        return set()
    return names.difference(nlargest(_RECENT, names, key=file_number))


def _may_steer(path: Path) -> bool:
    try:
        words = files.read_regular(path, MAX_BYTES)[0].replace(b"\0", b"").lower()
    except (OSError, files.TooLarge):
        return True
    return b"abort" in words or b"user.message" in words


def may_hold_a_question(folder: Path) -> bool:
    """Whether someone waits in this run, or it has more questions than last words on them."""
    try:
        names = os.listdir(folder)
    except OSError:
        return True
    if any(name.startswith(".koperta-asker-") for name in names):
        return True
    about_the_user = [name for name in names if "-user." in name]
    asked = sum(naming.names_a_question(n) or "-user.notice" in n for n in about_the_user)
    ended = sum(n.endswith(("-user.received.json", "-user.withdrawn.json")) for n in about_the_user)
    return asked > ended
