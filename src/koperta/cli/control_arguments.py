"""The arguments of the commands that start, reach, interrupt and land coding agents."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from koperta.adapters.coding.agent import agent_names
from koperta.cli.steering_arguments import AddCommand

_RUN = "a conversation's branch, worktree or path; or a project that has only one run"


def add_control_commands(command: AddCommand) -> None:
    sub = command("start", "control:start")
    sub.usage = "koperta start AGENT TASK [--dir DIR] [--no-worktree] [-- CLIENT ARGS]"
    sub.add_argument("agent", choices=agent_names(), help="which client to start")
    sub.add_argument("task", metavar="TASK", help="what it is to do")
    sub.add_argument("--dir", type=Path, default=Path(), help="the project (default: .)")
    sub.add_argument(
        "--no-worktree", action="store_true", help="work in that folder, on its present branch"
    )
    for name in ("attach", "interrupt", "resume", "merge", "discard"):
        sub = command(name, f"control:{name}")
        sub.add_argument("path", type=Path, metavar="RUN", help=_RUN)
        if name in ("merge", "discard"):
            sub.add_argument("-y", "--yes", action="store_true", help="do it without asking")


def parse_start(parser: ArgumentParser, arguments: Sequence[str]) -> Namespace:
    """What follows `--` is the client's. A task may begin with a dash, which argparse refuses."""
    own = list(takewhile(lambda word: word != "--", arguments))
    options = Namespace(client_arguments=list(arguments[len(own) + 1 :]))
    task = own[1] if len(own) > 1 and own[0] in agent_names() else ""
    if task.startswith("-") and task.partition("=")[0] not in parser._option_string_actions:
        own[1] = f" {task}"
    return parser.parse_intermixed_args(own, options)
