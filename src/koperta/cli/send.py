"""`koperta send`."""

from argparse import Namespace

from koperta.cli.output import Exit, complain, if_printable, say
from koperta.cli.standard_input import read_input
from koperta.client.api import open_channel
from koperta.client.sending import Outgoing, send
from koperta.errors import KopertaError
from koperta.protocol.decoding import NotAnEnvelope, decode
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import Action, MessageType, Status


def send_envelope(options: Namespace) -> int:
    outgoing = Outgoing(
        sender=options.sender,
        recipient=options.recipient,
        action=options.action,
        text=options.text,
        status=options.status and Status(options.status),
        type=options.type and MessageType(options.type),
        corr_id=options.corr,
        must_be_seen=options.ack,
        payload=_payload(options.payload),
    )
    channel = open_channel(options.path, skip_history=False)
    try:
        message, warnings = send(channel, outgoing)
    except TypeError as error:  # Python reads numbers such as NaN, which JSON lacks.
        raise KopertaError(str(error)) from None
    for warning in warnings:
        complain(f"written, but {warning.why}")
    if message.action.startswith("user.") and message.action not in set(Action):
        complain(
            f"written, but {message.action} is no known action. "
            "To ask the user, send user.approval, user.input or user.notice."
        )
    location = channel.journal.location
    with if_printable():
        say(str(location.path if location.is_lines else location.path / message.where))
    return Exit.OK


def _payload(given: str) -> Json:
    raw = read_input("--payload -") if given == "-" else given.encode("utf-8", "backslashreplace")
    try:
        return decode(raw)
    except NotAnEnvelope as error:
        raise KopertaError(f"--payload must be a JSON object: {error}.") from None
