"""How the hooks take over a run that `koperta start` has made, and words that koperta has typed."""

import os
import time

from koperta import home
from koperta.adapters.coding.agent import CodingAgent
from koperta.adapters.coding.events import HookEvent
from koperta.hooks.memory import Memory
from koperta.store import conversations
from koperta.store.conversations import Place
from koperta.system import processes

STARTED_RUN = "KOPERTA_STARTED_RUN"
_FORMAT = 1


def started_run(agent: CodingAgent, name: str) -> Place | None:
    """The run that was made for this conversation before its id was known, if there is one.

    Only a client's first conversation takes over the run that waits. A later one, or one in a
    client that the agent starts, inherits the variable too.
    """
    link = conversations.shelf() / ".started" / name
    if known := home.read_record(link, _FORMAT):
        return conversations.find(known["run"])
    started = os.environ.get(STARTED_RUN, "")
    is_its_name = started.startswith(f"{agent.stage}-") and started.replace("-", "").isalnum()
    place = conversations.find(started) if is_its_name else None
    if place is None or not (Memory.load(place.folder) or Memory()).task:
        return None
    home.save_record(link, _FORMAT, {"run": started})
    return place


def note_client(agent: CodingAgent, event: HookEvent, memory: Memory) -> None:
    """Remember what it takes to reach this client, and to reopen its conversation."""
    memory.session, memory.tmux = event.session, os.environ.get("TMUX", "").rsplit(",", 2)[0]
    memory.transcript = event.text("transcript_path")
    memory.start_folder = memory.start_folder or str(agent.start_folder(event).resolve())
    memory.can_be_woken = agent.can_be_woken()
    process = processes.describe(agent.process_id())
    memory.process_identity = process.identity if process else ""


def is_input_on_its_way(memory: Memory) -> bool:
    """Whether the client is about to get a message as real input, which no hook must forestall."""
    return memory.is_starting or time.time() < memory.typing_until
