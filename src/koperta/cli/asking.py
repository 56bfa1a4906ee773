"""`koperta ask`."""

from argparse import Namespace

from koperta.cli.given_files import STANDARD_INPUT, name_in_project, payload_in, read_text, text_in
from koperta.cli.output import complain
from koperta.cli.wait import print_reply
from koperta.client.api import open_channel, stage_name
from koperta.client.keys import start_asking
from koperta.client.questions import approval_of, tool_call_of
from koperta.errors import Closed, KopertaError
from koperta.journal.destination import run_to_write
from koperta.protocol import payload
from koperta.protocol.address import address
from koperta.protocol.payload import Json
from koperta.protocol.prompts import Form, Notice, PromptModel
from koperta.protocol.vocabulary import PromptKind
from koperta.system.processes import note_stop_signals


def ask(options: Namespace) -> int:
    _check_flags(options)
    sender = stage_name(options.sender)
    location = run_to_write(options.path, sender=address(sender))
    project = location.project
    if options.text_file:
        options.text = text_in(options.text_file, project)
    files = [file for file in options.file if file != STANDARD_INPUT]
    body = payload_in(options.payload_file, project) if options.payload_file else {}
    if options.option:
        body["options"] = options.option
    if STANDARD_INPUT in options.file:
        body["plan"] = read_text("--file", STANDARD_INPUT)
    elif options.editable and options.command is None:
        body["plan"] = read_text("--file", files.pop())
    if shown := [name_in_project("--file", file, project) for file in files]:
        body["pliki"] = payload.list_at(body, "pliki") + payload.file_fields(shown, [])["pliki"]
    fields = _prompt(options, sender, body).envelope_fields(body)
    signals = note_stop_signals()
    if not options.path.exists():
        complain(f"{options.path} does not exist, so it is made. Watch it with koperta.")
    channel = open_channel(location)
    channel.warn = complain
    try:
        asking = start_asking(channel, sender, fields, options.key)
        reply = asking.wait(options.timeout, give_up=lambda: bool(signals))
    except TypeError as error:  # Python reads numbers such as NaN, which JSON lacks.
        raise KopertaError(str(error)) from None
    except Closed as error:
        if not signals:
            raise
        complain(str(error))
        return 128 + signals[0]
    return print_reply(reply, options.print)


def _check_flags(options: Namespace) -> None:
    if (options.text is None) == (options.text_file is None):
        raise KopertaError("ask takes either a TEXT or --text-file.")
    if options.option and options.kind != PromptKind.INPUT:
        raise KopertaError("--option goes with --input.")
    if (options.command is not None or options.editable) and options.kind != PromptKind.APPROVAL:
        raise KopertaError("--command and --editable go with --approval.")
    if options.command is not None and (options.file or not options.command.strip()):
        raise KopertaError("--command needs a command, and takes no --file.")
    if options.editable and options.command is None and len(options.file) != 1:
        raise KopertaError("--editable needs the one thing to edit: a --command, or one --file.")


def _prompt(options: Namespace, sender: str, body: Json) -> PromptModel:
    if options.command is not None:
        arguments = {"command": options.command}
        return tool_call_of(
            sender, "shell", arguments, purpose=options.text, editable=options.editable
        )
    if options.kind == PromptKind.APPROVAL:
        return approval_of(options.text, body, options.editable)
    return (Form if options.kind == PromptKind.INPUT else Notice)(text=options.text)
