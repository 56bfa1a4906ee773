"""What a conversation's hooks do for the harness run that it hosts.

They tell the orchestrator of a reply that it is not waiting for, and let a stopped one record that
in its run.
"""

import os
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from koperta.adapters.coding import outputs, wording
from koperta.adapters.coding.events import MAIN_AGENT, HookEvent, HookEventType, Json
from koperta.hooks.conversation import Conversation
from koperta.hooks.memory import PendingUserMessage
from koperta.hooks.user_messages import is_users_file
from koperta.protocol.vocabulary import UNDO_LEAD, Action, Decision, Status
from koperta.store import folder_append, hosting
from koperta.system import files

if TYPE_CHECKING:
    from koperta.run.prompts import Response

_CLOSING_CALLS = 3  # These are enough for a `wait` or a `status`, the `send`, and one slip.


def collect_replies(conversation: Conversation, event: HookEvent | None) -> None:
    """Queue a reminder of each new reply or message that the orchestrator has yet to see."""
    memory, run = conversation.memory, hosting.run_of(conversation.folder)
    if run is None or (signature := files.signature_of(run)) == memory.hosted_signature:
        return
    if _is_about_to_look(conversation, event):
        return
    if memory.hosted != str(run):
        memory.hosted, memory.hosted_number = str(run), 0
    with suppress(OSError):
        new = _users_files(run, after=memory.hosted_number)
        fields = event.fields if event and event.plumbing else {}
        printed = f"{fields.get('tool_response')} {fields.get('error')}"
        unseen = {name for name in new if f"usr-{name.partition('-')[0]}" not in printed}
        if unseen and hosting.host_of(run) == conversation.folder:
            memory.unheard += _reminders(conversation, run, unseen)
        memory.hosted_signature = signature
        memory.hosted_number = max([memory.hosted_number, *map(folder_append.file_number, new)])


def note_stop(conversation: Conversation) -> None:
    """Nothing from before a stop may set the agent going again."""
    memory, run = conversation.memory, hosting.run_of(conversation.folder)
    memory.stopped_at, memory.closing_calls = time.time(), 0
    if run is None or hosting.host_of(run) != conversation.folder:
        return
    from koperta.journal.discovery import read_whole
    from koperta.run.units import ACTIVE

    # The stop must hold whatever has become of the run.
    with suppress(OSError):
        memory.hosted, memory.hosted_number = str(run), folder_append.head_number(run)
        state = read_whole(run).state
        is_open = state.prompts.aborts or any(s.state in ACTIVE for s in state.stages.values())
        memory.closing_calls = _CLOSING_CALLS if is_open and memory.turn_began else 0


def is_closing_run(conversation: Conversation, event: HookEvent) -> bool:
    """Tell whether a stopped orchestrator may go on past this event, to send its `stage.abort`."""
    memory, verb = conversation.memory, event.plumbing
    if event.agent_id != MAIN_AGENT or event.type is HookEventType.REQUEST:
        return False
    is_abort = verb == "send" and _actions_in(event) == [Action.STAGE_ABORT]
    if event.type is HookEventType.BEFORE_CALL:
        may_run = memory.closing_calls > 0 and (is_abort or verb in ("wait", "status"))
        memory.closing_calls = memory.closing_calls - 1 if may_run else 0
        return may_run
    if is_abort and event.type is HookEventType.AFTER_CALL:
        memory.closing_calls = 0
    return memory.closing_calls > 0


def closing_words(conversation: Conversation, event: HookEvent) -> Json | None:
    memory = conversation.memory
    if memory.knows_stop_reason:
        return None
    memory.knows_stop_reason = True
    return outputs.context(event.type, wording.closing_stop(memory.stop_reason, memory.hosted))


def _actions_in(event: HookEvent) -> list[str]:
    """Every value that a bare command gives to `--action`."""
    import shlex

    words = shlex.split(event.command)
    after_flag = [value for flag, value in pairwise(words) if flag == "--action"]
    return after_flag + [w.removeprefix("--action=") for w in words if w.startswith("--action=")]


def _is_about_to_look(conversation: Conversation, event: HookEvent | None) -> bool:
    """A `wait` or a `status` that runs, or is about to, will print the reply by itself."""
    if event and event.type is HookEventType.BEFORE_CALL and event.plumbing:
        return True
    calls = conversation.memory.calls.items()
    return any(call.is_plumbing and not (event and key == event.call_id) for key, call in calls)


def _users_files(run: Path, after: int) -> list[str]:
    names = filter(is_users_file, os.listdir(run))
    return [name for name in names if folder_append.file_number(name) > after]


def _reminders(conversation: Conversation, run: Path, names: set[str]) -> list[PendingUserMessage]:
    from koperta.journal.discovery import read_whole  # It is slow to import, and seldom needed.

    journal, memory = read_whole(run), conversation.memory
    # The agent can renumber an old message, but cannot change its time.
    is_stopped = conversation.is_stopped(MAIN_AGENT)
    since = int(memory.stopped_at) if is_stopped else 0
    return [
        PendingUserMessage("", False, "", _words_for(reply, run), _may_wake(reply, is_stopped))
        for message, reply in journal.state.prompts.replies.items()
        if message.where in names
        and _is_awaited(reply)
        and (message.time or 0) >= since
        and journal.is_proven(reply.message)
    ]


def _may_wake(reply: "Response", is_stopped: bool) -> bool:
    """Only a message lifts a stop. A reply may be a rule's, to a question left for that purpose."""
    return not ((is_stopped and reply.prompt) or reply.verdict.answer.startswith(UNDO_LEAD))


def _is_awaited(reply: "Response") -> bool:
    if reply.taken_by or reply.is_void or reply.verdict.decision is Decision.ABORTED:
        return False
    request = reply.prompt and reply.prompt.request
    return not (
        request and request.action == Action.USER_NOTICE and request.status is Status.IN_PROGRESS
    )


def _words_for(reply: "Response", run: Path) -> str:
    if reply.prompt:
        request = reply.prompt.request
        return wording.reply_in_run((run / request.where).as_posix())
    return wording.message_in_run(reply.verdict.answer, reply.stage, reply.message.id)
