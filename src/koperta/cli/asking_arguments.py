"""The arguments of the commands with which a program asks, sends and waits."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path

_STATUSES = ("blocked", "in_progress", "done", "failed", "needs_user")
_TYPES = ("request", "event", "dispatch", "response")
_TEXT_FILE = "read the text from this file of the project"
_PAYLOAD_FILE = "read the payload, a JSON object, from this file of the project"


def declare_print(command: ArgumentParser) -> None:
    command.add_argument(
        "--print",
        choices=["json", "answer", "note", "edited"],
        default="json",
        help="print the whole reply (default), or only its answer, its note or the edited text",
    )


def declare_ask(command: ArgumentParser) -> None:
    add = command.add_argument
    add("text", nargs="?", metavar="TEXT", help="what the user reads")
    add("--text-file", type=Path, metavar="FILE", help=_TEXT_FILE)
    add("--payload-file", type=Path, metavar="FILE", help=_PAYLOAD_FILE)
    choice = command.add_mutually_exclusive_group(required=True)
    for flag, kind, text in (
        ("--approval", "approval", "ask for a yes or a no"),
        ("--input", "input", "ask for an answer"),
        ("--notice", "ack", "ask for an acknowledgement"),
    ):
        choice.add_argument(flag, dest="kind", action="store_const", const=kind, help=text)
    add("--file", action="append", default=[], type=Path, help="a document to show; - reads one")
    add("--option", action="append", default=[], help="a choice, with --input; may be repeated")
    add("--command", help="with --approval: ask to run this here, for the purpose in TEXT")
    add("--editable", action="store_true", help="let the user edit the command or the one --file")
    add("--key", metavar="K", help="name the question, so that asking it again collects its answer")
    add("--from", dest="sender", default="agent", metavar="STAGE", help="who asks (default: agent)")
    declare_print(command)


def declare_send(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--from", dest="sender", required=True, metavar="NAME", help="the orchestrator or a stage")
    add("--to", dest="recipient", metavar="NAME", help="the recipient (default: the orchestrator)")
    add("--action", required=True, help="such as stage.start, user.approval or user.notice")
    add = command.add_mutually_exclusive_group().add_argument
    add("--text", default="", help="what the user reads")
    add("--text-file", type=Path, metavar="FILE", help=_TEXT_FILE)
    add = command.add_mutually_exclusive_group().add_argument
    add("--payload", default="{}", metavar="JSON", help="an object; - reads it from standard input")
    add("--payload-file", type=Path, metavar="FILE", help=_PAYLOAD_FILE)
    add = command.add_argument
    add("--status", choices=_STATUSES, help="the status (default: what fits the action)")
    add("--type", choices=_TYPES, help="the type (default: what fits the action)")
    add("--ack", action=BooleanOptionalAction, help="whether the user must see the text")
    add("--corr", metavar="ID", help="the id or the file of the message that this follows from")
    add("--id", help="the message's own id (default: as the harness makes them, such as e2-007)")
