"""Gets a signed parcel to a relay, and learns what became of it.

The sender first greets the relay, which answers with a reading of its own clock. The deadline is
counted from that reading and signed. So no two clocks need agree, and a server that holds a parcel
back until the sender has given up can no longer have it written.
"""

import time
from contextlib import suppress

from koperta.errors import Changed, Closed, KopertaError, TimedOut
from koperta.protocol.answer import Answer
from koperta.protocol.decoding import TOO_LARGE
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import MAX_BYTES
from koperta.relay.keys import RelayKeys
from koperta.relay.server import Command, Server, ServerFault, ServerLost
from koperta.relay.url import ServerUrl
from koperta.relay.wire import Garbled, Outcome, Parcel
from koperta.signing.openssh import SigningKey
from koperta.signing.seal import Seal, new_token

_LONGEST_WINDOW_S = 600.0  # A parcel may be written for at most this many seconds.
_WRITING_S = 1.0  # A write that began just before the deadline gets this many seconds.
_REPEAT_PAUSE_S = 1.0
_RETRY_PAUSE_S = 0.2
_INBOX_LENGTH = 1000


def deliver(
    url: ServerUrl,
    keys: RelayKeys,
    seal: Seal,
    content: Json,
    answer: Answer,
    key: SigningKey,
    timeout_s: float,
) -> Outcome:
    """Blocks until it is written. Raises Closed, Changed, TimedOut, or KopertaError if refused."""
    with Server(url) as server:
        ready = _exchange(server, keys, new_token(), None, time.monotonic() + timeout_s)
        if ready is None:
            raise TimedOut(
                f"The relay on {keys.machine} did not answer in {timeout_s:g} s, "
                "so nothing was sent."
            )
        greeted_at = time.monotonic()
        deadline = ready.clock + int(min(timeout_s, _LONGEST_WINDOW_S) * 1000)
        terms = {"machine": keys.machine, "session": ready.session, "deadline": deadline}
        seal = seal.model_copy(update=terms).signed(content, key)
        parcel = Parcel(seal=seal, content=content, answer=answer).to_bytes()
        if len(parcel) > MAX_BYTES:
            raise KopertaError(f"It is {TOO_LARGE}.")
        give_up_at = greeted_at + (seal.deadline - ready.clock) / 1000 + _WRITING_S
        outcome = _exchange(server, keys, seal.nonce, parcel, give_up_at)
    if outcome and outcome.kind == "expired":
        # The word may be the server's own. Only the deadline makes a time-out final.
        time.sleep(max(0.0, give_up_at - time.monotonic()))
    return _if_written(outcome, keys.machine)


def _if_written(outcome: Outcome | None, machine: str) -> Outcome:
    if outcome is None:
        raise TimedOut(
            f"The relay on {machine} stopped answering. It will not write this any more. "
            "If it did so just before, the run will show that once the relay is back."
        )
    match outcome.kind:
        case "written":
            return outcome
        case "closed":
            raise Closed(outcome.why)
        case "changed":
            raise Changed(outcome.why)
        case "expired":
            raise TimedOut(f"The relay on {machine} did not write it. {outcome.why}")
    raise KopertaError(f"The relay on {machine} refused it. {outcome.why}")


def _exchange(
    server: Server, keys: RelayKeys, nonce: str, parcel: bytes | None, give_up_at: float
) -> Outcome | None:
    """Post a parcel, or with None a greeting, until the relay answers or the time is up.

    It is posted again and again because the server may lose it. The relay knows it by its nonce.
    """
    fields: Command = ("nonce", nonce) if parcel is None else ("nonce", nonce, "parcel", parcel)
    # Only the relay makes its inbox, so that nothing is left behind that would never expire.
    posting = ("XADD", keys.inbox, "NOMKSTREAM", "MAXLEN", "~", _INBOX_LENGTH, "*", *fields)
    while (left := give_up_at - time.monotonic()) > 0:
        try:
            is_posted = server.run(posting)[0] is not None
            pause = min(left, _REPEAT_PAUSE_S if is_posted else _RETRY_PAUSE_S)
            for _, entry in server.await_entries(keys.outcome(nonce), "0", 1, pause):
                with suppress(Garbled):
                    return Outcome.read(entry.get("outcome", b""))
                time.sleep(pause)
        except ServerFault as fault:
            # Once a parcel may be out, giving up early would let it be written afterwards.
            if parcel is None and not isinstance(fault, ServerLost):
                raise
            time.sleep(_RETRY_PAUSE_S)
    return None
