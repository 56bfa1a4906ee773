"""`koperta init`: the harness's instructions, and a coding agent's hooks."""

import sys
from argparse import Namespace
from pathlib import Path

from koperta.adapters.coding import settings
from koperta.adapters.coding.agent import CodingAgent, all_agents, load_agent
from koperta.adapters.harness import setup
from koperta.adapters.harness.instructions import INSTRUCTIONS
from koperta.cli.output import complain, say, say_json
from koperta.errors import KopertaError, explaining
from koperta.system.files import retry_if_locked
from koperta.system.programs import find_program
from koperta.system.streams import legacy_code_page, may_garble
from koperta.text import to_json

_HARNESS = "harness"


def init(options: Namespace) -> None:
    if options.target == _HARNESS and options.user:
        raise KopertaError("The harness is set up in one project at a time, so it takes no --user.")
    if options.output and options.target is None:
        raise KopertaError("--output needs to know which part: name harness or a coding agent.")
    if not options.dir.is_dir():
        raise KopertaError(f"{options.dir} is not a folder.")
    agent = load_agent(setup.RUNS_IN if options.target in (None, _HARNESS) else options.target)
    if options.target is None and not (options.write or options.remove):
        _print_overview()
    elif options.target != _HARNESS:
        _set_up(agent, options)
    elif options.write:
        _set_up_harness(agent, options)
    elif options.remove:
        _take_down_harness(agent, options)
    elif options.output:
        _add_instructions(options.output, INSTRUCTIONS[options.lang or "en"])
    else:
        _print_instructions(INSTRUCTIONS[options.lang or "en"])
    if not (options.remove or find_program("koperta")):
        complain("koperta is not on PATH, where the orchestrator and the hooks will look for it.")


def _print_overview() -> None:
    parts = {_HARNESS: "the refactor-legacy harness (--lang pl for Polish)"}
    parts |= {agent.name: f"{agent.title} alone" for agent in all_agents()}
    say("Run one of these in your project, and then `koperta` in a second terminal:\n")
    for name, purpose in parts.items():
        say(f"  koperta init {f'{name} --write':<19}  {purpose}")
    say("\nWithout --write, each prints what it would add. --remove takes that out again.")


def _set_up_harness(agent: CodingAgent, options: Namespace) -> None:
    verb = "now has" if setup.set_up(options.dir, agent, options.lang) else "already has"
    path = options.dir / agent.settings_file
    say(
        f"{options.dir / setup.INSTRUCTIONS_FILE} {verb} the orchestrator's instructions.\n"
        f"{path} {verb} koperta's hooks. {agent.title} may run `koperta send`, `wait` and\n"
        "`status`, and write in refactor-result folders, without asking.\n"
        "Start `koperta` here in a second terminal, and the harness in a new conversation."
    )
    for obstacle in settings.obstacles(agent, options.dir, path):
        complain(obstacle)


def _take_down_harness(agent: CodingAgent, options: Namespace) -> None:
    changed = setup.take_down(options.dir, agent)
    say(f"This project is {'no longer' if changed else 'not'} set up for the harness.")
    if settings.hook_commands(options.dir / agent.settings_file, agent):
        say(f"{agent.title} stays connected. `koperta init {agent.name} --remove` ends that.")


def _set_up(agent: CodingAgent, options: Namespace) -> None:
    path = agent.user_settings() if options.user else options.dir / agent.settings_file
    if options.remove:
        changed = settings.change_settings(path, agent, settings.without_koperta)
        say(f"{path} {'no longer has' if changed else 'has none of'} koperta's hooks.")
    elif options.write:
        changed = settings.change_settings(path, agent, settings.with_koperta)
        say(f"{path} {'now has' if changed else 'already has'} koperta's hooks.\n{agent.advice}")
        for obstacle in settings.obstacles(agent, options.dir, path):
            complain(obstacle)
    elif options.output:
        _write_new(options.output, to_json(settings.with_koperta({}, agent), indent=2) + "\n")
    else:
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
    with explaining(f"Cannot write {path}"):
        try:
            present = path.read_bytes().decode("utf-8") if path.is_file() else ""
        except UnicodeDecodeError:
            raise KopertaError(f"{path} was left as it is: it is not UTF-8.") from None
        if instructions in present.replace("\r\n", "\n"):
            say(f"{path} already has the instructions.")
            return
        gap = "" if not present else "\n" if present.endswith("\n") else "\n\n"
        newline = "\r\n" if "\r\n" in present else "\n"
        with retry_if_locked(lambda: path.open("a", encoding="utf-8", newline=newline)) as file:
            file.write(gap + instructions)
    say(f"{path} now has the instructions.")


def _write_new(path: Path, text: str) -> None:
    if path.exists():
        raise KopertaError(f"{path} exists. To add to settings, use --write.")
    with explaining(f"Cannot write {path}"), path.open("xb") as file:
        file.write(text.encode())
    say(f"{path} now has koperta's hooks.")
