"""The arguments of the commands that act on runs unasked, such as `tell` and `undo`."""

import math
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

from koperta.cli.relay_arguments import add_signing, path_or_url
from koperta.system.paths import user_path

AddCommand = Callable[[str, str], ArgumentParser]
"""Declares a command from its name and its handler."""

_RUN = "a run, or a project or URL that has only one"


def days(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def add_steering_commands(command: AddCommand) -> None:
    sub = command("tell", "steer:tell")
    sub.add_argument("path", type=path_or_url, metavar="PATH", help=_RUN)
    sub.add_argument("text", metavar="TEXT", help="what to tell it")
    sub.add_argument(
        "--stage", default="", metavar="NAME", help="who hears it (default: whoever leads the run)"
    )
    add_signing(sub)

    sub = command("abort", "steer:abort")
    sub.add_argument("path", type=path_or_url, metavar="PATH", help=_RUN)
    sub.add_argument(
        "--stage", default="", metavar="NAME", help="which to stop (default: the only one at work)"
    )
    sub.add_argument("-m", "--message", default="", metavar="REASON", help="why, for it to read")
    add_signing(sub)

    sub = command("undo", "undo:undo")
    sub.add_argument("path", type=user_path, metavar="PATH", help="a run, or its project")
    what = sub.add_mutually_exclusive_group()
    what.add_argument(
        "--to", metavar="CHECKPOINT", help="undo all since this number, stage, turnN or start"
    )
    what.add_argument("--redo", action="store_true", help="take the last undo back")
    what.add_argument("--list", action="store_true", help="only list the checkpoints")
    sub.add_argument("--yes", action="store_true", help="do not ask after showing the diff")

    sub = command("commit", "undo:commit")
    sub.add_argument("path", type=user_path, metavar="PATH", help="a run, or its project")
    sub.add_argument("-m", "--message", required=True, metavar="TEXT", help="the commit's message")

    sub = command("prune", "prune:prune")
    sub.add_argument("path", type=Path, nargs="?", metavar="PATH", help="a project (default: .)")
    sub.add_argument(
        "--all", action="store_true", help="cover every project that koperta has run in"
    )
    sub.add_argument(
        "--older-than",
        type=days,
        default=1.0,
        metavar="DAYS",
        help="only those unchanged for this long (default: 1)",
    )
    choice = sub.add_mutually_exclusive_group()
    choice.add_argument("-y", "--yes", action="store_true", help="remove them without asking")
    choice.add_argument("-n", "--dry-run", action="store_true", help="only list them")
