"""One conversation's run, held by one hook for a moment: its memory, and the messages it adds."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from koperta.adapters.coding.agent import CodingAgent
from koperta.adapters.coding.events import MAIN_AGENT, HookEvent, HookEventType, Json
from koperta.hooks import in_flight, user_messages
from koperta.hooks.checkpointing import Checkpointing
from koperta.hooks.memory import HOOKS_FOLDER, Call, Memory, PendingUserMessage, fingerprint
from koperta.hooks.place import working_checkout
from koperta.protocol.vocabulary import Action, MessageType, Status
from koperta.store import agents, folder_append
from koperta.store.checkout import head_of
from koperta.store.conversations import Place
from koperta.system import locks, processes

Respond = Callable[[Json], None]
"""Prints the hook's output."""

_ORCHESTRATOR = "orchestrator"
_LOCK = Path(HOOKS_FOLDER, "memory.lock")
_NEW_PROCESS_AT = (HookEventType.SESSION_START, HookEventType.REQUEST)


class Conversation:
    def __init__(self, agent: CodingAgent, event: HookEvent, place: Place, memory: Memory) -> None:
        self.agent = agent
        self.folder, self.project = place
        self.memory = memory
        self.handed_over: list[PendingUserMessage] = []
        """What the hook's output carries. It is confirmed only once that has been printed."""
        self.checkpointing = Checkpointing(agent, event, place, memory)
        self._event = event

    def is_stopped(self, agent_id: str) -> bool:
        return agent_id in self.memory.stopped or MAIN_AGENT in self.memory.stopped

    def name_of(self, agent_id: str) -> str:
        """The agent's stage, or a subagent's step. A second of one type is `<type>-2`."""
        memory = self.memory
        if agent_id == MAIN_AGENT:
            return self.agent.stage
        if agent_id not in memory.steps:
            step = self.agent.step_name(self._event.agent_type)
            count = memory.step_counts[step] = memory.step_counts.get(step, 0) + 1
            memory.steps[agent_id] = step if count == 1 else f"{step}-{count}"
        return memory.steps[agent_id]

    def note_facts(self, event: HookEvent) -> None:
        """Follow the main agent. A subagent may have a worktree, a model and a file of its own."""
        memory = self.memory
        memory.scheduled = sorted({*memory.scheduled, *self.agent.scheduled_in(event)})
        if event.agent_id == MAIN_AGENT:
            memory.folder = str(self.agent.standing_folder(event) or memory.folder)
            memory.transcript = event.text("transcript_path") or memory.transcript
            memory.context_size = self.agent.context_size(event) or memory.context_size

    def call_of(self, event: HookEvent) -> Call:
        description, is_plumbing = self.agent.describe_call(event), bool(event.plumbing)
        return Call(event.agent_id, description, fingerprint(event), is_plumbing=is_plumbing)

    def id_of_ended_call(self, event: HookEvent) -> str:
        """The call that this event ends. Its own id is unknown if its start was not recorded."""
        if event.call_id in self.memory.calls:
            return event.call_id
        call, find = self.call_of(event), self.memory.find_call
        return find(call._replace(is_asked=True)) or find(call) or ""

    def report(
        self,
        agent_id: str,
        action: str,
        text: str = "",
        status: Status = Status.IN_PROGRESS,
        corr_id: str | None = None,
    ) -> str:
        """Add an event from the agent or one of its subagents. Returns its id."""
        name = self.name_of(agent_id)
        return self._add(MessageType.EVENT, name, _ORCHESTRATOR, action, status, text, corr_id)

    def dispatch(self, agent_id: str, action: str, text: str) -> None:
        """Add a message that sets the agent or a subagent going."""
        name = self.name_of(agent_id)
        self._add(MessageType.DISPATCH, _ORCHESTRATOR, name, action, Status.IN_PROGRESS, text)

    def confirm(self, pending: PendingUserMessage) -> None:
        """Record that a message or a stop of the user's has been passed on."""
        heading = (MessageType.RESPONSE, self.agent.stage, _ORCHESTRATOR, Action.USER_RECEIVED)
        self._add(*heading, Status.DONE, "", corr_id=pending.message_id)

    def about(self) -> Json:
        """The facts of the run. Every message has them all, so its last one describes a run."""
        memory = self.memory
        agent_folder = Path(memory.folder or self.project)
        if os.path.isdir(agent_folder) or not memory.checkout:
            head = head_of(agent_folder)
            memory.commit, memory.branch = memory.commit or head.commit, head.branch
            memory.checkout = str(working_checkout(agent_folder, self.project))
        known = {
            "title": memory.title,
            "request": memory.request,
            "commit": memory.commit,
            "pid": memory.process_id,
            "transcript": memory.transcript,
            "context_size": memory.context_size,
        }
        return {name: fact for name, fact in known.items() if fact} | {
            "branch": memory.branch,
            "folder": memory.checkout,
            "activity": memory.activity,
            "awaits_user": memory.awaits_user,
            "hears": self._hears(),
            "host": memory.host,
        }

    def _hears(self) -> str:
        """The end of the sentence "It will be delivered …"."""
        memory = self.memory
        if memory.ended_at:
            return "when the conversation is resumed"
        is_ending_turn = self.is_stopped(MAIN_AGENT) and self.agent.can_end_turn
        if memory.turn_began and not is_ending_turn:
            return "when the turn ends" if self.is_stopped(MAIN_AGENT) else "at the next call"
        if memory.is_starting:
            return "as the agent starts"
        can_be_reached = memory.can_be_woken or memory.tmux
        return "at once" if can_be_reached else "when you next write in the agent's window"

    def _add(
        self,
        kind: MessageType,
        sender: str,
        recipient: str,
        action: str,
        status: Status,
        text: str,
        corr_id: str | None = None,
    ) -> str:
        # This is as `write_time` has it. The benchmark's "An activity hook" cannot import that.
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S%z")
        fields = {
            "corr_id": corr_id,
            "type": kind,
            "from": sender,
            "to": recipient,
            "action": action,
            "status": status,
            "requires_user_ack": False,
            "user_message": text,
            "payload": {"koperta": self.about()},
            "timestamp": f"{stamp[:-2]}:{stamp[-2:]}",
        }
        with folder_append.taking_turn(self.folder / folder_append.WRITE_LOCK, self.folder):
            number = folder_append.head_number(self.folder) + 1
            message_id = f"{sender}-{number:03}"
            envelope = {"msg_id": message_id, **fields}
            folder_append.add_message(self.folder, number, envelope, durable=False)
        return message_id


@contextmanager
def holding(
    agent: CodingAgent, event: HookEvent | None, place: Place, timeout: float
) -> Iterator[Conversation]:
    """The conversation, with the user's newest messages read. Other hooks wait meanwhile.

    Print the hook's output inside the block. The memory is not saved after a fault, so a hook
    that fails leaves the user's words for the next one. There is no `event` when it is koperta
    itself that acts on the conversation.
    """
    with locks.holding(place.folder / _LOCK, timeout):
        memory = Memory.load(place.folder)
        stored = memory and memory.as_text()
        memory = user_messages.current_memory(place.folder, memory)
        recovered = in_flight.recover(place.folder, memory)
        unheard, notes, is_hook = list(memory.unheard), list(memory.notes), event is not None
        if event:
            _note_process(agent, event, place, memory)
        else:
            event = HookEvent(HookEventType.INTERRUPT, "", place.project, "", "", "", {}, "", {})
        conversation = Conversation(agent, event, place, memory)
        yield conversation
        conversation.checkpointing.note()
        for pending in conversation.handed_over:
            conversation.confirm(pending)
        if is_hook:
            told = [p for p in unheard if not (p.is_stop or p in memory.unheard)]
            noted = [note for note in notes if not (note.edited_command or note in memory.notes)]
            in_flight.keep(place.folder, told, noted)
        if memory.as_text() != stored:
            memory.save(place.folder)
        for path in recovered:
            path.unlink(missing_ok=True)
    conversation.checkpointing.finish()


def _note_process(agent: CodingAgent, event: HookEvent, place: Place, memory: Memory) -> None:
    """Remember how to reach the client. A resumed conversation goes on in another process."""
    known = memory.process_id
    is_same = memory.session and processes.is_alive(known) and agents.is_noted(known)
    if event.type not in _NEW_PROCESS_AT and is_same:
        return
    memory.session, memory.tmux = event.session, os.environ.get("TMUX", "").rsplit(",", 2)[0]
    memory.transcript = event.text("transcript_path")
    memory.start_folder = memory.start_folder or str(agent.start_folder(event).resolve())
    memory.can_be_woken = agent.can_be_woken()
    process = processes.describe(process_id := agent.process_id())
    memory.process_identity = process.identity if process else ""
    if process_id != known:
        from koperta.store.presence import this_host

        memory.process_id, memory.host = process_id, this_host()
    # A stop must hold on a full disk too, and the next hook tries this again.
    with suppress(OSError):
        agents.note(agents.RunningAgent(process_id, agent.title, place.folder, place.project))
