"""Finds the messages and stops that the user has added to a conversation's run."""

import json
import os
from pathlib import Path

from koperta.adapters.coding.events import MAIN_AGENT, Json, text_at
from koperta.hooks.memory import Memory, PendingUserMessage
from koperta.protocol.file_names import file_name
from koperta.protocol.vocabulary import MAX_BYTES, REPLY_ACTION, UNDO_LEAD, Action, Decision
from koperta.store import folder_append
from koperta.system import files

# A reply to a prompt can be a stop too.
_ACTIONS = (Action.USER_MESSAGE, Action.STAGE_ABORTED, *REPLY_ACTION.values())


def current_memory(folder: Path, stored: Memory | None) -> Memory:
    """Bring the stored memory up to date with what the user has sent, or make one up afresh."""
    memory = stored or Memory()
    _collect(folder, memory)
    if stored is None and memory.unheard:
        _drop_heard(folder, memory)
    return memory


def standing_stop(folder: Path, agent_id: str) -> str | None:
    """The reason of the stop that holds for an agent, if one does. It writes nothing."""
    if not folder.is_dir():
        return None
    memory = current_memory(folder, Memory.load(folder))
    if stops := [pending for pending in memory.unheard if pending.is_stop]:
        return stops[-1].text
    return memory.stop_reason if {agent_id, MAIN_AGENT} & set(memory.stopped) else None


def is_users_file(name: str) -> bool:
    return name.split("-")[1:2] == ["user"]


def _collect(folder: Path, memory: Memory) -> None:
    """Try the file names number by number, since listing a long run would be slow."""
    last = folder_append.head_number(folder)
    for number in range(memory.last_number + 1, last + 1):
        for action in _ACTIONS:
            if envelope := _read(folder / file_name(number, "user", action)):
                _add(memory, envelope, action)
    memory.last_number = last


def _add(memory: Memory, envelope: Json, action: Action) -> None:
    payload = envelope.get("payload")
    if not isinstance(payload, dict):
        return
    result = payload.get("result")
    decision = text_at(result, "decision") if isinstance(result, dict) else ""
    is_stop = action is Action.STAGE_ABORTED or decision == Decision.ABORTED
    if is_stop:
        memory.hold_messages()
    if is_stop or action is Action.USER_MESSAGE:
        recipient, text = text_at(payload, "stage"), text_at(payload, "user_answer")
        message_id = text_at(envelope, "msg_id")
        # An agent that was woken by the news of an undo would set about doing the work again.
        may_wake = not text.startswith(UNDO_LEAD)
        memory.unheard.append(PendingUserMessage(message_id, is_stop, recipient, text, may_wake))


def _drop_heard(folder: Path, memory: Memory) -> None:
    """Keep a lost memory from repeating what was heard, and from lifting a stop that holds."""
    names = sorted(os.listdir(folder), key=folder_append.file_number)
    receipts = (name for name in names if name.endswith(f"-{Action.USER_RECEIVED}.json"))
    heard = {text_at(_read(folder / name), "corr_id") for name in receipts}
    last = memory.unheard[-1]
    memory.unheard = [pending for pending in memory.unheard if pending.message_id not in heard]
    turns = (f"-{Action.STAGE_RESUME}.json", f"-{Action.STAGE_ABORTED}.json")
    last_turn = next((name for name in reversed(names) if name.endswith(turns)), "")
    if last.is_stop and last.message_id in heard and last_turn.endswith(turns[1]):
        memory.stopped, memory.stop_reason = [MAIN_AGENT], last.text


def _read(path: Path) -> Json:
    """Empty if there is no such envelope. A file that is only locked raises, to be tried again."""
    try:
        envelope = json.loads(files.read_regular(path, MAX_BYTES)[0])
    except (FileNotFoundError, ValueError, RecursionError, files.TooLarge):
        return {}
    return envelope if isinstance(envelope, dict) else {}
