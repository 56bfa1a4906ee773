"""Finds what would keep a coding agent's hooks from running, exactly once, as koperta's own."""

import os
from collections.abc import Iterator
from pathlib import Path

from koperta.adapters.coding import settings
from koperta.adapters.coding.agent import CodingAgent
from koperta.system.programs import find_program


def obstacles(agent: CodingAgent, project: Path, written: Path) -> Iterator[str]:
    """Each is a sentence or two for the user. `written` is the file that has today's hooks."""
    if switch := agent.switch_that_is_off(project):
        yield f"{switch}, so no hook runs until you take that out."
    own = settings.hook_commands(written, agent)
    for path in agent.settings_files(project):
        theirs = settings.hook_commands(path, agent)
        is_same_file = os.path.realpath(path) == os.path.realpath(written)
        if theirs and not is_same_file and not (agent.merges_equal_hooks and theirs <= own):
            yield (
                f"{path} has hooks of koperta's too, so each prompt would come twice. "
                f"{_way_to_remove(agent, project, path)}."
            )
    program = None if agent.can_be_made_to_ask else find_program("koperta")
    # The user's own folder is not a project, though `init --user` is often run there.
    is_project = not Path.home().resolve().is_relative_to(project.resolve())
    if program and is_project and Path(program).resolve().is_relative_to(project.resolve()):
        yield (
            f"{program} lies in the project, where the agent can rewrite it and answer for you. "
            "Install koperta outside it, as `pipx` and `uv tool` do."
        )


def _way_to_remove(agent: CodingAgent, project: Path, path: Path) -> str:
    flags = {agent.user_settings(): " --user", project / agent.settings_file: ""}
    if path not in flags:
        return "Delete them from that file"
    return f"`koperta init {agent.name}{flags[path]} --remove` takes those out"
