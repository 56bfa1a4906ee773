"""`koperta send` and `koperta schema`: for those who write envelopes themselves."""

from argparse import Namespace

from koperta.cli.given_files import STANDARD_INPUT, as_payload, payload_in, read, text_in
from koperta.cli.output import complain, say_json, say_outcome
from koperta.client.api import open_channel
from koperta.client.sending import Outgoing, send
from koperta.errors import KopertaError
from koperta.journal.destination import run_to_write
from koperta.protocol.address import address
from koperta.protocol.envelope import Envelope
from koperta.protocol.payload import Json
from koperta.protocol.vocabulary import Action, MessageType, Status
from koperta.store.location import Location


def send_envelope(options: Namespace) -> None:
    location = run_to_write(options.path, sender=address(options.sender))
    text_file, project = options.text_file, location.project
    outgoing = Outgoing(
        sender=options.sender,
        recipient=options.recipient,
        action=options.action,
        text=text_in(text_file, project) if text_file else options.text,
        status=options.status and Status(options.status),
        type=options.type and MessageType(options.type),
        message_id=options.id,
        corr_id=options.corr,
        must_be_seen=options.ack,
        payload=_payload(options, location),
    )
    channel = open_channel(location, skip_history=False)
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
    say_outcome(str(location.path if location.is_lines else location.path / message.where))


def _payload(options: Namespace, location: Location) -> Json:
    if options.payload_file:
        return payload_in(options.payload_file, location.project)
    if options.payload == "-":
        return as_payload(read("--payload", STANDARD_INPUT), "--payload")
    return as_payload(options.payload.encode("utf-8", "backslashreplace"), "--payload")


def schema(options: Namespace) -> None:
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    say_json(draft | Envelope.model_json_schema(by_alias=True), indent=2)
