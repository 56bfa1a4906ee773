"""Notices that a conversation writes a harness run, and records it as that run's host.

`koperta send` says so by itself where it can. This finds the rest: files written by hand or by a
script, and a `send` in a sandbox.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from koperta.adapters.coding.events import HookEvent, text_at
from koperta.adapters.harness.layout import MESSAGE_FOLDERS, RUN_FOLDER, message_folders
from koperta.hooks.conversation import Conversation
from koperta.hooks.memory import MEMORY_FILE, Memory
from koperta.hooks.user_messages import is_users_file
from koperta.store import hosting
from koperta.system import files
from koperta.system.processes import is_alive

_CLOCK_LAG_S = 0.02  # A file's time comes from a coarser clock.
_SCRIPTS = (".ps1", ".sh", ".py")
_LARGEST_SCRIPT = 2**20


def claim_written_run(conversation: Conversation, event: HookEvent, began_at: float) -> None:
    """Call it when a call has ended. It never fails, as the next write gives another chance."""
    with suppress(OSError, ValueError):
        written = text_at(event.tool_input, "file_path")
        if written.endswith(".json") and Path(written).parent.name in MESSAGE_FOLDERS:
            path = event.folder / written
            if event.tool != "Read" and _is_since(path, began_at):
                hosting.record(path.parent.resolve(), conversation.folder)
        elif texts := _texts_naming_a_run(event):
            for run in _changed_runs(conversation, event, began_at):
                if _has_written(conversation, event, run, began_at, texts):
                    hosting.record(run, conversation.folder)


def _texts_naming_a_run(event: HookEvent) -> list[str]:
    """Another program may write while a command runs, so the command must also name the run."""
    command, verb = event.command, event.plumbing
    if verb or not command:
        return [str(event.fields.get("tool_response"))] if verb == "send" else []
    texts = (command, str(event.folder), *_scripts_in(command, event.folder))
    return [t for t in texts if RUN_FOLDER.search(t) or any(name in t for name in MESSAGE_FOLDERS)]


def _changed_runs(conversation: Conversation, event: HookEvent, since: float) -> list[Path]:
    places = {conversation.project, event.folder}
    runs = (run for place in places for run in message_folders(place, os.listdir(place)))
    return [run.resolve() for run in runs if _is_since(run, since)]


def _has_written(
    conversation: Conversation, event: HookEvent, run: Path, since: float, texts: list[str]
) -> bool:
    host = hosting.host_of(run)
    if host == conversation.folder and hosting.run_of(host) == run:
        return False
    names = (name for name in os.listdir(run) if name.endswith(".json"))
    new = [n for n in names if not is_users_file(n) and _is_since(run / n, since)]
    if event.plumbing:
        return any(name in texts[0] for name in new)
    if not new or (host and host != conversation.folder and _was_at_work(host, since)):
        return False
    return any(word in text for text in texts for word in (run.name, run.parent.name))


def _scripts_in(command: str, folder: Path) -> list[str]:
    texts = []
    words = (word.strip("\"';&()") for word in command[:10_000].split())
    for name in [word for word in words if word.endswith(_SCRIPTS)][:5]:
        with suppress(OSError, files.TooLarge):
            data, _ = files.read_regular(folder / name, _LARGEST_SCRIPT)
            texts.append(data.decode(json.detect_encoding(data), "replace"))
    return texts


def _was_at_work(conversation: Path, since: float) -> bool:
    """Tell whether it has a call running, or has ended one that may have made the new files."""
    memory = Memory.load(conversation)
    if memory is None:
        return False
    is_in_call = bool(memory.calls) and is_alive(memory.process_id)
    return is_in_call or _is_since(conversation / MEMORY_FILE, since)


def _is_since(path: Path, time: float) -> bool:
    return path.stat().st_mtime >= time - _CLOCK_LAG_S
