"""`koperta wait`, `koperta ask` and `koperta hook`."""

import os
import signal
import sys
from argparse import Namespace
from pathlib import Path

from koperta.agent.asking import Asking
from koperta.agent.claude_code import read_event
from koperta.agent.client import open_channel, prompt_fields, stage_name
from koperta.agent.reply import Reply
from koperta.agent.waiting import wait_for_reply
from koperta.cli.output import Exit, complain, say
from koperta.errors import Closed, KopertaError
from koperta.protocol import payload
from koperta.protocol.decoding import MAX_BYTES, decode
from koperta.protocol.message import Message
from koperta.protocol.vocabulary import Decision, PromptKind
from koperta.text import to_json

_EXIT_FOR = {Decision.REJECTED: Exit.NO, Decision.ABORTED: Exit.ABORTED}
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def wait(options: Namespace) -> int:
    return _print_reply(wait_for_reply(options.path, options.msg_id, options.timeout))


def ask(options: Namespace) -> int:
    kind = PromptKind(options.kind)
    if options.option and kind is not PromptKind.INPUT:
        raise KopertaError("--option goes with --input.")
    sender = stage_name(options.sender)
    fields = prompt_fields(
        kind, options.text, {"options": options.option} if options.option else {}
    )
    signals = _note_stop_signals()
    if not options.path.exists():
        complain(f"{options.path} does not exist, so it is made. Watch it with koperta.")
    channel = open_channel(options.path)
    shown = [_in_project(file, channel.run.location.project) for file in options.file]
    fields["payload"] |= payload.file_fields(shown, [])
    try:
        asking = Asking(channel, sender, fields)
        return _print_reply(asking.wait(options.timeout, give_up=lambda: bool(signals)))
    except Closed as error:
        if not signals:
            raise
        complain(str(error))
        return 128 + signals[0]


def hook(options: Namespace) -> int:
    """Whatever goes wrong, print no decision and exit 0: Claude Code then asks by itself."""
    try:
        signals, parent = _note_stop_signals(), os.getppid()
        if event := read_event(decode(sys.stdin.buffer.read(MAX_BYTES + 1))):
            asking = Asking(
                open_channel(event.project, event.run_name), event.sender, event.prompt()
            )
            reply = asking.wait(options.timeout, lambda: bool(signals) or os.getppid() != parent)
            if decision := event.decision(Reply._of(reply)):
                say(to_json(decision))
    except Exception as error:
        complain(f"no decision: {error}")
    return Exit.OK


def _print_reply(reply: Message) -> int:
    assert reply.verdict is not None
    say(to_json(reply.fields))
    return _EXIT_FOR.get(reply.verdict.decision, Exit.OK)


def _note_stop_signals() -> list[int]:
    """A signal is only noted, so that it cannot strike in the middle of a write."""
    received: list[int] = []
    for name in _STOP_SIGNALS:
        number = getattr(signal, name, None)
        # One that is ignored, as under nohup, stays so.
        if number and (name == "SIGINT" or signal.getsignal(number) is not signal.SIG_IGN):
            signal.signal(number, lambda number, _: received.append(number))
    return received


def _in_project(file: Path, project: Path) -> str:
    found = [path.resolve() for path in (file, project / file) if path.is_file()]
    if not found:
        raise KopertaError(f"--file {file} is not a file.")
    for path in found:
        if path.is_relative_to(project):
            return path.relative_to(project).as_posix()
    raise KopertaError(f"--file {file} is outside {project}, so the app would not open it.")
