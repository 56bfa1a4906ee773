"""Puts a coding agent's permission request to the user, and waits for as long as that is useful."""

import time
from contextlib import AbstractContextManager, suppress
from enum import StrEnum, auto
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from koperta import home, log
from koperta.adapters.coding import outputs, wording
from koperta.adapters.coding.agent import CodingAgent, Doing
from koperta.adapters.coding.events import MAIN_AGENT, HookEvent
from koperta.errors import Closed, KopertaError, TimedOut
from koperta.hooks import activity, steering
from koperta.hooks.conversation import Conversation, Respond, holding
from koperta.hooks.memory import Memory, Note
from koperta.protocol.vocabulary import AgentAction, Decision
from koperta.store import projects, watchers
from koperta.store.conversations import Place
from koperta.system import processes

if TYPE_CHECKING:
    from koperta.adapters.coding.permission import Permission
    from koperta.protocol.answer import Answer
    from koperta.protocol.message import WholeMessage

RuledAnswer = tuple[str, "Answer"]
"""What a rule answers, after the name of its author."""

_LOCK_TIMEOUT_S = 10
_POLL_S = 0.3


class _Withdrawal(StrEnum):
    """Why a prompt is taken back."""

    SETTLED = auto()  # It was answered in the client's window, or the client is gone.
    TOLD_TO_END = auto()  # The client has ended the hook, as it does on Esc and No.
    UNANSWERED = auto()  # Nobody answers here, so the client asks by itself.


class PermissionRequest:
    """One permission request, from the event to the hook's output."""

    def __init__(
        self, agent: CodingAgent, event: HookEvent, place: Place, signals: list[int]
    ) -> None:
        self._agent, self._event, self._place = agent, event, place
        self._call_id = ""
        self._start_id: str | None = None  # This message recorded the call's start.
        self._began_in: Path | None = None
        self._signals = signals
        self._caller_has_ended = processes.watch_caller()
        self._process_id = 0
        self._looked_at = time.monotonic()
        self._watched_at = -float("inf")
        self._looks_since_dialog: int | None = None  # It is None until the client's dialog is seen.
        self._withdrawal: _Withdrawal | None = None

    def decide(self, timeout: float, respond: Respond) -> None:
        """With no response, the decision is left to the client."""
        deadline = time.monotonic() + timeout
        projects.remember(self._place.project)
        with self._conversation() as conversation:
            conversation.note_facts(self._event)
            steering.take_stops(conversation)
            if self._refuse_if_stopped(conversation, respond):
                return
            self._find_call(conversation)
        ruled = self._ask_rules()
        reply = None
        if ruled or not self._nobody_watches() or self._wait_for_watcher(deadline):
            reply = self._ask(ruled, deadline - time.monotonic())
        log.debug("permission request: %s", reply.id if reply else self._withdrawal)
        with self._conversation() as conversation:
            if reply:
                # Its receipt is written, so it must not be picked up as a new stop as well.
                memory = conversation.memory
                memory.unheard = [p for p in memory.unheard if p.message_id != reply.id]
                self._stop_if_aborted(conversation, reply)
            steering.take_stops(conversation)
            if self._refuse_if_stopped(conversation, respond):
                return
            if reply:
                self._pass_on(conversation, reply, respond)
            else:
                self._note_withdrawal(conversation)

    def _conversation(self) -> AbstractContextManager[Conversation]:
        return holding(self._agent, self._event, self._place, _LOCK_TIMEOUT_S)

    @cached_property
    def _permission(self) -> "Permission":
        permission = self._agent.permission(self._event)
        permission.began_in = self._began_in
        return permission

    def _refuse_if_stopped(self, conversation: Conversation, respond: Respond) -> bool:
        memory = conversation.memory
        if not conversation.is_stopped(self._event.agent_id):
            return False
        memory.knows_stop_reason |= self._event.agent_id == MAIN_AGENT
        respond(outputs.denied(wording.stop(memory.stop_reason)))
        return True

    def _find_call(self, conversation: Conversation) -> None:
        """Find the running call that the request is for, and note that it is being asked about."""
        memory, call = conversation.memory, conversation.call_of(self._event)
        self._began_in = memory.folder_of(call)
        self._process_id = memory.process_id
        self._call_id = memory.find_call(call) or memory.add_call(call)
        begun = memory.calls[self._call_id]
        self._start_id = begun.message_id
        memory.calls[self._call_id] = begun._replace(is_asked=True, fingerprint=call.fingerprint)
        if self._event.agent_id == MAIN_AGENT and not memory.turn_began:
            memory.begin_turn()

    def _ask_rules(self) -> RuledAnswer | None:
        """With no file of rules nothing more is imported, so that the client asks soon."""
        if not home.rules_path().exists():
            return None
        from koperta.journal.discovery import locate
        from koperta.rules.in_hooks import decide_call

        permission, sender = self._permission, self._agent.sender_of(self._event)
        fields = permission.prompt().envelope_fields(permission.more_payload()) | {"from": sender}
        return decide_call(locate(self._place.folder), fields)

    def _asks_in_window_too(self) -> bool:
        """Whether the client shows its own dialog meanwhile, so that waiting delays nothing."""
        is_main = self._event.agent_id == MAIN_AGENT
        return is_main and self._agent.can_be_woken() and self._window_doing() is not None

    def _window_doing(self) -> Doing | None:
        window = self._agent.window(self._event.session)
        return window.doing if window else None

    def _wait_for_watcher(self, deadline: float) -> bool:
        """Leave the question to the client. Returns true if a koperta opens while it still asks."""
        self._withdrawal = _Withdrawal.UNANSWERED
        if not self._asks_in_window_too():
            return False
        with self._conversation() as conversation:
            self._note_withdrawal(conversation)
        self._withdrawal = None
        while not self._should_withdraw() and time.monotonic() < deadline:
            if self._is_watched() and self._window_doing() is Doing.ASKING:
                with self._conversation() as conversation:
                    conversation.memory.asks_in_window = None
                return True
            time.sleep(_POLL_S)
        return False

    def _ask(self, ruled: RuledAnswer | None, timeout: float) -> "WholeMessage | None":
        # These bring in pydantic, which would delay a client that is left to ask by itself.
        from koperta.client.asking import Asking, Channel
        from koperta.journal import replying
        from koperta.journal.discovery import locate
        from koperta.journal.journal import LocalJournal

        permission, agent_id = self._permission, self._event.agent_id
        with self._conversation() as conversation:
            sender = conversation.name_of(agent_id)
            about = conversation.about() | {"call_id": self._call_id, "agent_id": agent_id}
        fields = permission.prompt().envelope_fields(permission.more_payload() | {"koperta": about})
        journal = LocalJournal(locate(self._place.folder), skip_history=True)
        asking = Asking(Channel(journal), sender, fields | {"corr_id": self._start_id})
        if ruled:
            author, answer = ruled
            with suppress(KopertaError):  # An app was first, or else the user is asked.
                replying.send(journal, asking.request, answer, by=author)
        try:
            return asking.wait(timeout, give_up=self._should_withdraw)
        except TimedOut:
            self._withdrawal = _Withdrawal.UNANSWERED
        except Closed:
            pass
        return None

    def _should_withdraw(self) -> bool:
        if self._signals:
            self._withdrawal = _Withdrawal.TOLD_TO_END
        elif time.monotonic() > self._looked_at + _POLL_S:
            self._looked_at = time.monotonic()
            if self._client_is_gone() or self._call_has_ended() or self._dialog_has_closed():
                self._withdrawal = _Withdrawal.SETTLED
            elif self._nobody_watches() and not self._asks_in_window_too():
                self._withdrawal = _Withdrawal.UNANSWERED
        return self._withdrawal is not None

    def _client_is_gone(self) -> bool:
        return self._caller_has_ended() or not processes.is_alive(self._process_id)

    def _call_has_ended(self) -> bool:
        memory = Memory.load(self._place.folder) if self._call_id else None
        return memory is not None and self._call_id not in memory.calls

    def _dialog_has_closed(self) -> bool:
        """Whether the user has answered in the client. A yes there leaves this hook running."""
        if self._event.agent_id or (doing := self._window_doing()) is None:
            return False  # A subagent may have no dialog, so one that is seen is another's.
        if doing is Doing.ASKING:
            self._looks_since_dialog = 0
        elif self._looks_since_dialog is not None:
            self._looks_since_dialog += 1
        # One look could fall between two dialogs.
        return (self._looks_since_dialog or 0) >= 2

    def _is_watched(self) -> bool:
        return watchers.is_watched(self._place.project, self._place.folder)

    def _nobody_watches(self) -> bool:
        """A koperta that has only just gone still counts, since it may be starting again."""
        if self._is_watched():
            self._watched_at = time.monotonic()
            return False
        if time.monotonic() < self._watched_at + watchers.RESTART_S:
            return False
        return not watchers.has_just_left(self._place.project, self._place.folder)

    def _stop_if_aborted(self, conversation: Conversation, reply: "WholeMessage") -> None:
        assert reply.verdict is not None
        if reply.verdict.decision is Decision.ABORTED and not conversation.is_stopped(MAIN_AGENT):
            steering.stop(conversation, reply.verdict.answer)

    def _pass_on(self, conversation: Conversation, reply: "WholeMessage", respond: Respond) -> None:
        """Respond before anything is written, so that the decision holds even on a full disk."""
        from koperta.protocol.answer import read_result

        assert reply.verdict is not None
        memory, agent_id = conversation.memory, self._event.agent_id
        result, text = read_result(reply), reply.verdict.answer
        conversation.checkpointing.note_answer(self._call_id)
        if result.decision is Decision.REJECTED:
            respond(self._permission.refusing(text))
            if memory.calls.pop(self._call_id, None):
                conversation.report(agent_id, AgentAction.CALL_ENDED)
            return
        allowed = self._permission.allowing(result, text)
        respond(allowed.output)
        if allowed.edit:
            told = wording.edited_command(*allowed.edit)
            memory.notes.append(Note(agent_id, self._call_id, told, allowed.edit[1]))
            if call := memory.calls.get(self._call_id):
                running = wording.running(allowed.edit[1])
                memory.calls[self._call_id] = call._replace(description=running)
                conversation.report(agent_id, AgentAction.CALL_BEGAN, running + wording.AS_EDITED)
        if allowed.note:
            told = wording.note(self._agent.describe_call(self._event), allowed.note)
            memory.notes.append(Note(agent_id, self._call_id, told))

    def _note_withdrawal(self, conversation: Conversation) -> None:
        agent_id, call = self._event.agent_id, conversation.memory.calls.get(self._call_id)
        if call is None:
            return
        if self._withdrawal is _Withdrawal.UNANSWERED:
            question = wording.wanted(call.description)
            activity.wait_in_window(conversation, agent_id, question, self._start_id)
        is_cut_off = self._withdrawal is _Withdrawal.TOLD_TO_END and agent_id == MAIN_AGENT
        # A No with words lets the turn go on. Where the window tells, the listener goes by that.
        if is_cut_off and self._agent.window(self._event.session) is None:
            activity.interrupted(conversation, self._event)
