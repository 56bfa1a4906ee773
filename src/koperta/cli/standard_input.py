"""Standard input, for the arguments that take `-`."""

import sys

from koperta.errors import KopertaError, explaining
from koperta.protocol.vocabulary import MAX_BYTES


def read_input(argument: str) -> bytes:
    """All of standard input. `argument` is what asked for it, for an error to name."""
    with explaining(f"{argument} cannot read standard input"):
        raw = sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
    if len(raw) > MAX_BYTES:
        raise KopertaError(f"{argument} got more than {MAX_BYTES >> 20} MiB, a message's limit.")
    if not raw.strip():
        raise KopertaError(f"{argument} got nothing on standard input.")
    return raw


def as_text(raw: bytes, argument: str) -> str:
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise KopertaError(f"{argument} must be text in UTF-8.") from None
