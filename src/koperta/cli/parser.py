"""The command line: every command, argument and flag."""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from koperta.adapters.coding.agent import agent_names
from koperta.cli import command_help
from koperta.cli.asking_arguments import declare_ask, declare_print, declare_send
from koperta.cli.control_arguments import add_control_commands, parse_start
from koperta.cli.output import without_passwords
from koperta.cli.relay_arguments import (
    add_relay,
    add_signers,
    add_signing,
    local_path,
    path_or_url,
)
from koperta.cli.serve_arguments import DEMO_PORT, PORT, add_devices, add_listening
from koperta.cli.steering_arguments import add_steering_commands

_PATH = "a project, a run's folder, a message file or a JSON Lines file"
_PATH_OR_URL = f"{_PATH}; or a server's URL"


class Parser(argparse.ArgumentParser):
    commands: dict[str, argparse.ArgumentParser]
    usage_exit = 2

    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings
        )
        # Windows PowerShell leaves `~` to the program. This covers every argument of type Path.
        self.register("type", Path, local_path)

    def error(self, message: str) -> NoReturn:
        self.print_usage(sys.stderr)
        self.exit(self.usage_exit, f"{self.prog}: {without_passwords(message)}\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"koperta {version('koperta')}")
        parser.exit()


def seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def speed(text: str) -> float:
    if seconds(text) == 0:
        raise ValueError(text)
    return float(text)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = build_parser()
    first = arguments[0] if arguments else ""
    if first in ("-h", "--help", "--version"):
        return parser.parse_args(arguments)
    if first == "start":
        return parse_start(parser.commands[first], arguments[1:])
    if first in parser.commands:
        return parser.commands[first].parse_intermixed_args(arguments[1:])
    return parser.commands["watch"].parse_intermixed_args(arguments)


def build_parser() -> Parser:
    parser = Parser(
        prog="koperta",
        usage="koperta [PATH...]\n       koperta COMMAND ...",
        description=command_help.overview(),
        epilog="`koperta COMMAND --help` tells more. To look around, try `koperta demo`.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    # argparse cannot group commands, so the description lists them.
    group = parser.add_subparsers(prog="koperta", metavar="COMMAND", help=argparse.SUPPRESS)
    parser.commands = {}

    def command(name: str, handler: str) -> Parser:
        sub = group.add_parser(
            name, description=command_help.description(name), epilog=command_help.epilog(name)
        )
        sub.set_defaults(handler=handler)
        parser.commands[name] = sub
        return sub

    def path_of(sub: Parser) -> None:
        sub.add_argument("path", type=Path, metavar="PATH", help=_PATH)

    def path_or_url_of(sub: Parser) -> None:
        sub.add_argument("path", type=path_or_url, metavar="PATH", help=_PATH_OR_URL)

    def timeout_of(sub: Parser, default: float | None = None) -> None:
        text = f"give up after S seconds (default: {default or 'never'})"
        sub.add_argument("--timeout", type=seconds, metavar="S", default=default, help=text)

    def places_of(sub: Parser) -> None:
        sub.add_argument(
            "paths",
            type=path_or_url,
            nargs="*",
            metavar="PATH",
            help=f"{_PATH_OR_URL} (default: .)",
        )
        sub.add_argument(
            "--all", action="store_true", help="cover every project that koperta has run in"
        )

    def theme_of(sub: Parser) -> None:
        sub.add_argument("--theme", metavar="NAME", help="a theme for this time only")

    sub = command("watch", "screens:watch")
    places_of(sub)
    sub.add_argument("--read-only", action="store_true", help="look on, and write nothing")
    add_signing(sub)
    theme_of(sub)

    sub = command("serve", "serve:serve")
    places_of(sub)
    add_listening(sub, PORT)
    add_signing(sub)

    add_devices(command("devices", "devices:devices"))

    sub = command("demo", "screens:demo")
    sub.add_argument(
        "--scene",
        choices=["harness", "agents"],
        default="harness",
        help="start with one orchestrator's run (the default), or with a board of several agents",
    )
    sub.add_argument("--dir", type=Path, help="keep the demo's files in this new or empty folder")
    sub.add_argument("--speed", type=speed, default=1.0, metavar="N", help="run N times faster")
    theme_of(sub)
    web = "serve both scenes as a page, as `serve` does"
    sub.add_argument(
        "--web",
        dest="handler",
        action="store_const",
        const="serve:demo",
        default="screens:demo",
        help=web,
    )
    add_listening(sub, DEMO_PORT)

    sub = command("replay", "screens:replay")
    path_of(sub)
    sub.add_argument(
        "--speed", type=speed, default=32.0, metavar="N", help="N times real time (default: 32)"
    )
    theme_of(sub)

    sub = command("status", "status:status")
    sub.add_argument("path", type=path_or_url, nargs="?", metavar="PATH", help=_PATH_OR_URL)
    sub.add_argument(
        "--all", action="store_true", help="cover every project that koperta has run in"
    )
    sub.add_argument("--json", action="store_true", help="print JSON")

    sub = command("log", "log:log")
    path_or_url_of(sub)
    sub.add_argument("-f", "--follow", action="store_true", help="go on as messages arrive")
    sub.add_argument("--json", action="store_true", help="print whole envelopes as JSON Lines")
    sub.add_argument(
        "--filter",
        action="append",
        default=[],
        metavar="QUERY",
        help="as in the app: words and field:pattern, negated by ! or -",
    )

    sub = command("reply", "reply:reply")
    path_or_url_of(sub)
    sub.add_argument("msg_id", metavar="MSG_ID", help="the prompt's id, as `status` shows it")
    choice = sub.add_mutually_exclusive_group()
    for flag, decision, text in (
        ("--approve", "approved", "approve it"),
        ("--reject", "rejected", "reject it, with the reason in -m"),
        ("--ack", "acknowledged", "acknowledge a notice"),
        ("--abort", "aborted", "ask for its stage to stop"),
    ):
        choice.add_argument(flag, dest="decision", action="store_const", const=decision, help=text)
    choice.add_argument("--answer", metavar="TEXT", help="answer a question")
    sub.add_argument(
        "--value",
        action="append",
        default=[],
        metavar="FIELD=TEXT",
        help="fill a form's field, named by its number or its question; may be repeated",
    )
    sub.add_argument("-m", "--message", default="", metavar="NOTE", help="a note or a reason")
    sub.add_argument(
        "--edit", metavar="TEXT", help="approve this command or plan instead; - reads it"
    )
    sub.add_argument("--mode", help="approve with one of the modes that the asker offers")
    sub.add_argument("--always", action="store_true", help="add a rule that allows this tool call")
    sub.add_argument(
        "--allow", choices=("call", "prefix", "edits"), help="what --always allows; default: call"
    )
    sub.add_argument(
        "--for",
        dest="scope",
        choices=("project", "conversation"),
        help="where --always holds; default: project",
    )
    add_signing(sub)

    add_relay(command("relay", "relay:relay"))

    add_steering_commands(command)
    add_control_commands(command)

    sub = command("wait", "wait:wait")
    path_of(sub)
    sub.add_argument(
        "msg_id",
        nargs="?",
        metavar="MSG_ID",
        help="the prompt (default: that file's, or the newest)",
    )
    declare_print(sub)
    timeout_of(sub)

    sub = command("ask", "asking:ask")
    path_of(sub)
    declare_ask(sub)
    timeout_of(sub)

    sub = command("send", "send:send_envelope")
    path_of(sub)
    declare_send(sub)

    sub = command("auto", "auto:auto")
    path_of(sub)
    sub.add_argument(
        "--rules",
        type=Path,
        metavar="FILE",
        help="the rules to apply (default: your own rules.toml)",
    )

    path_of(command("report", "report:print_report"))

    sub = command("check", "status:check")
    path_of(sub)
    add_signers(sub, "also find each reply that lacks a good signature")
    sub.add_argument("--json", action="store_true", help="print JSON")

    sub = command("hook", "hook:hook")
    sub.usage_exit = 1  # The agents take 2 for a refusal of the tool.
    sub.add_argument("program", choices=agent_names(), help="the agent, which runs this itself")
    choice = sub.add_mutually_exclusive_group()
    for mode, text in (
        ("connected", "record any event, and give way if no koperta watches"),
        ("listen", "stay in the background, to wake the agent with a message"),
    ):
        choice.add_argument(f"--{mode}", dest="mode", action="store_const", const=mode, help=text)
    timeout_of(sub, 570)

    sub = command("init", "init:init")
    targets = ["harness", *agent_names()]
    sub.add_argument(
        "target",
        nargs="?",
        choices=targets,
        help="what to connect (default: say what to run)",
    )
    sub.add_argument(
        "--lang",
        choices=["en", "pl"],
        help="the language of the harness's instructions (default: as before, or en)",
    )
    choice = sub.add_mutually_exclusive_group()
    choice.add_argument(
        "--write", action="store_true", help="add the hooks, and for the harness its instructions"
    )
    choice.add_argument("--remove", action="store_true", help="take them out again")
    choice.add_argument(
        "--output", type=Path, metavar="FILE", help="write to this file instead of printing"
    )
    sub.add_argument(
        "--user", action="store_true", help="use your own settings, which hold in every project"
    )
    sub.add_argument("--dir", type=Path, default=Path(), help="the project (default: .)")

    sub = command("doctor", "doctor:doctor")
    sub.add_argument("--dir", type=Path, default=Path(), help="the project (default: .)")

    command("schema", "schema:schema")

    sub = command("completion", "completion:completion")
    sub.add_argument("shell", choices=["bash", "zsh", "fish", "powershell"], help="your shell")
    return parser
