"""koperta's entries in a coding agent's settings: adding, checking, upgrading and removing them."""

import codecs
import copy
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from koperta.adapters.coding import json_text
from koperta.adapters.coding.agent import CodingAgent
from koperta.adapters.coding.events import HookEventType, Json, text_at
from koperta.errors import KopertaError, cause_of
from koperta.home import replace_file
from koperta.system import files
from koperta.system.programs import find_program

Container = TypeVar("Container", dict[str, Any], list[Any])

_LARGEST_FILE_BYTES = 5 * 2**20
_DAY_S = 86_400
# Seconds after which the client ends a hook, and those after which koperta gives up. It goes
# first, so that it can withdraw its question or say that it no longer listens.
_DECIDING_S = (_DAY_S, _DAY_S - 60)
_LISTENING_S = (7 * _DAY_S, 7 * _DAY_S - 60)
_RECORDING_S = (10, 5)
_LEAVING_S = (3, 1)  # Codex allows no more once the user has quit or pressed Esc.
_TIMEOUTS_S = {
    HookEventType.PERMISSION: _DECIDING_S,
    HookEventType.SESSION_END: _LEAVING_S,
    HookEventType.INTERRUPT: _LEAVING_S,
}
# The program may be given by its path. A line that runs anything else as well is the user's own.
_OWN_COMMAND = re.compile(
    r"(?P<program>(?:[^;&|\n]*[\s/\\\"'])?koperta(?:\.exe)?[\"']?)"
    r"\s+hook\s+(?P<agent>[a-z-]+)(?:\s+--[a-z]+(?:[\s=]+[0-9.]+)?)*"
)


def with_koperta(settings: Json, agent: CodingAgent) -> Json:
    """`settings` with today's hooks in place of any older ones. Raises on an odd shape."""
    settings = copy.deepcopy(settings)
    first = next(iter(_own_hooks(settings, agent).values()), None)
    program = _program_of(first, agent) or "koperta"
    wanted = {
        event_type.value: _group_for(event_type, agent, program) for event_type in agent.event_types
    }
    _remove_hooks(settings, agent, but=wanted)
    hooks = _child(settings, "hooks", dict)
    for event, group in wanted.items():
        if group not in _child(hooks, event, list):
            hooks[event].append(group)
    return allowing(settings, agent.allowed_commands)


def without_koperta(settings: Json, agent: CodingAgent) -> Json:
    """`settings` with none of koperta's entries, nor the containers that held only those."""
    settings = copy.deepcopy(settings)
    _remove_hooks(settings, agent, but={})
    return no_longer_allowing(settings, agent.allowed_commands)


def allowing(settings: Json, rules: Sequence[str]) -> Json:
    """`settings` with these permission rules. Raises on an odd shape."""
    settings = copy.deepcopy(settings)
    if rules:
        allowed = _child(_child(settings, "permissions", dict), "allow", list)
        allowed += [rule for rule in rules if rule not in allowed]
    return settings


def no_longer_allowing(settings: Json, rules: Sequence[str]) -> Json:
    settings = copy.deepcopy(settings)
    permissions = settings.get("permissions")
    if isinstance(permissions, dict) and isinstance(allowed := permissions.get("allow"), list):
        kept = [rule for rule in allowed if rule not in rules]
        _shrink(permissions, "allow", kept)
        if not permissions:
            del settings["permissions"]
    return settings


def change_settings(
    path: Path, agent: CodingAgent, change: Callable[[Json, CodingAgent], Json]
) -> bool:
    """Apply `with_koperta` or `without_koperta` to a file. Returns whether that changed it."""
    try:
        byte_order_mark, text = _read(path)
        settings = _parse(text)
        changed = change(settings, agent)
        if changed != settings:
            replace_file(path, byte_order_mark + json_text.rewrite(text, changed))
    except (OSError, ValueError, RecursionError) as error:
        raise KopertaError(f"{path} was left as it is: {cause_of(error)}.") from None
    return changed != settings


def read_settings(path: Path) -> Json:
    """What a file sets. One that is missing or faulty sets nothing."""
    try:
        settings = json.loads(_read(path)[1])
    except (OSError, ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def hook_commands(path: Path, agent: CodingAgent) -> set[tuple[str, str]]:
    """The event and the command of each of koperta's hooks in a file."""
    own = _own_hooks(read_settings(path), agent)
    return {(event, text_at(hook, "command")) for (event, _, _), hook in own.items()}


def hook_places(path: Path, agent: CodingAgent) -> list[tuple[str, int, int]]:
    """For each of koperta's hooks: its event, the index of its group, and its index in that."""
    return list(_own_hooks(read_settings(path), agent))


def _own_hooks(settings: Json, agent: CodingAgent) -> dict[tuple[str, int, int], Json]:
    return {
        (event, group_index, index): hook
        for event, groups in _groups_by_event(settings).items()
        for group_index, group in enumerate(groups)
        for index, hook in enumerate(_hooks_in(group))
        if _program_of(hook, agent)
    }


def are_up_to_date(path: Path, agent: CodingAgent) -> bool:
    """Whether the file has the hooks that `init` would write."""
    hooks = {"hooks": _groups_by_event(read_settings(path))}
    return bool(with_koperta(hooks, agent)["hooks"] == hooks["hooks"])


def why_unreadable(path: Path) -> str:
    """The cause, if the file is there but faulty."""
    try:
        _parse(_read(path)[1])
    except (OSError, ValueError, RecursionError) as error:
        return cause_of(error)
    return ""


def obstacles(agent: CodingAgent, project: Path, written: Path) -> Iterator[str]:
    """Tell the user what would keep the hooks in `written` from running once, as koperta's own."""
    if switch := agent.switch_that_is_off(project):
        yield f"{switch}, so no hook runs until you take that out."
    own = hook_commands(written, agent)
    for path in agent.settings_files(project):
        theirs = hook_commands(path, agent)
        is_same_file = os.path.realpath(path) == os.path.realpath(written)
        if theirs and not is_same_file and not (agent.merges_equal_hooks and theirs <= own):
            yield (
                f"{path} has hooks of koperta's too, so each prompt would come twice. "
                f"{_way_to_remove(agent, project, path)}."
            )
    program = find_program("koperta") if agent.has_sandbox else None
    # The user's own folder is not a project, though `init --user` is often run there.
    is_project = not Path.home().resolve().is_relative_to(project.resolve())
    if program and is_project and Path(program).resolve().is_relative_to(project.resolve()):
        yield (
            f"{program} lies in the project, where a program that the agent runs can rewrite it. "
            "Install koperta outside it, as `pipx` and `uv tool` do."
        )


def _way_to_remove(agent: CodingAgent, project: Path, path: Path) -> str:
    flags = {agent.user_settings(): " --user", project / agent.settings_file: ""}
    if path not in flags:
        return "Delete them from that file"
    return f"`koperta init {agent.name}{flags[path]} --remove` takes those out"


def _read(path: Path) -> tuple[str, str]:
    """The mark to write back, and the text. A missing or empty file holds an empty object."""
    try:
        raw = files.read_regular(path, _LARGEST_FILE_BYTES)[0]
    except FileNotFoundError:
        raw = b""
    except files.TooLarge:
        raise ValueError("it is larger than 5 MiB") from None
    text = raw.decode(json.detect_encoding(raw))
    return "\ufeff" if raw.startswith(codecs.BOM_UTF8) else "", text if text.strip() else "{}\n"


def _parse(text: str) -> Json:
    try:
        settings = json.loads(text, object_pairs_hook=_each_key_once, parse_constant=_refuse)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"it is not valid JSON at {place}: {error.msg}") from None
    if not isinstance(settings, dict):
        raise ValueError("it does not hold an object")
    return settings


def _each_key_once(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'it has "{key}" twice in one object')
        found[key] = value
    return found


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not valid JSON")


def _group_for(event_type: HookEventType, agent: CodingAgent, program: str) -> Json:
    def hook(flag: str, timeouts: tuple[int, int]) -> Json:
        clients, own = timeouts
        command = f"{program} hook {agent.name} {flag} --timeout {own}"
        return {"type": "command", "command": command, "timeout": clients}

    hooks = [hook("--connected", _TIMEOUTS_S.get(event_type, _RECORDING_S))]
    if event_type is HookEventType.PERMISSION and agent.waiting_message:
        hooks[0]["statusMessage"] = agent.waiting_message
    if event_type in agent.wakes_after:
        hooks.append(hook("--listen", _LISTENING_S) | {"asyncRewake": True})
    return {"hooks": hooks}


def _program_of(hook: object, agent: CodingAgent) -> str | None:
    """How a hook names koperta, if it is one of koperta's for this agent."""
    if not isinstance(hook, dict):
        return None
    command, arguments = text_at(hook, "command").strip(), hook.get("args")
    if isinstance(arguments, list):
        command = " ".join([f'"{command}"' if " " in command else command, *map(str, arguments)])
    match = _OWN_COMMAND.fullmatch(command)
    return match["program"] if match and match["agent"] == agent.name else None


def _groups_by_event(settings: Json) -> dict[str, list[Any]]:
    hooks = settings.get("hooks")
    listed = hooks.items() if isinstance(hooks, dict) else ()
    return {event: groups for event, groups in listed if isinstance(groups, list)}


def _hooks_in(group: object) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _remove_hooks(settings: Json, agent: CodingAgent, but: dict[str, Json]) -> None:
    """Take koperta's hooks out, except for the group that `but` has for each event."""
    for event, groups in _groups_by_event(settings).items():
        kept = []
        for group in groups:
            others = [hook for hook in _hooks_in(group) if not _program_of(hook, agent)]
            if others == _hooks_in(group) or (group == but.get(event) and group not in kept):
                kept.append(group)
            elif others:
                kept.append(group | {"hooks": others})
        _shrink(settings["hooks"], event, kept)
        if not settings["hooks"]:
            del settings["hooks"]


def _shrink(parent: Json, key: str, kept: list[Any]) -> None:
    """Replace a list by a part of it. One that this has emptied goes too."""
    if parent[key] and not kept:
        del parent[key]
    else:
        parent[key] = kept


def _child(parent: Json, key: str, kind: type[Container]) -> Container:
    child = parent.setdefault(key, kind())
    if not isinstance(child, kind):
        raise ValueError(f'"{key}" is not {"an object" if kind is dict else "a list"}')
    return child
