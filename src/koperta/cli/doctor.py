"""`koperta doctor`: checks each link between the agents and koperta, and names the next step."""

import os
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from koperta import home, log
from koperta.adapters.coding import settings
from koperta.adapters.coding.agent import CodingAgent, all_agents
from koperta.cli.output import Exit, if_printable, say
from koperta.errors import KopertaError, cause_of
from koperta.hooks import place
from koperta.hooks.memory import HOOKS_FOLDER
from koperta.store import conversations
from koperta.system.programs import find_program
from koperta.text import visible


class Check(NamedTuple):
    result: Literal["ok", "note", "FIX"]
    link: str
    text: str


def doctor(options: Namespace) -> int:
    if not options.dir.is_dir():
        raise KopertaError(f"{options.dir} is not a folder.")
    checks = [
        _program("koperta", "Hooks look for it there: run `pipx ensurepath`, or add its folder."),
        _program("git", "Install it, or reviews cannot show what changed."),
        _program("tmux", "With it, `koperta start` runs agents in the background.", "note"),
        _state_folder(),
        *_agents(options.dir.resolve()),
        _last_fault(),
    ]
    width = max(len(check.link) for check in checks)
    with if_printable():
        for check in checks:
            say(visible(f"{check.result:4}  {check.link:{width}}  {check.text}"))
    return Exit.NO if any(check.result == "FIX" for check in checks) else Exit.OK


def _program(name: str, next_step: str, lack: Literal["note", "FIX"] = "FIX") -> Check:
    if path := find_program(name):
        return Check("ok", name, path)
    return Check(lack, name, f"It is not on PATH. {next_step}")


def _state_folder() -> Check:
    folder = home.state_folder()
    try:
        home.make_private_folder(folder)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        cause = "it is a file" if folder.is_file() else cause_of(error)
        text = f"{folder} cannot be written: {cause}. Mend that, or set KOPERTA_HOME."
        return Check("FIX", "state folder", text)
    return Check("ok", "state folder", str(folder))


def _agents(folder: Path) -> Iterator[Check]:
    """An agent that is not connected is a fault only if no other is."""
    agents = all_agents()
    checks = {agent: list(_hooks(agent, folder)) for agent in agents}
    for agent in agents:
        text = f"No hooks here. To connect it, run `koperta init {agent.name} --write`."
        result: Literal["note", "FIX"] = "note" if any(checks.values()) else "FIX"
        yield from checks[agent] or [Check(result, agent.title, text)]
    if not any(checks.values()):
        yield Check("note", "harness", "To set it up, run `koperta init harness --write` instead.")


def _hooks(agent: CodingAgent, folder: Path) -> Iterator[Check]:
    """Yields nothing if the agent has none of koperta's hooks."""
    project = place.project_at(agent, folder)
    checkout = place.working_checkout(folder, project)
    problems, written = [], None
    for path in dict.fromkeys(agent.settings_files(checkout)):
        if problem := settings.why_unreadable(path):
            problems.append(f"{path} cannot be read: {problem}. Mend that file.")
        elif not written and settings.hook_commands(path, agent):
            written = path
    if written:
        if not settings.are_up_to_date(written, agent):
            where = "--user" if written == agent.user_settings() else f'--dir "{checkout}"'
            command = f"koperta init {agent.name} --write {where}"
            problems.append(f"The hooks in {written} are out of date. Run `{command}`.")
        elif advice := agent.missing_trust(written):
            problems.append(advice)
        problems += settings.obstacles(agent, checkout, written)
    yield from (Check("FIX", agent.title, problem) for problem in problems)
    if written and not problems:
        yield Check("ok", agent.title, f"Hooks are in {written}")
    if written:
        yield _last_event(agent, project)


def _last_event(agent: CodingAgent, project: Path) -> Check:
    times = []
    for run in conversations.folder_of(project).glob(f"{agent.stage}-*"):
        with suppress(OSError):
            times += [os.path.getmtime(run), os.path.getmtime(run / HOOKS_FOLDER)]
    if not times:
        text = "No event from this project yet. Start it anew here, and give it a task."
        return Check("note", agent.title, text)
    return Check("ok", agent.title, f"Last event {datetime.fromtimestamp(max(times)):%Y-%m-%d %X}")


def _last_fault() -> Check:
    """A fault is only a note, because its cause may have been mended since."""
    if not (line := log.last_fault()):
        return Check("ok", "last fault", "None")
    return Check("note", "last fault", f"{line} (more in {log.path()})")
