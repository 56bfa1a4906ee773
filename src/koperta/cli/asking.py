"""`koperta ask`."""

from argparse import Namespace
from pathlib import Path

from koperta.cli.output import complain
from koperta.cli.standard_input import as_text, read_input
from koperta.cli.wait import print_reply
from koperta.client.api import open_channel, stage_name
from koperta.client.keys import start_asking
from koperta.client.questions import approval_of, tool_call_of
from koperta.errors import Closed, KopertaError, cause_of
from koperta.protocol import payload
from koperta.protocol.decoding import MAX_BYTES
from koperta.protocol.payload import Json
from koperta.protocol.prompts import Form, Notice, PromptModel
from koperta.protocol.vocabulary import PromptKind
from koperta.store.files import TooLarge, read_regular
from koperta.system.paths import path_within
from koperta.system.processes import note_stop_signals

_STANDARD_INPUT = Path("-")


def ask(options: Namespace) -> int:
    _check_flags(options)
    sender = stage_name(options.sender)
    files = [file for file in options.file if file != _STANDARD_INPUT]
    body: Json = {"options": options.option} if options.option else {}
    if _STANDARD_INPUT in options.file:
        body["plan"] = as_text(read_input("--file -"), "--file -")
    elif options.editable and options.command is None:
        body["plan"] = _text_of(files.pop())
    fields = _prompt(options, sender, body).envelope_fields(body)
    signals = note_stop_signals()
    if not options.path.exists():
        complain(f"{options.path} does not exist, so it is made. Watch it with koperta.")
    channel = open_channel(options.path)
    channel.warn = complain
    shown = [_in_project(file, channel.journal.location.project) for file in files]
    fields["payload"] |= payload.file_fields(shown, [])
    try:
        asking = start_asking(channel, sender, fields, options.key)
        reply = asking.wait(options.timeout, give_up=lambda: bool(signals))
    except Closed as error:
        if not signals:
            raise
        complain(str(error))
        return 128 + signals[0]
    return print_reply(reply, options.print)


def _check_flags(options: Namespace) -> None:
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


def _text_of(file: Path) -> str:
    try:
        return as_text(read_regular(file, MAX_BYTES)[0], f"--file {file}")
    except OSError as error:
        raise KopertaError(f"--file {file} cannot be read: {cause_of(error)}.") from None
    except TooLarge:
        raise KopertaError(f"--file {file} is too large to be edited.") from None


def _in_project(file: Path, project: Path) -> str:
    found = [path.absolute() for path in (file, project / file) if path.is_file()]
    if not found:
        raise KopertaError(f"--file {file} is not a file.")
    for path in found:
        if inside := path_within(path, project):
            return inside.as_posix()
    raise KopertaError(f"--file {file} is outside {project}, so the app would not open it.")
