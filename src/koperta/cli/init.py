"""`koperta init`: the harness's instructions, and a coding agent's hooks."""

import sys
from argparse import Namespace
from pathlib import Path

from koperta.adapters.coding import settings
from koperta.adapters.coding.agent import CodingAgent, load_agent
from koperta.adapters.coding.obstacles import obstacles
from koperta.adapters.harness.instructions import INSTRUCTIONS
from koperta.cli.output import Exit, complain, say, say_json
from koperta.errors import KopertaError, cause_of
from koperta.system.files import retry_if_locked
from koperta.system.programs import find_program
from koperta.system.streams import legacy_code_page, may_garble
from koperta.text import to_json

_HARNESS = "harness"
_HARNESS_RUNS_IN = "claude-code"


def init(options: Namespace) -> int:
    """With a target, print that part alone, so that it can be sent to a file."""
    _check(options)
    instructions = INSTRUCTIONS[options.lang]
    if options.target == _HARNESS and options.output:
        _add_instructions(options.output, instructions)
    elif options.target == _HARNESS:
        _print_instructions(instructions)
    else:
        if options.target is None and not options.remove:
            _print_instructions(f"# Add this to the orchestrator's instructions:\n\n{instructions}")
        _set_up(load_agent(options.target or _HARNESS_RUNS_IN), options)
    if not (options.remove or find_program("koperta")):
        complain("koperta is not on PATH, where the orchestrator and the hooks will look for it.")
    return Exit.OK


def _check(options: Namespace) -> None:
    if options.target == _HARNESS and (options.write or options.remove or options.user):
        raise KopertaError(
            "--write, --remove and --user are for a coding agent's settings. "
            "Paste the instructions in, or add them to a file with --output."
        )
    if options.output and options.target is None:
        raise KopertaError("--output needs to know which part: name harness or a coding agent.")
    if not options.dir.is_dir():
        raise KopertaError(f"{options.dir} is not a folder.")


def _set_up(agent: CodingAgent, options: Namespace) -> None:
    path = agent.user_settings() if options.user else options.dir / agent.settings_file
    if options.remove:
        changed = settings.change_settings(path, agent, settings.without_koperta)
        say(f"{path} {'no longer has' if changed else 'has none of'} koperta's hooks.")
    elif options.write:
        changed = settings.change_settings(path, agent, settings.with_koperta)
        say(f"{path} {'now has' if changed else 'already has'} koperta's hooks.\n{agent.advice}")
        for obstacle in obstacles(agent, options.dir, path):
            complain(obstacle)
    elif options.output:
        _write_new(options.output, to_json(settings.with_koperta({}, agent), indent=2) + "\n")
    else:
        if options.target is None:
            say(f"# Add this to {path}, or run `koperta init --write`:\n")
        say_json(settings.with_koperta({}, agent), indent=2)


def _print_instructions(text: str) -> None:
    say(text)
    if not text.isascii() and may_garble(sys.stdout) and (page := legacy_code_page()):
        complain(
            f"PowerShell would read this UTF-8 as code page {page}, and garble its letters. "
            "`koperta init harness --output FILE` writes the file itself."
        )


def _add_instructions(path: Path, instructions: str) -> None:
    """Add them to the end of a file, once. A shell's `>>` may garble letters or write UTF-16."""
    try:
        present = path.read_bytes().decode("utf-8") if path.is_file() else ""
        if instructions in present.replace("\r\n", "\n"):
            say(f"{path} already has the instructions.")
            return
        gap = "" if not present else "\n" if present.endswith("\n") else "\n\n"
        newline = "\r\n" if "\r\n" in present else "\n"
        with retry_if_locked(lambda: path.open("a", encoding="utf-8", newline=newline)) as file:
            file.write(gap + instructions)
    except UnicodeDecodeError:
        raise KopertaError(f"{path} was left as it is: it is not UTF-8.") from None
    except OSError as error:
        raise KopertaError(f"Cannot write {path}: {cause_of(error)}.") from None
    say(f"{path} now has the instructions.")


def _write_new(path: Path, text: str) -> None:
    try:
        with path.open("xb") as file:
            file.write(text.encode())
    except FileExistsError:
        raise KopertaError(f"{path} exists. To add to settings, use --write.") from None
    except OSError as error:
        raise KopertaError(f"Cannot write {path}: {cause_of(error)}.") from None
    say(f"{path} now has koperta's hooks.")
